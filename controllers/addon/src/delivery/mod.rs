//! Delivers template add-ons as ManifestWorks, and reads their health from them.
//!
//! ```text
//! template, config ─render─▶ manifests ─pack─▶ Wanted ─┐
//!                                                      ├─plan─▶ steps ─▶ execute
//! watch ─▶ Work (digests and reports) ─────────────────┘  └───▶ finalizers, verdicts
//! ```
//!
//! Only this file and `execute` do I/O.

mod deploy;
mod execute;
mod feedback;
mod finalizers;
mod hooks;
mod manifest;
mod meaning;
mod memory;
mod names;
mod pack;
mod plan;
mod render;
mod status;
mod step;
#[cfg(test)]
mod tests;
mod work;

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use fleetwright_runtime::{
    Key,
    client::{Query, Resource, Rest},
    cluster::{Cluster, Namespaces},
    watch::{Cache, Cause, Progress, Source, Update},
};
use parking_lot::Mutex;

#[cfg(feature = "fuzzing")]
pub(crate) use self::render::fuzzing;
use self::{memory::Memory, step::Step, work::Work};
use crate::{
    subject::{Installation, Wake},
    verdict::Verdict,
};

/// The works of all add-ons.
pub(crate) struct Delivery {
    rest: Rest,
    resource: Resource,
    cache: Cache<Work>,
    index: Arc<Index>,
    memories: Mutex<HashMap<Key, Memory>>,
    wake: Wake,
}

/// What one ManagedClusterAddOn needs.
pub(crate) struct Plan {
    /// The whole list. A changed one must be written before the plan is executed.
    pub(crate) finalizers: Vec<String>,
    /// For `status.namespace`. `None` leaves it.
    pub(crate) namespace: Option<String>,
    /// The conditions to set or remove.
    pub(crate) verdicts: Vec<Verdict>,
    pub(crate) works: Works,
    pub(crate) retry_in: Option<Duration>,
    addon: Key,
    steps: Vec<Step>,
}

/// The works other than hooks, as they will be once the plan is executed.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) enum Works {
    None,
    /// They were not made from the admitted configs, or one of those has no hash.
    Mismatched,
    NotReady,
    Failed(String),
    /// Applied, but a Deployment has pods that are not ready beside some that are.
    PartlyReady,
    Ready,
}

/// Why a plan was not executed to its end. Either way it must be tried again.
#[derive(Debug)]
pub(crate) enum Failed {
    /// A conflict, or the server was out of reach.
    Stale,
    /// Later plans repeat the verdict for as long as they hold the same step.
    Refused(Verdict),
}

impl Plan {
    pub(crate) fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }
}

impl Delivery {
    /// Starts watching. `wake` hears of each add-on whose works others have changed.
    pub(crate) fn new(cluster: &Cluster, wake: Wake) -> Self {
        let resource = Resource::manifest_works();
        let query = Query::all().labels(names::ADDON_LABEL);
        let source = Source { cluster, resource: &resource, namespaces: &Namespaces::all(), query };
        let index = Arc::<Index>::default();
        let listener = {
            let (index, wake) = (index.clone(), wake.clone());
            move |update: Update<'_, Work>| {
                let [before, after] = [update.before, update.after].map(|work| work.map(|work| &work.addon));
                if before != after {
                    index.relink(update.key, before, after);
                }
                if update.cause != Cause::Written {
                    let addons = before.filter(|_| before != after).into_iter().chain(after);
                    addons.for_each(|addon| wake(addon, update.cause.into()));
                }
            }
        };
        let cache = Cache::new(&source, Work::project, listener);
        Self { rest: cluster.rest().clone(), resource, cache, index, memories: Mutex::default(), wake }
    }

    pub(crate) fn progress(&self) -> &Progress {
        self.cache.progress()
    }

    pub(crate) fn plan(&self, installation: &Installation<'_>) -> Plan {
        let works = self.works_of(installation.key);
        self.remember(installation.key, |memory| plan::decide(installation, &works, memory, Instant::now()))
    }

    /// For a ManagedClusterAddOn that does not exist.
    pub(crate) fn plan_gone(&self, key: &Key) -> Plan {
        self.memories.lock().remove(key);
        plan::decide_gone(key, &self.works_of(key))
    }

    fn works_of(&self, addon: &Key) -> Vec<Arc<Work>> {
        let keys = self.index.0.lock().get(addon).cloned().unwrap_or_default();
        keys.iter().filter_map(|key| self.cache.get(key)).filter(|work| work.addon == *addon).collect()
    }

    fn remember<T>(&self, addon: &Key, with: impl FnOnce(&mut Memory) -> T) -> T {
        with(self.memories.lock().entry(addon.clone()).or_default())
    }
}

/// The sorted keys of the works of each ManagedClusterAddOn.
#[derive(Default)]
struct Index(Mutex<HashMap<Key, Vec<Key>>>);

impl Index {
    fn relink(&self, work: &Key, from: Option<&Key>, to: Option<&Key>) {
        let mut index = self.0.lock();
        if let Some(addon) = from
            && let Some(works) = index.get_mut(addon)
        {
            works.retain(|key| key != work);
            if works.is_empty() {
                index.remove(addon);
            }
        }
        if let Some(addon) = to {
            let works = index.entry(addon.clone()).or_insert_with(|| Vec::with_capacity(1));
            works.insert(works.partition_point(|key| key < work), work.clone());
        }
    }
}
