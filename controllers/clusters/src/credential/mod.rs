//! When an imported cluster's credential needs work, and how often that is tried.

mod account;
mod parting;
mod visit;

use std::time::Duration;

pub(crate) use account::{Account, Issued};
use jiff::Timestamp;
pub(crate) use parting::delete_logins;
use tokio::time::Instant;

use crate::{
    job::Job,
    objects::{Credential, Origin},
    observer::Sight,
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(crate) enum Need {
    /// There is none, or it was made for an earlier Cluster of this name.
    Issue,
    Renew,
    /// The cluster does not answer or allow it, which may be the credential's fault.
    Check,
}

impl Need {
    pub(crate) fn of(
        origin: &Origin,
        stored: Option<&Credential>,
        sight: Option<&Sight>,
        now: Timestamp,
    ) -> Option<Self> {
        let Some(stored) = stored.filter(|it| it.origin.as_ref() == Some(origin)) else {
            return Some(Self::Issue);
        };
        match sight {
            _ if stored.renew_at <= now => Some(Self::Renew),
            Some(Sight::Down { .. }) => Some(Self::Check),
            Some(Sight::Up(facts)) if facts.is_forbidden => Some(Self::Check),
            _ => None,
        }
    }
}

/// The attempts to meet one need.
pub(crate) struct Errand {
    /// A digest of all that could change their outcome.
    pub(crate) cause: u64,
    job: Option<Job<Option<Issued>>>,
    next: Instant,
    pause: Duration,
}

pub(crate) enum Progress {
    Running,
    Pausing,
    /// With a new credential, unless a new one would not help.
    Ended(Result<Option<Issued>, String>),
}

impl Errand {
    pub(crate) fn new(cause: u64) -> Self {
        Self { cause, job: None, next: Instant::now(), pause: FIRST_RETRY }
    }

    /// Starts an attempt if one is due. Even a success is followed by a pause, in case the need stays.
    pub(crate) fn advance(&mut self, start: impl FnOnce() -> Job<Option<Issued>>) -> Progress {
        if self.job.is_none() && !self.wait().is_zero() {
            return Progress::Pausing;
        }
        let Some(outcome) = self.job.get_or_insert_with(start).outcome() else { return Progress::Running };
        (self.job, self.next) = (None, Instant::now() + self.pause);
        self.pause = (self.pause * 2).min(LONGEST_RETRY);
        Progress::Ended(outcome)
    }

    /// Until the next attempt.
    pub(crate) fn wait(&self) -> Duration {
        self.next.saturating_duration_since(Instant::now())
    }
}
