//! One pass over one bundle: which of its life stages it is in, and how the pass ends.

use std::time::Duration;

use fleetwright_apis::resources::{ManagedResourceStatus, names};
use fleetwright_runtime::{
    Key,
    links::{Topic, digest},
    runner::{Failure, Next},
    text::lasting_words,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use super::{
    bundle::Bundle,
    conditions::{self, APPLIED, Reason, State},
    controller::Bundles,
    inventory::reference,
    memory::{Memory, Settled},
    permit::Permit,
};

pub(super) struct Pass<'a> {
    pub(super) bundles: &'a Bundles,
    pub(super) key: &'a Key,
    /// As stored. Our own writes keep it so.
    pub(super) bundle: Bundle,
    pub(super) permit: Permit<'a>,
    pub(super) revision: u64,
    pub(super) memory: &'a mut Memory,
    pub(super) interests: Interests<'a>,
    pub(super) outcome: Outcome,
}

/// What this pass has looked at, and so wants to hear about.
pub(super) struct Interests<'a> {
    bundles: &'a Bundles,
    key: &'a Key,
    topics: Mutex<Vec<Topic>>,
}

impl Interests<'_> {
    /// Call it before looking.
    pub(super) fn add(&self, topic: Topic) {
        self.bundles.triggers.interests.add(self.key, [topic]);
        self.topics.lock().push(topic);
    }
}

/// What has gone wrong so far, and when to come back.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) problems: Vec<(Reason, String)>,
    /// Something failed that may pass without any change that we would hear of.
    pub(super) transient: Option<String>,
    retry_in: Option<Duration>,
}

impl Outcome {
    /// Whatever cures this problem will be announced.
    pub(super) fn report(&mut self, reason: Reason, message: String) {
        self.problems.push((reason, message));
    }

    pub(super) fn report_and_retry(&mut self, reason: Reason, message: String) {
        self.transient.get_or_insert_with(|| message.clone());
        self.report(reason, message);
    }

    pub(super) fn come_back_in(&mut self, delay: Duration) {
        self.retry_in = Some(self.retry_in.map_or(delay, |earlier| earlier.min(delay)));
    }
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        bundles: &'a Bundles,
        key: &'a Key,
        bundle: Bundle,
        revision: u64,
        memory: &'a mut Memory,
    ) -> Self {
        let interests = Interests { bundles, key, topics: Mutex::default() };
        let permit = bundles.permit(key, &bundle);
        Self { bundles, key, bundle, permit, revision, memory, interests, outcome: Outcome::default() }
    }

    pub(super) async fn run(mut self) -> Result<Next, Failure> {
        if self.memory.account != self.permit.account {
            self.forget();
        }
        self.act().await?;
        self.poll_what_is_unwatched();
        self.bundles.triggers.interests.set(self.key, self.interests.topics.into_inner());
        let Outcome { problems, transient, retry_in } = self.outcome;
        let failure =
            State::not_applied(&problems).filter(|state| state.status == "False").map(|state| state.message);
        if let (Some(delay), true) = (retry_in, failure.is_some() || transient.is_some()) {
            self.bundles.queue.add_after(self.key, delay);
        }
        match (failure, transient) {
            (message, Some(transient)) => Err(Failure::Transient(message.unwrap_or(transient))),
            (Some(message), None) => Err(Failure::Terminal(message)),
            (None, None) => Ok(retry_in.map_or(Next::OnChange, Next::After)),
        }
    }

    async fn act(&mut self) -> Result<(), Failure> {
        let class = &self.bundles.class;
        if self.bundle.is_suspended() {
            self.wait(
                "Suspended",
                &format!("Nothing is done while annotation {} is wait-for-state.", names::OPERATION),
            );
            return Ok(());
        }
        if !self.bundle.is_served_by(class) {
            return self.leave().await;
        }
        if self.bundle.annotation(names::OPERATION) == "reconcile" {
            self.patch_metadata(json!({"annotations": {names::OPERATION: null}})).await?;
            self.forget();
            self.memory.doubting = true;
        }
        if let Some(finalizer) = class.predecessor(&self.bundle.metadata.finalizers) {
            let message =
                format!("Waiting for the instance of the previous class to remove finalizer {finalizer}.");
            self.wait("WaitingForHandover", &message);
            return Ok(());
        }
        if self.bundle.is_ignored() {
            self.forget();
            return self.write_status(self.bundle.status.clone(), &State::ignored()).await;
        }
        if !self.bundle.has_finalizer(class) {
            let finalizers =
                self.bundle.metadata.finalizers.iter().map(String::as_str).chain([class.finalizer()]);
            self.patch_metadata(json!({"finalizers": finalizers.collect::<Vec<_>>()})).await?;
        }
        self.serve().await
    }

    async fn serve(&mut self) -> Result<(), Failure> {
        self.bundle.status.resources.iter().for_each(|entry| self.interests.add(reference(entry).topic()));
        let mut status = self.bundle.status.clone();
        if !self.is_settled() {
            self.memory.settled = None;
            status = self.converge().await?;
            if self.outcome.problems.is_empty() {
                self.memory.settled =
                    Some(Settled { revision: self.revision, record: record(&status), at: Instant::now() });
            }
        }
        if let Some(settled) = self.memory.settled.as_ref().filter(|_| self.bundles.always_update) {
            self.outcome.come_back_in(self.bundles.sync_period.saturating_sub(settled.at.elapsed()));
        }
        let states = match self.not_applied() {
            Some(not_applied) => [not_applied].into_iter().chain(self.find_missing(&status)).collect(),
            None => [vec![State::applied()], self.check_health(&status).await].concat(),
        };
        self.write_status(status, &states).await
    }

    /// A refusal may quote the time, so a retry that fails alike keeps the words of the first attempt.
    pub(super) fn not_applied(&mut self) -> Option<State> {
        let (problems, earlier) = (&self.outcome.problems, self.memory.failure.take());
        let state = State::not_applied(problems)?;
        if self.outcome.transient.is_none() {
            return Some(state);
        }
        let words = Vec::from_iter(problems.iter().map(|(_, message)| lasting_words(message)));
        let gist = digest((self.bundle.metadata.generation, &self.memory.checksum, &state.reason, words));
        let failure = earlier.filter(|(said, _)| *said == gist).unwrap_or((gist, state));
        Some(self.memory.failure.insert(failure).1.clone())
    }

    /// Whether nothing that the last complete pass relied on has changed.
    fn is_settled(&self) -> bool {
        let (Some(settled), Bundles { target, always_update, sync_period, .. }) =
            (&self.memory.settled, self.bundles)
        else {
            return false;
        };
        settled.revision == self.revision
            && settled.record == record(&self.bundle.status)
            && conditions::has_status(&self.bundle.status.conditions, APPLIED, "True")
            && !(*always_update && settled.at.elapsed() >= *sync_period)
            && self.memory.objects.values().all(|object| target.is_settled(object))
    }

    fn poll_what_is_unwatched(&mut self) {
        let period = self.bundles.sync_period;
        let unwatched =
            self.memory.objects.values().find_map(|object| Some((object, object.watch_failure()?)));
        // A kind that is not found has just lost or gained its CRD, which the conditions report.
        let message = unwatched
            .as_ref()
            .filter(|(_, error)| error.status().is_some() && !error.is_not_found())
            .map(|(object, error)| {
                format!(
                    "{} cannot be watched, so it is checked every {period:?}: {error}",
                    object.reference()
                )
            });
        if unwatched.is_some() {
            self.outcome.come_back_in(period);
        }
        if !std::mem::replace(&mut self.memory.told_of_polling, message.is_some())
            && let Some(message) = message
        {
            self.bundles.hub.events.warning(
                &self.bundles.subject(self.key, &self.bundle.metadata.uid),
                "CannotWatch",
                &message,
            );
        }
    }

    /// A wait during which the bundle is not ours to write to, so only an Event can tell of it.
    fn wait(&mut self, reason: &str, message: &str) {
        self.forget();
        self.bundles.hub.events.normal(
            &self.bundles.subject(self.key, &self.bundle.metadata.uid),
            reason,
            message,
        );
    }

    fn forget(&mut self) {
        let (uid, account) = (self.bundle.metadata.uid.clone(), self.permit.account.clone());
        *self.memory = Memory { uid, account, ..Memory::default() };
    }
}

fn record(status: &ManagedResourceStatus) -> u64 {
    digest((&status.resources, &status.secrets_data_checksum, status.observed_generation))
}
