//! Everything that is watched, and whom each change wakes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use fleetwright_apis::{addon::names::GROUP, ocm::names::PLACEMENT_LABEL};
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    cluster::{self, Namespaces},
    links::{Links, Topic},
    metrics::ObjectCounts,
    runner::{Priority, Queue},
    watch::{Cache, Cause, Progress, Source, Update},
};
use serde_json::Value;

use crate::{
    configs::ConfigId,
    counting,
    kinds::{self, DEPLOYMENT_CONFIGS, TEMPLATES},
    objects::{Addon, CachedInstall, OPT_OUT},
    placement::{Placement, PlacementDecision},
    spec_hash::spec_hash,
    subject::Cluster,
};

/// Planning takes time in proportion to the fleet. So changes to installs are gathered for this long
/// per install, which keeps the cost of a whole rollout linear.
const PAUSE_PER_INSTALL: Duration = Duration::from_micros(40);
/// And this much longer for each install that waits for its pass: whom a new plan admits would only
/// queue up behind those. A pass that writes takes far longer, so the workers do not run dry.
const PAUSE_PER_WAITING_INSTALL: Duration = Duration::from_micros(250);

pub(crate) struct Caches {
    pub(crate) addons: Cache<Addon>,
    pub(crate) installs: Cache<CachedInstall>,
    pub(crate) clusters: Cache<Cluster>,
    pub(crate) placements: Cache<Placement>,
    pub(crate) decisions: Cache<PlacementDecision>,
    templates: Cache<Config>,
    deployment_configs: Cache<Config>,
    pub(crate) wiring: Arc<Wiring>,
}

/// A template or a deployment config.
#[derive(PartialEq)]
pub(crate) struct Config {
    pub(crate) hash: String,
    pub(crate) generation: i64,
    pub(crate) spec: Arc<Value>,
}

/// A queue, and what each of its objects looked at in its last pass.
pub(crate) struct Listeners {
    pub(crate) queue: Queue,
    pub(crate) interests: Links,
}

pub(crate) struct Wiring {
    pub(crate) addons: Listeners,
    pub(crate) installs: Listeners,
    /// From each install to the name of its add-on.
    by_addon: Links,
    install_count: AtomicU32,
    counts: [ObjectCounts; 2],
}

pub(crate) fn config_topic(id: &ConfigId) -> Topic {
    Topic::of((id.resource.as_str(), id.key()))
}

pub(crate) fn placement_topic(key: &Key) -> Topic {
    Topic::of(("placement", key))
}

pub(crate) fn cluster_topic(name: &str) -> Topic {
    Topic::of(("cluster", name))
}

/// Announced when any cluster comes or goes.
pub(crate) fn clusters_topic() -> Topic {
    Topic::of("clusters")
}

impl Wiring {
    fn wake(&self, topic: Topic, cause: Cause) {
        for Listeners { queue, interests } in [&self.addons, &self.installs] {
            interests.get(topic).iter().for_each(|key| queue.add(key, cause.into()));
        }
    }

    fn replan_soon(&self, addon: &Key) {
        let waiting = u32::try_from(self.installs.queue.waiting()).unwrap_or(u32::MAX);
        let pause = PAUSE_PER_INSTALL * self.install_count.load(Ordering::Relaxed)
            + PAUSE_PER_WAITING_INSTALL * waiting;
        self.addons.queue.add_after(addon, pause);
    }

    pub(crate) fn installs_of(&self, addon: &str) -> Vec<Key> {
        self.by_addon.get(Topic::of(addon))
    }

    fn addon_changed(&self, &Update { key, before, after, cause }: &Update<'_, Addon>) {
        let [was, is] = [before, after].map(|addon| addon.map(counting::of_addon));
        self.counts[0].update(was.as_ref().map(|it| &it[..]), is.as_ref().map(|it| &it[..]));
        let traits = |addon: &Addon| {
            (addon.metadata.uid.clone(), addon.is_managed(), addon.is_template(), addon.uses_placements())
        };
        if before.map(traits) != after.map(traits) {
            self.installs_of(key.name())
                .iter()
                .for_each(|install| self.installs.queue.add(install, Priority::Backlog));
        }
        if cause != Cause::Written {
            self.addons.queue.add(key, cause.into());
        }
    }

    fn install_changed(&self, &Update { key, before, after, cause }: &Update<'_, CachedInstall>) {
        self.counts[1].update(before.map(|it| &*it.conditions), after.map(|it| &*it.conditions));
        if before.is_some() != after.is_some() {
            self.by_addon.set(key, after.map(|_| Topic::of(key.name())));
            let step = |count: u32| {
                Some(if after.is_some() { count.saturating_add(1) } else { count.saturating_sub(1) })
            };
            let _ = self.install_count.fetch_update(Ordering::Relaxed, Ordering::Relaxed, step);
        }
        if before.map(|it| &it.summary) != after.map(|it| &it.summary) {
            self.replan_soon(&Key::new("", key.name()));
        }
        if cause != Cause::Written {
            self.installs.queue.add(key, cause.into());
        }
    }

    fn cluster_changed(&self, update: &Update<'_, Cluster>) {
        self.wake(cluster_topic(update.key.name()), update.cause);
        if update.before.map(|it| it.is_deleted) != update.after.map(|it| it.is_deleted) {
            self.addons.interests.get(clusters_topic()).iter().for_each(|addon| self.replan_soon(addon));
        }
    }

    fn decision_changed(&self, update: &Update<'_, PlacementDecision>) {
        for decision in update.before.into_iter().chain(update.after) {
            self.wake(placement_topic(&Key::new(update.key.namespace(), &decision.placement)), update.cause);
        }
    }
}

impl Caches {
    pub(crate) fn new(cluster: &cluster::Cluster) -> Self {
        let listeners = |name| Listeners { queue: Queue::new(name), interests: Links::default() };
        let wiring = Arc::new(Wiring {
            addons: listeners("addon"),
            installs: listeners("addon-cluster"),
            by_addon: Links::default(),
            install_count: AtomicU32::new(0),
            counts: ["ClusterManagementAddOn", "ManagedClusterAddOn"].map(ObjectCounts::new),
        });
        let watcher = Watcher { cluster, wiring: &wiring };
        Self {
            addons: watcher.all(&kinds::addons(), |raw| raw.parse().ok(), Wiring::addon_changed),
            installs: watcher.all(
                &Resource::managed_cluster_addons(),
                |raw| Some(CachedInstall::of(raw)),
                Wiring::install_changed,
            ),
            clusters: watcher.all(&Resource::managed_clusters(), read_cluster, Wiring::cluster_changed),
            placements: watcher.all(&Resource::placements(), Placement::of, |wiring, it| {
                wiring.wake(placement_topic(it.key), it.cause)
            }),
            decisions: watcher.some(
                &Resource::placement_decisions(),
                Query::all().labels(PLACEMENT_LABEL),
                PlacementDecision::of,
                Wiring::decision_changed,
            ),
            templates: watcher.all(&kinds::templates(), read_config, |wiring, it| {
                wiring.wake(Topic::of((TEMPLATES, it.key)), it.cause)
            }),
            deployment_configs: watcher.all(&kinds::deployment_configs(), read_config, |wiring, it| {
                wiring.wake(Topic::of((DEPLOYMENT_CONFIGS, it.key)), it.cause);
            }),
            wiring,
        }
    }

    pub(crate) fn progress(&self) -> [&Progress; 7] {
        let Self { addons, installs, clusters, placements, decisions, templates, deployment_configs, .. } =
            self;
        [
            addons.progress(),
            installs.progress(),
            clusters.progress(),
            placements.progress(),
            decisions.progress(),
            templates.progress(),
            deployment_configs.progress(),
        ]
    }

    /// `None` also for a kind that is not built in.
    pub(crate) fn config(&self, id: &ConfigId) -> Option<Arc<Config>> {
        let cache = if id.is(TEMPLATES) { &self.templates } else { &self.deployment_configs };
        cache.get(&id.key()).filter(|_| id.is_built_in())
    }
}

struct Watcher<'a> {
    cluster: &'a cluster::Cluster,
    wiring: &'a Arc<Wiring>,
}

type Project<T> = fn(&RawObject) -> Option<T>;
type Listen<T> = fn(&Wiring, &Update<'_, T>);

impl Watcher<'_> {
    fn all<T: PartialEq + Send + Sync + 'static>(
        &self,
        resource: &Resource,
        project: Project<T>,
        listen: Listen<T>,
    ) -> Cache<T> {
        self.some(resource, Query::all(), project, listen)
    }

    fn some<T: PartialEq + Send + Sync + 'static>(
        &self,
        resource: &Resource,
        query: Query,
        project: Project<T>,
        listen: Listen<T>,
    ) -> Cache<T> {
        let (source, wiring) = (
            Source { cluster: self.cluster, resource, namespaces: &Namespaces::all(), query },
            self.wiring.clone(),
        );
        Cache::new(&source, project, move |update| listen(&wiring, &update))
    }
}

fn read_config(raw: &RawObject) -> Option<Config> {
    let mut object: Value = raw.parse().ok()?;
    let (hash, generation) = (spec_hash(&object), object["metadata"]["generation"].as_i64().unwrap_or(0));
    Some(Config {
        hash,
        generation,
        spec: Arc::new(object.get_mut("spec").map(Value::take).unwrap_or_default()),
    })
}

fn read_cluster(raw: &RawObject) -> Option<Cluster> {
    let object: Value = raw.parse().ok()?;
    let annotations = &object["metadata"]["annotations"];
    // A cluster can annotate itself, and must not exempt itself that way.
    let inherited = json::entries(annotations).filter(|(key, _)| key.starts_with(GROUP) && *key != OPT_OUT);
    let conditions = json::items(&object["status"]["conditions"]);
    Some(Cluster {
        is_deleted: !object["metadata"]["deletionTimestamp"].is_null(),
        is_unreachable: conditions
            .iter()
            .any(|it| it["type"] == "ManagedClusterConditionAvailable" && it["status"] == "Unknown"),
        registries: annotations["open-cluster-management.io/image-registries"].as_str().map(str::to_owned),
        inherited: inherited.map(|(key, value)| (key.clone(), json::text(value).to_owned())).collect(),
    })
}
