//! Conditions that others have written.

use fleetwright_apply::json::text;
use fleetwright_runtime::text::one_line;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use serde_json::Value;

/// A condition of a looser style as one of Kubernetes' standard, which needs a reason of one word.
pub(crate) fn conforming(found: &Value) -> Condition {
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || "_,:".contains(*c);
    let reason: String = text(&found["reason"]).chars().filter(is_allowed).take(256).collect();
    let reason = reason.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches([',', ':']);
    let since = text(&found["lastTransitionTime"])
        .parse::<Timestamp>()
        .and_then(|it| Timestamp::from_second(it.as_second()));
    Condition {
        type_: text(&found["type"]).to_owned(),
        status: ["True", "False"]
            .into_iter()
            .find(|it| found["status"] == *it)
            .unwrap_or("Unknown")
            .to_owned(),
        reason: if reason.is_empty() { "Unspecified" } else { reason }.to_owned(),
        message: one_line(text(&found["message"]), 8192),
        last_transition_time: Time(since.unwrap_or_default()),
        observed_generation: None,
    }
}

/// Replaces the condition of the same type, or adds it.
pub(crate) fn upsert(conditions: &mut Vec<Condition>, condition: &Condition) {
    match conditions.iter_mut().find(|it| it.type_ == condition.type_) {
        Some(stored) => stored.clone_from(condition),
        None => conditions.push(condition.clone()),
    }
}
