//! A slim copy of the objects that match a query.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::Value;

use super::{
    Progress, Source, in_scope,
    stream::{self, Change, Reader, Subscription},
};
use crate::{
    Key,
    client::{ApiError, RawObject, Resource, Rest, Write},
};

/// Why a cached value changed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Cause {
    /// The first list found it: it is not news.
    Startup,
    /// The watch reported it.
    Watched,
    /// We wrote it ourselves.
    Written,
}

/// One change of a cached value.
pub struct Update<'a, T> {
    /// Which object.
    pub key: &'a Key,
    /// `None` if it is new.
    pub before: Option<&'a T>,
    /// `None` if it is gone.
    pub after: Option<&'a T>,
    /// How we learnt of it.
    pub cause: Cause,
}

/// Holds one `T` per object, and sees its owner's writes at once.
pub struct Cache<T> {
    store: Arc<Store<T>>,
    rest: Rest,
    resource: Resource,
    _watches: Vec<Arc<Subscription>>,
}

/// Taken before a write, to record its result afterwards.
pub struct WriteTicket(Option<u32>);

type Project<T> = Box<dyn Fn(&RawObject) -> Option<T> + Send + Sync>;
type Listener<T> = Box<dyn Fn(Update<'_, T>) + Send + Sync>;

struct Store<T> {
    project: Project<T>,
    listener: Listener<T>,
    progress: Progress,
    /// Held from a change until its listener returns, so that listeners see changes in order.
    changing: Mutex<()>,
    state: Mutex<State<T>>,
}

struct State<T> {
    entries: BTreeMap<Key, Entry<T>>,
    scopes: HashMap<String, Scope>,
}

struct Entry<T> {
    /// Zero if the server's versions are not numbers.
    version: u64,
    /// The list that last saw it, or that was the latest when we did.
    list: u32,
    value: Arc<T>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    list: u32,
    listing: bool,
    listed_once: bool,
    newest_version: u64,
}

impl<T: PartialEq + Send + Sync + 'static> Cache<T> {
    /// Starts watching. `project` reduces an object, or gives `None` to leave it out; `listener`
    /// hears of every change to the reduced value, and must be quick.
    pub fn new(
        source: &Source<'_>,
        project: impl Fn(&RawObject) -> Option<T> + Send + Sync + 'static,
        listener: impl Fn(Update<'_, T>) + Send + Sync + 'static,
    ) -> Self {
        let scopes = source.scopes().into_iter().map(|scope| (scope, Scope::default())).collect();
        let store = Arc::new(Store {
            project: Box::new(project),
            listener: Box::new(listener),
            progress: Progress::new(source),
            changing: Mutex::default(),
            state: Mutex::new(State { entries: BTreeMap::new(), scopes }),
        });
        let reader = Arc::downgrade(&store);
        let (rest, resource) = (source.cluster.rest().clone(), source.resource.clone());
        Self { store, rest, resource, _watches: stream::subscribe(source, reader) }
    }

    /// Whether it is synced. Until it is, absence from it means nothing.
    pub fn progress(&self) -> &Progress {
        &self.store.progress
    }

    /// One value.
    pub fn get(&self, key: &Key) -> Option<Arc<T>> {
        self.store.state.lock().entries.get(key).map(|entry| entry.value.clone())
    }

    /// Calls `each` on the values of a namespace, or of all if it is empty. `each` must not use this cache.
    pub fn for_each(&self, namespace: &str, mut each: impl FnMut(&Key, &T)) {
        let state = self.store.state.lock();
        let first = if namespace.is_empty() {
            std::ops::Bound::Unbounded
        } else {
            std::ops::Bound::Included(Key::new(namespace, ""))
        };
        let range = state.entries.range((first, std::ops::Bound::Unbounded));
        range
            .take_while(|(key, _)| in_scope(namespace, key))
            .for_each(|(key, entry)| each(key, &entry.value));
    }

    /// Creates an object that matches the query, and records it.
    pub async fn create(&self, key: &Key, object: &Value) -> Result<RawObject, ApiError> {
        let ticket = self.before_write(key);
        let created = self.rest.create(&self.resource, key, object, Write::Store).await?;
        self.written(ticket, &created);
        Ok(created)
    }

    /// Sends a merge patch that applies only while the object is at `version`, and records the result.
    pub async fn patch(&self, key: &Key, version: &str, patch: Value) -> Result<RawObject, ApiError> {
        let ticket = self.before_write(key);
        let written = self.rest.patch(&self.resource, key, &at_version(patch, version)).await?;
        // The write that removes the last finalizer is answered with an object that no longer exists.
        if !written.is_finalized() {
            self.written(ticket, &written);
        }
        Ok(written)
    }

    /// The same for the fields of its status.
    pub async fn patch_status(&self, key: &Key, version: &str, status: Value) -> Result<RawObject, ApiError> {
        let (ticket, patch) = (self.before_write(key), Value::from_iter([("status", status)]));
        let written = self.rest.patch_status(&self.resource, key, &at_version(patch, version)).await?;
        self.written(ticket, &written);
        Ok(written)
    }

    /// Call before writing the object `key` in any other way.
    pub fn before_write(&self, key: &Key) -> WriteTicket {
        let mut state = self.store.state.lock();
        WriteTicket(
            state.scope_of(key).filter(|scope| scope.listed_once && !scope.listing).map(|scope| scope.list),
        )
    }

    /// Records the server's answer to a write, which must still match the query, and returns its
    /// reduced value. The next read is then never older than that write.
    pub fn written(&self, ticket: WriteTicket, object: &RawObject) -> Option<Arc<T>> {
        let (store, key, version) = (&self.store, object.key(), version_of(object));
        let _changing = store.changing.lock();
        if let Some(entry) =
            store.state.lock().entries.get(&key).filter(|entry| version != 0 && entry.version == version)
        {
            return Some(entry.value.clone());
        }
        let value = (store.project)(object).map(Arc::new);
        let scope = store.state.lock().scope_of(&key).copied();
        // Once the watch is past this write, or has listed again, it may have seen the object go.
        if let Some(scope) =
            scope.filter(|scope| ticket.0 == Some(scope.list) && version > scope.newest_version)
        {
            store.put(
                key,
                value.clone().map(|value| Entry { version, list: scope.list, value }),
                Cause::Written,
            );
        }
        value
    }
}

impl<T> State<T> {
    fn scope_of(&mut self, key: &Key) -> Option<&mut Scope> {
        let scope = if self.scopes.contains_key("") { "" } else { key.namespace() };
        self.scopes.get_mut(scope)
    }
}

impl<T: PartialEq> Store<T> {
    fn put(&self, key: Key, entry: Option<Entry<T>>, cause: Cause) {
        let after = entry.as_ref().map(|entry| entry.value.clone());
        let before = match entry {
            Some(entry) => self.state.lock().entries.insert(key.clone(), entry),
            None => self.state.lock().entries.remove(&key),
        };
        let (before, after) = (before.as_ref().map(|entry| &*entry.value), after.as_deref());
        if before != after {
            (self.listener)(Update { key: &key, before, after, cause });
        }
    }

    /// Moves the scope on, and says whether the entry is already as new as `object`.
    fn is_known(&self, scope: &mut Scope, key: &Key, version: u64) -> bool {
        scope.newest_version = scope.newest_version.max(version);
        let mut state = self.state.lock();
        let Some(entry) = state.entries.get_mut(key).filter(|_| version != 0) else { return false };
        entry.list = scope.list;
        // A list is the truth even if it is older, as after a restore of etcd.
        entry.version == version || (entry.version > version && !scope.listing)
    }
}

impl<T: PartialEq + Send + Sync> Reader for Store<T> {
    fn read(&self, name: &str, change: &Change<'_>) {
        let _changing = self.changing.lock();
        let Some(mut scope) = self.state.lock().scopes.get(name).copied() else { return };
        let cause = if scope.listed_once { Cause::Watched } else { Cause::Startup };
        match change {
            Change::ListStarted => {
                scope = Scope { list: scope.list.wrapping_add(1), listing: true, newest_version: 0, ..scope };
            }
            Change::Present(object) => {
                let (key, version) = (object.key(), version_of(object));
                if !self.is_known(&mut scope, &key, version) {
                    let value = (self.project)(object).map(Arc::new);
                    self.put(key, value.map(|value| Entry { version, list: scope.list, value }), cause);
                }
            }
            Change::Deleted(object) => {
                let (key, version) = (object.key(), version_of(object));
                scope.newest_version = scope.newest_version.max(version);
                let recreated = self
                    .state
                    .lock()
                    .entries
                    .get(&key)
                    .is_some_and(|entry| version != 0 && entry.version > version);
                if !recreated {
                    self.put(key, None, cause);
                }
            }
            Change::ListDone => {
                let state = self.state.lock();
                let missed = state
                    .entries
                    .iter()
                    .filter(|(key, entry)| in_scope(name, key) && entry.list != scope.list);
                let gone: Vec<Key> = missed.map(|(key, _)| key.clone()).collect();
                drop(state);
                gone.into_iter().for_each(|key| self.put(key, None, cause));
                scope = Scope { listing: false, listed_once: true, ..scope };
            }
            Change::Failed(_) => {}
        }
        if let Some(stored) = self.state.lock().scopes.get_mut(name) {
            *stored = scope;
        }
        self.progress.advance(name, change);
    }
}

fn at_version(mut patch: Value, version: &str) -> Value {
    patch["metadata"]["resourceVersion"] = version.into();
    patch
}

fn version_of(object: &RawObject) -> u64 {
    object.version().parse().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        client::{Query, Resource},
        cluster::{Cluster, Namespaces},
    };

    type Heard = Arc<Mutex<Vec<(String, Option<String>, Cause)>>>;

    /// A synced cache that only the test feeds: nothing awaits, so its watch never starts.
    fn cache() -> (Cache<String>, Heard) {
        let config = kube::Config::new("http://127.0.0.1:1".parse().unwrap());
        let cluster = Cluster::connect(&config, None).unwrap();
        let (resource, namespaces) = (&Resource::secrets(), &Namespaces::all());
        let source = Source { cluster: &cluster, resource, namespaces, query: Query::all() };
        let heard = Heard::default();
        let log = heard.clone();
        let cache = Cache::new(
            &source,
            |object| Some(object.version().to_owned()),
            move |update| {
                log.lock().push((update.key.name().to_owned(), update.after.cloned(), update.cause))
            },
        );
        feed(&cache, [Change::ListStarted, Change::Present(&object("a", 1)), Change::ListDone]);
        (cache, heard)
    }

    fn object(name: &str, version: u64) -> RawObject {
        RawObject::new(format!(
            r#"{{"metadata":{{"namespace":"n","name":"{name}","resourceVersion":"{version}"}}}}"#
        ))
        .unwrap()
    }

    fn feed<'a>(cache: &Cache<String>, changes: impl IntoIterator<Item = Change<'a>>) {
        changes.into_iter().for_each(|change| cache.store.read("", &change));
    }

    fn version(cache: &Cache<String>, name: &str) -> Option<String> {
        cache.get(&Key::new("n", name)).as_deref().cloned()
    }

    #[tokio::test]
    async fn a_relist_reports_what_vanished_and_is_silent_about_the_rest() {
        let (cache, heard) = cache();
        feed(&cache, [Change::Present(&object("b", 2))]);
        feed(&cache, [Change::ListStarted, Change::Present(&object("b", 2)), Change::ListDone]);
        let expected = [
            ("a".to_owned(), Some("1".to_owned()), Cause::Startup),
            ("b".to_owned(), Some("2".to_owned()), Cause::Watched),
            ("a".to_owned(), None, Cause::Watched),
        ];
        assert_eq!(*heard.lock(), expected);
    }

    #[tokio::test]
    async fn a_lagging_watch_does_not_undo_our_write() {
        let (cache, _) = cache();
        cache.written(cache.before_write(&Key::new("n", "a")), &object("a", 5));
        feed(&cache, [Change::Present(&object("a", 3)), Change::Deleted(&object("a", 4))]);
        assert_eq!(version(&cache, "a").as_deref(), Some("5"));
    }

    #[tokio::test]
    async fn a_slow_answer_does_not_bring_back_a_deleted_object() {
        let (cache, _) = cache();
        let ticket = cache.before_write(&Key::new("n", "b"));
        feed(&cache, [Change::Present(&object("b", 5)), Change::Deleted(&object("b", 6))]);
        cache.written(ticket, &object("b", 5));
        assert_eq!(version(&cache, "b"), None);

        let ticket = cache.before_write(&Key::new("n", "c"));
        feed(&cache, [Change::ListStarted, Change::ListDone]);
        cache.written(ticket, &object("c", 7));
        assert_eq!(version(&cache, "c"), None);
    }
}
