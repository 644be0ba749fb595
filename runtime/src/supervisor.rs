//! Runs a controller while its CRDs are installed and ours, and says why not otherwise.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use tokio::sync::watch;

use crate::{
    Key,
    client::{Query, Resource},
    cluster::{Cluster, Namespaces},
    controller::{Context, Controller, PART_OF},
    conversion::Pointing,
    watch::{Cache, Source},
};

/// Which of the CRDs that we serve or use are installed, and whether each carries our label.
pub(crate) struct InstalledCrds {
    cache: Cache<bool>,
    changed: watch::Sender<()>,
}

#[derive(Deserialize)]
struct Crd {
    metadata: Labelled,
}

#[derive(Deserialize)]
struct Labelled {
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

impl InstalledCrds {
    pub(crate) fn watch(cluster: &Cluster, names: Vec<String>) -> Self {
        let query = Query::all().metadata_only();
        let source = Source { cluster, resource: &Resource::crds(), namespaces: &Namespaces::all(), query };
        let changed = watch::Sender::new(());
        let notify = changed.clone();
        let project = move |crd: &crate::client::RawObject| {
            names.iter().find(|name| *name == crd.key().name())?;
            Some(
                crd.parse::<Crd>()
                    .ok()?
                    .metadata
                    .labels
                    .get(PART_OF.0)
                    .is_some_and(|value| value == PART_OF.1),
            )
        };
        Self { cache: Cache::new(&source, project, move |_| notify.send_replace(())), changed }
    }
}

pub(crate) struct Supervisor {
    pub(crate) context: Context,
    pub(crate) controller: Box<dyn Controller>,
    pub(crate) crds: Vec<String>,
    pub(crate) uses: &'static [&'static str],
    pub(crate) take_over: bool,
    /// `None` if it converts nothing.
    pub(crate) conversion: Option<watch::Receiver<Pointing>>,
    pub(crate) installed: Arc<InstalledCrds>,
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
        let (progress, mut changed) = (self.installed.cache.progress(), self.installed.changed.subscribe());
        let mut conversion = self.conversion.clone();
        while !(self.crds.is_empty() && self.uses.is_empty()) {
            let progressed = progress.changed();
            let is_pending = conversion.as_ref().is_some_and(|state| *state.borrow() == Pointing::Pending);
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
                () = next_change(&mut conversion) => {}
            }
        }
    }

    /// A failing watch changes nothing in the cache, so it stops no controller that is running.
    async fn until_blocked(&self) {
        let (mut changed, mut conversion) = (self.installed.changed.subscribe(), self.conversion.clone());
        while self.blocker().is_none() {
            tokio::select! {
                _ = changed.changed() => {}
                () = next_change(&mut conversion) => {}
            }
        }
    }

    fn blocker(&self) -> Option<String> {
        let unconverted = || match &*self.conversion.as_ref()?.borrow() {
            Pointing::Blocked(what) => Some(what.clone()),
            Pointing::Pending | Pointing::Done => None,
        };
        self.own_crd_blocker().or_else(unconverted).or_else(|| self.used_crd_blocker())
    }

    fn used_crd_blocker(&self) -> Option<String> {
        let mut missing = self.uses.to_vec();
        missing.retain(|crd| self.installed.cache.get(&Key::new("", crd)).is_none());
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
        self.crds.iter().find_map(|crd| match self.installed.cache.get(&Key::new("", crd)).as_deref() {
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
async fn next_change(conversion: &mut Option<watch::Receiver<Pointing>>) {
    if let Some(state) = conversion
        && state.changed().await.is_ok()
    {
        return;
    }
    std::future::pending().await
}
