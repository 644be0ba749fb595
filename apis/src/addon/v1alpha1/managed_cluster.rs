//! ManagedClusterAddOn.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster_management::ConfigCoordinates;
use crate::{
    addon::v1beta1::{AddOnConfig, AddOnMeta, ConfigKind, ConfigSpecHash, HealthCheck, RelatedObject},
    schema,
};

/// What is special about the add-on on this cluster.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1alpha1",
    kind = "ManagedClusterAddOn",
    doc = "An add-on on one cluster. It has the add-on's name, and lives in the cluster's namespace.",
    namespaced,
    status = "ManagedClusterAddOnStatus"
)]
#[schemars(transform = schema::declared_defaults)]
pub struct ManagedClusterAddOnSpec {
    /// The namespace for the agent of an add-on that has its own controller. Template add-ons take
    /// theirs from an AddOnDeploymentConfig.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63), pattern("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))]
    #[schemars(extend("x-default" = "open-cluster-management-agent-addon"))]
    pub install_namespace: String,
    /// Configs that replace the placement's and the defaults of their kinds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configs: Vec<AddOnConfig>,
}

/// The state of an add-on on a cluster. The manager, the add-on's own controller and the cluster's
/// agent each write a part.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = schema::declared_defaults)]
pub struct ManagedClusterAddOnStatus {
    /// Available, Configured, Progressing, ManifestApplied and others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::conditions")]
    pub conditions: Vec<Condition>,
    /// Objects that help to understand this add-on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related_objects: Vec<RelatedObject>,
    /// How consoles present the add-on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add_on_meta: Option<AddOnMeta>,
    /// Kept for old clients; the manager does not read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add_on_configuration: Option<ConfigCoordinates>,
    /// The kinds that `spec.configs` may name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub supported_configs: Vec<ConfigKind>,
    /// The configs in force.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub config_references: Vec<ConfigReference>,
    /// The namespace of the add-on's agent on the cluster.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The credentials that the cluster should request for the add-on's agent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registrations: Vec<Registration>,
    /// Who decides whether the add-on is available.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_check: Option<HealthCheck>,
    /// Whether the cluster asks for a certificate or a token for the hub's API server.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("enum" = ["csr", "token"]))]
    pub kube_client_driver: String,
}

/// One config of an add-on on a cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "resource"]))]
pub struct ConfigReference {
    /// Its API group.
    #[schemars(extend("x-default" = ""))]
    pub group: String,
    /// The plural name of its kind.
    #[schemars(length(min = 1))]
    pub resource: String,
    /// Repeats the namespace in `desiredConfig`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Repeats the name in `desiredConfig`.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The config's generation when it was last read.
    pub last_observed_generation: i64,
    /// What the rollout has admitted this cluster to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired_config: Option<ConfigSpecHash>,
    /// What the cluster last applied in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_applied_config: Option<ConfigSpecHash>,
}

/// One credential of an add-on's agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["signerName"]))]
pub struct Registration {
    /// The signer. `kubernetes.io/kube-apiserver-client` gives access to the hub's API server.
    #[schemars(schema_with = "schema::signer_name")]
    pub signer_name: String,
    /// The certificate's subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
}

/// The subject of a certificate.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    /// The common name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// The organizations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The organizational units.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub organization_unit: Vec<String>,
}
