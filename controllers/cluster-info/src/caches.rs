//! Everything that is watched on the hub. Each change wakes the one cluster that it concerns.

use std::sync::{Arc, OnceLock, Weak};

use fleetwright_apis::addon::names::ADDON_CRD;
use fleetwright_apply::json::{items, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::Namespaces,
    controller::Hub,
    crds::served_api,
    metrics::ObjectCounts,
    remote::Kubeconfigs,
    runner::{Priority, Queue},
    watch::{Cache, Cause, Progress, Source, Update},
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::objects::{Cached, Info, ManagedCluster, SYNCED};

const INFO_CRD: &str = "managedclusterinfos.internal.open-cluster-management.io";
/// The add-on that runs upstream's agent.
const AGENT: &str = "work-manager";

pub(crate) fn infos() -> Resource {
    Resource::namespaced(
        "internal.open-cluster-management.io/v1beta1",
        "ManagedClusterInfo",
        "managedclusterinfos",
    )
}

/// The fields that the installed CRD keeps. Writing one that it drops would never settle.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Schema {
    pub(crate) node_count: bool,
    pub(crate) last_applied_url: bool,
}

pub(crate) struct Caches {
    pub(crate) clusters: Cache<Cached<ManagedCluster>>,
    /// Only those whose namespace is their name.
    pub(crate) infos: Cache<Cached<Info>>,
    /// Only those that are not being deleted.
    pub(crate) namespaces: Cache<()>,
    pub(crate) kubeconfigs: Cache<()>,
    logging_ca: (Key, Cache<String>),
    schema: Cache<Schema>,
    /// The `apiVersion` in which ManagedClusterAddOns can be read without conversion.
    addon_api: Cache<String>,
    /// Started when it is first needed, since that CRD is optional.
    agents: Mutex<Option<Arc<Cache<()>>>>,
    waker: Waker,
}

#[derive(Clone)]
struct Waker {
    queue: Queue,
    caches: Arc<OnceLock<Weak<Caches>>>,
}

impl Waker {
    /// For objects that are named like a cluster, or are in its namespace.
    fn one<T>(&self) -> impl Fn(Update<'_, T>) + Send + Sync + use<T> {
        let queue = self.queue.clone();
        move |Update { key, cause, .. }| {
            let cluster = if key.namespace().is_empty() { key.name() } else { key.namespace() };
            if cause != Cause::Written {
                queue.add(&Key::new("", cluster), cause.into());
            }
        }
    }

    fn all<T>(&self, first: fn(&Caches)) -> impl Fn(Update<'_, T>) + Send + Sync + use<T> {
        let Self { queue, caches } = self.clone();
        move |_| {
            if let Some(caches) = caches.get().and_then(Weak::upgrade) {
                first(&caches);
                caches.clusters.for_each("", |key, _| queue.add(key, Priority::Backlog));
            }
        }
    }
}

impl Caches {
    pub(crate) fn new(hub: &Hub, queue: &Queue, logging_ca: &Key) -> Arc<Self> {
        let waker = Waker { queue: queue.clone(), caches: Arc::default() };
        let (secrets, crds) = (Resource::secrets(), Resource::crds());
        let (clusters, infos) = (Resource::managed_clusters(), infos());
        let namespaces = Resource::namespaces();

        let served = hub.namespaces.clone();
        let (counts, wake) = (ObjectCounts::new("ManagedClusterInfo"), waker.one());
        let count_and_wake = move |update: Update<'_, Cached<Info>>| {
            let [before, after] = [update.before, update.after].map(|it| it.map(|it| [(SYNCED, it.synced)]));
            counts.update(before.as_ref().map(|it| &it[..]), after.as_ref().map(|it| &it[..]));
            wake(update);
        };
        let ca_namespace = Some(logging_ca.namespace()).filter(|it| !it.is_empty()).unwrap_or(&hub.namespace);
        let ca_source = hub.source(&secrets, Query::all().named(logging_ca.name()));
        let ca_source = Source { namespaces: &Namespaces::only([ca_namespace]), ..ca_source };
        let caches = Arc::new(Self {
            clusters: Cache::new(
                &hub.source(&clusters, Query::all()),
                move |raw| served.contains(raw.key().name()).then(|| Cached::new(raw))?,
                waker.one(),
            ),
            infos: Cache::new(
                &hub.source(&infos, Query::all()),
                |raw| (raw.key().namespace() == raw.key().name()).then(|| Cached::new(raw))?,
                count_and_wake,
            ),
            namespaces: Cache::new(
                &hub.source(&namespaces, Query::all().metadata_only()),
                if_alive,
                waker.one(),
            ),
            kubeconfigs: Cache::new(
                &hub.source(&secrets, Kubeconfigs::of_managed_clusters().query),
                |_| Some(()),
                waker.one(),
            ),
            logging_ca: (
                Key::new(ca_namespace, logging_ca.name()),
                Cache::new(&ca_source, read_ca, waker.all(|_| ())),
            ),
            schema: Cache::new(
                &hub.source(&crds, Query::all().named(INFO_CRD)),
                read_schema,
                waker.all(|_| ()),
            ),
            addon_api: Cache::new(
                &hub.source(&crds, Query::all().named(ADDON_CRD)),
                served_api,
                waker.all(|caches| drop(caches.agents.lock().take())),
            ),
            agents: Mutex::default(),
            waker,
        });
        let _ = caches.waker.caches.set(Arc::downgrade(&caches));
        caches
    }

    /// Those without which nothing can be decided.
    pub(crate) fn essential(&self) -> [&Progress; 3] {
        [self.clusters.progress(), self.namespaces.progress(), self.schema.progress()]
    }

    pub(crate) fn progress(&self) -> Vec<&Progress> {
        let others = [
            self.infos.progress(),
            self.kubeconfigs.progress(),
            self.logging_ca.1.progress(),
            self.addon_api.progress(),
        ];
        [&self.essential()[..], &others].concat()
    }

    /// In base64.
    pub(crate) fn logging_ca(&self) -> Option<Arc<String>> {
        self.logging_ca.1.get(&self.logging_ca.0)
    }

    pub(crate) fn schema(&self) -> Schema {
        self.schema.get(&Key::new("", INFO_CRD)).map(|it| *it).unwrap_or_default()
    }

    /// Whether upstream's agent is installed on `cluster`.
    pub(crate) async fn has_agent(&self, hub: &Hub, cluster: &str) -> Result<bool, ApiError> {
        self.addon_api.progress().settled("").await?;
        let Some(api_version) = self.addon_api.get(&Key::new("", ADDON_CRD)) else { return Ok(false) };
        let watch = || {
            let resource = &Resource::namespaced(&api_version, "ManagedClusterAddOn", "managedclusteraddons");
            let query = Query::all().named(AGENT).metadata_only();
            let source = hub.source(resource, query);
            Arc::new(Cache::new(&source, |_| Some(()), self.waker.one()))
        };
        let agents = self.agents.lock().get_or_insert_with(watch).clone();
        agents.progress().settled(cluster).await?;
        Ok(agents.get(&Key::new(cluster, AGENT)).is_some())
    }
}

fn if_alive(raw: &RawObject) -> Option<()> {
    raw.parse::<Value>().ok()?["metadata"]["deletionTimestamp"].is_null().then_some(())
}

fn read_ca(secret: &RawObject) -> Option<String> {
    Some(text(&secret.parse::<Value>().ok()?["data"]["ca.crt"]).to_owned()).filter(|ca| !ca.is_empty())
}

fn read_schema(crd: &RawObject) -> Option<Schema> {
    let crd: Value = crd.parse().ok()?;
    let version = items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == "v1beta1")?;
    let has = |path: &[&str]| {
        !path
            .iter()
            .fold(&version["schema"]["openAPIV3Schema"], |schema, name| &schema["properties"][name])
            .is_null()
    };
    Some(Schema {
        node_count: has(&["status", "nodeCount"]),
        last_applied_url: has(&["status", "distributionInfo", "ocp", "lastAppliedAPIServerURL"]),
    })
}
