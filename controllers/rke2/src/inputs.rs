//! Objects that one of ours refers to by name, which no selector can pick out.
//!
//! Each is read once, and again after a metadata watch on its kind has shown a change. That change
//! also wakes the reader. Only what the reader asks for stays in memory.

use std::{collections::HashMap, sync::Arc};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    controller::Hub,
    links::{Links, Topic},
    runner::Queue,
    watch::{Source, Tracked, Tracker},
};
use parking_lot::Mutex;
use serde_json::Value;

/// One controller's watches.
pub(crate) struct Watches {
    hub: Arc<Hub>,
    queue: Queue,
    readers: Arc<Links>,
    trackers: Mutex<HashMap<Resource, Tracker>>,
}

/// What one object has read. Dropping it ends its interest.
pub(crate) struct Inputs {
    watches: Arc<Watches>,
    reader: Key,
    entries: Mutex<HashMap<(Resource, Key), Entry>>,
}

struct Entry {
    tracked: Tracked,
    /// The version and what was kept of it, or `None` for an absent object. The outer `None` is "not read".
    found: Option<Option<(String, Box<str>)>>,
    is_used: bool,
}

impl Watches {
    pub(crate) fn new(hub: Arc<Hub>, queue: Queue) -> Arc<Self> {
        Arc::new(Self { hub, queue, readers: Arc::default(), trackers: Mutex::default() })
    }

    /// Changes add `reader` to the queue.
    pub(crate) fn inputs(self: &Arc<Self>, reader: &Key) -> Inputs {
        Inputs { watches: self.clone(), reader: reader.clone(), entries: Mutex::default() }
    }

    fn tracker(&self, resource: &Resource) -> Tracker {
        let start = || {
            let (queue, readers, kind) = (self.queue.clone(), self.readers.clone(), resource.clone());
            let (cluster, namespaces) = (&self.hub.cluster, &self.hub.namespaces);
            let source = Source { cluster, resource, namespaces, query: Query::all().metadata_only() };
            Tracker::new(&source, move |key, cause| {
                readers.get(Topic::of((&kind, key))).iter().for_each(|it| queue.add(it, cause.into()));
            })
        };
        self.trackers.lock().entry(resource.clone()).or_insert_with(start).clone()
    }
}

impl Inputs {
    /// What `keep` makes of the object, or `None` if it does not exist. One object must always be
    /// read with the same `keep`.
    pub(crate) async fn read(
        &self,
        resource: &Resource,
        key: &Key,
        keep: impl FnOnce(Value) -> Value,
    ) -> Result<Option<Value>, ApiError> {
        let (id, tracker) = ((resource.clone(), key.clone()), self.watches.tracker(resource));
        // Where the watch fails, or does not reach, every read asks the server.
        let _ = tracker.progress().settled(key.namespace()).await;
        self.watches.readers.add(&self.reader, [Topic::of((resource, key))]);
        {
            let mut entries = self.entries.lock();
            let blank = || Entry { tracked: tracker.track(key), found: None, is_used: true };
            let entry = entries.entry(id.clone()).or_insert_with(blank);
            entry.is_used = true;
            if let Some(found) = &entry.found
                && entry.tracked.is_at(found.as_ref().map(|(version, _)| version.as_str()))
            {
                return Ok(found.as_ref().map(|(_, json)| serde_json::from_str(json)).transpose()?);
            }
        }
        let found = match self.watches.hub.cluster.rest().get(resource, key).await? {
            Some(raw) => Some((raw.version().to_owned(), keep(raw.parse()?))),
            None => None,
        };
        if let Some(entry) = self.entries.lock().get_mut(&id) {
            entry.found = Some(found.as_ref().map(|(version, it)| (version.clone(), it.to_string().into())));
        }
        Ok(found.map(|(_, kept)| kept))
    }

    /// Makes the next read ask the server. Call it around a write, which the watch reports only later.
    pub(crate) fn doubt(&self, resource: &Resource, key: &Key) {
        if let Some(entry) = self.entries.lock().get_mut(&(resource.clone(), key.clone())) {
            entry.found = None;
        }
    }

    /// Drops what was not read since the last call.
    pub(crate) fn forget_unread(&self) {
        let mut entries = self.entries.lock();
        entries.retain(|_, entry| std::mem::take(&mut entry.is_used));
        self.watches.readers.set(&self.reader, entries.keys().map(|(kind, key)| Topic::of((kind, key))));
    }
}

impl Drop for Inputs {
    fn drop(&mut self) {
        self.watches.readers.set(&self.reader, []);
    }
}
