//! The three conditions. Pure: the time is handed in.

use fleetwright_apis::resources::Condition;
use fleetwright_runtime::{metrics::ConditionLabels, text::one_line};

pub(super) const APPLIED: &str = "ResourcesApplied";
pub(super) const HEALTHY: &str = "ResourcesHealthy";
pub(super) const PROGRESSING: &str = "ResourcesProgressing";

const CHECKS_PENDING: &str = "ChecksPending";
const DELETION_PENDING: &str = "DeletionPending";
const IGNORED: &str = "ManagedResourceIgnored";
const MESSAGE_LIMIT: usize = 4096;
/// A message names this many objects, and counts the rest.
const MOST_LISTED: usize = 5;

/// Why ResourcesApplied is not True. Where several hold, the first in this order is reported.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Reason {
    CannotReadSecret,
    DecodingFailed,
    ApplyFailed,
    DeletionFailed,
    ReleaseOfOrphanedResourcesFailed,
    DeletionPending,
}

/// A condition without its times.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(super) struct State {
    pub(super) kind: &'static str,
    pub(super) status: &'static str,
    pub(super) reason: String,
    pub(super) message: String,
}

impl State {
    pub(super) fn new(
        kind: &'static str,
        status: &'static str,
        reason: impl Into<String>,
        message: &str,
    ) -> Self {
        Self { kind, status, reason: reason.into(), message: one_line(message, MESSAGE_LIMIT) }
    }

    pub(super) fn applied() -> Self {
        Self::new(APPLIED, "True", "ApplySucceeded", "All resources are applied.")
    }

    pub(super) fn healthy() -> Self {
        Self::new(HEALTHY, "True", "ResourcesHealthy", "All resources are healthy.")
    }

    pub(super) fn rolled_out() -> Self {
        Self::new(PROGRESSING, "False", "ResourcesRolledOut", "All resources have been fully rolled out.")
    }

    /// `None` if there are no problems.
    pub(super) fn not_applied(problems: &[(Reason, String)]) -> Option<Self> {
        let reason = problems.iter().map(|(reason, _)| *reason).min()?;
        let mut sorted: Vec<_> = problems.iter().collect();
        sorted.sort_by_key(|(reason, _)| *reason);
        let mut sentences: Vec<String> = sorted
            .iter()
            .take(MOST_LISTED)
            .map(|(_, text)| format!("{}.", text.trim_end_matches('.')))
            .collect();
        if problems.len() > MOST_LISTED {
            sentences.push(format!("And {} more.", problems.len() - MOST_LISTED));
        }
        if reason <= Reason::DecodingFailed {
            sentences.push("Nothing is pruned until this is mended.".to_owned());
        }
        let status = if reason == Reason::DeletionPending { "Progressing" } else { "False" };
        Some(Self::new(APPLIED, status, format!("{reason:?}"), &sentences.join(" ")))
    }

    /// The content has changed. A failure's reason stays until we know whether it still holds.
    pub(super) fn pending(conditions: &[Condition]) -> [Self; 3] {
        let earlier = find(conditions, APPLIED)
            .filter(|it| it.reason == "ApplyFailed" || it.reason.starts_with("Deletion"));
        let (reason, message) = earlier
            .map_or(("ApplyProgressing", "The resources are being applied."), |it| (&it.reason, &it.message));
        let unchecked = |kind| {
            Self::new(kind, "Unknown", CHECKS_PENDING, "The resources are checked once all are applied.")
        };
        [Self::new(APPLIED, "Progressing", reason, message), unchecked(HEALTHY), unchecked(PROGRESSING)]
    }

    /// The bundle is going. ResourcesApplied is set apart from these, since it says how far that has come.
    pub(super) fn leaving() -> [Self; 2] {
        let message = "The ManagedResource is being deleted, or handed to another class.";
        [
            Self::new(HEALTHY, "False", DELETION_PENDING, message),
            Self::new(PROGRESSING, "True", DELETION_PENDING, message),
        ]
    }

    pub(super) fn ignored() -> [Self; 3] {
        let message =
            "Nothing is applied or checked while annotation resources.gardener.cloud/ignore is set.";
        [(APPLIED, "True"), (HEALTHY, "True"), (PROGRESSING, "False")]
            .map(|(kind, status)| Self::new(kind, status, IGNORED, message))
    }

    /// Writes this into `conditions`, and says whether that changed anything.
    pub(super) fn set(&self, conditions: &mut Vec<Condition>, now: &str) -> bool {
        if find(conditions, self.kind).is_none() {
            conditions.push(Condition { type_: self.kind.to_owned(), ..Condition::default() });
        }
        let Some(condition) = conditions.iter_mut().find(|it| it.type_ == self.kind) else { return false };
        let (flipped, reworded) = (
            condition.status != self.status,
            condition.reason != self.reason || condition.message != self.message,
        );
        if flipped {
            (condition.status, condition.last_transition_time) = (self.status.to_owned(), now.to_owned());
        }
        if reworded {
            (condition.reason, condition.message) = (self.reason.clone(), self.message.clone());
            (condition.last_update_time, condition.codes) = (now.to_owned(), Vec::new());
        }
        flipped || reworded
    }
}

pub(super) fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

pub(super) fn has_status(conditions: &[Condition], kind: &str, status: &str) -> bool {
    find(conditions, kind).is_some_and(|condition| condition.status == status)
}

/// Whether the content was last marked as changed, and has not been applied in full since.
pub(super) fn awaits_checks(conditions: &[Condition]) -> bool {
    find(conditions, HEALTHY).is_some_and(|condition| condition.reason == CHECKS_PENDING)
}

/// Whether the objects have been in our care ever since the content was last applied in full.
pub(super) fn is_undisturbed(conditions: &[Condition]) -> bool {
    find(conditions, HEALTHY)
        .is_some_and(|it| ![CHECKS_PENDING, DELETION_PENDING, IGNORED].contains(&it.reason.as_str()))
}

pub(super) fn labels(conditions: &[Condition]) -> Vec<ConditionLabels> {
    let status = |kind| {
        ["True", "False", "Progressing"].into_iter().find(|status| has_status(conditions, kind, status))
    };
    [APPLIED, HEALTHY, PROGRESSING].map(|kind| (kind, status(kind).unwrap_or("Unknown"))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_time_moves_only_with_what_it_dates() {
        let mut conditions = Vec::new();
        let mut times_after = |status, message, now| {
            let changed = State::new(APPLIED, status, "Reason", message).set(&mut conditions, now);
            format!("{changed} {} {}", conditions[0].last_transition_time, conditions[0].last_update_time)
        };
        assert_eq!(times_after("True", "a", "1"), "true 1 1");
        assert_eq!(times_after("True", "a", "2"), "false 1 1");
        assert_eq!(times_after("True", "b", "3"), "true 1 3");
        assert_eq!(times_after("False", "b", "4"), "true 4 3");
    }

    #[test]
    fn the_gravest_problem_gives_the_reason_and_comes_first() {
        let mut problems = vec![(Reason::DeletionPending, "waits".to_owned()); 6];
        assert_eq!(State::not_applied(&problems).unwrap().status, "Progressing");
        problems.push((Reason::ApplyFailed, "broke".to_owned()));
        let expected =
            State::new(APPLIED, "False", "ApplyFailed", "broke. waits. waits. waits. waits. And 2 more.");
        assert_eq!(State::not_applied(&problems), Some(expected));
    }

    #[test]
    fn new_content_keeps_the_words_of_a_failed_apply_but_not_of_a_failed_read() {
        for (reason, expected) in
            [(Reason::ApplyFailed, "ApplyFailed"), (Reason::CannotReadSecret, "ApplyProgressing")]
        {
            let mut conditions = Vec::new();
            State::not_applied(&[(reason, "why".to_owned())]).unwrap().set(&mut conditions, "1");
            let [applied, ..] = State::pending(&conditions);
            assert_eq!((applied.status, applied.reason.as_str()), ("Progressing", expected));
        }
    }
}
