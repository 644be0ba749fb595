//! What a ManagedClusterInfo says about OpenShift.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is special to a Kubernetes product.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DistributionInfo {
    /// OCP for OpenShift.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub type_: String,
    /// Filled if the type is OCP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ocp: Option<OpenShift>,
}

/// OpenShift's version, updates and API address.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenShift {
    /// The release that was completed last.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The update channel that the cluster follows.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub channel: String,
    /// The release that the cluster has or is moving to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desired: Option<Release>,
    /// The same as desired.version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub desired_version: String,
    /// Whether the cluster is failing on its way to another release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade_failed: Option<bool>,
    /// The releases that the cluster is offered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub version_available_updates: Vec<Release>,
    /// The versions in versionAvailableUpdates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub available_updates: Vec<String>,
    /// The releases that the cluster has had or tried.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub version_history: Vec<Update>,
    /// How the cluster says it is reached. The hub copies this to the ManagedCluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_cluster_client_config: Option<ClientConfig>,
    /// The URL that the hub copied last, by which it finds the entry to replace.
    #[serde(rename = "lastAppliedAPIServerURL", skip_serializing_if = "String::is_empty")]
    pub last_applied_api_server_url: String,
}

/// A release of OpenShift.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Release {
    /// Its version number.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// Its release image.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub image: String,
    /// Where its notes are.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    /// The update channels that offer it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
}

/// One installation or update.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Update {
    /// Completed, or Partial if it has not finished or never did.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub state: String,
    /// The release's version number.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The release's image.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub image: String,
    /// Whether the image's signature was checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
}

/// How to reach an API server.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["url"]))]
pub struct ClientConfig {
    /// Its address.
    pub url: String,
    /// The CAs by which to trust it: PEM, in base64.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("format" = "byte"))]
    pub ca_bundle: String,
}
