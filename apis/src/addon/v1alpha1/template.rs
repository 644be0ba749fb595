//! AddOnTemplate.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{managed_cluster::Subject, work::WorkSpec};
use crate::schema;

/// The agent, and its access to the hub.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1alpha1",
    kind = "AddOnTemplate",
    doc = "The manifests of an add-on that needs no controller of its own.",
    printcolumn = r#"{"name":"Addon Name","type":"string","jsonPath":".spec.addonName"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[schemars(transform = schema::declared_defaults)]
#[schemars(extend("required" = ["addonName", "agentSpec"]))]
pub struct AddOnTemplateSpec {
    /// The ClusterManagementAddOn that this is for.
    pub addon_name: String,
    /// What each cluster gets, in the form of a ManifestWork's spec.
    pub agent_spec: WorkSpec,
    /// The credentials that the agent gets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registration: Vec<Registration>,
}

/// One credential of the agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct Registration {
    /// Which of the other fields applies.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["KubeClient", "CustomSigner"]))]
    pub type_: String,
    /// A kubeconfig for the hub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_client: Option<KubeClient>,
    /// A certificate from a CA of your own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_signer: Option<CustomSigner>,
}

/// A kubeconfig for the hub.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeClient {
    /// What the agent may do there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hub_permissions: Vec<HubPermission>,
}

/// A role that each cluster's agent is bound to.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct HubPermission {
    /// Which of the other fields applies.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["CurrentCluster", "SingleNamespace"]))]
    pub type_: String,
    /// A grant in the cluster's own namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_cluster: Option<CurrentCluster>,
    /// A grant in one namespace that all clusters share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub single_namespace: Option<SingleNamespace>,
}

/// A grant in the cluster's own namespace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["clusterRoleName"]))]
pub struct CurrentCluster {
    /// The ClusterRole to bind there.
    pub cluster_role_name: String,
}

/// A grant in one namespace that all clusters share.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["namespace", "roleRef"]))]
pub struct SingleNamespace {
    /// The namespace.
    pub namespace: String,
    /// The role to bind there.
    pub role_ref: RoleRef,
}

/// Names a role, as in a RoleBinding.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["apiGroup", "kind", "name"]))]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct RoleRef {
    /// `rbac.authorization.k8s.io`.
    pub api_group: String,
    /// `Role` or `ClusterRole`.
    pub kind: String,
    /// Its name.
    pub name: String,
}

/// A certificate from a CA of your own.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["signerName", "signingCA"]))]
pub struct CustomSigner {
    /// The signer, such as `example.com/agents`.
    #[schemars(schema_with = "schema::signer_name")]
    pub signer_name: String,
    /// Replaces the default subject, which names the cluster and the add-on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// The TLS Secret that holds the CA.
    #[serde(rename = "signingCA")]
    pub signing_ca: SigningCa,
}

/// Names a TLS Secret on the hub.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct SigningCa {
    /// Its namespace; by default the manager's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
}
