//! What all passes share, and how a change finds the configs that wait for it.

use std::{collections::HashMap, sync::Arc};

use fleetwright_runtime::{
    Key,
    admission::Webhook,
    client::{Query, RawObject, Resource},
    controller::{Context, Controller, Hub},
    links::{Links, Topic},
    metrics::ObjectCounts,
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Progress, Update},
};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;

use super::{
    Flags, RKE2_BOOTSTRAP,
    objects::{Config, Lock, Owner},
    pass::Pass,
};
use crate::{
    capi::{CLUSTER_NAME, Cluster, Contract},
    inputs::{Inputs, Watches},
    kinds,
};

/// Starts the name under which a lock stands in the queue. No config's name has a slash.
const LOCK: &str = "lock/";

pub(super) struct Setup {
    pub(super) flags: Flags,
}

/// What a config may wait for in the caches.
#[derive(Hash)]
pub(super) enum Awaited<'a> {
    Cluster(&'a Key),
    Machine(&'a Key),
    /// Any server of that Cluster.
    Servers(&'a Key),
}

pub(super) struct Configs {
    pub(super) hub: Arc<Hub>,
    pub(super) flags: Flags,
    pub(super) contract: Contract,
    pub(super) configs: Cache<Config>,
    pub(super) clusters: Cache<Cluster>,
    pub(super) machines: Cache<Owner>,
    locks: Cache<Lock>,
    triggers: Arc<Triggers>,
    /// MachinePools and control planes are read through these, so their CRDs may be absent.
    watches: Arc<Watches>,
    /// Of the configs that still wait.
    inputs: Mutex<HashMap<Key, Arc<Inputs>>>,
}

/// The part that watches call into.
struct Triggers {
    queue: Queue,
    waiters: Links,
    counts: ObjectCounts,
}

impl Controller for Setup {
    fn webhooks(&self) -> Vec<Webhook> {
        crate::admission::bootstrap_webhooks()
    }

    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        let under = move |contract| async move {
            let configs = Arc::new(Configs::new(context.hub.clone(), self.flags, contract));
            context.start(&configs.progress()).await;
            let queue = configs.triggers.queue.clone();
            context.run(configs, queue, self.flags.concurrency).await;
        };
        Contract::follow(context, under).boxed()
    }
}

impl Triggers {
    fn wake(&self, awaited: Awaited<'_>, cause: Cause) {
        self.waiters.get(Topic::of(awaited)).iter().for_each(|key| self.queue.add(key, cause.into()));
    }

    fn config_changed(&self, Update { key, before, after, cause }: Update<'_, Config>) {
        self.counts.update(before.map(|it| &it.conditions[..]), after.map(|it| &it.conditions[..]));
        // A message that we wrote is no news, or a failing config would escape its back-off.
        let gist = |it: &Config| it.json.as_ref().map(|_| (it.orders, it.conditions));
        if cause != Cause::Written && before.and_then(gist) != after.and_then(gist) {
            self.queue.add(key, cause.into());
        }
    }

    fn cluster_changed(&self, Update { key, cause, .. }: Update<'_, Cluster>) {
        self.wake(Awaited::Cluster(key), cause);
    }

    fn machine_changed(&self, Update { key, before, after, cause }: Update<'_, Owner>) {
        self.wake(Awaited::Machine(key), cause);
        for server in before.into_iter().chain(after).filter(|it| it.server.is_some()) {
            self.wake(Awaited::Servers(&Key::new(key.namespace(), &server.cluster)), cause);
        }
    }

    fn lock_changed(&self, Update { key, cause, .. }: Update<'_, Lock>) {
        self.queue.add(&queued_lock(key), cause.into());
    }

    fn cache<T: PartialEq + Send + Sync + 'static>(
        self: &Arc<Self>,
        hub: &Hub,
        (resource, query): (&Resource, Query),
        read: fn(&RawObject) -> Option<T>,
        changed: fn(&Self, Update<'_, T>),
    ) -> Cache<T> {
        let source = hub.source(resource, query);
        let triggers = self.clone();
        Cache::new(&source, read, move |update| changed(&triggers, update))
    }
}

fn queued_lock(key: &Key) -> Key {
    Key::new(key.namespace(), &[LOCK, key.name()].concat())
}

impl Configs {
    fn new(hub: Arc<Hub>, flags: Flags, contract: Contract) -> Self {
        let queue = Queue::new(RKE2_BOOTSTRAP.name);
        let watches = Watches::new(hub.clone(), queue.clone());
        let triggers =
            Arc::new(Triggers { queue, waiters: Links::default(), counts: ObjectCounts::new("RKE2Config") });
        let all = |resource| (resource, Query::all());
        let (configs, clusters, machines) = (kinds::configs(), contract.clusters(), contract.machines());
        let labelled = (&Resource::config_maps(), Query::all().labels(CLUSTER_NAME).metadata_only());
        Self {
            configs: triggers.cache(&hub, all(&configs), Config::read, Triggers::config_changed),
            clusters: triggers.cache(&hub, all(&clusters), Cluster::read, Triggers::cluster_changed),
            machines: triggers.cache(&hub, all(&machines), Owner::of_machine, Triggers::machine_changed),
            locks: triggers.cache(&hub, labelled, Lock::read, Triggers::lock_changed),
            inputs: Mutex::default(),
            hub,
            flags,
            contract,
            triggers,
            watches,
        }
    }

    fn progress(&self) -> [&Progress; 4] {
        [self.configs.progress(), self.clusters.progress(), self.machines.progress(), self.locks.progress()]
    }

    /// Call before reading it from a cache.
    pub(super) fn wake_on(&self, key: &Key, awaited: Awaited<'_>) {
        self.triggers.waiters.add(key, [Topic::of(awaited)]);
    }

    fn forget(&self, key: &Key) {
        self.inputs.lock().remove(key);
        self.triggers.waiters.set(key, []);
    }

    /// Deletes a lock that has done its work.
    async fn retire_lock(&self, queued: &Key, key: &Key) -> Result<Next, Failure> {
        let Some(lock) = self.locks.get(key) else { return Ok(Next::OnChange) };
        let cluster = Key::new(key.namespace(), &lock.cluster);
        self.wake_on(queued, Awaited::Cluster(&cluster));
        let is_over =
            |it: Arc<Cluster>| it.is_initialized && !it.is_paused && it.meta.uid == lock.cluster_uid;
        if self.clusters.get(&cluster).is_some_and(is_over) {
            let object = RawObject::identified(key, &lock.uid, &lock.version);
            self.hub.cluster.rest().delete(&Resource::config_maps(), &object, None).await?;
        }
        Ok(Next::OnChange)
    }
}

impl Reconciler for Configs {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        for progress in self.progress() {
            progress.settled(key.namespace()).await.map_err(|_| Failure::Stale)?;
        }
        self.triggers.waiters.set(key, []);
        if let Some(name) = key.name().strip_prefix(LOCK) {
            return self.retire_lock(key, &Key::new(key.namespace(), name)).await;
        }
        let Some(object) = self.configs.get(key).and_then(|it| serde_json::from_str(it.json.as_ref()?).ok())
        else {
            self.forget(key);
            return Ok(Next::OnChange);
        };
        let blank = || Arc::new(self.watches.inputs(key));
        let inputs = self.inputs.lock().entry(key.clone()).or_insert_with(blank).clone();
        let result = Pass::new(self, &inputs, &object).run().await;
        inputs.forget_unread();
        if self.configs.get(key).is_none_or(|it| it.json.is_none()) {
            self.forget(key);
        }
        result
    }

    fn begin_term(&self) {
        let add = |key: &Key| self.triggers.queue.add(key, Priority::Backlog);
        self.locks.for_each("", |key, _| add(&queued_lock(key)));
        self.configs.for_each("", |key, config| {
            if config.json.is_some() {
                add(key);
            }
        });
    }

    fn end_term(&self) {
        // Another leader may make Secrets that we remember as absent.
        self.inputs.lock().clear();
    }
}
