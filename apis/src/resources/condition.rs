//! The condition type of this API group.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One aspect of an object's state.
#[derive(Clone, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Which aspect this is.
    #[serde(rename = "type")]
    pub type_: String,
    /// True, False, Unknown or Progressing.
    pub status: String,
    /// The cause, as one CamelCase word.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
    /// When `status` last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
    /// When `reason` or `message` last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_update_time: String,
    /// Error codes that other writers attach. fleetwright sets none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
}
