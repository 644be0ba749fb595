//! How a change reaches the clusters of a placement.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema;

/// How fast a change of configs spreads.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutStrategy {
    /// Which of the other fields applies.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "All", "enum" = ["All", "Progressive", "ProgressivePerGroup"]))]
    pub type_: String,
    /// Every cluster at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<RolloutConfig>,
    /// A few clusters at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progressive: Option<RolloutProgressive>,
    /// One decision group at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progressive_per_group: Option<RolloutProgressivePerGroup>,
}

/// The settings that every strategy has.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutConfig {
    /// How long a cluster must have had the change before the rollout goes on, such as `5m`.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "0"))]
    pub min_success_time: String,
    /// How long a cluster may take before it counts as failed, such as `90s`, `10m` or `2h`.
    /// `None` waits for ever.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(extend("x-default" = "None", "pattern" = "^(([0-9])+[h|m|s])|None$"))]
    pub progress_deadline: String,
    /// How many clusters may fail before the rollout stops: a number or a percentage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::count_or_percentage", extend("x-default" = 0))]
    pub max_failures: Option<IntOrString>,
}

/// A rollout through a sliding window.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutProgressive {
    /// The common settings.
    #[serde(flatten)]
    pub config: RolloutConfig,
    /// Groups that go first, and in which nothing may fail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mandatory_decision_groups: Vec<MandatoryDecisionGroup>,
    /// The size of the window: a number or a percentage. By default, the Placement's
    /// `clustersPerDecisionGroup`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "schema::count_or_percentage")]
    pub max_concurrency: Option<IntOrString>,
}

/// A rollout through the decision groups, in the order of their indexes.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RolloutProgressivePerGroup {
    /// The common settings.
    #[serde(flatten)]
    pub config: RolloutConfig,
    /// Groups that go first, and in which nothing may fail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mandatory_decision_groups: Vec<MandatoryDecisionGroup>,
}

/// Picks decision groups of the Placement.
#[derive(Clone, Debug, Default, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MandatoryDecisionGroup {
    /// Picks every group with this name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group_name: String,
    /// Picks the group with this index, if no name is given.
    pub group_index: i32,
}
