//! Starts the controller, and gives each cluster its collector and its pass.

use std::{collections::HashMap, sync::Arc};

use fleetwright_runtime::{
    Key,
    client::ApiError,
    controller::{Context, Controller, Hub},
    remote::{Kubeconfigs, MANAGED_CLUSTER_SECRET, Remotes},
    runner::{Failure, Next, Priority, Queue, Reconciler},
    verdict,
};
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;

use crate::{
    caches::Caches,
    collector::Collector,
    flags::Flags,
    objects::{ManagedCluster, NODE_LIST_COMPLETE},
    pass::Pass,
    plan::Feed,
    writer::Repeats,
};

pub(crate) struct Inventory {
    pub(crate) hub: Arc<Hub>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) repeats: Repeats,
    flags: Arc<Flags>,
    queue: Queue,
    remotes: Arc<Remotes>,
    collectors: Mutex<HashMap<Key, Collector>>,
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (hub, queue) = (context.hub.clone(), Queue::new("cluster-info"));
            let inventory = Inventory {
                caches: Caches::new(&hub, &queue, &self.logging_ca_secret),
                remotes: hub.remotes(Kubeconfigs::of_managed_clusters()),
                flags: Arc::new(self.clone()),
                queue: queue.clone(),
                repeats: Repeats::default(),
                collectors: Mutex::default(),
                hub,
            };
            context.start(&[inventory.caches.progress(), vec![inventory.remotes.progress()]].concat()).await;
            context.run(Arc::new(inventory), queue, self.concurrency).await;
        }
        .boxed()
    }
}

impl Reconciler for Inventory {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        // The watches log why they fail, and the probes show it.
        for progress in self.caches.essential() {
            progress.settled("").await.map_err(|_| Failure::Stale)?;
        }
        let cluster = self.caches.clusters.get(key).and_then(|cluster| cluster.unpack());
        if cluster.as_ref().is_none_or(|cluster| cluster.object.is_deleted) {
            self.collectors.lock().remove(key);
            self.repeats.forget(key);
        }
        let Some(cluster) = cluster else { return Ok(Next::OnChange) };
        self.caches.infos.progress().settled(key.name()).await.map_err(|_| Failure::Stale)?;
        if cluster.object.is_deleted {
            return Pass::new(self, key, cluster).release().await;
        }
        let feed = self.feed(key, &cluster.object).await;
        let pass = Pass::new(self, key, cluster);
        match feed {
            Ok(feed) => pass.run(&feed).await,
            Err(error) => {
                let why =
                    format!("The cluster is not collected, since its Secret or agent is in doubt: {error}");
                pass.warn("ReadFailed", &why);
                pass.run(&Feed::Collector(None)).await.and(Err(Failure::Transient(why)))
            }
        }
    }

    fn begin_term(&self) {
        self.caches
            .kubeconfigs
            .for_each("", |secret, ()| self.queue.add(&Key::new("", secret.namespace()), Priority::Backlog));
    }

    fn end_term(&self) {
        self.collectors.lock().clear();
    }
}

impl Inventory {
    /// Starts or stops the cluster's collector.
    async fn feed(&self, key: &Key, cluster: &ManagedCluster) -> Result<Feed, ApiError> {
        let secret = Key::new(key.name(), MANAGED_CLUSTER_SECRET);
        self.caches.kubeconfigs.progress().settled(key.name()).await?;
        let has_secret = self.caches.kubeconfigs.get(&secret).is_some();
        let was_collected = || {
            let info =
                self.caches.infos.get(&Key::new(key.name(), key.name())).and_then(|info| info.unpack());
            info.is_some_and(|info| verdict::find(&info.object.conditions, NODE_LIST_COMPLETE).is_some())
        };
        let feed = if (has_secret || was_collected()) && self.caches.has_agent(&self.hub, key.name()).await? {
            Feed::Agent
        } else if !has_secret {
            Feed::Nothing
        } else if cluster.is_offline() {
            Feed::Offline
        } else {
            let start = || {
                let (queue, key) = (self.queue.clone(), key.clone());
                let wake = move || queue.add(&key, Priority::Fresh);
                Collector::start(
                    self.remotes.open(&secret),
                    self.flags.clone(),
                    self.hub.remote_timeout(),
                    wake,
                )
            };
            return Ok(Feed::Collector(
                self.collectors.lock().entry(key.clone()).or_insert_with(start).report(),
            ));
        };
        self.collectors.lock().remove(key);
        Ok(feed)
    }
}
