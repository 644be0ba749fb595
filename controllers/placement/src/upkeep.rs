//! The conditions of sets and bindings, on a hub where no Open Cluster Management writes them.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    crds::InstalledCrds,
    runner::{Failure, Next, Reconciler},
    verdict::{self, Verdict},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use crate::{
    SET_CRD,
    caches::Caches,
    objects::{Binding, ClusterSet},
    status,
};

const EMPTY: &str = "ClusterSetEmpty";
const BOUND: &str = "Bound";
const INVALID: &str = "Misconfigured";

pub(crate) struct Upkeep {
    pub(crate) caches: Arc<Caches>,
    pub(crate) crds: Arc<InstalledCrds>,
}

impl Reconciler for Upkeep {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        if !Self::is_needed(&self.crds) {
            return Ok(Next::OnChange);
        }
        self.caches.settled(key.namespace()).await?;
        let Caches { sets, bindings, .. } = &*self.caches;
        if let Some(set) = sets.get(key)
            && let Some(status) = changed(&set.conditions, &self.emptiness(&set))
        {
            sets.patch_status(key, &set.version.0, status).await?;
        }
        if let Some(binding) = bindings.get(key)
            && let Some(status) = changed(&binding.conditions, &self.boundness(key.name(), &binding))
        {
            bindings.patch_status(key, &binding.version.0, status).await?;
        }
        Ok(Next::OnChange)
    }
}

impl Upkeep {
    pub(crate) fn is_needed(crds: &InstalledCrds) -> bool {
        crds.get(SET_CRD).is_some_and(|crd| crd.is_ours())
    }

    /// It gives no count, which would cost a write for every cluster that comes or goes.
    fn emptiness(&self, set: &ClusterSet) -> Verdict {
        if let Err(why) = &set.members {
            return Verdict::new(EMPTY, "Unknown", INVALID, why);
        }
        let mut has_member = false;
        self.caches
            .clusters
            .for_each("", |_, it| has_member = has_member || it.traits.iter().any(|it| set.has(it)));
        if has_member {
            Verdict::new(EMPTY, "False", "ClustersSelected", "It has clusters")
        } else {
            Verdict::new(EMPTY, "True", "NoClusterMatched", "No cluster has the labels that it asks for")
        }
    }

    fn boundness(&self, name: &str, binding: &Binding) -> Verdict {
        if let Some(why) = binding.mistake() {
            Verdict::new(BOUND, "False", INVALID, why)
        } else if self.caches.sets.get(&Key::new("", name)).is_some() {
            Verdict::new(BOUND, "True", "ClusterSetBound", "Placements of this namespace may use the set")
        } else {
            Verdict::new(BOUND, "False", "ClusterSetNotFound", format!("Create the ManagedClusterSet {name}"))
        }
    }
}

fn changed(stored: &[Condition], verdict: &Verdict) -> Option<Value> {
    let mut conditions = stored.to_vec();
    status::record(verdict, verdict.reason != INVALID, &mut conditions, verdict::now())
        .then(|| json!({"conditions": conditions}))
}
