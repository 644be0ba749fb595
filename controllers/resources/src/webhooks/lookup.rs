//! What a handler reads besides its request. A webhook answers before its controller runs and after it
//! has stopped, so it cannot count on a cache.

use std::{
    any::Any,
    sync::{Arc, Weak},
};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    watch::{Cache, Progress, Source},
};
use parking_lot::Mutex;

use crate::target_cluster::TargetCluster;

/// Objects of one kind in the target cluster, each reduced to a `T`.
pub(crate) struct Lookup<T> {
    target: TargetCluster,
    resource: Resource,
    query: Query,
    project: fn(&RawObject) -> Option<T>,
    cache: Mutex<Weak<Cache<T>>>,
}

impl<T: PartialEq + Send + Sync + 'static> Lookup<T> {
    pub(crate) fn new(
        target: &TargetCluster,
        resource: Resource,
        query: Query,
        project: fn(&RawObject) -> Option<T>,
    ) -> Arc<Self> {
        Arc::new(Self { target: target.clone(), resource, query, project, cache: Mutex::default() })
    }

    fn synced(&self, namespace: &str) -> Option<Arc<Cache<T>>> {
        let cache = self.cache.lock().upgrade()?;
        matches!(cache.progress().now(namespace), Some(Ok(()))).then_some(cache)
    }

    /// Asks the API server on a miss, since the object may be a moment old.
    pub(crate) async fn get(&self, key: &Key) -> Result<Option<Arc<T>>, ApiError> {
        if let Some(cached) = self.synced(key.namespace()).and_then(|cache| cache.get(key)) {
            return Ok(Some(cached));
        }
        let live = self.target.cluster.rest().get(&self.resource, key).await?;
        Ok(live.as_ref().and_then(self.project).map(Arc::new))
    }

    /// Visits those of a namespace, which is empty for a cluster-scoped kind.
    pub(crate) async fn for_each(
        &self,
        namespace: &str,
        mut each: impl FnMut(&T) + Send,
    ) -> Result<(), ApiError> {
        if let Some(cache) = self.synced(namespace) {
            cache.for_each(namespace, |_, value| each(value));
            return Ok(());
        }
        self.for_each_live(namespace, each).await
    }

    /// The same, as the API server has them at this moment.
    pub(crate) async fn for_each_live(
        &self,
        namespace: &str,
        mut each: impl FnMut(&T) + Send,
    ) -> Result<(), ApiError> {
        let visit = |object: RawObject| {
            (self.project)(&object).iter().for_each(&mut each);
            Ok(())
        };
        self.target.cluster.rest().list(&self.resource, namespace, &self.query, visit).await.map(drop)
    }
}

/// A lookup of any type.
pub(crate) trait Watched: Send + Sync {
    fn watch(&self) -> Watch;
}

/// The lookup has a cache for as long as this lives.
pub(crate) struct Watch {
    pub(crate) progress: Progress,
    _cache: Arc<dyn Any + Send + Sync>,
}

impl<T: PartialEq + Send + Sync + 'static> Watched for Lookup<T> {
    fn watch(&self) -> Watch {
        let TargetCluster { cluster, namespaces, .. } = &self.target;
        let source = Source { cluster, resource: &self.resource, namespaces, query: self.query.clone() };
        let cache = Arc::new(Cache::new(&source, self.project, |_| {}));
        *self.cache.lock() = Arc::downgrade(&cache);
        Watch { progress: cache.progress().clone(), _cache: cache }
    }
}
