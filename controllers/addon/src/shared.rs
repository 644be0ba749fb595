//! What the passes over add-ons and over installs share.

use std::{collections::HashMap, sync::Arc};

use fleetwright_runtime::{Key, controller::Hub, runner::Failure, watch::Progress};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Flags,
    caches::Caches,
    configs,
    delivery::Delivery,
    kinds::TEMPLATES,
    plan::{Assignment, Assignments},
    registration::{Limits, Registration},
    subject::Wake,
};

pub(crate) struct Shared {
    pub(crate) hub: Arc<Hub>,
    pub(crate) flags: Flags,
    pub(crate) caches: Caches,
    pub(crate) delivery: Delivery,
    pub(crate) registration: Registration,
    /// The latest plan of each managed add-on, by name, with the UID that it was made for.
    pub(crate) plans: Mutex<HashMap<String, (String, Arc<Assignments>)>>,
}

impl Shared {
    pub(crate) fn new(hub: Arc<Hub>, flags: Flags, limits: Limits) -> Self {
        let caches = Caches::new(&hub.cluster);
        let queue = caches.wiring.installs.queue.clone();
        let wake: Wake = Arc::new(move |key, priority| queue.add(key, priority));
        let (delivery, registration) =
            (Delivery::new(&hub.cluster, wake.clone()), Registration::new(&hub.cluster, limits, wake));
        Self { hub, flags, caches, delivery, registration, plans: Mutex::default() }
    }

    pub(crate) fn progress(&self) -> Vec<&Progress> {
        self.caches
            .progress()
            .into_iter()
            .chain([self.delivery.progress()])
            .chain(self.registration.progress())
            .collect()
    }

    /// Every decision here rests on what is absent from a cache, so none is made while one is behind.
    pub(crate) async fn synced(&self) -> Result<(), Failure> {
        for progress in self.progress() {
            // The watch logs why, and the probes show it.
            progress.settled("").await.map_err(|_| Failure::Stale)?;
        }
        Ok(())
    }

    /// `None` until the add-on with this UID has been planned with this cluster in view.
    pub(crate) fn assignment(&self, install: &Key, addon_uid: &str) -> Option<Assignment> {
        let plans = self.plans.lock();
        plans
            .get(install.name())
            .filter(|(uid, _)| uid == addon_uid)?
            .1
            .get(install.namespace())
            .map(|entry| entry.assignment.clone())
    }

    /// The template by which an install's certificate requests are judged. The cluster's agent can write
    /// the status, so the name found there must be one that is offered, or an earlier one of this add-on.
    pub(crate) fn template_of(&self, key: &Key) -> Option<Arc<Value>> {
        self.caches.clusters.get(&Key::new("", key.namespace()))?;
        let addon = self.caches.addons.get(&Key::new("", key.name())).filter(|addon| addon.is_template())?;
        let install = self.caches.installs.get(key)?.decode()?;
        let template =
            configs::stored(&install.status.config_references).into_iter().find(|it| it.id.is(TEMPLATES))?;
        let spec = self.caches.config(&template.id)?.spec.clone();
        (addon.offers(&template.id, &install) || spec["addonName"] == key.name()).then_some(spec)
    }
}
