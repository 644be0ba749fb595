//! ManagedClusterInfo.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::Condition};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DistributionInfo, LoggingEndpoint, LoggingPort};
use crate::schema;

/// What the hub knows without asking the cluster.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[kube(
    group = "internal.open-cluster-management.io",
    version = "v1beta1",
    kind = "ManagedClusterInfo",
    doc = "The inventory of one managed cluster. Its name and namespace are the name of the ManagedCluster.",
    derive = "Default",
    derive = "PartialEq",
    namespaced,
    status = "ManagedClusterInfoStatus",
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#,
    printcolumn = r#"{"name":"Vendor","type":"string","jsonPath":".status.kubeVendor"}"#,
    printcolumn = r#"{"name":"Cloud","type":"string","jsonPath":".status.cloudVendor"}"#,
    printcolumn = r#"{"name":"Nodes","type":"integer","jsonPath":".status.nodeCount"}"#,
    printcolumn = r#"{"name":"Synced","type":"string","jsonPath":".status.conditions[?(@.type==\"ManagedClusterInfoSynced\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"OpenShift","type":"string","priority":1,"jsonPath":".status.distributionInfo.ocp.version"}"#,
    printcolumn = r#"{"name":"Available","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"ManagedClusterConditionAvailable\")].status"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"ManagedClusterInfoSynced\")].message"}"#
)]
#[schemars(transform = schema::declared_defaults)]
pub struct ManagedClusterInfoSpec {
    /// The CA by which the cluster's log server trusts the hub: PEM, in base64.
    #[serde(rename = "loggingCA", skip_serializing_if = "String::is_empty")]
    #[schemars(extend("format" = "byte"))]
    pub logging_ca: String,
    /// The URL of the ManagedCluster's first client config.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub master_endpoint: String,
}

/// What was last read from the cluster, by the hub or by an agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(transform = schema::declared_defaults)]
pub struct ManagedClusterInfoStatus {
    /// Those of the ManagedCluster, and ManagedClusterInfoSynced, NodeListComplete and Upgradeable.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::atomic_conditions")]
    pub conditions: Vec<Condition>,
    /// The API server's version, such as v1.30.2+rke2r1.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The Kubernetes product, such as OpenShift, EKS or Other.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kube_vendor: String,
    /// What the cluster runs on, such as Amazon, BareMetal or Other.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cloud_vendor: String,
    /// The ID of an OpenShift or MicroShift cluster.
    #[serde(rename = "clusterID", skip_serializing_if = "String::is_empty")]
    pub cluster_id: String,
    /// The address of OpenShift's web console.
    #[serde(rename = "consoleURL", skip_serializing_if = "String::is_empty")]
    pub console_url: String,
    /// What is special to the product.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distribution_info: Option<DistributionInfo>,
    /// How many nodes there are, including those that did not fit in nodeList.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_count: Option<i64>,
    /// The nodes, by name. NodeListComplete is False if some did not fit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub node_list: Vec<Node>,
    /// Where the cluster's log server is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logging_endpoint: Option<LoggingEndpoint>,
    /// The port of the cluster's log server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logging_port: Option<LoggingPort>,
}

/// A summary of one node.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    /// Its name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Its role, instance type, region and zone labels.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Its cpu and memory. An agent on OpenShift adds socket.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "schema::quantities")]
    pub capacity: BTreeMap<String, Quantity>,
    /// Only Ready.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<NodeCondition>,
}

/// A condition of a node.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeCondition {
    /// What the condition is about.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub type_: String,
    /// True, False or Unknown. Absent if the node has not said.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
}
