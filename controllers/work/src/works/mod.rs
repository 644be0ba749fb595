//! Keeps each ManifestWork applied.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    controller::Hub,
    runner::{Failure, Next, Queue, Reconciler},
    watch::Progress,
};

use crate::{clusters::Clusters, flags::Flags};

pub(crate) struct Works {
    clusters: Arc<Clusters>,
    queue: Queue,
}

impl Works {
    pub(crate) fn new(_: &Arc<Hub>, clusters: &Arc<Clusters>, _: &Flags) -> Arc<Self> {
        Arc::new(Self { clusters: clusters.clone(), queue: Queue::new("work") })
    }

    pub(crate) fn progress(&self) -> &Progress {
        self.clusters.progress()[0]
    }

    pub(crate) fn queue(&self) -> Queue {
        self.queue.clone()
    }
}

impl Reconciler for Works {
    async fn reconcile(&self, _: &Key) -> Result<Next, Failure> {
        Ok(Next::OnChange)
    }

    fn end_term(&self) {
        self.clusters.disconnect();
    }
}
