//! ClusterManagementAddOn.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    addon::v1beta1::{AddOnMeta, DefaultConfigReference, InstallProgression, InstallStrategy},
    schema,
};

/// Which clusters get the add-on, and with which configs.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1alpha1",
    kind = "ClusterManagementAddOn",
    doc = "An add-on that the hub offers to its clusters.",
    status = "ClusterManagementAddOnStatus"
)]
#[schemars(transform = schema::declared_defaults)]
pub struct ClusterManagementAddOnSpec {
    /// How consoles present the add-on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add_on_meta: Option<AddOnMeta>,
    /// Kept for old clients; the manager does not read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add_on_configuration: Option<ConfigCoordinates>,
    /// The kinds of config that the add-on takes, and their defaults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub supported_configs: Vec<SupportedConfig>,
    /// Which clusters get the add-on.
    #[schemars(extend("x-default" = { "type": "Manual" }))]
    pub install_strategy: InstallStrategy,
}

/// The oldest way to name a config.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigCoordinates {
    /// The name of its CRD.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub crd_name: String,
    /// Its name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cr_name: String,
    /// Its generation when it was last read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_observed_generation: Option<i64>,
}

/// A kind of config that an add-on takes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resource"]))]
pub struct SupportedConfig {
    /// Its API group; empty for the core group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// Its plural name, such as `addondeploymentconfigs`.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// The config for clusters that are given no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_config: Option<Referent>,
}

/// Names a config of a known kind.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct Referent {
    /// Its namespace, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    #[schemars(length(min = 1))]
    pub name: String,
}

/// The configs in force, and how far they have spread.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = schema::declared_defaults)]
pub struct ClusterManagementAddOnStatus {
    /// The default configs as they are now.
    #[serde(rename = "defaultconfigReferences", skip_serializing_if = "Vec::is_empty")]
    pub default_config_references: Vec<DefaultConfigReference>,
    /// The rollout of each placement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub install_progressions: Vec<InstallProgression>,
}
