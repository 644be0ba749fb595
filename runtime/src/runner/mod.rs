//! Runs a controller's passes: only while leading, a bounded number at once, each with a deadline,
//! a span and metrics, and none able to take down another.

mod queue;
mod stats;

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
pub use queue::{Priority, Queue};
pub(crate) use stats::refresh_metrics;
use tokio::{sync::watch, task::JoinSet, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{Key, client::ApiError, leader::Role, text::one_line};

/// Bounds the passes that run at once when every answer is slow.
const LOANS_PER_WORKER: usize = 10;

/// When to look at an object again.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Next {
    /// When something changes.
    OnChange,
    /// When something changes, or after this long.
    After(Duration),
}

/// How a pass failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It may work later: retried with back-off.
    #[error("{0}")]
    Transient(String),
    /// Only an edit can cure it: not retried until something changes.
    #[error("{0}")]
    Terminal(String),
    /// The object changed under the pass, which is routine: retried quietly.
    #[error("the object has changed")]
    Stale,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() || error.is_not_found() {
            Self::Stale
        } else {
            Self::Transient(error.to_string())
        }
    }
}

/// The work of one controller.
pub trait Reconciler: Send + Sync + 'static {
    /// Brings one object to its desired state. It may be cancelled at any `await`.
    fn reconcile(&self, key: &Key) -> impl Future<Output = Result<Next, Failure>> + Send;

    /// This replica has become the leader, and another may have led since it last did.
    fn begin_term(&self) {}

    /// This replica no longer leads, and its passes have been cancelled.
    fn end_term(&self) {}

    /// A pass ended in a panic or ran out of time, and so could not report that itself.
    fn interrupted(&self, _key: &Key, _why: &str) {}
}

pub(crate) struct Runner {
    pub(crate) queue: Queue,
    pub(crate) concurrency: usize,
    pub(crate) deadline: Duration,
    pub(crate) role: watch::Receiver<Role>,
    pub(crate) stop: CancellationToken,
}

impl Runner {
    /// Returns once it was told to stop and the running passes have ended.
    pub(crate) async fn run<R: Reconciler>(mut self, reconciler: Arc<R>) {
        self.queue.0.stats.concurrency.set(self.concurrency as f64);
        loop {
            let term = tokio::select! {
                biased;
                () = self.stop.cancelled() => return,
                role = self.role.wait_for(|role| *role != Role::Standby) => match role {
                    Ok(role) => *role,
                    Err(_) => return,
                },
            };
            reconciler.begin_term();
            let (mut passes, mut role) = (JoinSet::new(), self.role.clone());
            tokio::select! {
                biased;
                _ = role.wait_for(|role| *role != term).map(drop) => {}
                () = self.work(&reconciler, &mut passes) => return,
            }
            passes.shutdown().await;
            reconciler.end_term();
            self.queue.requeue_running();
        }
    }

    async fn work<R: Reconciler>(&self, reconciler: &Arc<R>, passes: &mut JoinSet<()>) {
        let mut lent = self.queue.0.lent.subscribe();
        loop {
            let borrowed = (*lent.borrow_and_update()).min(self.concurrency.saturating_mul(LOANS_PER_WORKER));
            tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                Some(_) = passes.join_next() => {}
                Ok(()) = lent.changed() => {}
                key = self.queue.next(), if passes.len() < self.concurrency + borrowed => {
                    let controller = self.queue.0.stats.controller;
                    // At the level of errors, so that no log level separates a failure from its object.
                    let span = tracing::error_span!("reconcile", controller, object = %key);
                    passes.spawn(pass(reconciler.clone(), self.queue.clone(), key, self.deadline).instrument(span));
                }
            }
        }
        while passes.join_next().await.is_some() {}
    }
}

async fn pass<R: Reconciler>(reconciler: Arc<R>, queue: Queue, key: Key, deadline: Duration) {
    let (stats, started) = (&queue.0.stats, Instant::now());
    let guarded = AssertUnwindSafe(async { reconciler.reconcile(&key).await }).catch_unwind();
    let interrupted = |why: String| {
        reconciler.interrupted(&key, &why);
        Err(Failure::Transient(why))
    };
    let result = match tokio::time::timeout(deadline, guarded).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => {
            stats.panics.inc();
            interrupted("the pass panicked, which is a bug in fleetwright; its log has the place".to_owned())
        }
        Err(_) => {
            stats.timeouts.inc();
            interrupted(format!(
                "the pass did not end within {deadline:?}; if this repeats, raise --reconcile-timeout"
            ))
        }
    };
    stats.took(started.elapsed());
    match &result {
        Ok(Next::OnChange) => stats.successes.inc(),
        Ok(Next::After(delay)) => {
            stats.delayed_requeues.inc();
            queue.add_after(&key, *delay);
        }
        Err(Failure::Stale) => stats.requeues.inc(),
        Err(Failure::Transient(cause) | Failure::Terminal(cause)) => {
            stats.failed();
            tracing::warn!("{}", one_line(cause, 4000));
        }
    }
    if matches!(result, Err(Failure::Terminal(_))) {
        stats.terminal_errors.inc();
    }
    queue.done(&key, matches!(result, Err(Failure::Transient(_) | Failure::Stale)));
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Acts as each key's name says, and notes what it does. Time is simulated.
    #[derive(Default)]
    struct Scripted(Mutex<Vec<String>>);

    impl Reconciler for Scripted {
        async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
            self.0.lock().push(format!("start {}", key.name()));
            match key.name() {
                "panics" => panic!("scripted"),
                "hangs" => std::future::pending().await,
                "invalid" => return Err(Failure::Terminal("scripted".into())),
                _ => sleep(10 * SECOND).await,
            }
            self.0.lock().push(format!("end {}", key.name()));
            Ok(Next::OnChange)
        }

        fn interrupted(&self, key: &Key, _: &str) {
            self.0.lock().push(format!("interrupted {}", key.name()));
        }
    }

    struct Rig {
        script: Arc<Scripted>,
        role: watch::Sender<Role>,
        stop: CancellationToken,
        task: tokio::task::JoinHandle<()>,
    }

    fn start(concurrency: usize, role: Role, names: &[&str]) -> Rig {
        let (queue, role, stop) =
            (Queue::new("scripted"), watch::Sender::new(role), CancellationToken::new());
        names.iter().for_each(|name| queue.add(&Key::new("n", name), Priority::Fresh));
        let runner =
            Runner { queue, concurrency, deadline: 30 * SECOND, role: role.subscribe(), stop: stop.clone() };
        let script = Arc::new(Scripted::default());
        Rig { task: tokio::spawn(runner.run(script.clone())), script, role, stop }
    }

    impl Rig {
        async fn after(&self, seconds: u32) -> Vec<String> {
            sleep(seconds * SECOND).await;
            std::mem::take(&mut self.script.0.lock())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn no_more_passes_run_than_allowed() {
        let rig = start(2, Role::Leader(1), &["a", "b", "c"]);
        assert_eq!(rig.after(5).await, ["start a", "start b"]);
        assert!(rig.after(10).await.contains(&"start c".to_owned()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_or_a_hang_is_reported_and_retried_and_stalls_nothing_else() {
        let log = start(2, Role::Leader(1), &["panics", "hangs", "invalid", "a"]).after(45).await;
        let count = |line: &str| log.iter().filter(|found| *found == line).count();
        assert_eq!((count("end a"), count("start invalid")), (1, 1));
        assert_eq!((count("interrupted hangs"), count("start hangs")), (1, 2));
        assert!((2..12).contains(&count("interrupted panics")), "{log:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn losing_the_lease_cancels_passes_and_the_next_term_repeats_them() {
        let rig = start(1, Role::Standby, &["a"]);
        assert_eq!(rig.after(5).await, [""; 0]);
        rig.role.send_replace(Role::Leader(1));
        assert_eq!(rig.after(5).await, ["start a"]);
        rig.role.send_replace(Role::Standby);
        assert_eq!(rig.after(60).await, [""; 0]);
        rig.role.send_replace(Role::Leader(2));
        assert_eq!(rig.after(15).await, ["start a", "end a"]);
    }

    #[tokio::test(start_paused = true)]
    async fn stopping_lets_running_passes_finish_and_starts_no_more() {
        let rig = start(1, Role::Leader(1), &["a", "b"]);
        assert_eq!(rig.after(5).await, ["start a"]);
        rig.stop.cancel();
        assert_eq!(rig.after(60).await, ["end a"]);
        assert!(rig.task.is_finished());
    }
}
