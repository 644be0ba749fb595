//! The live objects of one kind, by add-on, and the writes that keep them as wanted.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use fleetwright_apply::json::{self, entries, items};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource, Rest, Write},
    cluster::{Cluster, Namespaces},
    links::{Links, Topic, digest},
    watch::{Aside, Cache, Cause, Progress, Source, Update},
};
use serde_json::{Value, json};

use super::manifests::{Kind, Wanted};
use crate::subject::Wake;

/// The fields that we keep, and that can be changed in place.
const CONTENT: [&str; 2] = ["subjects", "rules"];

pub(super) struct Objects {
    kind: Kind,
    resource: Resource,
    rest: Rest,
    cache: Cache<Live>,
    by_addon: Arc<Links>,
}

/// Why an object is not as wanted.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0} exists but was not made for this add-on; delete it")]
    Taken(String),
    #[error("{0}")]
    Failed(String),
}

#[derive(PartialEq)]
struct Live {
    addon: Key,
    uid: Box<str>,
    version: Box<str>,
    role: u64,
    content: u64,
    /// Others have added metadata, which a write that is built from scratch would lose.
    has_additions: bool,
    /// We have deleted it, and the watch has yet to say so.
    is_deleted: Aside<AtomicBool>,
}

impl Live {
    fn of(kind: Kind, raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let metadata = &object["metadata"];
        Some(Self {
            addon: kind.addon_of(&raw.key(), &object)?,
            uid: raw.uid().into(),
            version: raw.version().into(),
            role: digest(&object["roleRef"]),
            content: content(&object),
            is_deleted: Aside::default(),
            has_additions: entries(&metadata["labels"]).count() > 2
                || !metadata["annotations"].is_null()
                || !metadata["finalizers"].is_null()
                || items(&metadata["ownerReferences"])
                    .iter()
                    .any(|owner| owner["kind"] != "ManagedClusterAddOn"),
        })
    }
}

fn content(object: &Value) -> u64 {
    digest(CONTENT.map(|field| &object[field]))
}

impl Objects {
    pub(super) fn new(cluster: &Cluster, kind: Kind, wake: Wake) -> Self {
        let (resource, by_addon) = (kind.resource(), Arc::<Links>::default());
        let (query, index) = (Query::all().labels(kind.selector()), by_addon.clone());
        let source = Source { cluster, resource: &resource, namespaces: &Namespaces::all(), query };
        let listener = move |update: Update<'_, Live>| {
            index.set(update.key, update.after.map(|live| Topic::of(&live.addon)));
            if update.cause != Cause::Written {
                for live in update.before.into_iter().chain(update.after) {
                    wake(&live.addon, update.cause.into());
                }
            }
        };
        let cache = Cache::new(&source, move |raw| Live::of(kind, raw), listener);
        Self { kind, resource, rest: cluster.rest().clone(), cache, by_addon }
    }

    pub(super) fn progress(&self) -> &Progress {
        self.cache.progress()
    }

    pub(super) fn exist_for(&self, addon: &Key) -> bool {
        !self.by_addon.get(Topic::of(addon)).is_empty()
    }

    /// Creates or repairs an object, and returns its UID.
    pub(super) async fn ensure(&self, wanted: &Wanted) -> Result<Box<str>, Refusal> {
        let name = || format!("{} {}", self.resource.kind(), wanted.key);
        match self.converge(wanted).await {
            Ok(Some(uid)) => Ok(uid),
            Ok(None) => Err(Refusal::Taken(name())),
            Err(error) => Err(Refusal::Failed(format!("cannot write {}: {error}", name()))),
        }
    }

    /// Deletes those of an add-on's objects that are `chosen`. One failure does not spare the rest.
    pub(super) async fn delete(&self, addon: &Key, chosen: impl Fn(&Key) -> bool) -> Result<(), ApiError> {
        let mut outcome = Ok(());
        for key in self.by_addon.get(Topic::of(addon)) {
            if let Some(live) = self.cache.get(&key).filter(|live| live.addon == *addon && chosen(&key)) {
                outcome = outcome.and(self.delete_one(&key, &live).await);
            }
        }
        outcome
    }

    /// `None` if the name is somebody else's.
    async fn converge(&self, wanted: &Wanted) -> Result<Option<Box<str>>, ApiError> {
        let live = match self.cache.get(&wanted.key) {
            Some(live) => Some(live),
            None => match self.create(wanted).await {
                // Either it lacks our labels, or the watch has yet to report it.
                Err(error) if error.is_conflict() => {
                    let found = self.rest.get(&self.resource, &wanted.key).await?.ok_or(error)?;
                    Live::of(self.kind, &found).map(Arc::new)
                }
                created => return created.map(Some),
            },
        };
        let Some(live) = live.filter(|live| live.addon == wanted.addon) else { return Ok(None) };
        if live.role != digest(&wanted.object["roleRef"]) {
            self.delete_one(&wanted.key, &live).await?;
            return self.create(wanted).await.map(Some);
        }
        if live.content != content(&wanted.object) {
            self.update(wanted, &live).await?;
        }
        Ok(Some(live.uid.clone()))
    }

    async fn create(&self, wanted: &Wanted) -> Result<Box<str>, ApiError> {
        Ok(self.cache.create(&wanted.key, &wanted.object).await?.uid().into())
    }

    async fn update(&self, wanted: &Wanted, live: &Live) -> Result<(), ApiError> {
        let read = if live.has_additions { self.rest.get(&self.resource, &wanted.key).await? } else { None };
        let mut object = read.map_or_else(|| Ok(wanted.object.clone()), |read| read.parse())?;
        for field in CONTENT {
            json::set(&mut object, &[field], &wanted.object[field]);
        }
        json::set(&mut object, &["metadata", "uid"], &json!(live.uid));
        json::set(&mut object, &["metadata", "resourceVersion"], &json!(live.version));
        let ticket = self.cache.before_write(&wanted.key);
        let updated = self.rest.replace(&self.resource, &wanted.key, &object, Write::Store).await?;
        self.cache.written(ticket, &updated);
        Ok(())
    }

    async fn delete_one(&self, key: &Key, live: &Live) -> Result<(), ApiError> {
        if !live.is_deleted.0.load(Ordering::Relaxed) {
            self.rest
                .delete(&self.resource, &RawObject::identified(key, &live.uid, &live.version), None)
                .await?;
            live.is_deleted.0.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}
