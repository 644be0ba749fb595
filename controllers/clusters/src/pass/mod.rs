//! One pass over one name.

mod credential;
mod detach;
mod import;
mod registration;
mod writer;

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key, clock,
    remote::MANAGED_CLUSTER_SECRET,
    runner::{Failure, Next, Priority},
    verdict::Verdict,
    watch::Served,
};
use jiff::Timestamp;

use self::writer::{Repeats, Said};
use crate::{
    caches::Works,
    controller::Registrar,
    credential::Errand,
    job::Job,
    objects::{Addon, Candidate, Credential, Managed},
    observer::{Observer, Sight},
    plan::metadata::{self, Inputs},
};

/// When to look again at what a failed watch has left in doubt. Its recovery is no event.
pub(crate) const DOUBT_RETRY: Duration = Duration::from_secs(15);

/// What one pass leaves to the next. Losing it costs only time.
#[derive(Default)]
pub(crate) struct Memory {
    observer: Option<Observer>,
    errand: Option<Errand>,
    /// Each of these two ends with what it could not do.
    revocation: Option<Job<Option<String>>>,
    login_removal: Option<Job<Option<String>>>,
    works: Option<Arc<Works>>,
    repeats: Repeats,
    said: Vec<Said>,
    /// Of the ManagedCluster that all but `said` is about. Empty if there is none.
    uid: String,
}

impl Memory {
    pub(crate) fn is_empty(&self) -> bool {
        self.uid.is_empty() && self.said.is_empty()
    }

    fn be_about(&mut self, uid: &str) {
        if self.uid != uid {
            *self = Self { uid: uid.to_owned(), said: std::mem::take(&mut self.said), ..Self::default() };
        }
    }
}

pub(crate) struct Pass<'a> {
    registrar: &'a Registrar,
    key: &'a Key,
    memory: &'a mut Memory,
    is_standalone: bool,
    now: Timestamp,
    /// Cluster API's Clusters, if the hub has that kind.
    candidates: Option<Arc<Served<Candidate>>>,
    /// For the one status write.
    verdicts: Vec<Verdict>,
    /// The first of the steps that failed without ending the pass.
    failure: Option<Failure>,
    wait: Option<Duration>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(
        registrar: &'a Registrar,
        key: &'a Key,
        memory: &'a mut Memory,
        is_standalone: bool,
    ) -> Self {
        let (now, verdicts) = (Timestamp::now(), Vec::new());
        Self {
            registrar,
            key,
            memory,
            is_standalone,
            now,
            candidates: None,
            verdicts,
            failure: None,
            wait: None,
        }
    }

    pub(crate) async fn run(mut self) -> Result<Next, Failure> {
        let result = self.converge().await;
        self.note(result);
        self.forget_unsaid();
        let Some(failure) = self.failure else { return Ok(self.wait.map_or(Next::OnChange, Next::After)) };
        // The back-off must not outlast the Lease.
        if let Some(wait) = self.wait {
            self.registrar.queue.add_after(self.key, wait);
        }
        Err(failure)
    }

    async fn converge(&mut self) -> Result<(), Failure> {
        let caches = &self.registrar.caches;
        self.candidates = caches.candidates.settled().await.map_err(|_| Failure::Stale)?;
        self.now = Timestamp::now();
        let mut managed = caches.managed.get(self.key).and_then(|packed| packed.unpack());
        self.admit(&mut managed).await;
        self.memory.be_about(managed.as_ref().map_or("", |it| &it.metadata.uid));
        let Some(managed) = &mut managed else { return Ok(()) };
        if managed.metadata.is_deleted() {
            return self.detach(managed).await;
        }
        let tie = self.tie(managed);
        let addons = if self.is_standalone { self.addons().await } else { None };
        let inputs = Inputs {
            cluster: tie.cluster.as_deref(),
            url: None,
            addons: addons.as_deref(),
            is_standalone: self.is_standalone,
            is_leaving: tie.has_ended,
            now: self.now,
        };
        let result = self.patch(managed, metadata::patch(managed, inputs)).await;
        if tie.has_ended {
            // The annotation that says what becomes of the workloads must be right before it is too late.
            return if result? { self.end_import(managed).await } else { Ok(()) };
        }
        self.go_on(result)?;
        self.memory.revocation = None;
        self.check_on_detach(managed);

        let result = self.skip_hooks_that_cannot_run(managed).await;
        self.go_on(result)?;
        let result = self.ensure_namespace(managed).await;
        let has_namespace = self.go_on(result)?.unwrap_or(false);
        let result = self.keep_credential(managed, has_namespace).await;
        self.go_on(result)?;
        self.vouch(managed, has_namespace).await?;

        let credential = self.own_credential(managed);
        let inputs = Inputs { url: credential.as_ref().map(|it| it.url.as_str()), ..inputs };
        self.patch(managed, metadata::patch(managed, inputs)).await?;
        self.pass_on_unknown(managed, addons.as_deref().unwrap_or_default()).await
    }

    /// Lets the steps that do not depend on a failed one go on, unless what they know is stale.
    fn go_on<T>(&mut self, result: Result<T, Failure>) -> Result<Option<T>, Failure> {
        if matches!(result, Err(Failure::Stale)) { Err(Failure::Stale) } else { Ok(self.note(result)) }
    }

    fn note<T>(&mut self, result: Result<T, Failure>) -> Option<T> {
        result.map_err(|failure| self.failure.get_or_insert(failure)).ok()
    }

    fn look_again(&mut self, after: Duration) {
        self.wait = Some(self.wait.map_or(after, |wait| wait.min(after)));
    }

    fn look_again_unless_due(&mut self, after: Duration) {
        if !after.is_zero() {
            self.look_again(after);
        }
    }

    /// Zero once it has come.
    fn until(&self, time: Timestamp) -> Duration {
        clock::between(self.now, time)
    }

    fn name(&self) -> &'a str {
        self.key.name()
    }

    fn secret(&self) -> Key {
        Key::new(self.name(), MANAGED_CLUSTER_SECRET)
    }

    fn credential(&self) -> Option<Arc<Credential>> {
        self.registrar.caches.credentials.get(&self.secret())
    }

    /// Unless somebody else made it.
    fn own_credential(&self, managed: &Managed) -> Option<Arc<Credential>> {
        self.credential().filter(|it| managed.origin().is_some_and(|origin| it.is_for(&origin.cluster)))
    }

    fn waker(&self) -> impl Fn() + Send + Sync + use<> {
        let (queue, key) = (self.registrar.queue.clone(), self.key.clone());
        move || queue.add(&key, Priority::Fresh)
    }

    /// Starts or stops the cluster's observer. A klusterlet's cluster has none.
    fn observe(&mut self, managed: &Managed, is_wanted: bool) -> Option<Sight> {
        if !is_wanted || managed.is_joined() || self.credential().is_none() {
            self.memory.observer = None;
        } else if self.memory.observer.is_none() {
            let Registrar { remotes, hub, .. } = self.registrar;
            let remote = remotes.open(&self.secret());
            self.memory.observer = Some(Observer::start(remote, hub.remote_timeout(), self.waker()));
        }
        self.memory.observer.as_ref().map(Observer::sight)
    }

    /// `None` if they are not known.
    async fn addons(&mut self) -> Option<Vec<(Key, Addon)>> {
        let mut addons = Vec::new();
        match self.registrar.caches.addons.settled().await {
            Ok(None) => return None,
            Ok(Some(served)) if served.cache.progress().settled(self.name()).await.is_ok() => {
                served.cache.for_each(self.name(), |key, addon| addons.push((key.clone(), *addon)));
                return Some(addons);
            }
            _ => self.look_again(DOUBT_RETRY),
        }
        None
    }
}
