//! Everything that is watched on the hub. Each change wakes the names that it concerns.

use std::sync::{Arc, OnceLock, Weak};

use fleetwright_apis::addon::names::ADDON_CRD;
use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    controller::Hub,
    links::{Links, Topic, digest},
    metrics::ObjectCounts,
    remote::Kubeconfigs,
    runner::{Priority, Queue},
    watch::{Cache, Cause, Optional, Progress, Served, Source, Update},
};
use parking_lot::Mutex;

use crate::{
    names::*,
    objects::{Addon, Candidate, Credential, Lease, Metadata, Packed, Space},
};

/// The finalizers of each ManifestWork.
pub(crate) type Works = Cache<Vec<String>>;

pub(crate) struct Caches {
    pub(crate) managed: Cache<Packed>,
    pub(crate) spaces: Cache<Space>,
    pub(crate) credentials: Cache<Credential>,
    /// A digest of the version of each of Cluster API's kubeconfigs. They are read only when needed.
    pub(crate) admin_secrets: Cache<u64>,
    pub(crate) leases: Cache<Lease>,
    pub(crate) candidates: Optional<Candidate>,
    pub(crate) addons: Optional<Addon>,
    /// The Clusters of each name.
    namesakes: Arc<Links>,
    works: Mutex<Weak<Works>>,
    waker: Waker,
}

#[derive(Clone)]
struct Waker {
    queue: Queue,
    caches: Arc<OnceLock<Weak<Caches>>>,
}

impl Waker {
    fn wake(&self, name: &str, cause: Cause) {
        if cause != Cause::Written {
            self.queue.add(&Key::new("", name), cause.into());
        }
    }

    /// For objects whose key holds the name of their cluster.
    fn by<T>(&self, name: fn(&Key) -> &str) -> impl Fn(Update<'_, T>) + Send + Sync + use<T> {
        let waker = self.clone();
        move |update| waker.wake(name(update.key), update.cause)
    }

    fn all(&self) -> impl Fn() + Send + Sync + use<> {
        let waker = self.clone();
        move || waker.caches().iter().for_each(|caches| caches.wake_all())
    }

    fn caches(&self) -> Option<Arc<Caches>> {
        self.caches.get().and_then(Weak::upgrade)
    }

    fn namespace_changed(&self, Update { key, cause, .. }: Update<'_, Space>) {
        self.wake(key.name(), cause);
        if let Some(served) = self.caches().and_then(|caches| caches.candidates.now()) {
            served.cache.for_each(key.name(), |cluster, _| self.wake(cluster.name(), cause));
        }
    }
}

impl Caches {
    pub(crate) fn new(hub: &Hub, queue: &Queue) -> Arc<Self> {
        let waker = Waker { queue: queue.clone(), caches: Arc::default() };
        let (managed, spaces) = (Resource::managed_clusters(), Resource::namespaces());
        let (secrets, leases) = (Resource::secrets(), Resource::leases());

        let (served, counts, wake) =
            (hub.namespaces.clone(), ObjectCounts::new("ManagedCluster"), waker.by(Key::name));
        let count_and_wake = move |update: Update<'_, Packed>| {
            counts.update(update.before.map(|it| &it.counted[..]), update.after.map(|it| &it.counted[..]));
            wake(update);
        };
        let namesakes = Arc::<Links>::default();
        let (for_spaces, for_addons, for_clusters) = (waker.clone(), waker.clone(), waker.clone());
        let index = namesakes.clone();
        let watch_clusters = move |source: &Source<'_>| {
            let (index, waker) = (index.clone(), for_clusters.clone());
            Cache::new(source, Candidate::of, move |Update { key, after, cause, .. }| {
                index.set(key, after.map(|_| Topic::of(key.name())));
                waker.wake(key.name(), cause);
            })
        };
        let caches = Arc::new(Self {
            managed: Cache::new(
                &hub.source(&managed, Query::all()),
                move |raw| served.contains(raw.key().name()).then(|| Packed::of(raw))?,
                count_and_wake,
            ),
            spaces: Cache::new(
                &hub.source(&spaces, Query::all().metadata_only()),
                Space::of,
                move |update| {
                    for_spaces.namespace_changed(update);
                },
            ),
            credentials: Cache::new(
                &hub.source(&secrets, Kubeconfigs::of_managed_clusters().query),
                Credential::of,
                waker.by(Key::namespace),
            ),
            admin_secrets: Cache::new(
                &hub.source(&secrets, Query::all().labels(CAPI_CLUSTER_NAME).metadata_only()),
                |raw| raw.key().name().ends_with(ADMIN_SUFFIX).then(|| digest(raw.version())),
                waker.by(|key| key.name().strip_suffix(ADMIN_SUFFIX).unwrap_or("")),
            ),
            leases: Cache::new(
                &hub.source(&leases, Query::all().named(LEASE)),
                Lease::of,
                waker.by(Key::namespace),
            ),
            candidates: Optional::new(hub, (CLUSTER_CRD, "Cluster"), watch_clusters, waker.all()),
            addons: Optional::new(
                hub,
                (ADDON_CRD, "ManagedClusterAddOn"),
                move |source| Cache::new(source, Addon::of, for_addons.by(Key::namespace)),
                waker.all(),
            ),
            namesakes,
            works: Mutex::default(),
            waker,
        });
        let _ = caches.waker.caches.set(Arc::downgrade(&caches));
        caches
    }

    pub(crate) fn progress(&self) -> Vec<&Progress> {
        vec![
            self.managed.progress(),
            self.spaces.progress(),
            self.credentials.progress(),
            self.admin_secrets.progress(),
            self.leases.progress(),
            self.candidates.progress(),
            self.addons.progress(),
        ]
    }

    pub(crate) fn wake_all(&self) {
        self.managed.for_each("", |key, _| self.waker.queue.add(key, Priority::Backlog));
    }

    /// The Clusters of one name, oldest first.
    pub(crate) fn namesakes(&self, served: &Served<Candidate>, name: &str) -> Vec<(Key, Arc<Candidate>)> {
        let keys = self.namesakes.get(Topic::of(name)).into_iter();
        let mut found: Vec<_> = keys.filter_map(|key| Some((key.clone(), served.cache.get(&key)?))).collect();
        found.sort_by(|a, b| a.1.metadata.creation_timestamp.cmp(&b.1.metadata.creation_timestamp));
        found
    }

    /// Works matter only to clusters that are being detached, so they are watched only while one holds this.
    pub(crate) fn watch_works(&self, hub: &Hub) -> Arc<Works> {
        let mut slot = self.works.lock();
        slot.upgrade().unwrap_or_else(|| {
            let (resource, query) = (&Resource::manifest_works(), Query::all().metadata_only());
            let source = hub.source(resource, query);
            let waker = self.waker.clone();
            let works = Arc::new(Cache::new(
                &source,
                |raw| Some(Metadata::of(raw)?.finalizers),
                move |update| {
                    if update.cause == Cause::Watched {
                        waker.wake(update.key.namespace(), update.cause);
                    }
                },
            ));
            *slot = Arc::downgrade(&works);
            works
        })
    }
}
