//! A cache of a kind whose CRD may come, go and change its version.

use std::sync::Arc;

use fleetwright_runtime::{
    client::{ApiError, Query, Resource},
    cluster::Namespaces,
    controller::Hub,
    crds::served_api,
    watch::{Cache, Progress, Source},
};
use parking_lot::Mutex;

pub(crate) struct Optional<T> {
    crd: Cache<String>,
    served: Arc<Mutex<Option<Arc<Served<T>>>>>,
}

/// The kind, while it is served.
pub(crate) struct Served<T> {
    pub(crate) resource: Resource,
    pub(crate) cache: Cache<T>,
}

impl<T: PartialEq + Send + Sync + 'static> Optional<T> {
    /// `watch` makes each new cache, and `changed` hears that there is one, or none any more.
    pub(crate) fn new(
        hub: &Hub,
        (crd, kind): (&'static str, &'static str),
        watch: impl Fn(&Source<'_>) -> Cache<T> + Send + Sync + 'static,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let served = Arc::new(Mutex::new(None));
        let (slot, cluster, namespaces) = (served.clone(), hub.cluster.clone(), hub.namespaces.clone());
        let start = move |api_version: &String| {
            let resource = Resource::namespaced(api_version, kind, crd.split('.').next().unwrap_or(crd));
            let source = Source {
                cluster: &cluster,
                resource: &resource,
                namespaces: &namespaces,
                query: Query::all(),
            };
            Arc::new(Served { cache: watch(&source), resource })
        };
        let (resource, query) = (&Resource::crds(), Query::all().named(crd));
        let source = Source { cluster: &hub.cluster, resource, namespaces: &Namespaces::all(), query };
        let crd = Cache::new(&source, served_api, move |update| {
            *slot.lock() = update.after.map(&start);
            changed();
        });
        Self { crd, served }
    }

    /// Whether it is known if the CRD exists.
    pub(crate) fn progress(&self) -> &Progress {
        self.crd.progress()
    }

    /// Its cache may not be synced.
    pub(crate) fn now(&self) -> Option<Arc<Served<T>>> {
        self.served.lock().clone()
    }

    /// Waits for any list that is running. That may still have failed for some namespaces.
    pub(crate) async fn settled(&self) -> Result<Option<Arc<Served<T>>>, ApiError> {
        self.crd.progress().settled("").await?;
        let Some(served) = self.now() else { return Ok(None) };
        let _ = served.cache.progress().settled("").await;
        Ok(Some(served))
    }
}
