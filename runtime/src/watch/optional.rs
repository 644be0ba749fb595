//! A cache of a kind whose CRD may come, go and change its version.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Cache, Progress, Source};
use crate::{
    client::{ApiError, Query, Resource},
    cluster::Namespaces,
    controller::Hub,
    crds::served_api,
};

/// Watches a namespaced kind, in its stored version, for as long as the hub serves it.
pub struct Optional<T> {
    crd: Cache<String>,
    served: Arc<Mutex<Option<Arc<Served<T>>>>>,
}

/// The kind, while it is served.
pub struct Served<T> {
    /// In the stored version.
    pub resource: Resource,
    /// Its objects.
    pub cache: Cache<T>,
}

impl<T: PartialEq + Send + Sync + 'static> Optional<T> {
    /// `watch` makes each new cache, and `changed` hears that there is one, or none any more.
    pub fn new(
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
    pub fn progress(&self) -> &Progress {
        self.crd.progress()
    }

    /// Its cache may not be synced.
    pub fn now(&self) -> Option<Arc<Served<T>>> {
        self.served.lock().clone()
    }

    /// Waits for any list that is running. That may still have failed for some namespaces.
    pub async fn settled(&self) -> Result<Option<Arc<Served<T>>>, ApiError> {
        self.crd.progress().settled("").await?;
        let Some(served) = self.now() else { return Ok(None) };
        let _ = served.cache.progress().settled("").await;
        Ok(Some(served))
    }
}
