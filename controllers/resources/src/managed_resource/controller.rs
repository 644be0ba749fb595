//! What all passes share, and how a change finds the bundles that it concerns.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apis::resources::names;
use fleetwright_apply::target::{Marks, Target};
use fleetwright_runtime::{
    FIELD_MANAGER, Key,
    client::{Query, Resource},
    controller::Hub,
    events::Subject,
    links::{Links, Topic},
    metrics::ObjectCounts,
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Cause, Source, Tracker, Update},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{
    Configured, MANAGED_RESOURCE,
    bundle::{Bundle, Cached, Undecodable},
    claims::Claims,
    class::Class,
    conditions::APPLIED,
    manifest::Additions,
    memory::Memory,
    origin::Origins,
    pass::Pass,
    permit::Limits,
};
use crate::managed_resources;

/// What upstream wrote before a takeover is as good as our own.
const OUR_MANAGERS: &[&str] = &[FIELD_MANAGER, "gardener-resource-manager"];

pub(super) struct Bundles {
    pub(super) hub: Arc<Hub>,
    pub(super) resource: Resource,
    pub(super) class: Class,
    pub(super) origins: Origins,
    pub(super) managed_by: String,
    pub(super) always_update: bool,
    pub(super) sync_period: Duration,
    pub(super) collector_is_on: bool,
    pub(super) limits: Limits,
    pub(super) cache: Cache<Cached>,
    pub(super) secrets: Tracker,
    pub(super) target: Target,
    pub(super) queue: Queue,
    pub(super) triggers: Arc<Triggers>,
    memories: Mutex<HashMap<Key, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// The part that watches call into.
pub(super) struct Triggers {
    queue: Queue,
    /// From a bundle to the objects, pods, CRDs and other bundles that its last pass looked at.
    pub(super) interests: Links,
    /// From a bundle to its Secrets.
    secrets: Links,
    pub(super) claims: Claims,
    pub(super) kinds_changed: Notify,
    counts: ObjectCounts,
}

impl Bundles {
    pub(super) fn new(configured: &Configured, origins: Origins, hub: Arc<Hub>) -> Self {
        let Configured { flags, target, collector_is_on } = configured;
        let (resource, queue) = (managed_resources(), Queue::new(MANAGED_RESOURCE.name));
        let triggers = Arc::new(Triggers {
            queue: queue.clone(),
            interests: Links::default(),
            secrets: Links::default(),
            claims: Claims::default(),
            kinds_changed: Notify::new(),
            counts: ObjectCounts::new("ManagedResource"),
        });
        let (cluster, namespaces) = (&hub.cluster, &hub.namespaces);

        // Weak, because the triggers hold what keeps this watch running.
        let on_secret = Arc::downgrade(&triggers);
        let source = Source {
            cluster,
            namespaces,
            resource: &Resource::secrets(),
            query: Query::all().metadata_only(),
        };
        let secrets = Tracker::new(&source, move |secret, cause| {
            on_secret.upgrade().into_iter().for_each(|it| it.secret_changed(secret, cause))
        });

        let (class, on_bundle, tracker) = (flags.class.clone(), triggers.clone(), secrets.clone());
        let cache = Cache::new(
            &Source { cluster, namespaces, resource: &resource, query: Query::all() },
            move |raw| Some(Cached::of(raw, &class)),
            move |update| on_bundle.bundle_changed(&update, &tracker),
        );

        let marks = Marks {
            label: (names::MANAGED_BY, target.managed_by.clone()),
            owner_annotation: names::ORIGIN,
            is_kept: super::removal::is_kept,
            our_managers: OUR_MANAGERS,
        };
        let on_object = triggers.clone();
        let announce = move |topic, priority| on_object.wake(topic, priority);
        Self {
            target: Target::new(target.cluster.clone(), target.namespaces.clone(), marks, announce),
            class: flags.class.clone(),
            managed_by: target.managed_by.clone(),
            always_update: flags.always_update,
            sync_period: flags.sync_period,
            collector_is_on: *collector_is_on,
            limits: flags.limits.clone(),
            memories: Mutex::default(),
            hub,
            resource,
            origins,
            cache,
            secrets,
            queue,
            triggers,
        }
    }

    pub(super) fn additions(&self, key: &Key, bundle: &Bundle) -> Additions {
        let mut labels = bundle.spec.inject_labels.clone();
        labels.insert(names::MANAGED_BY.to_owned(), self.managed_by.clone());
        Additions {
            labels,
            origin: self.origins.of(key),
            ignored_fields: bundle.annotation(names::IGNORE_FIELDS).to_owned(),
        }
    }

    pub(super) fn subject<'a>(&'a self, key: &'a Key, uid: &'a str) -> Subject<'a> {
        Subject { resource: &self.resource, key, uid }
    }
}

impl Triggers {
    fn wake(&self, topic: Topic, priority: Priority) {
        self.interests.get(topic).iter().for_each(|bundle| self.queue.add(bundle, priority));
    }

    fn secret_changed(&self, secret: &Key, cause: Cause) {
        for bundle in self.secrets.get(Topic::of(secret)) {
            self.claims.changed(&bundle);
            self.queue.add(&bundle, cause.into());
        }
    }

    fn bundle_changed(&self, &Update { key, before, after, cause }: &Update<'_, Cached>, secrets: &Tracker) {
        let differs = |field: fn(&Cached) -> u64| before.map(field) != after.map(field);
        let (was_served, served) = (before.filter(|it| it.is_served), after.filter(|it| it.is_served));
        if was_served.map(|it| it.orders) != served.map(|it| it.orders) {
            self.secrets.set(key, served.iter().flat_map(|it| &it.secrets).map(Topic::of));
            if let Some(bundle) = served {
                self.claims.serve(key, bundle.secrets.iter().map(|secret| secrets.track(secret)).collect());
            }
        }
        if served.is_none() {
            self.claims.withdraw(key, after.map_or(&[], |it| &it.awaited));
        }
        if differs(|it| it.inventory) {
            self.wake(Bundle::topic(key), cause.into());
        }
        if before.map(|it| &it.kinds) != after.map(|it| &it.kinds) {
            self.kinds_changed.notify_one();
        }
        let (before, after) = (before.filter(|it| it.concerns_us()), after.filter(|it| it.concerns_us()));
        self.counts.update(before.map(|it| &it.conditions[..]), after.map(|it| &it.conditions[..]));

        // Somebody's edit of the status is put right, but a failing bundle keeps to its back-off: the
        // watch may report our own write of the failure before the answer to that write arrives.
        let is_failing = after.is_some_and(|it| it.conditions.contains(&(APPLIED, "False")));
        let is_news = cause != Cause::Written && (differs(|it| it.finalizers) || !is_failing);
        if before.or(after).is_some() && (differs(|it| it.orders) || is_news) {
            self.queue.add(key, cause.into());
        }
    }
}

impl Reconciler for Bundles {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        // Before the bundle is read, so that a later change always has a later revision.
        let revision = self.triggers.claims.revision(key);
        let bundle = match self.cache.get(key).and_then(|cached| cached.decode()) {
            Some(Ok(bundle)) => bundle,
            Some(Err(Undecodable(uid))) => {
                let message = "The object does not fit the ManagedResource schema, so it is left alone; check its fields and the CRD";
                self.hub.events.warning(&self.subject(key, &uid), "Undecodable", message);
                return Err(Failure::Terminal(message.to_owned()));
            }
            None => {
                self.memories.lock().remove(key);
                self.triggers.interests.set(key, []);
                return Ok(Next::OnChange);
            }
        };
        let memory = self.memories.lock().entry(key.clone()).or_default().clone();
        let mut memory = memory.lock().await;
        if memory.uid != bundle.metadata.uid {
            *memory = Memory { uid: bundle.metadata.uid.clone(), ..Memory::default() };
        }
        Pass::new(self, key, bundle, revision, &mut memory).run().await
    }

    fn begin_term(&self) {
        // Another leader may have applied other manifests since.
        let known = std::mem::take(&mut *self.memories.lock());
        known.keys().for_each(|key| self.queue.add(key, Priority::Backlog));
    }

    fn interrupted(&self, key: &Key, why: &str) {
        if let Some(Ok(bundle)) = self.cache.get(key).and_then(|cached| cached.decode()) {
            self.hub.events.warning(&self.subject(key, &bundle.metadata.uid), "Interrupted", why);
        }
    }
}
