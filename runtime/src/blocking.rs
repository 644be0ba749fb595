//! Keeps long work off the one thread that all controllers share.

use tokio::task::{JoinError, spawn_blocking};

/// Runs `work` on another thread, where it goes on if the caller is cancelled. Its panic is the caller's.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The process is exiting.
        Err(Err(_)) => std::future::pending().await,
    }
}
