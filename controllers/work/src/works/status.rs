//! A work's status, from what a pass has found. Pure.

use std::collections::BTreeSet;

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::text::one_line;
use jiff::Timestamp;
use serde_json::{Value, json};

pub(super) const APPLIED: &str = "Applied";
pub(super) const AVAILABLE: &str = "Available";
pub(super) const SYNCED: &str = "StatusFeedbackSynced";
pub(super) const COMPLETE: &str = "Complete";
pub(super) const PRUNED: &str = "Pruned";
pub(super) const DELETING: &str = "Deleting";
/// No rule may decide these.
pub(super) const RESERVED: [&str; 5] = [APPLIED, AVAILABLE, SYNCED, PRUNED, DELETING];
/// How the reason of every condition from a rule begins.
const BY_RULE: &str = "ConditionRule";

const MESSAGE_LIMIT: usize = 1500;

/// A condition without its time and generation.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Said {
    pub(super) kind: String,
    /// `None` for Unknown.
    pub(super) holds: Option<bool>,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

/// What became of one manifest.
pub(super) struct Report {
    pub(super) identity: Value,
    /// As messages name the object.
    pub(super) title: String,
    pub(super) applied: Result<&'static str, String>,
    pub(super) exists: Result<bool, String>,
    pub(super) values: Vec<Value>,
    /// About its feedback, and from its rules.
    pub(super) conditions: Vec<Said>,
}

/// When, and about which generation, something is said.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) generation: i64,
    pub(super) now: Timestamp,
}

impl Said {
    pub(super) fn new(
        kind: &str,
        holds: Option<bool>,
        reason: &'static str,
        message: impl AsRef<str>,
    ) -> Self {
        Self { kind: kind.to_owned(), holds, reason, message: one_line(message.as_ref(), MESSAGE_LIMIT) }
    }

    pub(super) fn not_applied(message: impl AsRef<str>) -> Self {
        Self::new(APPLIED, Some(false), "AppliedManifestWorkFailed", message)
    }

    pub(super) fn availability_unknown(message: impl AsRef<str>) -> Self {
        Self::new(AVAILABLE, None, "ResourcesStatusUnknown", message)
    }

    fn stamp(&self, before: &Value, moment: Moment) -> Value {
        let status = self.holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
        let before = find(before, &self.kind);
        let since = before["lastTransitionTime"].as_str().filter(|_| before["status"] == status);
        json!({
            "type": self.kind,
            "status": status,
            "reason": self.reason,
            "message": self.message,
            "observedGeneration": moment.generation,
            "lastTransitionTime": since.map_or_else(|| moment.now.to_string(), str::to_owned),
        })
    }
}

/// The condition of that type, or null.
pub(super) fn find<'a>(conditions: &'a Value, kind: &str) -> &'a Value {
    items(conditions).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// What `status` says about an object, or null.
pub(super) fn entry_of<'a>(status: &'a Value, identity: &Value) -> &'a Value {
    let is_its = |entry: &&Value| {
        let same = |field: &&str| text(&entry["resourceMeta"][field]) == text(&identity[field]);
        ["name", "kind", "namespace", "group"].iter().all(same)
    };
    let entries = items(&status["resourceStatus"]["manifests"]);
    let in_place = identity["ordinal"].as_u64().and_then(|ordinal| entries.get(ordinal as usize));
    in_place.into_iter().chain(entries).find(is_its).unwrap_or(&Value::Null)
}

/// The condition and the values of an object that `status` says is complete.
pub(super) fn completion(status: &Value, identity: &Value) -> Option<(Said, Vec<Value>)> {
    let entry = entry_of(status, identity);
    let said = Some(find(&entry["conditions"], COMPLETE)).filter(|it| it["status"] == "True")?;
    let said = Said::new(COMPLETE, Some(true), "ConditionRuleEvaluated", text(&said["message"]));
    Some((said, items(&entry["statusFeedback"]["values"]).to_vec()))
}

/// `before`, with these conditions set and all others kept.
pub(super) fn with(before: &Value, said: &[Said], moment: Moment) -> Value {
    let mut conditions = items(before).to_vec();
    for said in said {
        match conditions.iter_mut().find(|condition| condition["type"] == said.kind) {
            Some(condition) => *condition = said.stamp(before, moment),
            None => conditions.push(said.stamp(before, moment)),
        }
    }
    conditions.into()
}

/// The status after a pass that has been through all manifests.
pub(super) fn of(before: &Value, reports: &[Report], pruning: Option<Said>, moment: Moment) -> Value {
    let said: Vec<_> =
        [applied(reports), available(reports)].into_iter().chain(by_rules(reports)).chain(pruning).collect();
    let stays = |condition: &&Value| {
        said.iter().any(|said| condition["type"] == said.kind)
            || (condition["type"] != PRUNED && !text(&condition["reason"]).starts_with(BY_RULE))
    };
    let kept = items(&before["conditions"]).iter().filter(stays).cloned().collect();
    let manifests: Vec<_> = reports.iter().map(|report| report.entry(before, moment)).collect();
    json!({"conditions": with(&kept, &said, moment), "resourceStatus": {"manifests": manifests}})
}

/// The first few of many problems.
pub(super) fn summary(problems: &[String]) -> String {
    const MOST: usize = 3;
    let shown: Vec<_> = problems.iter().take(MOST).map(|problem| one_line(problem, 450)).collect();
    match problems.len().saturating_sub(MOST) {
        0 => format!("{}.", shown.join(". ")),
        more => format!("{}. And {more} more.", shown.join(". ")),
    }
}

impl Report {
    fn entry(&self, before: &Value, moment: Moment) -> Value {
        let applied = match &self.applied {
            Ok(how) => Said::new(APPLIED, Some(true), "AppliedManifestComplete", how),
            Err(why) => Said::new(APPLIED, Some(false), "AppliedManifestFailed", why),
        };
        let available = match &self.exists {
            Ok(true) => Said::new(AVAILABLE, Some(true), "ResourceAvailable", "it exists"),
            Ok(false) => Said::new(AVAILABLE, Some(false), "ResourceNotAvailable", "it does not exist"),
            Err(why) => Said::new(AVAILABLE, None, "FetchingResourceFailed", why),
        };
        let before = &entry_of(before, &self.identity)["conditions"];
        let all = [&applied, &available].into_iter().chain(&self.conditions);
        json!({
            "resourceMeta": self.identity,
            "conditions": all.map(|said| said.stamp(before, moment)).collect::<Value>(),
            "statusFeedback": if self.values.is_empty() { json!({}) } else { json!({"values": self.values}) },
        })
    }
}

fn applied(reports: &[Report]) -> Said {
    let failure =
        |it: &Report| it.applied.as_ref().err().map(|why| format!("Cannot apply {}: {why}", it.title));
    match reports.iter().filter_map(failure).collect::<Vec<_>>().as_slice() {
        [] => Said::new(APPLIED, Some(true), "AppliedManifestWorkComplete", "All manifests are applied."),
        failures => Said::not_applied(summary(failures)),
    }
}

fn available(reports: &[Report]) -> Said {
    let missing = reports.iter().filter(|report| report.exists == Ok(false));
    let missing: Vec<_> = missing.map(|report| format!("{} does not exist", report.title)).collect();
    let unread = |it: &Report| it.exists.as_ref().err().map(|why| format!("Cannot read {}: {why}", it.title));
    let unread: Vec<_> = reports.iter().filter_map(unread).collect();
    if !missing.is_empty() {
        Said::new(AVAILABLE, Some(false), "ResourcesNotAvailable", summary(&missing))
    } else if !unread.is_empty() {
        Said::availability_unknown(summary(&unread))
    } else {
        Said::new(AVAILABLE, Some(true), "ResourcesAvailable", "All objects exist.")
    }
}

/// Of each type the worst stands for the work: False, then Unknown.
fn by_rules(reports: &[Report]) -> Vec<Said> {
    let all = || {
        let each = reports.iter().flat_map(|report| report.conditions.iter().map(move |said| (report, said)));
        each.filter(|(_, said)| said.reason.starts_with(BY_RULE))
    };
    let worst = |kind: &String| {
        let rank = |said: &Said| said.holds.map_or(1, |holds| if holds { 2 } else { 0 });
        let (report, said) =
            all().filter(|(_, said)| said.kind == *kind).min_by_key(|(_, said)| rank(said))?;
        Some(Said::new(kind, said.holds, said.reason, format!("{}: {}", report.title, said.message)))
    };
    all().map(|(_, said)| &said.kind).collect::<BTreeSet<_>>().into_iter().filter_map(worst).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(name: &str, exists: Result<bool, String>, complete: Option<bool>) -> Report {
        Report {
            identity: json!({"name": name}),
            title: name.to_owned(),
            applied: Ok("applied"),
            exists,
            values: Vec::new(),
            conditions: vec![Said::new(COMPLETE, complete, "ConditionRuleEvaluated", "so it is")],
        }
    }

    fn at(second: i64) -> Moment {
        Moment { generation: 1, now: Timestamp::from_second(second).unwrap() }
    }

    #[test]
    fn the_worst_object_decides() {
        let (good, unknown, bad) = (Some(true), None, Some(false));
        for (states, expected) in
            [([good, good], "True"), ([good, unknown], "Unknown"), ([unknown, bad], "False")]
        {
            let reports = states.map(|state| report("a", state.ok_or_else(String::new), state));
            let status = of(&Value::Null, &reports, None, at(0));
            for kind in [AVAILABLE, COMPLETE] {
                assert_eq!(find(&status["conditions"], kind)["status"], expected, "{kind} {states:?}");
            }
        }
    }

    #[test]
    fn the_same_findings_give_the_same_status_later() {
        let reports = [report("a", Ok(true), Some(true)), report("b", Ok(false), None)];
        let first = of(&Value::Null, &reports, None, at(0));
        assert_eq!(of(&first, &reports, None, at(60)), first);
    }

    #[test]
    fn conditions_of_others_stay_and_ours_go_with_their_cause() {
        let pruning = Said::new(PRUNED, Some(false), "DeletionPending", "");
        let before = json!({"conditions": [{"type": "Theirs", "reason": "Because"}]});
        let first = of(&before, &[report("a", Ok(true), Some(true))], Some(pruning), at(0));
        let second = of(&first, &[], None, at(0));
        let types = |status: &Value| {
            items(&status["conditions"]).iter().map(|it| it["type"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(types(&first), ["Theirs", APPLIED, AVAILABLE, COMPLETE, PRUNED]);
        assert_eq!(types(&second), ["Theirs", APPLIED, AVAILABLE]);
    }
}
