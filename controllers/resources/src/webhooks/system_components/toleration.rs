//! A toleration, as a value that compares and sorts.

use fleetwright_apply::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It is written as the API server writes it, without empty fields.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Toleration {
    #[serde(skip_serializing_if = "String::is_empty")]
    key: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    operator: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    value: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    toleration_seconds: Option<i64>,
}

impl Toleration {
    /// The known fields of a pod's toleration, or of a taint.
    pub(super) fn of(item: &Value) -> Self {
        let [key, operator, value, effect] =
            ["key", "operator", "value", "effect"].map(|field| json::text(&item[field]).to_owned());
        Self { key, operator, value, effect, toleration_seconds: item["tolerationSeconds"].as_i64() }
    }

    /// `None` for the taints by which Kubernetes and the cluster autoscaler empty a Node.
    pub(super) fn for_taint(taint: &Value) -> Option<Self> {
        let taint = Self::of(taint);
        let operator = if taint.value.is_empty() { "Exists" } else { "Equal" };
        let must_evict =
            taint.key.contains("kubernetes.io/") || taint.key == "ToBeDeletedByClusterAutoscaler";
        (!must_evict).then(|| Self { operator: operator.to_owned(), ..taint })
    }

    /// Why the API server would refuse every pod that is given this.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        let exists = self.operator == "Exists";
        let rules = [
            (exists || matches!(&*self.operator, "" | "Equal"), "`operator` must be Equal or Exists"),
            (!exists || self.value.is_empty(), "operator Exists takes no `value`"),
            (exists || !self.key.is_empty(), "without a `key`, the operator must be Exists"),
            (
                matches!(&*self.effect, "" | "NoSchedule" | "PreferNoSchedule" | "NoExecute"),
                "`effect` must be NoSchedule, PreferNoSchedule or NoExecute",
            ),
            (
                self.toleration_seconds.is_none() || self.effect == "NoExecute",
                "`tolerationSeconds` needs the effect NoExecute",
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, rule)| rule)
    }
}
