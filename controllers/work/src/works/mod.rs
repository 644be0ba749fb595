//! Keeps each ManifestWork applied.
//!
//! ```text
//! work ─▶ pass ─┬─▶ delivery: record ─▶ applying ─▶ observing ─▶ pruning ─▶ status
//!               └─▶ pruning, then the finalizer goes
//! ```
//!
//! Every pass begins with a change that a watch has reported, on the hub or on the cluster.

mod applying;
mod delivery;
mod fate;
mod feedback;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod ignored;
mod memory;
mod observing;
mod orphans;
mod pass;
mod path;
mod peers;
mod pruning;
mod record;
mod sharing;
mod site;
mod spec;
mod status;
mod turns;
mod work;
mod writer;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    controller::Hub,
    events::Subject,
    links::{Links, Topic},
    metrics::ObjectCounts,
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Progress, Source, Update},
};
use parking_lot::Mutex;

use self::{memory::Memory, pass::Pass, site::Site, turns::Turns, work::Cached};
use crate::{
    clusters::{Clusters, Connection},
    flags::Flags,
};

/// One cluster gets one in this many workers.
const WORKER_SHARE: usize = 5;

pub(crate) struct Works {
    hub: Arc<Hub>,
    clusters: Arc<Clusters>,
    resource: Resource,
    cache: Cache<Cached>,
    triggers: Arc<Triggers>,
    turns: Turns,
    /// Each lasts as long as a work remembers it.
    sites: Mutex<HashMap<String, Weak<Site>>>,
    memories: Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// The part that watches call into.
struct Triggers {
    queue: Queue,
    /// From a work to the objects and kinds that it lists, and to other works' claims on those.
    interests: Links,
    counts: ObjectCounts,
}

impl Works {
    pub(crate) fn new(hub: &Arc<Hub>, clusters: &Arc<Clusters>, flags: &Flags) -> Arc<Self> {
        let (resource, queue) = (Resource::manifest_works(), Queue::new("work"));
        let counts = ObjectCounts::new("ManifestWork");
        let triggers = Arc::new(Triggers { queue: queue.clone(), interests: Links::default(), counts });
        let on_work = triggers.clone();
        let source = Source {
            cluster: &hub.cluster,
            resource: &resource,
            namespaces: &hub.namespaces,
            query: Query::all(),
        };
        let works = Arc::new(Self {
            cache: Cache::new(&source, Cached::of, move |update| on_work.work_changed(&update)),
            hub: hub.clone(),
            clusters: clusters.clone(),
            turns: Turns::new((flags.concurrency / WORKER_SHARE).max(1), queue),
            sites: Mutex::default(),
            memories: Mutex::default(),
            resource,
            triggers,
        });
        let weak = Arc::downgrade(&works);
        clusters.subscribe(move |cluster, priority| {
            if let Some(works) = weak.upgrade() {
                works.cache.for_each(cluster, |work, _| works.triggers.queue.add(work, priority));
            }
        });
        works
    }

    pub(crate) fn progress(&self) -> &Progress {
        self.cache.progress()
    }

    pub(crate) fn queue(&self) -> Queue {
        self.triggers.queue.clone()
    }

    fn site(&self, cluster: &str, connection: Connection) -> Arc<Site> {
        let mut sites = self.sites.lock();
        let current =
            sites.get(cluster).and_then(Weak::upgrade).filter(|site| site.connection.is(&connection));
        current.unwrap_or_else(|| {
            let (triggers, name) = (self.triggers.clone(), cluster.to_owned());
            let announce = move |topic, priority| triggers.wake(on(&name, topic), priority);
            let site = Arc::new(Site::new(connection, self.queue(), announce));
            sites.retain(|_, site| site.strong_count() > 0);
            sites.insert(cluster.to_owned(), Arc::downgrade(&site));
            site
        })
    }

    fn subject<'a>(&'a self, key: &'a Key, uid: &'a str) -> Subject<'a> {
        Subject { resource: &self.resource, key, uid }
    }
}

/// Tells a topic of one cluster from the same of another.
fn on(cluster: &str, topic: Topic) -> Topic {
    Topic::of((cluster, topic))
}

impl Triggers {
    fn wake(&self, topic: Topic, priority: Priority) {
        self.interests.get(topic).iter().for_each(|work| self.queue.add(work, priority));
    }

    fn work_changed(&self, &Update { key, before, after, cause }: &Update<'_, Cached>) {
        let differs = |field: fn(&Cached) -> u64| before.map(field) != after.map(field);
        self.counts.update(before.map(|it| &it.conditions[..]), after.map(|it| &it.conditions[..]));
        if differs(|it| it.wishes) {
            let claims = before.into_iter().chain(after).flat_map(|it| &it.claims);
            claims.for_each(|claim| self.wake(*claim, cause.into()));
        }
        if differs(|it| it.orders) && cause != Cause::Written {
            self.queue.add(key, cause.into());
        }
    }
}

impl Reconciler for Works {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let Some(_turn) = self.turns.take(key) else { return Ok(Next::OnChange) };
        // What other works want is known only from a whole list.
        self.cache.progress().settled(key.namespace()).await.map_err(|_| Failure::Stale)?;
        let Some(work) = self.cache.get(key).map(|cached| cached.decode()) else {
            self.memories.lock().remove(key);
            self.triggers.interests.set(key, []);
            return Ok(Next::OnChange);
        };
        let memory = self.memories.lock().entry(key.clone()).or_default().clone();
        let mut memory = memory.lock().await;
        if memory.uid != work.uid() {
            *memory = Memory { uid: work.uid().to_owned(), ..Memory::default() };
        }
        Box::pin(Pass { works: self, key, work, memory: &mut memory }.run()).await
    }

    fn end_term(&self) {
        // Another leader may apply other manifests before our next term.
        let known = std::mem::take(&mut *self.memories.lock());
        known.keys().for_each(|key| self.triggers.queue.add(key, Priority::Backlog));
        self.clusters.disconnect();
    }

    fn interrupted(&self, key: &Key, why: &str) {
        if let Some(work) = self.cache.get(key).map(|cached| cached.decode()) {
            self.hub.events.warning(&self.subject(key, work.uid()), "Interrupted", why);
        }
    }
}
