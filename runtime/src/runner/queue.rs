//! The objects that one controller has yet to look at.
//!
//! kube's scheduler has no priorities, back-off per object or metrics.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};

use super::stats::Stats;
use crate::{Key, watch::Cause};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(120);
/// Of this many turns the backlog gets one, so that a stream of changes cannot starve it.
const BACKLOG_SHARE: u32 = 10;
/// A pass that waits this long lends its worker.
const SLOW: Duration = Duration::from_millis(500);

/// Who goes first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Priority {
    /// Objects found at start-up, retries and timers.
    Backlog,
    /// Something has just changed.
    Fresh,
}

impl From<Cause> for Priority {
    fn from(cause: Cause) -> Self {
        if cause == Cause::Startup { Self::Backlog } else { Self::Fresh }
    }
}

/// Holds each key once, and never hands out a key that is being worked on. Cheap to clone.
#[derive(Clone)]
pub struct Queue(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub(super) stats: Stats,
    state: Mutex<State>,
    changed: Notify,
    /// How many running passes have lent their worker.
    pub(super) lent: watch::Sender<usize>,
}

#[derive(Default)]
struct State {
    /// By priority. A key that was promoted leaves a dead entry behind, which `waiting` tells apart.
    lines: [VecDeque<Key>; 2],
    waiting: HashMap<Key, (Priority, Instant)>,
    running: HashMap<Key, Running>,
    timers: BTreeSet<(Instant, Key)>,
    due: HashMap<Key, Instant>,
    failures: HashMap<Key, u32>,
    turn: u32,
}

struct Running {
    since: Instant,
    again: Option<Priority>,
}

/// Ends when it is dropped, since a pass may be cancelled.
struct Loan<'a>(&'a watch::Sender<usize>);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|lent| *lent -= 1);
    }
}

impl Queue {
    /// `controller` labels its metrics and spans.
    pub fn new(controller: &'static str) -> Self {
        let shared = Arc::new(Shared {
            stats: Stats::new(controller),
            state: Mutex::default(),
            changed: Notify::new(),
            lent: watch::Sender::new(0),
        });
        super::stats::track(&shared);
        Self(shared)
    }

    /// Asks for a pass over `key`.
    pub fn add(&self, key: &Key, priority: Priority) {
        let mut state = self.0.state.lock();
        if priority == Priority::Fresh {
            // What changed may be the cure, so do not let old failures delay the next retry.
            state.failures.remove(key);
        }
        state.add(key, priority, &self.0.stats);
        self.0.changed.notify_one();
    }

    /// Asks for a pass over `key` after `delay`, unless there is one before.
    pub fn add_after(&self, key: &Key, delay: Duration) {
        let Some(at) = Instant::now().checked_add(delay) else { return };
        let mut state = self.0.state.lock();
        if state.due.get(key).is_none_or(|due| at < *due) {
            state.cancel_timer(key);
            state.due.insert(key.clone(), at);
            state.timers.insert((at, key.clone()));
            self.0.changed.notify_one();
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.0.stats.controller
    }

    /// How many keys wait for a worker. Those that only have a timer do not count.
    pub fn waiting(&self) -> usize {
        self.0.state.lock().waiting.len()
    }

    /// Timers do not count.
    pub(crate) fn is_idle(&self) -> bool {
        let state = self.0.state.lock();
        state.waiting.is_empty() && state.running.is_empty()
    }

    /// Runs a part of a pass that waits for a remote cluster. If that is slow, the pass lends its worker to
    /// another until the answer comes.
    pub async fn lend_while<T>(&self, waiting: impl Future<Output = T>) -> T {
        let mut waiting = std::pin::pin!(waiting);
        if let Ok(done) = tokio::time::timeout(SLOW, &mut waiting).await {
            return done;
        }
        self.0.lent.send_modify(|lent| *lent += 1);
        let _loan = Loan(&self.0.lent);
        waiting.await
    }

    /// Waits for work. Only one caller may wait at a time.
    pub(super) async fn next(&self) -> Key {
        loop {
            let next_timer = {
                let mut state = self.0.state.lock();
                if let Some(key) = state.pop(&self.0.stats) {
                    return key;
                }
                state.timers.first().map(|(at, _)| *at)
            };
            match next_timer {
                Some(at) => drop(tokio::time::timeout_at(at, self.0.changed.notified()).await),
                None => self.0.changed.notified().await,
            }
        }
    }

    /// Ends a pass. After a failure, the next comes later each time.
    pub(super) fn done(&self, key: &Key, retry: bool) {
        let mut state = self.0.state.lock();
        if let Some(priority) = state.running.remove(key).and_then(|running| running.again) {
            state.add(key, priority, &self.0.stats);
            self.0.changed.notify_one();
        }
        if !retry {
            state.failures.remove(key);
            return;
        }
        let failures = state.failures.entry(key.clone()).or_default();
        let delay = FIRST_RETRY.saturating_mul(2u32.saturating_pow(*failures)).min(LONGEST_RETRY);
        *failures = failures.saturating_add(1);
        drop(state);
        self.0.stats.retries.inc();
        self.add_after(key, delay.mul_f64(1.0 + fastrand::f64() / 10.0));
    }

    /// Puts back the keys whose passes were cancelled.
    pub(super) fn requeue_running(&self) {
        let mut state = self.0.state.lock();
        for key in std::mem::take(&mut state.running).keys() {
            state.add(key, Priority::Fresh, &self.0.stats);
        }
    }
}

impl Shared {
    /// How long each running pass has taken so far, and how many keys wait at each priority.
    pub(super) fn snapshot(&self) -> (Vec<Duration>, [usize; 2]) {
        let state = self.state.lock();
        let mut depth = [0; 2];
        let again = state.running.values().filter_map(|running| running.again);
        for priority in state.waiting.values().map(|(priority, _)| *priority).chain(again) {
            depth[priority as usize] += 1;
        }
        (state.running.values().map(|running| running.since.elapsed()).collect(), depth)
    }
}

impl State {
    fn add(&mut self, key: &Key, priority: Priority, stats: &Stats) {
        if let Some(running) = self.running.get_mut(key) {
            running.again = running.again.max(Some(priority));
            return;
        }
        match self.waiting.get_mut(key) {
            Some((waiting, _)) if *waiting >= priority => return,
            Some((waiting, _)) => *waiting = priority,
            None => {
                self.waiting.insert(key.clone(), (priority, Instant::now()));
                stats.adds.inc();
            }
        }
        self.lines[priority as usize].push_back(key.clone());
    }

    fn cancel_timer(&mut self, key: &Key) {
        if let Some(at) = self.due.remove(key) {
            self.timers.remove(&(at, key.clone()));
        }
    }

    fn pop(&mut self, stats: &Stats) -> Option<Key> {
        let now = Instant::now();
        while let Some((_, key)) = self.timers.first().filter(|(at, _)| *at <= now).cloned() {
            self.cancel_timer(&key);
            self.add(&key, Priority::Backlog, stats);
        }
        let mut order = [Priority::Fresh, Priority::Backlog];
        if self.turn % BACKLOG_SHARE == BACKLOG_SHARE - 1 {
            order.reverse();
        }
        for priority in order {
            while let Some(key) = self.lines[priority as usize].pop_front() {
                let Some(&(_, since)) = self.waiting.get(&key).filter(|(waiting, _)| *waiting == priority)
                else {
                    continue;
                };
                stats.queue_duration.observe((now - since).as_secs_f64());
                self.turn = self.turn.wrapping_add(1);
                self.waiting.remove(&key);
                // The pass sets the timers that it still needs.
                self.cancel_timer(&key);
                self.running.insert(key.clone(), Running { since: now, again: None });
                return Some(key);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn key(name: impl ToString) -> Key {
        Key::new("n", &name.to_string())
    }

    fn drain(queue: &Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.next().now_or_never()).map(|key| key.name().to_owned()).collect()
    }

    #[tokio::test]
    async fn fresh_changes_overtake_the_backlog_and_each_key_comes_once() {
        let queue = Queue::new("test");
        ["a", "b", "c", "a"].into_iter().for_each(|name| queue.add(&key(name), Priority::Backlog));
        ["d", "c"].into_iter().for_each(|name| queue.add(&key(name), Priority::Fresh));
        queue.add_after(&key("later"), LONGEST_RETRY);
        assert_eq!(queue.waiting(), 4);
        assert_eq!(drain(&queue), ["d", "c", "a", "b"]);
        assert_eq!(queue.waiting(), 0);
    }

    #[tokio::test]
    async fn a_stream_of_changes_does_not_starve_the_backlog() {
        let queue = Queue::new("test");
        queue.add(&key("old"), Priority::Backlog);
        (0..50).for_each(|n| queue.add(&key(n), Priority::Fresh));
        assert_eq!(drain(&queue).iter().position(|name| name == "old"), Some(9));
    }

    #[tokio::test]
    async fn a_change_during_a_pass_waits_for_its_end() {
        let queue = Queue::new("test");
        queue.add(&key("a"), Priority::Fresh);
        assert_eq!(drain(&queue), ["a"]);
        queue.add(&key("a"), Priority::Fresh);
        assert_eq!(drain(&queue), [""; 0]);
        queue.done(&key("a"), false);
        assert_eq!(drain(&queue), ["a"]);
    }

    #[tokio::test(start_paused = true)]
    async fn retries_slow_down_to_a_limit_and_a_change_starts_afresh() {
        let queue = Queue::new("test");
        let wait_after_failure = async || {
            let start = Instant::now();
            queue.done(&key("a"), true);
            queue.next().await;
            start.elapsed().as_millis()
        };
        for expected in (0..40).map(|n| (100u128 << n).min(120_000)) {
            assert!((expected..=expected * 11 / 10 + 1).contains(&wait_after_failure().await), "{expected}");
        }
        queue.done(&key("a"), true);
        queue.add(&key("a"), Priority::Fresh);
        queue.next().await;
        assert!(wait_after_failure().await < 200);
    }
}
