//! The watches, and which Services each change wakes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    cluster::Cluster,
    links::{Links, Topic},
    runner::Queue,
    watch::{Cache, Cause, Progress, Source, Update},
};

use super::{
    observed::{Backend, Existing, Namespace, Service},
    plan::{Obstacle, Plan, Present},
    settings::Settings,
    wanted::{Surroundings, Wanted},
};

pub(super) fn policies() -> Resource {
    Resource::namespaced("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
}

pub(super) struct Caches {
    pub(super) services: Arc<Cache<Service>>,
    pub(super) policies: Cache<Existing>,
    namespaces: Cache<Namespace>,
    /// Only with an ingress controller.
    ingresses: Option<Cache<Vec<Backend>>>,
    waker: Arc<Waker>,
}

struct Waker {
    queue: Queue,
    settings: Arc<Settings>,
    services: Arc<Cache<Service>>,
    /// Policies, by the Service that their labels name.
    owned: Links,
    /// Services, by the policies and namespaces that are in their way.
    waiting: Links,
}

impl Caches {
    pub(super) fn start(cluster: &Cluster, settings: &Arc<Settings>, queue: &Queue) -> Self {
        let (service_kind, policy_kind) = (Resource::services(), policies());
        let namespace_kind = Resource::namespaces();
        let ingress_kind = Resource::ingresses();
        let source = |resource, query| Source { cluster, resource, namespaces: &settings.limit, query };

        let services = Arc::new(Cache::new(&source(&service_kind, Query::all()), Service::of, {
            let queue = queue.clone();
            move |update| queue.add(update.key, update.cause.into())
        }));
        let waker = Arc::new(Waker {
            queue: queue.clone(),
            settings: settings.clone(),
            services: services.clone(),
            owned: Links::default(),
            waiting: Links::default(),
        });
        let [for_policies, for_namespaces, for_ingresses] = [(); 3].map(|()| waker.clone());
        Self {
            services,
            policies: Cache::new(
                &source(&policy_kind, Query::all()),
                |object| Some(Existing::of(object)),
                move |update| for_policies.policy_changed(&update),
            ),
            namespaces: Cache::new(
                &source(&namespace_kind, Query::all().metadata_only()),
                Namespace::of,
                move |update| for_namespaces.namespace_changed(&update),
            ),
            ingresses: settings.ingress_controller.is_some().then(|| {
                Cache::new(&source(&ingress_kind, Query::all()), Backend::all_of, move |update| {
                    for_ingresses.ingress_changed(&update);
                })
            }),
            waker,
        }
    }

    pub(super) fn progress(&self) -> Vec<&Progress> {
        let always = [self.services.progress(), self.policies.progress(), self.namespaces.progress()];
        always.into_iter().chain(self.ingresses.as_ref().map(Cache::progress)).collect()
    }

    /// Fails unless all that decides the policies of the Services in `namespace` is being watched.
    pub(super) async fn synced(&self, namespace: &str) -> Result<(), String> {
        for progress in self.progress() {
            let failed = |error: ApiError| format!("cannot watch {}: {error}", progress.resource());
            progress.settled(namespace).await.map_err(failed)?;
        }
        Ok(())
    }

    pub(super) fn namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        self.namespaces.get(&Key::new("", name))
    }

    pub(super) fn surroundings(&self, key: &Key, service: &Service) -> Surroundings<'_> {
        let ingress_controller = self.waker.settings.ingress_controller.as_ref();
        let mut around = Surroundings { ingress_controller, ..Surroundings::default() };
        if !service.annotations.client_namespaces.is_empty() {
            self.namespaces.for_each("", |name, namespace| {
                if namespace.is_client_of(service) {
                    around.clients.push(name.name().to_owned());
                }
            });
        }
        if let Some(ingresses) = &self.ingresses {
            ingresses.for_each(key.namespace(), |_, backends| {
                around.backends.extend(backends.iter().filter(|it| it.service == key.name()).cloned());
            });
        }
        around
    }

    /// Until [`Self::wait_for_obstacles`], a change to any of it wakes the Service.
    pub(super) fn present(&self, service: &Key, wanted: &Wanted) -> Present {
        let homes: BTreeSet<&str> = wanted.policies.keys().map(Key::namespace).collect();
        let topics = wanted.policies.keys().map(Topic::of).chain(homes.iter().copied().map(namespace_topic));
        self.waker.waiting.add(service, topics);

        let keys =
            self.waker.owned.get(Topic::of(service)).into_iter().chain(wanted.policies.keys().cloned());
        let policies: BTreeMap<_, _> =
            keys.filter_map(|key| self.policies.get(&key).map(|it| (key, it))).collect();
        let is_closed = |name: &&str| self.namespace(name).is_none_or(|namespace| namespace.terminating);
        Present { policies, closed: homes.into_iter().filter(is_closed).map(str::to_owned).collect() }
    }

    pub(super) fn wait_for_obstacles(&self, service: &Key, plan: &Plan<'_>) {
        let topics = plan.obstacles.iter().filter_map(|(key, obstacle)| match obstacle {
            Obstacle::Taken(_) => Some(Topic::of(key)),
            Obstacle::ClosedNamespace => Some(namespace_topic(key.namespace())),
            Obstacle::OutsideLimit => None,
        });
        self.waker.waiting.set(service, topics);
    }
}

fn namespace_topic(name: &str) -> Topic {
    Topic::of(("namespace", name))
}

impl Waker {
    fn policy_changed(&self, update: &Update<'_, Existing>) {
        let [before, after] =
            [update.before, update.after].map(|policy| policy.and_then(|it| it.owner.as_ref()));
        if before != after {
            self.owned.set(update.key, after.map(Topic::of));
        }
        if update.cause == Cause::Written {
            return;
        }
        // A Service outside the limit is not gone, only unseen.
        let owners =
            before.into_iter().chain(after).filter(|it| self.settings.limit.contains(it.namespace()));
        for service in owners.chain(&self.waiting.get(Topic::of(update.key))) {
            self.queue.add(service, update.cause.into());
        }
    }

    fn namespace_changed(&self, update: &Update<'_, Namespace>) {
        // No pass gets anywhere before the first list has ended.
        if update.cause == Cause::Startup {
            return;
        }
        let (name, states) = (update.key.name(), [update.before, update.after]);
        let wake = |service: &Key| self.queue.add(service, update.cause.into());
        let [was_served, is_served] = states.map(|it| it.map(|it| self.settings.serves(&it.labels)));
        self.services.for_each("", |key, service| {
            let [was_client, is_client] = states.map(|it| it.is_some_and(|it| it.is_client_of(service)));
            if (key.namespace() == name && was_served != is_served) || was_client != is_client {
                wake(key);
            }
        });
        let [was_open, is_open] = states.map(|it| it.is_some_and(|it| !it.terminating));
        if was_open != is_open {
            self.waiting.get(namespace_topic(name)).iter().for_each(wake);
        }
    }

    fn ingress_changed(&self, update: &Update<'_, Vec<Backend>>) {
        let [before, after] = [update.before, update.after]
            .map(|backends| backends.into_iter().flatten().collect::<BTreeSet<_>>());
        for backend in before.symmetric_difference(&after) {
            self.queue.add(&Key::new(update.key.namespace(), &backend.service), update.cause.into());
        }
    }
}
