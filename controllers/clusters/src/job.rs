//! Work on a remote cluster that no pass waits for.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use fleetwright_runtime::client::ApiError;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

pub(crate) const PANICKED: &str = "a task panicked, which is a bug in fleetwright; its log has the place";

/// Runs until it ends or is dropped.
pub(crate) struct Job<T> {
    outcome: Arc<Mutex<Option<Result<T, String>>>>,
    _task: AbortOnDropHandle<()>,
}

impl<T: Clone + Send + 'static> Job<T> {
    /// `wake` hears of its end.
    pub(crate) fn start(
        work: impl Future<Output = Result<T, String>> + Send + 'static,
        wake: impl FnOnce() + Send + 'static,
    ) -> Self {
        let outcome = Arc::new(Mutex::new(None));
        let slot = outcome.clone();
        let run = async move {
            let result = AssertUnwindSafe(work).catch_unwind().await;
            *slot.lock() = Some(result.unwrap_or_else(|_| Err(PANICKED.to_owned())));
            wake();
        };
        Self { outcome, _task: AbortOnDropHandle::new(tokio::spawn(run.in_current_span())) }
    }

    pub(crate) fn outcome(&self) -> Option<Result<T, String>> {
        self.outcome.lock().clone()
    }
}

pub(crate) async fn in_time<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    tokio::time::timeout(limit, request).await.unwrap_or(Err(ApiError::Timeout))
}
