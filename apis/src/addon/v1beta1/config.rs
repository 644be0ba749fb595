//! References to the objects that configure an add-on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A kind of config.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resource"]))]
pub struct ConfigKind {
    /// Its API group; empty for the core group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// Its plural name, such as `addondeploymentconfigs`.
    #[schemars(length(min = 1))]
    pub resource: String,
}

/// Names a config.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "resource"]))]
pub struct AddOnConfig {
    /// Its API group; empty for the core group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// The plural name of its kind, such as `addondeploymentconfigs`.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// Its namespace, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    #[schemars(length(min = 1))]
    pub name: String,
}

/// A config, with the content that it had.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct ConfigSpecHash {
    /// Its namespace, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// SHA-256 over its content; empty while that is not known.
    pub spec_hash: String,
}

/// A default config as it is now.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resource"]))]
pub struct DefaultConfigReference {
    /// Its API group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// The plural name of its kind.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// The config and its content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired_config: Option<ConfigSpecHash>,
}

/// One config of a placement, and how far it has been rolled out.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resource"]))]
pub struct InstallConfigReference {
    /// Its API group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// The plural name of its kind.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// What the placement's clusters should get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired_config: Option<ConfigSpecHash>,
    /// What the last complete rollout delivered. Nothing rolls back to it by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_known_good_config: Option<ConfigSpecHash>,
    /// What all of the placement's clusters last had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_applied_config: Option<ConfigSpecHash>,
}

/// One config of an add-on on a cluster.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resource"]))]
pub struct ConfigReference {
    /// Its API group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// The plural name of its kind.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// The config's generation when it was last read.
    pub last_observed_generation: i64,
    /// What the rollout has admitted this cluster to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired_config: Option<ConfigSpecHash>,
    /// What the cluster last applied in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_applied_config: Option<ConfigSpecHash>,
}
