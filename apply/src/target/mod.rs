//! The cluster that manifests are applied to.
//!
//! A [`Target`] watches each applied kind by label, and keeps only digests. A [`Managed`] is what one
//! owner remembers of one object between passes. Changes are announced as topics, which the
//! controller links to its own objects.

mod apply;
mod autoscalers;
mod checks;
mod live;
mod managed;
mod observed;
mod policy;
mod prune;
mod server_side;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

pub use checks::{Checked, Findings};
use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    cluster::{Cluster, Namespaces},
    links::Topic,
    runner::Priority,
    watch::{Cache, Source, Tracker},
};
pub use managed::Managed;
pub use observed::{Observed, Sight};
use parking_lot::Mutex;
pub use policy::{Applied, ApplyError, Policy, Replacement};
pub use prune::{Disposal, Pruned};
pub use server_side::{KeepLive, ServerSide};

use self::live::Live;
use crate::ObjectRef;

/// How a controller's objects are recognised.
pub struct Marks {
    /// The label that they all carry, and are watched by.
    pub label: (&'static str, String),
    /// The annotation that says whose each is.
    pub owner_annotation: &'static str,
    /// Whether an object asks never to be deleted.
    pub is_kept: fn(&serde_json::Value) -> bool,
    /// Field managers whose writes count as our own.
    pub our_managers: &'static [&'static str],
}

type Announce = Arc<dyn Fn(Topic, Priority) + Send + Sync>;

/// A cluster, and the watches on what was applied to it.
pub struct Target {
    cluster: Cluster,
    namespaces: Namespaces,
    marks: Arc<Marks>,
    announce: Announce,
    /// A watch lasts as long as something holds it.
    labelled: Mutex<HashMap<Arc<Resource>, Weak<Cache<Live>>>>,
    unlabelled: Mutex<HashMap<Arc<Resource>, Weak<Tracker>>>,
    observed: Mutex<HashMap<Arc<Resource>, Weak<Tracker>>>,
    autoscalers: autoscalers::Autoscalers,
    related: checks::Related,
    _crds: Cache<String>,
}

/// Keeps the watch on one kind running.
pub struct KindWatch(Arc<Cache<Live>>);

impl Target {
    /// `announce` is called with the topic of everything that changes, and must be quick.
    pub fn new(
        cluster: Cluster,
        namespaces: Namespaces,
        marks: Marks,
        announce: impl Fn(Topic, Priority) + Send + Sync + 'static,
    ) -> Self {
        let announce: Announce = Arc::new(announce);
        let autoscalers = autoscalers::Autoscalers::default();
        let (changed, tell, forget_absence) =
            (cluster.clone(), announce.clone(), autoscalers.forget_absence());
        let query = Query::all().metadata_only();
        let crds = Cache::new(
            &Source { cluster: &cluster, resource: &Resource::crds(), namespaces: &namespaces, query },
            |crd| Some(crd.version().to_owned()),
            move |update| {
                let group = update.key.name().split_once('.').map_or("", |(_, group)| group);
                changed.discovery().forget(group);
                forget_absence(group);
                tell(Self::group_topic(group), update.cause.into());
            },
        );
        Self {
            cluster,
            namespaces,
            marks: Arc::new(marks),
            announce,
            labelled: Mutex::default(),
            unlabelled: Mutex::default(),
            observed: Mutex::default(),
            autoscalers,
            related: checks::Related::default(),
            _crds: crds,
        }
    }

    /// Announced when a CRD of `group` appears, changes or goes.
    pub fn group_topic(group: &str) -> Topic {
        Topic::of(("group", group))
    }

    /// The cluster.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The namespaces that may be written to.
    pub fn namespaces(&self) -> &Namespaces {
        &self.namespaces
    }

    /// Starts to watch a kind, or joins the watch that is running.
    pub fn watch(&self, resource: &Arc<Resource>) -> KindWatch {
        KindWatch(shared(&self.labelled, resource, || {
            let (marks, kind, announce) = (self.marks.clone(), resource.clone(), self.announcer(resource));
            Cache::new(
                &self.source(resource, self.by_label()),
                move |object| Some(Live::of(&kind, &object.parse().ok()?, &marks)),
                move |update| announce(update.key, update.cause.into()),
            )
        }))
    }

    /// For objects that lack our label: one metadata watch on their whole kind, which keeps nothing.
    fn tracker(&self, resource: &Arc<Resource>) -> Arc<Tracker> {
        shared(&self.unlabelled, resource, || {
            let announce = self.announcer(resource);
            Tracker::new(&self.source(resource, Query::all().metadata_only()), move |key, cause| {
                announce(key, cause.into())
            })
        })
    }

    fn by_label(&self) -> Query {
        let (key, value) = &self.marks.label;
        Query::all().labels(format!("{key}={value}"))
    }

    fn source<'a>(&'a self, resource: &'a Resource, query: Query) -> Source<'a> {
        Source { cluster: &self.cluster, resource, namespaces: &self.namespaces, query }
    }

    fn announcer(&self, resource: &Arc<Resource>) -> impl Fn(&Key, Priority) + use<> {
        let (resource, announce) = (resource.clone(), self.announce.clone());
        move |key, priority| announce(reference(&resource, key).topic(), priority)
    }
}

fn shared<T>(
    all: &Mutex<HashMap<Arc<Resource>, Weak<T>>>,
    resource: &Arc<Resource>,
    start: impl FnOnce() -> T,
) -> Arc<T> {
    let mut all = all.lock();
    all.get(resource).and_then(Weak::upgrade).unwrap_or_else(|| {
        let started = Arc::new(start());
        all.retain(|_, watch| watch.strong_count() > 0);
        all.insert(resource.clone(), Arc::downgrade(&started));
        started
    })
}

fn reference<'a>(resource: &'a Resource, key: &'a Key) -> ObjectRef<'a> {
    ObjectRef {
        api_version: resource.api_version(),
        kind: resource.kind(),
        namespace: key.namespace(),
        name: key.name(),
    }
}
