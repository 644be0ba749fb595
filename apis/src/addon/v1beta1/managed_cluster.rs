//! ManagedClusterAddOn.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AddOnConfig, AddOnMeta, ConfigKind, ConfigReference};
use crate::schema;

/// What is special about the add-on on this cluster.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1beta1",
    kind = "ManagedClusterAddOn",
    doc = "An add-on on one cluster. It has the add-on's name, and lives in the cluster's namespace.",
    derive = "Default",
    derive = "PartialEq",
    namespaced,
    shortname = "mca",
    shortname = "mcas",
    status = "ManagedClusterAddOnStatus",
    printcolumn = r#"{"name":"Available","type":"string","jsonPath":".status.conditions[?(@.type==\"Available\")].status"}"#,
    printcolumn = r#"{"name":"Degraded","type":"string","jsonPath":".status.conditions[?(@.type==\"Degraded\")].status"}"#,
    printcolumn = r#"{"name":"Progressing","type":"string","jsonPath":".status.conditions[?(@.type==\"Progressing\")].status"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Progressing\")].reason"}"#
)]
#[schemars(transform = schema::declared_defaults)]
pub struct ManagedClusterAddOnSpec {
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
}

/// Names any object.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["group", "name", "resource"]))]
pub struct RelatedObject {
    /// Its API group.
    pub group: String,
    /// The plural name of its kind.
    pub resource: String,
    /// Its namespace, unless it is cluster-scoped.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// Who decides whether an add-on is available.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheck {
    /// With `Lease`, the cluster's agent watches a Lease that the add-on renews. With `Customized`,
    /// a controller on the hub sets the condition.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "Lease", "enum" = ["Lease", "Customized"]))]
    pub mode: String,
}

/// One credential of an add-on's agent.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct Registration {
    /// Which of the other fields applies.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["kubeClient", "customSigner"]))]
    pub type_: String,
    /// A credential for the hub's API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_client: Option<KubeClient>,
    /// A certificate from another signer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_signer: Option<CustomSigner>,
}

/// A credential for the hub's API server.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeClient {
    /// Who the agent is on the hub.
    pub subject: KubeClientSubject,
    /// Whether the cluster asks for a certificate or a token. The cluster's agent sets it.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("enum" = ["csr", "token"]))]
    pub driver: String,
}

/// Who an agent is on the hub.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeClientSubject {
    /// Its user name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// Its groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

/// A certificate from a signer other than the API server's.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["signerName"]))]
pub struct CustomSigner {
    /// The signer, such as `example.com/agents`.
    #[schemars(schema_with = "schema::signer_name")]
    pub signer_name: String,
    /// The certificate's subject.
    pub subject: SignerSubject,
}

/// The subject of a certificate.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SignerSubject {
    /// The common name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    /// The organizations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The organizational units.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub organization_units: Vec<String>,
}
