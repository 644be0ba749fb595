//! What a klusterlet does for add-ons besides applying their works: their default namespace, their
//! kubeconfigs for the hub, and health by Lease.
//!
//! ```text
//! ManagedClusterAddOn ─▶ the cluster on which it runs ─▶ pass ─┬─▶ namespace, Secret (managed cluster)
//!                        site: its namespaces, Secrets, Leases ┴─▶ status (hub)
//! ```

mod addon;
mod address;
mod flags;
mod pass;
mod secret;
mod site;

use std::{collections::HashMap, sync::Arc};

pub(crate) use flags::AddonFlags;
use fleetwright_apis::addon::names::ADDON_CRD;
use fleetwright_apply::json::items;
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    controller::Hub,
    fight::Repairs,
    links::{Links, Topic},
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Optional, Progress, Source, Update},
};
use parking_lot::Mutex;
use serde_json::Value;

use self::{
    addon::Addon,
    address::HubAddress,
    pass::{Listed, Pass},
    site::Site,
};
use crate::clusters::{Access, Clusters, Unserved};

/// The flags, and the file that they name.
pub(crate) struct AddonSettings {
    flags: AddonFlags,
    authority: Option<String>,
}

impl AddonSettings {
    pub(crate) fn read(flags: AddonFlags) -> Result<Self, String> {
        Ok(Self { authority: flags.hub_ca_file.as_deref().map(address::read_authority).transpose()?, flags })
    }
}

/// Its keys are clusters.
pub(crate) struct Addons {
    hub: Arc<Hub>,
    clusters: Arc<Clusters>,
    flags: AddonFlags,
    queue: Queue,
    addons: Optional<Addon>,
    managed: Cache<Managed>,
    address: HubAddress,
    /// From each add-on to the cluster on which it runs.
    placed: Arc<Links>,
    /// From each cluster to what its add-ons depend on: their own clusters, and the hub's address.
    interests: Arc<Links>,
    memories: Mutex<HashMap<Key, Memory>>,
}

#[derive(PartialEq)]
struct Managed {
    uid: String,
    is_unknown: bool,
}

#[derive(Default)]
struct Memory {
    site: Option<Site>,
    repairs: HashMap<Key, Repairs>,
}

impl Managed {
    fn of(raw: &RawObject) -> Option<Self> {
        let is_unknown =
            |it: &Value| it["type"] == "ManagedClusterConditionAvailable" && it["status"] == "Unknown";
        let is_unknown = items(&raw.parse::<Value>().ok()?["status"]["conditions"]).iter().any(is_unknown);
        Some(Self { uid: raw.uid().to_owned(), is_unknown })
    }
}

fn hub_address() -> Topic {
    Topic::of(())
}

impl Addons {
    pub(crate) fn new(hub: &Arc<Hub>, clusters: &Arc<Clusters>, settings: &AddonSettings) -> Arc<Self> {
        let (queue, placed, interests) = (Queue::new("work-addons"), Arc::default(), Arc::<Links>::default());
        let wake = {
            let (queue, interests) = (queue.clone(), interests.clone());
            move |topic, priority| interests.get(topic).iter().for_each(|site| queue.add(site, priority))
        };
        let wake_cluster = {
            let (queue, wake) = (queue.clone(), wake.clone());
            move |name: &str, priority| {
                queue.add(&Key::new("", name), priority);
                wake(Topic::of(name), priority);
            }
        };
        clusters.subscribe(wake_cluster.clone());
        let (cluster, namespaces) = (&hub.cluster, &hub.namespaces);
        let managed =
            Source { cluster, resource: &Resource::managed_clusters(), namespaces, query: Query::all() };
        let moved = move || wake(hub_address(), Priority::Backlog);
        Arc::new(Self {
            addons: watch_addons(hub, &queue, &placed),
            managed: Cache::new(&managed, Managed::of, move |it| {
                wake_cluster(it.key.name(), it.cause.into())
            }),
            address: HubAddress::new(cluster, &settings.flags, settings.authority.as_deref(), moved),
            hub: hub.clone(),
            clusters: clusters.clone(),
            flags: settings.flags.clone(),
            memories: Mutex::default(),
            queue,
            placed,
            interests,
        })
    }

    pub(crate) fn progress(&self) -> &Progress {
        self.addons.progress()
    }

    pub(crate) fn queue(&self) -> Queue {
        self.queue.clone()
    }

    fn running_on(&self, cluster: &str, cache: &Cache<Addon>) -> Vec<(Key, Arc<Addon>)> {
        let placed = self.placed.get(Topic::of(cluster)).into_iter();
        let found = placed.filter_map(|key| cache.get(&key).map(|addon| (key, addon)));
        found.filter(|(_, addon)| addon.site == cluster).collect()
    }

    /// The one from the last pass, while it is still the same cluster and connection.
    fn site(&self, key: &Key, access: &Access, kept: Option<Site>) -> Option<Site> {
        let (Access::Ready(connection), Some(managed)) = (access, self.managed.get(key)) else { return None };
        let kept = kept.filter(|site| site.connection.is(connection) && site.uid == managed.uid);
        Some(kept.unwrap_or_else(|| Site::new(connection.clone(), &managed.uid, &self.queue, key)))
    }
}

/// A hub may deliver works without serving add-ons.
fn watch_addons(hub: &Hub, queue: &Queue, placed: &Arc<Links>) -> Optional<Addon> {
    let (queue, placed) = (queue.clone(), placed.clone());
    let listener = move |update: Update<'_, Addon>| {
        placed.set(update.key, update.after.map(|addon| Topic::of(addon.site.as_str())));
        for addon in update.before.into_iter().chain(update.after).filter(|_| update.cause != Cause::Written)
        {
            queue.add(&Key::new("", &addon.site), update.cause.into());
        }
    };
    let watch = move |stored: &Source<'_>| {
        let source = Source { resource: &Resource::managed_cluster_addons(), query: Query::all(), ..*stored };
        Cache::new(&source, Addon::if_demanding, listener.clone())
    };
    Optional::new(hub, (ADDON_CRD, "ManagedClusterAddOn"), watch, || ())
}

impl Reconciler for Addons {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let served = self.addons.settled().await?;
        let is_watched = self.hub.namespaces.contains(key.name());
        let cache = served.as_ref().map(|served| &served.cache);
        let unreadable = cache.filter(|_| is_watched).and_then(|it| it.progress().now(key.name())?.err());
        let listed = cache.filter(|_| unreadable.is_none());
        let listed = listed.map(|cache| Listed { cache, addons: self.running_on(key.name(), cache) });
        let addons = listed.iter().flat_map(|listed| &listed.addons);
        self.interests.set(key, addons.flat_map(|(addon, _)| [Topic::of(addon.namespace()), hub_address()]));

        let access = match is_watched {
            true => self.clusters.get(key.name()).await?,
            false => Access::NotOurs(Unserved::NoCluster),
        };
        let mut memory = self.memories.lock().remove(key).unwrap_or_default();
        memory.site = self.site(key, &access, memory.site.take());
        let next = Pass::new(self, key, &mut memory.repairs).run(&access, memory.site.as_mut(), listed).await;
        if let Some(site) = &mut memory.site {
            site.end_pass();
        }
        if memory.site.is_some() || !memory.repairs.is_empty() && self.managed.get(key).is_some() {
            self.memories.lock().insert(key.clone(), memory);
        }
        match unreadable.filter(|_| matches!(access, Access::Ready(_))) {
            Some(error) => Err(Failure::Transient(format!("cannot watch ManagedClusterAddOns: {error}"))),
            None => next,
        }
    }

    fn end_term(&self) {
        self.memories.lock().clear();
    }
}
