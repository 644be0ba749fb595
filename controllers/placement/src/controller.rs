//! Starts the controller, and holds the little that it remembers between passes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    controller::{Context, Controller, Hub},
    fight::Repairs,
    runner::{Failure, Next, Queue, Reconciler},
};
use futures::{
    FutureExt,
    future::{BoxFuture, join, select_all},
};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Flags,
    caches::{Caches, Queues},
    pass::Pass,
    upkeep::Upkeep,
};

pub(crate) struct Scheduler {
    pub(crate) hub: Arc<Hub>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) outage_grace: Duration,
    /// Choices that are being written. Placements that choose at once would else all take the same cluster.
    pub(crate) in_flight: Mutex<HashMap<Key, Vec<String>>>,
    written: Mutex<HashMap<Key, Written>>,
}

/// A Placement's last outcome, as a digest. Having to write that again means that it was undone.
struct Written {
    outcome: u64,
    repairs: Repairs,
    is_reported: bool,
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let queues = Queues { placements: Queue::new("placement"), upkeep: Queue::new("placement-sets") };
            let caches = Arc::new(Caches::new(&context.hub, &queues));
            let upkeep = Upkeep { caches: caches.clone(), crds: context.crds().clone() };
            let scheduler = Scheduler {
                hub: context.hub.clone(),
                caches: caches.clone(),
                outage_grace: self.placement_outage_grace_period,
                in_flight: Mutex::default(),
                written: Mutex::default(),
            };
            context.start(&caches.progress()).await;
            let work = join(
                context.run(Arc::new(scheduler), queues.placements.clone(), self.placement_concurrency),
                context.run(Arc::new(upkeep), queues.upkeep.clone(), self.placement_concurrency),
            );
            tokio::select! {
                biased;
                () = wake_after_doubt(context, &caches, &queues) => {}
                _ = work => {}
            }
        }
        .boxed()
    }
}

/// Wakes everything now, and whenever a watch lists or the set's CRD changes hands. Never completes.
async fn wake_after_doubt(context: &Context, caches: &Caches, queues: &Queues) {
    let mut crds = context.crds().changes();
    loop {
        let listed = select_all(caches.progress().map(|progress| progress.changed().boxed()));
        let was_ours = Upkeep::is_needed(context.crds());
        caches.wake_all(queues);
        tokio::select! {
            _ = listed => {}
            _ = crds.wait_for(|()| Upkeep::is_needed(context.crds()) != was_ours).map(drop) => {}
        }
    }
}

impl Reconciler for Scheduler {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        self.caches.settled(key.namespace()).await?;
        let Some(placement) = self.caches.placements.get(key).filter(|it| !it.is_left_alone) else {
            self.written.lock().remove(key);
            return Ok(Next::OnChange);
        };
        Pass { scheduler: self, key, placement: &placement }.run().await
    }
}

impl Scheduler {
    /// How long to wait before writing `outcome`, if somebody keeps undoing it.
    pub(crate) fn pause(&self, key: &Key, outcome: u64) -> Option<Duration> {
        self.written.lock().get(key).filter(|last| last.outcome == outcome)?.repairs.pause(Instant::now())
    }

    /// True once for each pause.
    pub(crate) fn is_first_complaint(&self, key: &Key) -> bool {
        self.written.lock().get_mut(key).is_some_and(|last| !std::mem::replace(&mut last.is_reported, true))
    }

    pub(crate) fn wrote(&self, key: &Key, outcome: u64) {
        let (mut written, now) = (self.written.lock(), Instant::now());
        let last = written.remove(key).filter(|last| last.outcome == outcome);
        let mut repairs = last.map_or_else(|| Repairs::new(now), |last| last.repairs);
        repairs.record(now);
        written.insert(key.clone(), Written { outcome, repairs, is_reported: false });
    }
}
