//! ManagedResource.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Condition;

/// Where the manifests are, and how to apply them.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[kube(
    group = "resources.gardener.cloud",
    version = "v1alpha1",
    kind = "ManagedResource",
    doc = "A bundle of manifests, stored in Secrets, that is kept applied to a cluster.",
    namespaced,
    shortname = "mr",
    status = "ManagedResourceStatus",
    printcolumn = r#"{"name":"Class","type":"string","jsonPath":".spec.class"}"#,
    printcolumn = r#"{"name":"Applied","type":"string","jsonPath":".status.conditions[?(@.type==\"ResourcesApplied\")].status"}"#,
    printcolumn = r#"{"name":"Healthy","type":"string","jsonPath":".status.conditions[?(@.type==\"ResourcesHealthy\")].status"}"#,
    printcolumn = r#"{"name":"Progressing","type":"string","jsonPath":".status.conditions[?(@.type==\"ResourcesProgressing\")].status"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"ResourcesApplied\")].reason"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ManagedResourceSpec {
    /// Selects the manager instance that serves this bundle. Empty means `resources`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// Secrets in this namespace. Every key of each holds manifests; a key that ends in `.br` is
    /// brotli-compressed.
    pub secret_refs: Vec<SecretRef>,
    /// Labels to put on every object, and on its pod and claim templates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inject_labels: BTreeMap<String, String>,
    /// Remove labels that the manifests do not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_overwrite_labels: Option<bool>,
    /// Remove annotations that the manifests do not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_overwrite_annotations: Option<bool>,
    /// Leave the objects in place when this bundle is deleted or changes class. An object whose
    /// manifest is removed is still deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_objects: Option<bool>,
    /// Sets of kinds that name the same objects, so that moving a manifest from one to another
    /// deletes nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub equivalences: Vec<Vec<GroupKind>>,
    /// Delete a StatefulSet's volume claims along with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_persistent_volume_claims: Option<bool>,
}

/// Names a Secret in the bundle's namespace.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct SecretRef {
    /// The Secret's name.
    #[serde(default)]
    pub name: String,
}

/// A kind, in any version.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
pub struct GroupKind {
    /// The API group; empty for the core group.
    pub group: String,
    /// The kind, such as `Deployment`.
    pub kind: String,
}

/// What the manager has done with the bundle.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ManagedResourceStatus {
    /// ResourcesApplied, ResourcesHealthy and ResourcesProgressing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The last generation that was applied in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The inventory: every object that this bundle has created, is about to create, or has yet
    /// to delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<InventoryEntry>,
    /// SHA-256 over the manifests that were last applied in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secrets_data_checksum: Option<String>,
}

/// One object of a bundle.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, PartialEq, Serialize)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
#[serde(rename_all = "camelCase")]
pub struct InventoryEntry {
    /// The group and version that its manifest uses.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    /// Its kind.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// Its namespace, unless it is cluster-scoped.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The labels that were applied, kept so that one dropped from the manifest can be removed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The manifest's annotations, kept for the same purpose.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Accepted for compatibility; never set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// Accepted for compatibility; never set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<String>,
    /// Accepted for compatibility; never set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_path: Option<String>,
}
