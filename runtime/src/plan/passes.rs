//! Tells the journal of every pass.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::{Journal, Planner};
use crate::{
    Key,
    runner::{Failure, Next, Queue, Reconciler},
};

/// A pass that only asks to be repeated has not said its last word, so a plan waits for this many of those.
const MOST_REPEATS: u32 = 20;

tokio::task_local! {
    static CONTROLLER: &'static str;
}

/// The controller whose pass is running, if any is.
pub(super) fn controller() -> Option<&'static str> {
    CONTROLLER.try_with(|name| *name).ok()
}

pub(crate) struct Observed<R> {
    reconciler: Arc<R>,
    journal: Arc<Journal>,
    controller: &'static str,
    /// A controller may have several, whose keys are of different kinds.
    queue: &'static str,
    repeats: Mutex<HashMap<Key, u32>>,
}

impl<R> Observed<R> {
    pub(crate) fn new(
        planner: &Planner,
        controller: &'static str,
        queue: &Queue,
        reconciler: Arc<R>,
    ) -> Self {
        planner.journal.follow(queue.clone());
        let journal = planner.journal.clone();
        Self { reconciler, journal, controller, queue: queue.name(), repeats: Mutex::default() }
    }

    fn subject(&self, key: &Key) -> String {
        format!("the pass of {} over {key}", self.queue)
    }

    fn await_repeat(&self, key: &Key) {
        let mut repeats = self.repeats.lock();
        let count = repeats.entry(key.clone()).or_default();
        if *count < MOST_REPEATS {
            *count += 1;
            self.journal.news(self.subject(key));
        }
    }

    fn ended(&self, key: &Key, failure: Option<String>) {
        let problem = failure.map(|why| format!("{} fails for {key}: {why}", self.controller));
        self.journal.outcome(self.subject(key), problem);
    }
}

impl<R: Reconciler> Reconciler for Observed<R> {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let _busy = self.journal.busy(self.subject(key));
        let result = CONTROLLER.scope(self.controller, Box::pin(self.reconciler.reconcile(key))).await;
        if matches!(result, Err(Failure::Stale)) {
            self.await_repeat(key);
        }
        self.ended(key, result.as_ref().err().map(ToString::to_string));
        result
    }

    fn begin_term(&self) {
        self.reconciler.begin_term();
    }

    fn end_term(&self) {
        self.reconciler.end_term();
    }

    fn interrupted(&self, key: &Key, why: &str) {
        self.ended(key, Some(why.to_owned()));
        self.reconciler.interrupted(key, why);
    }
}
