//! Everything that is watched, and whom each change wakes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    controller::Hub,
    metrics::{ConditionLabels, ObjectCounts, condition_labels},
    runner::{Failure, Priority, Queue},
    watch::{Cache, Cause, Progress, Source, Update},
};

use crate::{
    objects::{self, Binding, Cluster, ClusterSet, Decision, Placement, Status, Traits},
    rules::Rules,
    status::{MISCONFIGURED, SATISFIED},
};

/// Placements that follow Balance answer one another, so they are not woken at once.
const REBALANCE_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Queues {
    pub(crate) placements: Queue,
    /// Of sets and bindings. Only the key of a binding has a namespace.
    pub(crate) upkeep: Queue,
}

pub(crate) struct Caches {
    pub(crate) placements: Arc<Cache<Placement>>,
    pub(crate) bindings: Arc<Cache<Binding>>,
    pub(crate) sets: Arc<Cache<ClusterSet>>,
    pub(crate) clusters: Cache<Arc<Cluster>>,
    pub(crate) decisions: Cache<Arc<Decision>>,
}

impl Caches {
    pub(crate) fn new(hub: &Hub, queues: &Queues) -> Self {
        let placements = Arc::new(Cache::new(
            &source(hub, &Resource::placements()),
            |raw| Some(Placement::read(raw)),
            on_placement(queues.placements.clone()),
        ));
        let waker = Waker { queues: queues.clone(), placements: placements.clone() };
        let bindings =
            Arc::new(Cache::new(&source(hub, &objects::bindings()), |raw| Some(Binding::read(raw)), {
                let waker = waker.clone();
                move |update| waker.on_binding(&update)
            }));
        let sets = Arc::new(Cache::new(&source(hub, &objects::sets()), |raw| Some(ClusterSet::read(raw)), {
            let (waker, bindings) = (waker.clone(), bindings.clone());
            move |update| waker.on_set(&update, &bindings)
        }));
        let clusters = Cache::new(
            &source(hub, &Resource::managed_clusters()),
            |raw| Some(Arc::new(Cluster::read(raw))),
            {
                let (waker, sets, bindings) = (waker.clone(), sets.clone(), bindings.clone());
                move |update| waker.on_cluster(&update, &sets, &bindings)
            },
        );
        let decisions = Cache::new(
            &source(hub, &Resource::placement_decisions()),
            |raw| Some(Arc::new(Decision::read(raw))),
            move |update| waker.on_decision(&update),
        );
        Self { placements, bindings, sets, clusters, decisions }
    }

    pub(crate) fn progress(&self) -> [&Progress; 5] {
        let Self { placements, bindings, sets, clusters, decisions } = self;
        [
            sets.progress(),
            clusters.progress(),
            placements.progress(),
            bindings.progress(),
            decisions.progress(),
        ]
    }

    /// Fails unless all that concerns `namespace` is known. The watches log why, and the probes show it.
    pub(crate) async fn settled(&self, namespace: &str) -> Result<(), Failure> {
        let all = self.progress();
        for progress in if namespace.is_empty() { &all[..2] } else { &all[..] } {
            progress.settled(namespace).await.map_err(|_| Failure::Stale)?;
        }
        Ok(())
    }

    pub(crate) fn wake_all(&self, queues: &Queues) {
        self.placements.for_each("", |key, _| queues.placements.add(key, Priority::Backlog));
        self.sets.for_each("", |key, _| queues.upkeep.add(key, Priority::Backlog));
        self.bindings.for_each("", |key, _| queues.upkeep.add(key, Priority::Backlog));
    }
}

fn on_placement(queue: Queue) -> impl Fn(Update<'_, Placement>) + Send + Sync {
    let counts = ObjectCounts::new("Placement");
    let labels = |placement: &Placement| -> [ConditionLabels; 2] {
        [SATISFIED, MISCONFIGURED].map(|kind| condition_labels(&placement.status.conditions, kind))
    };
    move |Update { key, before, after, cause }| {
        let [before, after] = [before, after].map(|it| it.map(labels));
        counts.update(before.as_ref().map(|it| &it[..]), after.as_ref().map(|it| &it[..]));
        if cause != Cause::Written {
            queue.add(key, cause.into());
        }
    }
}

/// It passes over what a first list finds, since the end of a list wakes everything.
#[derive(Clone)]
struct Waker {
    queues: Queues,
    placements: Arc<Cache<Placement>>,
}

fn source<'a>(hub: &'a Hub, resource: &'a Resource) -> Source<'a> {
    hub.source(resource, Query::all())
}

impl Waker {
    fn wake(&self, namespace: &str, is_concerned: impl Fn(&Rules, &Status) -> bool) {
        self.placements.for_each(namespace, |key, placement| {
            if placement.rules_in_force().is_some_and(|rules| is_concerned(rules, &placement.status)) {
                self.queues.placements.add(key, Priority::Fresh);
            }
        });
    }

    fn on_binding(&self, update: &Update<'_, Binding>) {
        if update.cause != Cause::Watched {
            return;
        }
        self.queues.upkeep.add(update.key, Priority::Fresh);
        if update.before.map(|it| &it.other_set) != update.after.map(|it| &it.other_set) {
            self.wake(update.key.namespace(), |_, _| true);
        }
    }

    fn on_set(&self, update: &Update<'_, ClusterSet>, bindings: &Cache<Binding>) {
        if update.cause != Cause::Watched {
            return;
        }
        self.queues.upkeep.add(update.key, Priority::Fresh);
        if update.before.map(|it| &it.members) != update.after.map(|it| &it.members) {
            let mut bound = Vec::new();
            bindings
                .for_each("", |key, _| bound.extend((key.name() == update.key.name()).then(|| key.clone())));
            for binding in bound {
                self.queues.upkeep.add(&binding, Priority::Fresh);
                self.wake(binding.namespace(), |_, _| true);
            }
        }
    }

    fn on_cluster(
        &self,
        update: &Update<'_, Arc<Cluster>>,
        sets: &Cache<ClusterSet>,
        bindings: &Cache<Binding>,
    ) {
        if update.cause != Cause::Watched {
            return;
        }
        let states = [update.before, update.after].map(|it| it.map(|it| it.traits.as_ref()));
        // An unreadable cluster might pass any test.
        let may = |test: &dyn Fn(&Traits) -> bool| states.into_iter().flatten().any(|it| it.is_none_or(test));
        // The sets that have or had it, and whether it has just joined or left each.
        let mut its_sets = HashMap::new();
        sets.for_each("", |key, set| {
            if may(&|traits| set.has(traits)) {
                let [was, is] = states.map(|traits| traits.flatten().is_some_and(|it| set.has(it)));
                its_sets.insert(key.name().to_owned(), was != is);
                if was != is {
                    self.queues.upkeep.add(key, Priority::Fresh);
                }
            }
        });
        let mut bound = Vec::new();
        bindings.for_each("", |key, _| bound.extend(its_sets.get(key.name()).map(|it| (key.clone(), *it))));

        let only_room_changed = states[0] == states[1];
        for (binding, changes_the_set) in bound {
            self.wake(binding.namespace(), |rules, status| {
                let follows_room = rules.restless_weights().is_some_and(|it| it.uses_allocatable());
                let bears_on_choice =
                    (follows_room || !only_room_changed) && may(&|it| rules.predicates_pass(it));
                // One that selects nothing says whether its sets are empty.
                let bears_on_status = changes_the_set && status.number_of_selected_clusters == 0;
                rules.may_use(binding.name()) && (bears_on_choice || bears_on_status)
            });
        }
    }

    fn on_decision(&self, update: &Update<'_, Arc<Decision>>) {
        if update.cause == Cause::Startup {
            return;
        }
        // Our own writes too: what is selected bears on the next choice.
        for placement in [update.before, update.after].into_iter().flatten().flat_map(|it| it.concerns()) {
            self.queues.placements.add(&Key::new(update.key.namespace(), placement), Priority::Fresh);
        }
        self.placements.for_each("", |key, placement| {
            if placement.rules_in_force().and_then(Rules::restless_weights).is_some_and(|it| it.balance != 0)
            {
                self.queues.placements.add_after(key, REBALANCE_AFTER);
            }
        });
    }
}
