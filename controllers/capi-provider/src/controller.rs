//! What all passes share, and how a change finds the providers that it concerns.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use fleetwright_apply::{json, target::Target};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject},
    cluster::Namespaces,
    controller::{Context, Controller, Hub},
    crds::InstalledCrds,
    events::{Recorder, Subject},
    fight::Repairs,
    links::{Links, digest},
    metrics::{ConditionLabels, ObjectCounts},
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Source, Update},
};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    CAPI_PROVIDER, config,
    flags::Flags,
    inputs::{Inputs, Scope},
    install::{self, Installed},
    pass::Pass,
    preflight::Peer,
    provider::{self, Fault, Provider},
    release::Releases,
    status::{self, INSTALLED, PREFLIGHT, READY},
};

/// Discovery follows a CRD within moments, but no event says when.
const DISCOVERY_LAG: Duration = Duration::from_secs(2);

pub(crate) struct Setup {
    pub(crate) flags: Flags,
    pub(crate) releases: Arc<Releases>,
}

pub(crate) struct Providers {
    pub(crate) hub: Arc<Hub>,
    pub(crate) flags: Flags,
    pub(crate) releases: Arc<Releases>,
    pub(crate) cache: Cache<Cached>,
    pub(crate) target: Target,
    /// The CRDs that our own controllers serve, with their names.
    pub(crate) served_crds: Vec<(String, &'static str)>,
    pub(crate) installed_crds: Arc<InstalledCrds>,
    pub(crate) triggers: Arc<Triggers>,
    memories: Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// The part that watches call into.
pub(crate) struct Triggers {
    pub(crate) queue: Queue,
    /// From a provider to the objects that it has applied.
    pub(crate) objects: Links,
    /// From a provider to the API groups that it has asked about.
    pub(crate) groups: Arc<Links>,
    /// Where providers are acted on.
    pub(crate) honoured: Namespaces,
    /// `None` for a provider of an unknown type.
    peers: Mutex<BTreeMap<Key, Option<Peer>>>,
    counts: ObjectCounts,
}

/// What a pass leaves for the next over the same provider. Losing it costs a render.
pub(crate) struct Memory {
    pub(crate) inputs: Inputs,
    pub(crate) installed: Installed,
    /// A source's refusal, for which request, and until when it has asked to be left alone.
    pub(crate) throttled: Option<(Fault, u64, Instant)>,
    pub(crate) version_writes: Repairs,
    uid: String,
}

#[derive(PartialEq)]
pub(crate) struct Cached {
    json: Box<str>,
    /// Of all but its status.
    orders: u64,
    peer: Option<Peer>,
    conditions: [ConditionLabels; 3],
}

impl Cached {
    fn of(raw: &RawObject) -> Option<Self> {
        let mut object: Value = raw.parse().ok()?;
        json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
        let metadata =
            ["uid", "annotations", "finalizers", "deletionTimestamp"].map(|field| &object["metadata"][field]);
        Some(Self {
            json: object.to_string().as_str().into(),
            orders: digest((metadata, &object["spec"])),
            conditions: [PREFLIGHT, INSTALLED, READY].map(|kind| (kind, status::of_condition(&object, kind))),
            peer: Provider::new(object).as_ref().map(Peer::of),
        })
    }
}

impl Triggers {
    /// Every other provider that is honoured. One that is not could otherwise take a name, or block upgrades.
    pub(crate) fn peers_of(&self, key: &Key) -> Vec<Peer> {
        let counts = |peer: &&Peer| peer.key != *key && self.honoured.contains(peer.key.namespace());
        self.peers.lock().values().flatten().filter(counts).cloned().collect()
    }

    /// Whether any other provider has that label, honoured or not.
    pub(crate) fn has_namesake(&self, key: &Key, label: &str) -> bool {
        self.peers.lock().values().flatten().any(|peer| peer.key != *key && peer.label == label)
    }

    fn provider_changed(&self, &Update { key, before, after, cause }: &Update<'_, Cached>) {
        self.counts.update(before.map(|it| &it.conditions[..]), after.map(|it| &it.conditions[..]));
        if before.map(|it| &it.peer) != after.map(|it| &it.peer) {
            let mut peers = self.peers.lock();
            peers.remove(key);
            peers.keys().for_each(|other| self.queue.add(other, cause.into()));
            peers.extend(after.map(|it| (key.clone(), it.peer.clone())));
        }
        // A failing provider keeps to its back-off, although the watch may report our own write first.
        let is_failing =
            after.is_some_and(|it| it.conditions[..2].iter().any(|(_, status)| *status == "False"));
        if cause != Cause::Written && (before.map(|it| it.orders) != after.map(|it| it.orders) || !is_failing)
        {
            self.queue.add(key, cause.into());
        }
    }
}

impl Controller for Setup {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let providers = Arc::new(Providers::new(self, context));
            context.start(&[providers.cache.progress()]).await;
            let queue = providers.triggers.queue.clone();
            context.run(providers, queue, self.flags.concurrency).await;
        }
        .boxed()
    }
}

impl Providers {
    fn new(setup: &Setup, context: &Context) -> Self {
        let hub = context.hub.clone();
        let triggers = Arc::new(Triggers {
            queue: Queue::new(CAPI_PROVIDER.name),
            objects: Links::default(),
            groups: Arc::default(),
            honoured: Namespaces::only(&setup.flags.namespaces),
            peers: Mutex::default(),
            counts: ObjectCounts::new("CAPIProvider"),
        });
        let (on_provider, on_object) = (triggers.clone(), triggers.clone());
        let announce = move |topic, priority| {
            let Triggers { queue, objects, groups, .. } = &*on_object;
            objects.get(topic).iter().for_each(|key| queue.add(key, priority));
            for key in groups.get(topic) {
                queue.add_after(&key, DISCOVERY_LAG);
            }
        };
        let (cluster, namespaces) = (&hub.cluster, &hub.namespaces);
        let source = Source { cluster, namespaces, resource: &provider::resource(), query: Query::all() };
        Self {
            cache: Cache::new(&source, Cached::of, move |update| on_provider.provider_changed(&update)),
            target: Target::new(cluster.clone(), namespaces.clone(), install::marks(), announce),
            flags: setup.flags.clone(),
            releases: setup.releases.clone(),
            served_crds: hub.served_crds(),
            installed_crds: context.crds().clone(),
            memories: Mutex::default(),
            triggers,
            hub,
        }
    }

    /// Stands in the queue for ConfigMap `clusterctl-config`. No provider has an empty name.
    fn publisher(&self) -> Key {
        Key::new(&self.hub.namespace, "")
    }

    fn blank_memory(&self, key: &Key, uid: &str) -> Memory {
        let Triggers { queue, groups, .. } = &*self.triggers;
        Memory {
            inputs: Inputs::new(self.hub.cluster.clone(), key.clone(), queue.clone(), groups.clone()),
            installed: Installed::default(),
            throttled: None,
            version_writes: Repairs::new(Instant::now()),
            uid: uid.to_owned(),
        }
    }

    fn forget(&self, key: &Key) {
        self.memories.lock().remove(key);
        self.triggers.objects.set(key, []);
        self.triggers.groups.set(key, []);
    }

    fn stored(&self, key: &Key) -> Option<Value> {
        serde_json::from_str(&self.cache.get(key)?.json).ok()
    }

    pub(crate) fn tell(&self, key: &Key, uid: &str, is_warning: bool, reason: &str, message: &str) {
        let subject = Subject { resource: &provider::resource(), key, uid };
        let record = if is_warning { Recorder::warning } else { Recorder::normal };
        record(&self.hub.events, &subject, reason, message);
    }
}

impl Reconciler for Providers {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let is_publisher = *key == self.publisher();
        if !is_publisher {
            // Preflight rests on which providers do not exist. A namespace that cannot be read has none.
            let _ = self.cache.progress().settled("").await;
            self.cache.progress().settled(key.namespace()).await.map_err(|_| Failure::Stale)?;
        }
        let Some(object) = self.stored(key).or_else(|| is_publisher.then_some(Value::Null)) else {
            self.forget(key);
            return Ok(Next::OnChange);
        };
        let uid = json::text(&object["metadata"]["uid"]);
        let blank = || Arc::new(self.blank_memory(key, uid).into());
        let memory = self.memories.lock().entry(key.clone()).or_insert_with(blank).clone();
        let mut memory = memory.lock().await;
        if memory.uid != uid {
            *memory = self.blank_memory(key, uid);
        }
        let result = if is_publisher {
            let scope = Scope { hub: &self.hub, flags: &self.flags, inputs: &memory.inputs };
            config::publish(&scope).await.map_or_else(Fault::into_outcome, |()| Ok(Next::OnChange))
        } else {
            Pass::new(self, key, object).run(&mut memory).await
        };
        // A pass that was cut short has not read all that the next will.
        if !matches!(result, Err(Failure::Stale)) {
            memory.inputs.forget_unread();
        }
        result
    }

    fn begin_term(&self) {
        let keys = Vec::from_iter(self.triggers.peers.lock().keys().cloned().chain([self.publisher()]));
        keys.iter().for_each(|key| self.triggers.queue.add(key, Priority::Backlog));
    }

    fn end_term(&self) {
        // Another leader may apply other manifests.
        self.memories.lock().clear();
    }

    fn interrupted(&self, key: &Key, why: &str) {
        if let Some(object) = self.stored(key) {
            self.tell(key, json::text(&object["metadata"]["uid"]), true, "Interrupted", why);
        }
    }
}
