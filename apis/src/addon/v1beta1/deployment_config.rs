//! AddOnDeploymentConfig, which is the same in both versions.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema;

/// What to change in the add-on's manifests.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "addon.open-cluster-management.io",
    version = "v1beta1",
    kind = "AddOnDeploymentConfig",
    doc = "Settings that adapt an add-on's agent to some clusters.",
    namespaced,
    printcolumn = r#"{"name":"Install Namespace","type":"string","jsonPath":".spec.agentInstallNamespace"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[schemars(transform = schema::declared_defaults)]
pub struct AddOnDeploymentConfigSpec {
    /// Values for the variables of a template.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub customized_variables: Vec<Variable>,
    /// The nodes on which the agent runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_placement: Option<NodePlacement>,
    /// Mirrors for the agent's images. They replace those that the ManagedCluster names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registries: Vec<ImageMirror>,
    /// The proxy through which the agent reaches the outside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy_config: Option<ProxyConfig>,
    /// The namespace to move the agent to. The empty string keeps the template's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern("^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"))]
    #[schemars(extend("x-default" = "open-cluster-management-agent-addon"))]
    pub agent_install_namespace: Option<String>,
    /// CPU and memory for the agent's containers. The last entry that matches wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["containerID"]))]
    pub resource_requirements: Vec<ContainerResources>,
}

/// A variable of a template.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct Variable {
    /// What the template puts in double braces.
    #[schemars(length(max = 255), pattern("^[a-zA-Z_][_a-zA-Z0-9]*$"))]
    pub name: String,
    /// The text that replaces it.
    #[schemars(length(max = 1024))]
    pub value: String,
}

/// The nodes on which an agent runs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodePlacement {
    /// Replaces the pods' node selector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// Replaces the pods' tolerations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
}

/// A toleration, as in a pod.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key; empty for all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key: String,
    /// `Equal` or `Exists`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub operator: String,
    /// The taint's value, for `Equal`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// The taint's effect; empty for all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub effect: String,
    /// How long a pod stays after a `NoExecute` taint appears.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

/// Another place to pull images from.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["mirror"]))]
pub struct ImageMirror {
    /// The prefix to replace. If empty, all but the last part of an image's path is replaced.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
    /// What replaces it.
    pub mirror: String,
}

/// A proxy.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProxyConfig {
    /// Becomes `HTTP_PROXY`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub http_proxy: String,
    /// Becomes `HTTPS_PROXY`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub https_proxy: String,
    /// Becomes `NO_PROXY`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub no_proxy: String,
    /// The CAs by which to trust the proxy: PEM, in base64.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("format" = "byte"))]
    pub ca_bundle: String,
}

/// The resources of some containers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["containerID", "resources"]))]
pub struct ContainerResources {
    /// `<resource>:<name>:<container>`, such as `deployments:agent:*`. A `*` matches all.
    #[serde(rename = "containerID")]
    #[schemars(pattern(r"^(deployments|daemonsets|statefulsets|replicasets|jobs|cronjobs|pods|\*):.+:.+$"))]
    pub container_id: String,
    /// Replaces their `resources`.
    pub resources: Resources,
}

/// Resources, as in a container.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resources {
    /// What is reserved for it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "schema::quantities")]
    pub requests: BTreeMap<String, Value>,
    /// What it may use at most.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "schema::quantities")]
    pub limits: BTreeMap<String, Value>,
    /// The pod's resource claims that it uses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub claims: Vec<ResourceClaim>,
}

/// One of a pod's resource claims.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name"]))]
pub struct ResourceClaim {
    /// Its name in the pod.
    pub name: String,
    /// One request of the claim; empty for all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub request: String,
}
