//! ClusterManagementAddOn.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AddOnConfig, DefaultConfigReference, InstallConfigReference, RolloutStrategy};
use crate::schema;

/// Which clusters get the add-on, and with which configs.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1beta1",
    kind = "ClusterManagementAddOn",
    doc = "An add-on that the hub offers to its clusters.",
    derive = "Default",
    derive = "PartialEq",
    shortname = "cma",
    shortname = "cmas",
    status = "ClusterManagementAddOnStatus",
    printcolumn = r#"{"name":"Display Name","type":"string","jsonPath":".spec.addOnMeta.displayName"}"#,
    printcolumn = r#"{"name":"Install","type":"string","jsonPath":".spec.installStrategy.type"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[schemars(transform = schema::declared_defaults)]
pub struct ClusterManagementAddOnSpec {
    /// How consoles present the add-on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add_on_meta: Option<AddOnMeta>,
    /// The config of each kind for clusters that are given no other. The name
    /// `__reserved_no_default__` declares a kind without giving it a default.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub default_configs: Vec<AddOnConfig>,
    /// Which clusters get the add-on.
    #[schemars(extend("x-default" = { "type": "Manual" }))]
    pub install_strategy: InstallStrategy,
}

/// How consoles present an add-on.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AddOnMeta {
    /// A name for people.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub display_name: String,
    /// What the add-on does.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
}

/// Which clusters get an add-on.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InstallStrategy {
    /// `Manual` leaves ManagedClusterAddOns to you. `Placements` creates one for each selected
    /// cluster, and deletes all others.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "Manual", "enum" = ["Manual", "Placements"]))]
    pub type_: String,
    /// The Placements that select clusters. Where several select one, the last decides its configs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["namespace", "name"]))]
    pub placements: Vec<PlacementStrategy>,
}

/// A Placement, and what its clusters get.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "namespace"]))]
pub struct PlacementStrategy {
    /// The Placement's namespace.
    #[schemars(length(min = 1))]
    pub namespace: String,
    /// The Placement's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Configs that replace the defaults of their kinds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configs: Vec<AddOnConfig>,
    /// How fast a change of configs spreads.
    #[schemars(extend("x-default" = { "type": "All" }))]
    pub rollout_strategy: RolloutStrategy,
}

/// The configs in force, and how far they have spread.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = schema::declared_defaults)]
pub struct ClusterManagementAddOnStatus {
    /// The default configs as they are now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub default_config_references: Vec<DefaultConfigReference>,
    /// The rollout of each placement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub install_progressions: Vec<InstallProgression>,
}

/// The rollout of one placement.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "namespace"]))]
pub struct InstallProgression {
    /// The Placement's namespace.
    #[schemars(length(min = 1))]
    pub namespace: String,
    /// The Placement's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The configs that its clusters get.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub config_references: Vec<InstallConfigReference>,
    /// Progressing counts the clusters that are done, failed and timed out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::conditions")]
    pub conditions: Vec<Condition>,
}
