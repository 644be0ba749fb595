//! Starts the controller, and gives each name its memory and its pass.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apis::ocm::names::MANAGED_CLUSTER_CRD;
use fleetwright_runtime::{
    Key,
    controller::{Context, Controller, Hub},
    crds::InstalledCrds,
    remote::{Kubeconfigs, Remotes},
    runner::{Failure, Next, Queue, Reconciler},
};
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    caches::Caches,
    flags::Flags,
    pass::{DOUBT_RETRY, Memory, Pass},
};

pub(crate) struct Registrar {
    pub(crate) hub: Arc<Hub>,
    pub(crate) crds: Arc<InstalledCrds>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) remotes: Arc<Remotes>,
    pub(crate) flags: Flags,
    pub(crate) queue: Queue,
    /// No Lease runs out sooner than if it had been renewed then, since nobody may have been there to do so.
    pub(crate) term_began: Mutex<Timestamp>,
    memories: Mutex<HashMap<Key, Memory>>,
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (hub, queue) = (context.hub.clone(), Queue::new("cluster-import"));
            let registrar = Arc::new(Registrar {
                crds: context.crds().clone(),
                caches: Caches::new(&hub, &queue),
                remotes: hub.remotes(Kubeconfigs::of_managed_clusters()),
                flags: self.clone(),
                queue: queue.clone(),
                term_began: Mutex::new(Timestamp::now()),
                memories: Mutex::default(),
                hub,
            });
            context.start(&[registrar.caches.progress(), vec![registrar.remotes.progress()]].concat()).await;
            tokio::select! {
                () = registrar.follow_hub() => {}
                () = context.run(registrar.clone(), queue, self.concurrency) => {}
            }
        }
        .boxed()
    }
}

impl Registrar {
    /// Whether the hub has no Open Cluster Management, whose duties are then ours. `None` without the CRD.
    fn is_standalone(&self) -> Option<bool> {
        Some(self.crds.get(MANAGED_CLUSTER_CRD)?.is_ours())
    }

    async fn follow_hub(&self) {
        let (mut changes, mut was) = (self.crds.changes(), self.is_standalone());
        while changes.changed().await.is_ok() {
            let is = self.is_standalone();
            if std::mem::replace(&mut was, is) != is {
                self.caches.wake_all();
            }
        }
    }
}

impl Reconciler for Registrar {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        // The watches log why they fail, and the probes show it.
        let Caches { managed, spaces, credentials, leases, .. } = &*self.caches;
        let scope = if self.hub.namespaces.contains(key.name()) { key.name() } else { "" };
        for progress in [managed.progress(), spaces.progress(), credentials.progress(), leases.progress()] {
            if progress.settled(scope).await.is_err() {
                // The back-off must not outlast a Lease.
                self.queue.add_after(key, DOUBT_RETRY);
                return Err(Failure::Stale);
            }
        }
        let is_standalone = self.is_standalone().ok_or(Failure::Stale)?;
        let mut memory = self.memories.lock().remove(key).unwrap_or_default();
        let result = Box::pin(Pass::new(self, key, &mut memory, is_standalone).run()).await;
        if !memory.is_empty() {
            self.memories.lock().insert(key.clone(), memory);
        }
        result
    }

    fn begin_term(&self) {
        *self.term_began.lock() = Timestamp::now();
        self.caches.wake_all();
    }

    fn end_term(&self) {
        self.memories.lock().clear();
    }
}
