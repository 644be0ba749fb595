//! What a pass has to say about one condition.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use serde_json::Value;

use crate::text::one_line;

const MESSAGE_LIMIT: usize = 2048;

/// A condition without its time.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Verdict {
    /// Its type.
    pub kind: &'static str,
    /// `True`, `False` or `Unknown`; empty to remove the condition.
    pub status: &'static str,
    /// In one word.
    pub reason: &'static str,
    /// One line.
    pub message: String,
}

impl Verdict {
    /// Makes `message` one line of a bounded length.
    pub fn new(
        kind: &'static str,
        status: &'static str,
        reason: &'static str,
        message: impl AsRef<str>,
    ) -> Self {
        Self { kind, status, reason, message: one_line(message.as_ref(), MESSAGE_LIMIT) }
    }

    /// That there should be no such condition.
    pub fn remove(kind: &'static str) -> Self {
        Self::new(kind, "", "", "")
    }

    /// Writes this into `conditions`, and says whether that changed anything.
    pub fn set(&self, conditions: &mut Vec<Condition>, now: Timestamp) -> bool {
        let position = conditions.iter().position(|condition| condition.type_ == self.kind);
        if self.status.is_empty() {
            return position.map(|position| conditions.remove(position)).is_some();
        }
        let before = position.map(|position| &conditions[position]);
        let since = before
            .filter(|before| before.status == self.status)
            .map(|before| before.last_transition_time.clone());
        if since.is_some()
            && before.is_some_and(|before| before.reason == self.reason && before.message == self.message)
        {
            return false;
        }
        let condition = Condition {
            type_: self.kind.to_owned(),
            status: self.status.to_owned(),
            reason: self.reason.to_owned(),
            message: self.message.clone(),
            last_transition_time: since.unwrap_or(Time(now)),
            observed_generation: None,
        };
        match position {
            Some(position) => conditions[position] = condition,
            None => conditions.push(condition),
        }
        true
    }
}

/// To the second, as a condition stores it.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

/// The condition of that type.
pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

/// Whether it is there, and True.
pub fn is_true(conditions: &[Condition], kind: &str) -> bool {
    find(conditions, kind).is_some_and(|condition| condition.status == "True")
}

/// A condition of a looser style as one of Kubernetes' standard, which needs a reason of one word.
pub fn conforming(found: &Value) -> Condition {
    let text = |field: &str| found[field].as_str().unwrap_or("");
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || "_,:".contains(*c);
    let reason: String = text("reason").chars().filter(is_allowed).take(256).collect();
    let reason = reason.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches([',', ':']);
    let since =
        text("lastTransitionTime").parse::<Timestamp>().and_then(|it| Timestamp::from_second(it.as_second()));
    Condition {
        type_: text("type").to_owned(),
        status: ["True", "False"]
            .into_iter()
            .find(|it| found["status"] == *it)
            .unwrap_or("Unknown")
            .to_owned(),
        reason: if reason.is_empty() { "Unspecified" } else { reason }.to_owned(),
        message: one_line(text("message"), 8192),
        last_transition_time: Time(since.unwrap_or_default()),
        observed_generation: None,
    }
}

/// Replaces the condition of the same type, or adds it.
pub fn upsert(conditions: &mut Vec<Condition>, condition: &Condition) {
    match conditions.iter_mut().find(|it| it.type_ == condition.type_) {
        Some(stored) => stored.clone_from(condition),
        None => conditions.push(condition.clone()),
    }
}
