//! Runs a controller while its CRDs are installed and ours, and says why not otherwise.

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::sync::watch;

use crate::{
    controller::{Context, Controller},
    webhook::pointing::Pointing,
};

pub(crate) struct Supervisor {
    pub(crate) context: Context,
    pub(crate) controller: Box<dyn Controller>,
    pub(crate) crds: Vec<String>,
    pub(crate) uses: &'static [&'static str],
    pub(crate) take_over: bool,
    /// Of its conversion and admission webhooks.
    pub(crate) pointings: Vec<watch::Receiver<Pointing>>,
}

impl Supervisor {
    /// Returns once the process is stopping and the controller has finished its work.
    pub(crate) async fn run(self) {
        let stop = &self.context.hub.stop;
        while stop.run_until_cancelled(self.until_unblocked()).await.is_some() {
            tokio::select! {
                () = self.controller.run(&self.context) => return,
                () = self.until_blocked() => {}
            }
        }
    }

    async fn until_unblocked(&self) {
        let (progress, mut changed) = (self.context.crds.progress(), self.context.crds.changes());
        let mut pointings = self.pointings.clone();
        while !(self.crds.is_empty() && self.uses.is_empty() && pointings.is_empty()) {
            let progressed = progress.changed();
            let is_pending = pointings.iter().any(|state| *state.borrow() == Pointing::Pending);
            match (progress.now(""), self.blocker()) {
                (Some(Ok(())), None) if is_pending => {}
                (Some(Ok(())), None) => return,
                (Some(Ok(())), Some(what)) => self.context.waiting_for(what),
                (Some(Err(error)), _) => self.context.waiting_for(format!("the list of CRDs: {error}")),
                (None, _) => {}
            }
            tokio::select! {
                () = progressed => {}
                _ = changed.changed() => {}
                () = next_change(&mut pointings) => {}
            }
        }
    }

    /// A failing watch changes nothing in the cache, so it stops no controller that is running.
    async fn until_blocked(&self) {
        let (mut changed, mut pointings) = (self.context.crds.changes(), self.pointings.clone());
        while self.blocker().is_none() {
            tokio::select! {
                _ = changed.changed() => {}
                () = next_change(&mut pointings) => {}
            }
        }
    }

    fn blocker(&self) -> Option<String> {
        let blocked = |state: &watch::Receiver<Pointing>| match &*state.borrow() {
            Pointing::Blocked(what) => Some(what.clone()),
            Pointing::Pending | Pointing::Done => None,
        };
        let uncalled = || self.pointings.iter().find_map(blocked);
        self.own_crd_blocker().or_else(uncalled).or_else(|| self.used_crd_blocker())
    }

    fn used_crd_blocker(&self) -> Option<String> {
        let mut missing = self.uses.to_vec();
        missing.retain(|crd| self.context.crds.get(crd).is_none());
        (!missing.is_empty()).then(|| {
            format!(
                "CRDs that it uses but does not install: {}; install what provides them, or turn it off with \
                 --controllers=*,-{}",
                missing.join(", "),
                self.context.name
            )
        })
    }

    fn own_crd_blocker(&self) -> Option<String> {
        let controller = self.context.name;
        self.crds.iter().find_map(|crd| match self.context.crds.get(crd).map(|crd| crd.is_ours()) {
            None => Some(format!(
                "CRD {crd}, which is not installed; install it with the chart or with \
                 `fleetwright crds | kubectl apply --server-side -f -`"
            )),
            Some(false) if !self.take_over => Some(format!(
                "a takeover of CRD {crd}, which someone else installed; stop its controller, then pass \
                 --take-over={controller}"
            )),
            Some(_) => None,
        })
    }
}

/// Never completes if there is nothing that could change.
async fn next_change(pointings: &mut [watch::Receiver<Pointing>]) {
    let mut changes: FuturesUnordered<_> = pointings.iter_mut().map(watch::Receiver::changed).collect();
    while let Some(change) = changes.next().await {
        if change.is_ok() {
            return;
        }
    }
    std::future::pending().await
}
