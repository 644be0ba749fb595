//! What is remembered of an add-on between passes. Losing it costs a render, or one more attempt.

use std::time::{Duration, Instant};

use fleetwright_runtime::links::digest;

use super::{deploy::Outline, names::Side, step::Wanted, work::Work};
use crate::verdict::Verdict;

const FIRST_HOOK_RETRY: Duration = Duration::from_secs(10);
const LONGEST_HOOK_RETRY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Memory {
    /// A digest of the inputs and works of the last render that found nothing to write.
    pub(super) settled: Option<(u64, Outline)>,
    /// The digest of the step that the server last refused, and what we said about it.
    pub(super) refusal: Option<Box<(u64, Verdict)>>,
    /// What we sent and what the server stored instead, as when a webhook edits works.
    rewritten: Vec<Rewrite>,
    hook_failures: Vec<HookFailure>,
}

struct Rewrite {
    work: u64,
    sent: u64,
    stored: u64,
}

struct HookFailure {
    side: Side,
    uid: Box<str>,
    waited: Duration,
    retry_at: Instant,
}

impl Memory {
    /// Whether writing the spec of `wanted` would leave that of `work` as it is.
    pub(super) fn has_spec(&self, wanted: &Wanted, work: &Work) -> bool {
        wanted.meaning == work.meaning
            || self.rewritten.iter().any(|known| (known.sent, known.stored) == (wanted.meaning, work.meaning))
    }

    pub(super) fn note_write(&mut self, wanted: &Wanted, stored: &Work) {
        let work = digest(&wanted.key);
        self.rewritten.retain(|known| known.work != work);
        if wanted.meaning != stored.meaning {
            self.rewritten.push(Rewrite { work, sent: wanted.meaning, stored: stored.meaning });
        }
    }

    /// How long the failed hook work `uid` is still left alone. Each one waits twice as long as the last.
    pub(super) fn hook_wait(&mut self, side: Side, uid: &str, now: Instant) -> Duration {
        let last = self.hook_failures.iter().find(|failure| failure.side == side);
        if let Some(failure) = last.filter(|failure| *failure.uid == *uid) {
            return failure.retry_at.saturating_duration_since(now);
        }
        let waited = last.map_or(FIRST_HOOK_RETRY, |last| (last.waited * 2).min(LONGEST_HOOK_RETRY));
        self.hook_failures.retain(|failure| failure.side != side);
        self.hook_failures.push(HookFailure { side, uid: uid.into(), waited, retry_at: now + waited });
        waited
    }
}
