//! The spec of a ManifestWork, which an AddOnTemplate embeds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema;

/// Manifests, and how a cluster's work agent treats them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkSpec {
    /// The manifests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    /// What happens to the objects when the add-on goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_option: Option<DeleteOption>,
    /// Settings for single objects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub manifest_configs: Vec<ManifestConfig>,
    /// Whose permissions on the cluster limit what is applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executor: Option<Executor>,
}

/// The manifests of a work.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Workload {
    /// Whole objects. Their strings may hold variables in double braces.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "schema::manifests")]
    pub manifests: Vec<Value>,
}

/// What happens to the objects when their work goes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeleteOption {
    /// `Foreground` deletes all of them, `Orphan` none, and `SelectivelyOrphan` all but those listed.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "Foreground", "enum" = ["Foreground", "Orphan", "SelectivelyOrphan"]))]
    pub propagation_policy: String,
    /// The objects that `SelectivelyOrphan` leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selectively_orphans: Option<Orphans>,
    /// Delete the work this long after it has become Complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<i64>,
}

/// Objects that outlive their work.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Orphans {
    /// One entry for each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orphaning_rules: Vec<ResourceIdentifier>,
}

/// Names an object on the cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "resource"]))]
pub struct ResourceIdentifier {
    /// Its API group; empty for the core group.
    pub group: String,
    /// The plural name of its kind.
    pub resource: String,
    /// Its namespace, unless it is cluster-scoped.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// Settings for one object.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["resourceIdentifier"]))]
pub struct ManifestConfig {
    /// Which object.
    pub resource_identifier: ResourceIdentifier,
    /// Which of its fields are reported to the hub.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub feedback_rules: Vec<FeedbackRule>,
    /// How the work agent learns of changes to those fields.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "Poll", "enum" = ["Poll", "Watch"]))]
    pub feedback_scrape_type: String,
    /// How it is kept up to date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_strategy: Option<UpdateStrategy>,
    /// Conditions that the work agent works out from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["condition"]))]
    pub condition_rules: Vec<ConditionRule>,
}

/// Fields that are reported to the hub.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct FeedbackRule {
    /// `WellKnownStatus` reports the usual fields of a workload, and `JSONPaths` those listed.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["WellKnownStatus", "JSONPaths"]))]
    pub type_: String,
    /// The fields for `JSONPaths`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub json_paths: Vec<JsonPath>,
}

/// One reported field.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "path"]))]
pub struct JsonPath {
    /// The name to report it under.
    pub name: String,
    /// The API version in which to read the object.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// Where it is, such as `.status.phase`.
    pub path: String,
}

/// How an object is kept up to date.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct UpdateStrategy {
    /// Replace it, only create it, apply it on the server, or only read it.
    #[serde(rename = "type")]
    #[schemars(extend("x-default" = "Update", "enum" = ["Update", "CreateOnly", "ServerSideApply", "ReadOnly"]))]
    pub type_: String,
    /// The settings of `ServerSideApply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_side_apply: Option<ServerSideApply>,
}

/// The settings of a server-side apply.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerSideApply {
    /// Take fields from other managers.
    pub force: bool,
    /// The field manager, which must start with `work-agent`.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "work-agent", "pattern" = "^work-agent"))]
    pub field_manager: String,
    /// Fields that the cluster may change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["condition"]))]
    pub ignore_fields: Vec<IgnoredFields>,
}

/// Fields that the cluster may change.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["condition"]))]
pub struct IgnoredFields {
    /// With `OnSpokePresent` they are set only at creation. With `OnSpokeChange` they are set again
    /// when the manifest changes.
    #[schemars(extend("x-default" = "OnSpokePresent", "enum" = ["OnSpokePresent", "OnSpokeChange"]))]
    pub condition: String,
    /// The fields, as JSONPath.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub json_paths: Vec<String>,
    /// The fields, as JSON pointers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub json_pointers: Vec<String>,
    /// The fields, as jq paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jq_path_expressions: Vec<String>,
}

/// A condition that the work agent works out from an object.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["condition", "type"]))]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "self.type != 'CEL' || self.condition != \"\"",
    "message": "a rule of type CEL must name its condition",
}]))]
pub struct ConditionRule {
    /// The condition's type.
    pub condition: String,
    /// Whether the work agent's built-in rules or the expressions decide.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["WellKnownConditions", "CEL"]))]
    pub type_: String,
    /// The condition is True if all of these are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cel_expressions: Vec<String>,
    /// The condition's message.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// An expression that gives the message instead.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message_expression: String,
}

/// Whose permissions limit what is applied.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Executor {
    /// The identity on the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<ExecutorSubject>,
}

/// An identity on the cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["type"]))]
pub struct ExecutorSubject {
    /// Its kind.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["ServiceAccount"]))]
    pub type_: String,
    /// The account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<ServiceAccount>,
}

/// Names a ServiceAccount on the cluster.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["name", "namespace"]))]
pub struct ServiceAccount {
    /// Its namespace.
    #[schemars(schema_with = "schema::subdomain")]
    pub namespace: String,
    /// Its name.
    #[schemars(schema_with = "schema::subdomain")]
    pub name: String,
}
