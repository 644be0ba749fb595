//! Wakes the installs that cannot be created, when their cluster's namespace comes.
//!
//! Namespaces are watched only while one waits.

use std::{collections::HashSet, sync::Arc};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    runner::{Priority, Queue},
    watch::{Cache, Source, Update},
};
use parking_lot::Mutex;
use serde_json::Value;

pub(crate) struct Vigil {
    cluster: Cluster,
    queue: Queue,
    waiting: Arc<Mutex<HashSet<Key>>>,
    /// The namespaces that take new objects. Locked before `waiting`.
    usable: Mutex<Option<Cache<()>>>,
}

/// Whether a create has failed because its namespace is missing or being deleted.
pub(crate) fn is_cause_of(error: &ApiError) -> bool {
    error.is_not_found() || error.status().is_some_and(|it| it.message.contains("is being terminated"))
}

impl Vigil {
    pub(crate) fn new(cluster: &Cluster, queue: &Queue) -> Self {
        Self {
            cluster: cluster.clone(),
            queue: queue.clone(),
            waiting: Arc::default(),
            usable: Mutex::default(),
        }
    }

    pub(crate) fn begin(&self, install: &Key) {
        let mut usable = self.usable.lock();
        let is_new = self.waiting.lock().insert(install.clone());
        let usable = usable.get_or_insert_with(|| self.watch());
        // It may have come since the create failed.
        if is_new && usable.get(&Key::new("", install.namespace())).is_some() {
            self.queue.add(install, Priority::Fresh);
        }
    }

    pub(crate) fn end(&self, install: &Key) {
        let mut usable = self.usable.lock();
        let was_last = {
            let mut waiting = self.waiting.lock();
            waiting.remove(install) && waiting.is_empty()
        };
        usable.take_if(|_| was_last);
    }

    fn watch(&self) -> Cache<()> {
        let source = Source {
            cluster: &self.cluster,
            resource: &Resource::namespaces(),
            namespaces: &Namespaces::all(),
            query: Query::all().metadata_only(),
        };
        let if_usable = |raw: &RawObject| {
            raw.parse::<Value>().ok()?["metadata"]["deletionTimestamp"].is_null().then_some(())
        };
        let (queue, waiting) = (self.queue.clone(), self.waiting.clone());
        Cache::new(&source, if_usable, move |update: Update<'_, ()>| {
            let is_served =
                |install: &&Key| update.after.is_some() && install.namespace() == update.key.name();
            waiting.lock().iter().filter(is_served).for_each(|install| queue.add(install, Priority::Fresh));
        })
    }
}
