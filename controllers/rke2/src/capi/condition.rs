//! Conditions in both of Cluster API's styles.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::verdict::Verdict;
use jiff::Timestamp;
use serde_json::{Value, json};

/// What we read of a condition of either style.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Condition {
    pub(crate) kind: Box<str>,
    /// `None` for Unknown.
    pub(crate) status: Option<bool>,
    pub(crate) reason: Box<str>,
    pub(crate) message: Box<str>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) generation: Option<i64>,
}

impl Condition {
    pub(crate) fn all(list: &Value) -> impl Iterator<Item = Self> {
        items(list).iter().map(|it| Self {
            kind: text(&it["type"]).into(),
            status: ["False", "True"].iter().position(|status| it["status"] == *status).map(|it| it == 1),
            reason: text(&it["reason"]).into(),
            message: text(&it["message"]).into(),
            since: text(&it["lastTransitionTime"]).parse().ok(),
            generation: it["observedGeneration"].as_i64(),
        })
    }

    /// Writes `verdict` into a list in the standard style of v1beta2. Other entries stay as they are.
    pub(crate) fn set(list: &mut Value, verdict: &Verdict, generation: i64, now: Timestamp) {
        let fields =
            json!({"reason": verdict.reason, "message": verdict.message, "observedGeneration": generation});
        put(list, verdict, fields, now);
    }

    /// The same in the style of v1beta1, where True has no reason and False has a severity.
    pub(crate) fn set_old(list: &mut Value, verdict: &Verdict, severity: &str, now: Timestamp) {
        let mut fields = json!({});
        let severity = if verdict.status == "False" { severity } else { "" };
        for (field, value) in
            [("reason", verdict.reason), ("message", &verdict.message), ("severity", severity)]
        {
            if verdict.status != "True" && !value.is_empty() {
                fields[field] = value.into();
            }
        }
        put(list, verdict, fields, now);
    }
}

fn put(list: &mut Value, verdict: &Verdict, mut entry: Value, now: Timestamp) {
    let mut entries = items(list).to_vec();
    let position = entries.iter().position(|it| it["type"] == verdict.kind);
    let unchanged = position.map(|at| &entries[at]).filter(|before| before["status"] == verdict.status);
    let since = unchanged.and_then(|before| before["lastTransitionTime"].as_str());
    entry["lastTransitionTime"] = since.map_or_else(|| now.to_string(), str::to_owned).into();
    entry["type"] = verdict.kind.into();
    entry["status"] = verdict.status.into();
    match (position, verdict.status.is_empty()) {
        (None, true) => return,
        (None, false) => entries.push(entry),
        (Some(at), true) => drop(entries.remove(at)),
        (Some(at), false) => entries[at] = entry,
    }
    *list = entries.into();
}
