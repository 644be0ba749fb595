//! Reads objects of one cluster through watches, which start when first needed and end when no longer.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource, split_api_version},
    cluster::{Cluster, Namespaces},
    watch::{Cache, Progress, Source},
};
use futures::future::select_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::Notify, time::timeout};

use super::nodes::Node;

/// A read has failed. Its cause is among the round's errors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unread;

pub(super) type Read<T> = Result<T, Unread>;

/// The fields of an object that are kept.
pub(super) type Paths = &'static [&'static [&'static str]];

type Resolved = Result<Option<Arc<Resource>>, ApiError>;

pub(super) struct Reader {
    cluster: Cluster,
    timeout: Duration,
    changed: Arc<Notify>,
    /// Only the groups of OpenShift.
    groups: Result<Vec<String>, ApiError>,
    /// Asked at most once per probe, so that a group that hangs does not slow every round.
    kinds: Mutex<Vec<(String, Resolved)>>,
    nodes: Watch<Node>,
    objects: Mutex<Vec<Object>>,
    round: Mutex<Round>,
    was_in_doubt: bool,
    system_uid: Mutex<Option<String>>,
}

struct Object {
    id: (Resource, Key),
    watch: Arc<Watch<Box<str>>>,
    is_used: bool,
}

struct Watch<T> {
    cache: Cache<T>,
    /// What the last round made of it. `None` if it gave up waiting, which the next need not repeat.
    seen: Mutex<Option<Result<(), String>>>,
}

#[derive(Default)]
struct Round {
    errors: BTreeSet<String>,
    /// An error may be about the connection or the credentials, rather than one object.
    is_in_doubt: bool,
}

impl<T: PartialEq + Send + Sync + 'static> Watch<T> {
    fn new(
        source: &Source<'_>,
        project: impl Fn(&RawObject) -> Option<T> + Send + Sync + 'static,
        changed: &Arc<Notify>,
    ) -> Self {
        let changed = changed.clone();
        Self {
            cache: Cache::new(source, project, move |_| changed.notify_one()),
            seen: Mutex::new(Some(Ok(()))),
        }
    }

    async fn settled(&self, limit: Duration) -> Result<(), ApiError> {
        let limit = if self.seen.lock().is_some() { limit } else { Duration::ZERO };
        let outcome = timeout(limit, self.cache.progress().settled("")).await.ok();
        *self.seen.lock() = outcome.clone().map(comparable);
        outcome.unwrap_or(Err(ApiError::Timeout))
    }

    /// Its progress, and whether that is not what the last round saw.
    fn news(&self) -> (Progress, bool) {
        let progress = self.cache.progress();
        (progress.clone(), progress.now("").map(comparable) != *self.seen.lock())
    }
}

fn comparable(outcome: Result<(), ApiError>) -> Result<(), String> {
    outcome.map_err(|error| error.to_string())
}

impl Reader {
    pub(super) fn new(cluster: Cluster, timeout: Duration) -> Self {
        let (changed, resource) = (Arc::new(Notify::new()), &Resource::nodes());
        let source =
            Source { cluster: &cluster, resource, namespaces: &Namespaces::all(), query: Query::all() };
        Self {
            nodes: Watch::new(&source, Node::of, &changed),
            groups: Ok(Vec::new()),
            kinds: Mutex::default(),
            objects: Mutex::default(),
            round: Mutex::default(),
            was_in_doubt: false,
            system_uid: Mutex::default(),
            cluster,
            timeout,
            changed,
        }
    }

    pub(super) fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub(super) async fn discover(&mut self) {
        self.kinds.get_mut().clear();
        let groups = self.in_time(self.cluster.discovery().groups()).await;
        self.groups =
            groups.map(|all| all.into_iter().filter(|group| group.ends_with(".openshift.io")).collect());
    }

    /// One of OpenShift's kinds, if it is served.
    pub(super) async fn served(&self, api_version: &str, kind: &str) -> Read<Option<Arc<Resource>>> {
        let groups =
            self.check(|| "the API groups".to_owned(), self.groups.as_ref().map_err(Clone::clone))?;
        if !groups.iter().any(|group| group == split_api_version(api_version).0) {
            return Ok(None);
        }
        let id = format!("{api_version} {kind}");
        let known = self.kinds.lock().iter().find(|(asked, _)| *asked == id).map(|(_, it)| it.clone());
        let resolved = match known {
            Some(known) => known,
            None => {
                let resolved = self.in_time(self.cluster.discovery().resolve(api_version, kind)).await;
                self.kinds.lock().push((id, resolved.clone()));
                resolved
            }
        };
        self.check(|| format!("API {api_version}"), resolved)
    }

    /// Null if it, or its kind, does not exist.
    pub(super) async fn custom(&self, api_version: &str, kind: &str, key: Key, paths: Paths) -> Read<Value> {
        match self.served(api_version, kind).await? {
            Some(resource) => self.object(&resource, key, paths).await,
            None => Ok(Value::Null),
        }
    }

    /// Null if it does not exist.
    pub(super) async fn object(&self, resource: &Resource, key: Key, paths: Paths) -> Read<Value> {
        let watch = self.watch(resource, &key, paths);
        let settled = watch.settled(self.timeout).await;
        if settled.as_ref().is_err_and(ApiError::is_not_found) {
            self.cluster.discovery().forget(resource.group());
        }
        self.check(|| format!("{} {key}", resource.kind()), settled)?;
        Ok(watch.cache.get(&key).and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub(super) async fn nodes(&self) -> Read<&Cache<Node>> {
        self.check(|| "nodes".to_owned(), self.nodes.settled(self.timeout).await).map(|()| &self.nodes.cache)
    }

    /// The UID of namespace `kube-system`, which never changes.
    pub(super) async fn system_uid(&self) -> Read<String> {
        if let Some(uid) = self.system_uid.lock().clone() {
            return Ok(uid);
        }
        let (resource, key) = (Resource::namespaces(), Key::new("", "kube-system"));
        let read = self.in_time(self.cluster.rest().get(&resource, &key)).await;
        let uid = self.check(|| format!("Namespace {key}"), read)?.map(|it| it.uid().to_owned());
        Ok(self.system_uid.lock().insert(uid.unwrap_or_default()).clone())
    }

    /// Stops the watches that were not read. Returns the errors, and whether they have just begun to
    /// look like an outage.
    pub(super) fn end_round(&mut self) -> (Vec<String>, bool) {
        self.objects.get_mut().retain_mut(|object| std::mem::take(&mut object.is_used));
        let Round { errors, is_in_doubt } = std::mem::take(self.round.get_mut());
        (errors.into_iter().collect(), !std::mem::replace(&mut self.was_in_doubt, is_in_doubt) && is_in_doubt)
    }

    /// Completes when another round may find something else.
    pub(super) async fn changed(&self) {
        let all = || {
            Vec::from_iter(self.objects.lock().iter().map(|it| it.watch.news()).chain([self.nodes.news()]))
        };
        loop {
            let watches = all();
            if watches.iter().any(|(_, has_news)| *has_news) {
                return;
            }
            tokio::select! {
                () = self.changed.notified() => return,
                _ = select_all(watches.iter().map(|(progress, _)| Box::pin(progress.changed()))) => {}
            }
        }
    }

    fn watch(&self, resource: &Resource, key: &Key, paths: Paths) -> Arc<Watch<Box<str>>> {
        let mut objects = self.objects.lock();
        if let Some(object) = objects.iter_mut().find(|it| (&it.id.0, &it.id.1) == (resource, key)) {
            object.is_used = true;
            return object.watch.clone();
        }
        let (namespaces, query) = (&Namespaces::only([key.namespace()]), Query::all().named(key.name()));
        let source = Source { cluster: &self.cluster, resource, namespaces, query };
        let watch = Arc::new(Watch::new(&source, move |raw| trimmed(raw, paths), &self.changed));
        objects.push(Object { id: (resource.clone(), key.clone()), watch: watch.clone(), is_used: true });
        watch
    }

    async fn in_time<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        timeout(self.timeout, request).await.unwrap_or(Err(ApiError::Timeout))
    }

    fn check<T>(&self, what: impl FnOnce() -> String, result: Result<T, ApiError>) -> Read<T> {
        result.map_err(|error| {
            let mut round = self.round.lock();
            round.is_in_doubt |= error.code().is_none_or(|code| code == 401);
            round.errors.insert(format!("cannot read {}: {error}", what()));
            Unread
        })
    }
}

fn trimmed(raw: &RawObject, paths: Paths) -> Option<Box<str>> {
    let (object, mut kept): (Value, _) = (raw.parse().ok()?, serde_json::json!({}));
    paths.iter().for_each(|path| json::set(&mut kept, path, json::at(&object, path)));
    Some(kept.to_string().as_str().into())
}
