//! What all passes share, and how a change finds the control planes that it concerns.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    admission::Webhook,
    client::{Query, RawObject},
    controller::{Context, Controller, Hub},
    events::Subject,
    links::{Links, Topic},
    metrics::{ConditionLabels, ObjectCounts},
    names::LAST_APPLIED,
    remote::Remotes,
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Source, Update},
};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    RKE2_CONTROL_PLANE, conditions,
    flags::Flags,
    machines::{self, Roster},
    pass::{Memory, Pass},
    provider_kinds::ProviderKinds,
    spec::ControlPlane,
    templates::Templates,
    turns::Turns,
};
use crate::{
    admission, bootstrap,
    capi::{Cluster, Contract},
    inputs::Watches,
    kinds, workload,
};

/// Discovery follows a CRD within moments, but no event says when.
const DISCOVERY_LAG: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Setup {
    pub(super) flags: Flags,
    pub(super) bootstrap: bootstrap::Flags,
}

pub(super) struct ControlPlanes {
    pub(super) hub: Arc<Hub>,
    pub(super) flags: Flags,
    pub(super) bootstrap: bootstrap::Flags,
    pub(super) contract: Contract,
    pub(super) cache: Cache<Cached>,
    pub(super) clusters: Cache<Cluster>,
    pub(super) machines: Cache<machines::Cached>,
    pub(super) provider_kinds: ProviderKinds,
    pub(super) remotes: Arc<Remotes>,
    pub(super) triggers: Arc<Triggers>,
    pub(super) templates: Templates,
    pub(super) turns: Turns,
    watches: Arc<Watches>,
    memories: Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// The part that watches call into.
pub(super) struct Triggers {
    pub(super) queue: Queue,
    /// From a control plane to its Cluster, its template, and that template's API group.
    interests: Links,
    /// From a Machine to its Cluster.
    membership: Links,
    counts: ObjectCounts,
}

#[derive(PartialEq)]
pub(super) struct Cached {
    json: Box<str>,
    topics: Vec<Topic>,
    conditions: [ConditionLabels; conditions::COUNTED.len()],
}

impl Cached {
    fn read(raw: &RawObject) -> Option<Self> {
        let mut object: Value = raw.parse().ok()?;
        json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
        json::set(&mut object, &["metadata", "annotations", LAST_APPLIED], &Value::Null);
        let (json, it) = (object.to_string().as_str().into(), ControlPlane::of(object));
        let cluster = Topic::of(it.meta.beside(it.cluster_name()));
        let topics = it
            .template()
            .into_iter()
            .flat_map(|template| {
                [Topic::of(template.group.as_str()), template_topic(&it.meta.beside(&template.name))]
            })
            .chain([cluster]);
        Some(Self { json, topics: topics.collect(), conditions: conditions::labels(&it.status) })
    }
}

fn template_topic(key: &Key) -> Topic {
    Topic::of(("template", key))
}

impl Triggers {
    fn wake(&self, topic: Topic, cause: Cause) {
        self.interests.get(topic).iter().for_each(|key| self.queue.add(key, cause.into()));
    }

    fn control_plane_changed(&self, &Update { key, before, after, cause }: &Update<'_, Cached>) {
        self.counts.update(before.map(|it| &it.conditions[..]), after.map(|it| &it.conditions[..]));
        self.interests.set(key, after.into_iter().flat_map(|it| it.topics.clone()));
        if cause != Cause::Written {
            self.queue.add(key, cause.into());
        }
    }

    fn machine_changed(&self, &Update { key, before, after, cause }: &Update<'_, machines::Cached>) {
        let topic = |machine: &machines::Cached| Topic::of(Key::new(key.namespace(), &machine.cluster));
        self.membership.set(key, after.map(topic));
        // Also after a write of ours, whose answer may be the first that the cache hears of one of core's.
        before.into_iter().chain(after).for_each(|machine| self.wake(topic(machine), cause));
    }
}

impl Controller for Setup {
    fn webhooks(&self) -> Vec<Webhook> {
        admission::control_plane_webhooks()
    }

    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        let run = move |contract| async move {
            let all = Arc::new(ControlPlanes::new(context.hub.clone(), self.clone(), contract));
            let needs = [all.cache.progress(), all.clusters.progress(), all.machines.progress()];
            context.start(&[&needs[..], &[all.remotes.progress()]].concat()).await;
            let queue = all.triggers.queue.clone();
            context.run(all, queue, self.flags.concurrency).await;
        };
        Contract::follow(context, run).boxed()
    }
}

impl ControlPlanes {
    fn new(hub: Arc<Hub>, Setup { flags, bootstrap }: Setup, contract: Contract) -> Self {
        let triggers = Arc::new(Triggers {
            queue: Queue::new(RKE2_CONTROL_PLANE.name),
            interests: Links::default(),
            membership: Links::default(),
            counts: ObjectCounts::new("RKE2ControlPlane"),
        });
        let [on_own, on_cluster, on_machine, on_crd, on_template] = std::array::from_fn(|_| triggers.clone());
        let resources = [kinds::control_planes(), contract.clusters(), contract.machines()];
        let [own, clusters, machines] = resources.each_ref().map(|resource| Source {
            cluster: &hub.cluster,
            namespaces: &hub.namespaces,
            resource,
            query: Query::all(),
        });
        let group_changed = move |group: &str| {
            for key in on_crd.interests.get(Topic::of(group)) {
                on_crd.queue.add_after(&key, DISCOVERY_LAG);
            }
        };
        Self {
            cache: Cache::new(&own, Cached::read, move |update| on_own.control_plane_changed(&update)),
            clusters: Cache::new(&clusters, Cluster::read, move |it| {
                on_cluster.wake(Topic::of(it.key), it.cause)
            }),
            machines: Cache::new(&machines, machines::Cached::read, move |it| {
                on_machine.machine_changed(&it)
            }),
            provider_kinds: ProviderKinds::new(&hub.cluster, contract, group_changed),
            remotes: workload::remotes(&hub),
            watches: Watches::new(hub.clone(), triggers.queue.clone()),
            templates: Templates::new(hub.clone(), move |key| {
                on_template.wake(template_topic(key), Cause::Watched)
            }),
            turns: Turns::among(flags.concurrency),
            memories: Mutex::default(),
            hub: hub.clone(),
            flags,
            bootstrap,
            contract,
            triggers,
        }
    }

    fn stored(&self, key: &Key) -> Option<ControlPlane> {
        serde_json::from_str(&self.cache.get(key)?.json).ok().map(ControlPlane::of)
    }

    pub(super) fn cached_roster(&self, control_plane: &ControlPlane) -> Roster {
        let cluster = Topic::of(control_plane.meta.beside(control_plane.cluster_name()));
        let keys = self.triggers.membership.get(cluster);
        let machines: Vec<_> = keys.iter().filter_map(|key| self.machines.get(key)).collect();
        Roster::of(control_plane, machines.iter().map(|machine| &**machine))
    }
}

impl Reconciler for ControlPlanes {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        for progress in [self.cache.progress(), self.clusters.progress(), self.machines.progress()] {
            let unsynced =
                |error| Failure::Transient(format!("cannot list {}: {error}", progress.resource()));
            progress.settled(key.namespace()).await.map_err(unsynced)?;
        }
        let Some(control_plane) = self.stored(key) else {
            self.memories.lock().remove(key);
            return Ok(Next::OnChange);
        };
        let uid = control_plane.meta.uid.clone();
        let blank = || Memory::new(uid.clone(), self.watches.inputs(key));
        let memory =
            self.memories.lock().entry(key.clone()).or_insert_with(|| Arc::new(blank().into())).clone();
        let mut memory = memory.lock().await;
        if memory.uid != uid {
            *memory = blank();
        }
        Box::pin(Pass::new(self, &mut memory, control_plane).run()).await
    }

    fn begin_term(&self) {
        self.cache.for_each("", |key, _| self.triggers.queue.add(key, Priority::Backlog));
    }

    fn end_term(&self) {
        // A standby asks no workload cluster anything.
        self.memories.lock().clear();
    }

    fn interrupted(&self, key: &Key, why: &str) {
        if let Some(control_plane) = self.stored(key) {
            let subject = Subject { resource: &kinds::control_planes(), key, uid: &control_plane.meta.uid };
            self.hub.events.warning(&subject, "Interrupted", why);
        }
    }
}
