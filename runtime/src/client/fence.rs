//! Stops writes the moment that leadership is in doubt.
//!
//! Cancelling the reconcilers is not enough: after a pause of the whole process, one of them may
//! run before the timer that would cancel it. So every write checks the clock as it is sent.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Closed,
    OpenUntil(Instant),
    Open,
}

/// Starts closed.
#[derive(Clone, Default)]
pub(crate) struct Fence(Arc<Mutex<State>>);

#[derive(Debug, thiserror::Error)]
#[error("not the leader")]
pub(super) struct Fenced;

impl Fence {
    pub(crate) fn open(&self) {
        *self.0.lock() = State::Open;
    }

    pub(crate) fn open_until(&self, deadline: Instant) {
        *self.0.lock() = State::OpenUntil(deadline);
    }

    pub(crate) fn close(&self) {
        *self.0.lock() = State::Closed;
    }

    pub(crate) fn is_open(&self) -> bool {
        match *self.0.lock() {
            State::Closed => false,
            State::OpenUntil(deadline) => Instant::now() < deadline,
            State::Open => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn closes_by_itself_at_the_deadline() {
        let fence = Fence::default();
        assert!(!fence.is_open());
        fence.open_until(Instant::now() + Duration::from_secs(10));
        tokio::time::advance(Duration::from_secs(9)).await;
        assert!(fence.is_open());
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(!fence.is_open());
    }
}
