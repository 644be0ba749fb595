//! Limits the passes that run for one cluster, so that a busy or slow one leaves room for the others.

use std::collections::{HashMap, VecDeque};

use fleetwright_runtime::{
    Key,
    runner::{Priority, Queue},
};
use parking_lot::Mutex;

pub(super) struct Turns {
    per_cluster: usize,
    queue: Queue,
    lines: Mutex<HashMap<String, Line>>,
}

#[derive(Default)]
struct Line {
    running: usize,
    waiting: VecDeque<Key>,
}

/// When it is dropped, the work that has waited longest is queued.
pub(super) struct Turn<'a>(&'a Turns, &'a str);

impl Turns {
    pub(super) fn new(per_cluster: usize, queue: Queue) -> Self {
        Self { per_cluster, queue, lines: Mutex::default() }
    }

    /// `None` if the work has to wait, which it does without a worker.
    pub(super) fn take<'a>(&'a self, work: &'a Key) -> Option<Turn<'a>> {
        let mut lines = self.lines.lock();
        let line = lines.entry(work.namespace().to_owned()).or_default();
        if line.running >= self.per_cluster {
            if !line.waiting.contains(work) {
                line.waiting.push_back(work.clone());
            }
            return None;
        }
        line.running += 1;
        line.waiting.retain(|waiting| waiting != work);
        Some(Turn(self, work.namespace()))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let Self(turns, cluster) = *self;
        let mut lines = turns.lines.lock();
        let Some(line) = lines.get_mut(cluster) else { return };
        line.running -= 1;
        match line.waiting.pop_front() {
            Some(next) => turns.queue.add(&next, Priority::Backlog),
            None if line.running == 0 => _ = lines.remove(cluster),
            None => {}
        }
    }
}
