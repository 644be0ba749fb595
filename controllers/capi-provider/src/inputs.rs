//! What one provider reads from the hub.
//!
//! Each object or list that is read gets a watch of its own, which wakes the provider and answers the
//! next read. A hub has few providers, and this way we never hold or even hear of other Secrets.

use std::sync::Arc;

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    controller::Hub,
    links::Links,
    names::LAST_APPLIED,
    runner::Queue,
    watch::{Cache, Cause, Source},
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::flags::Flags;

/// What every step of a pass is given.
pub(crate) struct Scope<'a> {
    pub(crate) hub: &'a Hub,
    pub(crate) flags: &'a Flags,
    pub(crate) inputs: &'a Inputs,
}

pub(crate) struct Inputs {
    cluster: Cluster,
    reader: Key,
    queue: Queue,
    interests: Arc<Links>,
    watches: Mutex<Vec<Watch>>,
}

struct Watch {
    id: (Resource, String, Query),
    cache: Arc<Cache<Box<str>>>,
    is_used: bool,
}

impl Inputs {
    /// Changes add `reader` to `queue`.
    pub(crate) fn new(cluster: Cluster, reader: Key, queue: Queue, interests: Arc<Links>) -> Self {
        Self { cluster, reader, queue, interests, watches: Mutex::default() }
    }

    /// One object, without `managedFields`. It stays in memory, so read large ones with [`Self::metadata`].
    pub(crate) async fn object(&self, resource: &Resource, key: &Key) -> Result<Option<Value>, ApiError> {
        let cache = self.named(resource, key);
        cache.progress().settled("").await?;
        Ok(cache.get(key).and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The objects in `namespace` that match `query`, by name, each with only its `metadata`.
    pub(crate) async fn metadata(
        &self,
        resource: &Resource,
        namespace: &str,
        query: Query,
    ) -> Result<Vec<Value>, ApiError> {
        let (cache, mut found) = (self.watch(resource, namespace, query.metadata_only()), Vec::new());
        cache.progress().settled("").await?;
        cache.for_each("", |_, json| found.extend(serde_json::from_str::<Value>(json).ok()));
        Ok(found)
    }

    /// A kind that may not be installed. Its coming or going wakes the provider too.
    pub(crate) async fn served(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Arc<Resource>>, ApiError> {
        let group = fleetwright_runtime::client::split_api_version(api_version).0;
        self.interests.add(&self.reader, [fleetwright_apply::target::Target::group_topic(group)]);
        // What was cached just as a CRD went would otherwise stay.
        self.cluster.discovery().forget(group);
        self.cluster.discovery().resolve(api_version, kind).await
    }

    /// The next [`Self::object`] sees the result.
    pub(crate) async fn create(
        &self,
        resource: &Resource,
        key: &Key,
        object: &Value,
    ) -> Result<Value, ApiError> {
        self.named(resource, key).create(key, object).await?.parse()
    }

    /// Sends a merge patch that applies only to `read`, which came from [`Self::object`]. The next read sees the result.
    pub(crate) async fn patch(
        &self,
        resource: &Resource,
        read: &Value,
        patch: Value,
    ) -> Result<Value, ApiError> {
        let [namespace, name, version] =
            ["namespace", "name", "resourceVersion"].map(|field| json::text(&read["metadata"][field]));
        let key = Key::new(namespace, name);
        self.named(resource, &key).patch(&key, version, patch).await?.parse()
    }

    /// Ends the watches that were not read since the last call.
    pub(crate) fn forget_unread(&self) {
        self.watches.lock().retain_mut(|watch| std::mem::take(&mut watch.is_used));
    }

    fn named(&self, resource: &Resource, key: &Key) -> Arc<Cache<Box<str>>> {
        self.watch(resource, key.namespace(), Query::all().named(key.name()))
    }

    fn watch(&self, resource: &Resource, namespace: &str, query: Query) -> Arc<Cache<Box<str>>> {
        let (id, mut watches) =
            ((resource.clone(), namespace.to_owned(), query.clone()), self.watches.lock());
        if let Some(watch) = watches.iter_mut().find(|watch| watch.id == id) {
            watch.is_used = true;
            return watch.cache.clone();
        }
        let source =
            Source { cluster: &self.cluster, resource, namespaces: &Namespaces::only([namespace]), query };
        let (queue, reader) = (self.queue.clone(), self.reader.clone());
        let cache = Arc::new(Cache::new(&source, compact, move |update| {
            // The pass that started the watch waits for its first list.
            if update.cause == Cause::Watched {
                queue.add(&reader, update.cause.into());
            }
        }));
        watches.push(Watch { id, cache: cache.clone(), is_used: true });
        cache
    }
}

fn compact(raw: &RawObject) -> Option<Box<str>> {
    let mut object: Value = raw.parse().ok()?;
    json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
    json::set(&mut object, &["metadata", "annotations", LAST_APPLIED], &Value::Null);
    Some(object.to_string().as_str().into())
}
