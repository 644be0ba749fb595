//! Whether the controllers have come to rest, and what went wrong on the way.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::{links::digest, runner::Queue};

const TICK: Duration = Duration::from_millis(50);
/// Controllers gather changes for up to two seconds before they act. Ticks are counted, not time, so that
/// a process which was starved of CPU is not taken for one at rest.
const QUIET_TICKS: u32 = 50;
/// It must end well within the quiet.
pub(crate) const LONGEST_GRACE: Duration = Duration::from_secs(1);
/// A longer value is a bundle or a release, which no field of another object repeats.
const LONGEST_SECRET_VALUE: usize = 16 << 10;
/// Keys of Secrets whose values are no secret, and stand in many other objects.
const PUBLIC_KEYS: [&str; 5] = ["namespace", "cluster-name", "agent-name", "ca.crt", "tls.crt"];

#[derive(Default)]
pub(crate) struct Journal(Mutex<State>);

#[derive(Default)]
struct State {
    /// What is under way, in the order in which it began.
    running: BTreeMap<u64, String>,
    begun: u64,
    /// Work that repeats, such as a retry or a poll, is no news.
    done_before: HashSet<u64>,
    news: u64,
    latest: String,
    queues: Vec<Queue>,
    problems: BTreeMap<String, String>,
    secret_values: HashSet<String>,
}

/// Work that a plan waits for, until this is dropped.
pub struct Busy(Arc<Journal>, u64);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.0.lock().running.remove(&self.1);
    }
}

impl Journal {
    pub(crate) fn busy(self: &Arc<Self>, what: String) -> Busy {
        let state = &mut *self.0.lock();
        if state.done_before.insert(digest(&what)) {
            state.news += 1;
            state.latest.clone_from(&what);
        }
        state.begun += 1;
        state.running.insert(state.begun, what);
        Busy(self.clone(), state.begun)
    }

    /// Something has changed that a controller may yet react to.
    pub(super) fn news(&self, what: String) {
        let mut state = self.0.lock();
        state.news += 1;
        state.latest = what;
    }

    pub(super) fn follow(&self, queue: Queue) {
        self.0.lock().queues.push(queue);
    }

    /// How the latest attempt at `subject` ended.
    pub(super) fn outcome(&self, subject: String, problem: Option<String>) {
        let problems = &mut self.0.lock().problems;
        match problem {
            Some(problem) => problems.insert(subject, problem),
            None => problems.remove(&subject),
        };
    }

    /// Takes a Secret, or a list of them.
    pub(super) fn note_secrets(&self, answer: &Value) {
        let secrets = answer["items"].as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
        let data = secrets.iter().filter_map(|secret| secret["data"].as_object()).flatten();
        let values = data.filter(|(key, _)| !PUBLIC_KEYS.contains(&key.as_str()));
        let values = values.filter_map(|(_, value)| value.as_str());
        let values = values.filter(|value| value.len() <= LONGEST_SECRET_VALUE);
        self.0.lock().secret_values.extend(values.map(str::to_owned));
    }

    pub(crate) async fn until_quiet(&self) {
        let (mut ticks, mut seen) = (0, 0);
        while ticks < QUIET_TICKS {
            tokio::time::sleep(TICK).await;
            let state = self.0.lock();
            if state.news != seen {
                (ticks, seen) = (0, state.news);
            } else if state.running.is_empty() && state.queues.iter().all(Queue::is_idle) {
                ticks += 1;
            }
        }
    }

    /// What has been under way for longest, or else what happened last.
    pub(crate) fn occupation(&self) -> String {
        let state = self.0.lock();
        state.running.values().next().unwrap_or(&state.latest).clone()
    }

    pub(super) fn problems(&self) -> Vec<String> {
        BTreeSet::from_iter(self.0.lock().problems.values().cloned()).into_iter().collect()
    }

    pub(super) fn secret_values(&self) -> Vec<String> {
        self.0.lock().secret_values.iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    async fn comes_to_rest(each_second: fn(&Arc<Journal>) -> Option<Busy>) -> bool {
        let journal = Arc::<Journal>::default();
        let work = async {
            loop {
                let _held = each_second(&journal);
                sleep(SECOND).await;
            }
        };
        tokio::select! {
            quiet = timeout(60 * SECOND, journal.until_quiet()) => quiet.is_ok(),
            () = work => false,
        }
    }

    #[test]
    fn the_names_beside_an_add_ons_token_are_no_secret() {
        let journal = Journal::default();
        journal.note_secrets(
            &serde_json::json!({"data": {"cluster-name": "a", "agent-name": "b", "token": "c"}}),
        );
        assert_eq!(journal.secret_values(), ["c"]);
    }

    #[tokio::test(start_paused = true)]
    async fn running_work_and_changes_keep_a_plan_open_but_a_poll_does_not() {
        assert!(!comes_to_rest(|journal| Some(journal.busy("a download".into()))).await);
        let write = |journal: &Arc<Journal>| {
            journal.news("a write".into());
            None
        };
        assert!(!comes_to_rest(write).await);
        let poll = |journal: &Arc<Journal>| {
            drop(journal.busy("a poll".into()));
            None
        };
        assert!(comes_to_rest(poll).await);
    }
}
