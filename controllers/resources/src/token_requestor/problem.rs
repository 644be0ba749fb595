//! Why a pass ended without a good token, in words that hold no credential.

use fleetwright_runtime::{client::ApiError, runner::Failure};

pub(super) struct Problem {
    /// Of the Event.
    pub(super) reason: &'static str,
    pub(super) failure: Failure,
}

impl Problem {
    /// Only a change to a watched object can cure it.
    pub(super) fn lasting(reason: &'static str, message: String) -> Self {
        Self { reason, failure: Failure::Terminal(message) }
    }

    /// A watch is behind.
    pub(super) fn stale() -> Self {
        Self { reason: "RequestFailed", failure: Failure::Stale }
    }

    pub(super) fn request(doing: &str, error: &ApiError) -> Self {
        let failure = if error.is_conflict() {
            Failure::Stale
        } else {
            Failure::Transient(format!("cannot {doing}: {error}"))
        };
        Self { reason: "RequestFailed", failure }
    }
}
