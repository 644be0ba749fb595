//! The watches on one managed cluster.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apis::addon::names::DEFAULT_INSTALL_NAMESPACE;
use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::Namespaces,
    runner::{Priority, Queue},
    watch::{Cache, Cause, Source, Update},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::secret::{Held, ISSUED_BY};
use crate::clusters::Connection;

/// Asks for a pass over the cluster.
type Wake = Arc<dyn Fn() + Send + Sync>;

pub(super) struct Site {
    pub(super) connection: Connection,
    /// Of its ManagedCluster.
    pub(super) uid: String,
    pub(super) secrets: Cache<Held>,
    namespaces: Wanted<Cache<Phase>>,
    leases: Wanted<Lease>,
    queue: Queue,
    wake: Wake,
}

/// Of a namespace.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Active,
    Terminating,
}

pub(super) struct Lease {
    pub(super) cache: Cache<Timestamp>,
    /// When we last saw it renewed, which is right even if the cluster's clock is not.
    pub(super) heard: Arc<Mutex<Timestamp>>,
}

/// Watches that last for as long as each pass asks for them.
struct Wanted<T> {
    asked: HashMap<Key, Arc<T>>,
    earlier: HashMap<Key, Arc<T>>,
}

impl<T> Wanted<T> {
    fn none() -> Self {
        Self { asked: HashMap::new(), earlier: HashMap::new() }
    }

    fn get(&mut self, key: &Key, start: impl FnOnce() -> T) -> Arc<T> {
        let start = || self.earlier.remove(key).unwrap_or_else(|| Arc::new(start()));
        self.asked.entry(key.clone()).or_insert_with(start).clone()
    }

    fn drop_unasked(&mut self) {
        self.earlier = std::mem::take(&mut self.asked);
    }
}

pub(super) fn default_namespace() -> Key {
    Key::new("", DEFAULT_INSTALL_NAMESPACE)
}

impl Site {
    pub(super) fn new(connection: Connection, uid: &str, queue: &Queue, cluster: &Key) -> Self {
        let (woken, cluster) = (queue.clone(), cluster.clone());
        let wake: Wake = Arc::new(move || woken.add(&cluster, Priority::Fresh));
        let source = Source {
            cluster: connection.cluster(),
            resource: &Resource::secrets(),
            namespaces: &Namespaces::all(),
            query: Query::all().labels(format!("{ISSUED_BY}={uid}")),
        };
        let secrets = Cache::new(&source, Held::of, on_news(&wake));
        Self {
            connection,
            uid: uid.to_owned(),
            secrets,
            namespaces: Wanted::none(),
            leases: Wanted::none(),
            queue: queue.clone(),
            wake,
        }
    }

    /// A request to the cluster, within its time limit.
    pub(super) async fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        self.queue.lend_while(self.connection.within(request)).await?
    }

    pub(super) fn namespace(&mut self, key: &Key) -> Arc<Cache<Phase>> {
        self.namespaces.get(key, || {
            let source = Source {
                cluster: self.connection.cluster(),
                resource: &Resource::namespaces(),
                namespaces: &Namespaces::all(),
                query: Query::all().named(key.name()).metadata_only(),
            };
            let phase = |raw: &RawObject| {
                let is_active = raw.parse::<Value>().ok()?["metadata"]["deletionTimestamp"].is_null();
                Some(if is_active { Phase::Active } else { Phase::Terminating })
            };
            Cache::new(&source, phase, on_news(&self.wake))
        })
    }

    pub(super) fn lease(&mut self, key: &Key) -> Arc<Lease> {
        self.leases.get(key, || {
            let source = Source {
                cluster: self.connection.cluster(),
                resource: &Resource::leases(),
                namespaces: &Namespaces::only([key.namespace().to_owned()]),
                query: Query::all().named(key.name()),
            };
            let renewed = |raw: &RawObject| {
                Some(text(&raw.parse::<Value>().ok()?["spec"]["renewTime"]).parse().unwrap_or_default())
            };
            let (heard, wake) = (Arc::<Mutex<Timestamp>>::default(), self.wake.clone());
            let noted = heard.clone();
            let listener = move |update: Update<'_, Timestamp>| {
                let is_renewed = update.before.is_some() && update.after > update.before;
                *noted.lock() = if is_renewed { Timestamp::now() } else { Timestamp::default() };
                wake();
            };
            Lease { cache: Cache::new(&source, renewed, listener), heard }
        })
    }

    /// Ends the watches that this pass has not asked for.
    pub(super) fn end_pass(&mut self) {
        self.namespaces.drop_unasked();
        self.leases.drop_unasked();
    }
}

fn on_news<T>(wake: &Wake) -> impl Fn(Update<'_, T>) + Send + Sync + use<T> {
    let wake = wake.clone();
    move |update| {
        if update.cause != Cause::Written {
            wake();
        }
    }
}
