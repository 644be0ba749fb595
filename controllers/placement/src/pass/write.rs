//! Carries out the steps. Each names the version that was planned from, so a stale plan stops at once.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Resource},
    crds::served_api,
    fight,
    runner::Failure,
};
use serde_json::{Value, json};

use super::{Pass, observe::Neighbours};
use crate::{SOURCE_CRDS, moves::Step, objects::Decision};

impl Pass<'_> {
    /// Deleting a CRD deletes all its objects, which says nothing about any cluster. The server is asked,
    /// since their watches may be ahead of that of the CRDs.
    pub(super) async fn confirm_sources(&self) -> Result<(), Failure> {
        for name in SOURCE_CRDS {
            let crd = self.scheduler.hub.cluster.rest().get(&Resource::crds(), &Key::new("", name)).await?;
            if crd.as_ref().and_then(served_api).is_none() {
                return Err(Failure::Transient(format!(
                    "no cluster is dropped, since CRD {name} was deleted"
                )));
            }
        }
        Ok(())
    }

    /// Stops at the first failure, since the later steps count on the earlier.
    pub(super) async fn write(&self, steps: &[Step<'_>], neighbours: &Neighbours<'_>) -> Result<(), Failure> {
        let mut stored: HashMap<_, _> =
            neighbours.all.iter().map(|it| (it.name.as_str(), it.clone())).collect();
        for step in steps {
            let name = step.decision();
            match self.take(step, stored.get(name).map(Arc::as_ref)).await {
                Ok(written) => stored.extend(written.map(|raw| (name, Arc::new(Decision::read(&raw))))),
                Err(error) if error.is_conflict() || error.is_not_found() => return Err(Failure::Stale),
                Err(error) => {
                    return Err(Failure::Transient(format!(
                        "PlacementDecision {name} cannot be written: {error}"
                    )));
                }
            }
        }
        Ok(())
    }

    async fn take(&self, step: &Step<'_>, stored: Option<&Decision>) -> Result<Option<RawObject>, ApiError> {
        let (cache, kind) = (&self.scheduler.caches.decisions, Resource::placement_decisions());
        let key = Key::new(self.key.namespace(), step.decision());
        let (uid, version) = stored.map_or(("", ""), |it| (it.uid.as_str(), it.version.0.as_str()));
        let marks = |group| Decision::marks(self.key.name(), &self.placement.uid, group, stored);
        match step {
            Step::Create(name, group) => {
                let mut metadata = marks(group);
                metadata["name"] = json!(name);
                let object =
                    json!({"apiVersion": kind.api_version(), "kind": kind.kind(), "metadata": metadata});
                cache.create(&key, &object).await.map(Some)
            }
            Step::Mark(_, group) => {
                cache.patch(&key, version, json!({"metadata": marks(group)})).await.map(Some)
            }
            Step::List(_, clusters) => {
                let listed =
                    Value::from_iter(clusters.iter().map(|it| json!({"clusterName": it, "reason": ""})));
                cache.patch_status(&key, version, json!({"decisions": listed})).await.map(Some)
            }
            Step::Delete(_) => {
                let object = RawObject::identified(&key, uid, version);
                self.scheduler.hub.cluster.rest().delete(&kind, &object, None).await.map(|()| None)
            }
        }
    }

    /// How long `outcome` must wait because somebody keeps undoing it. `first` is its first step, if any.
    pub(super) async fn pause(&self, outcome: u64, first: Option<&Step<'_>>) -> Option<Duration> {
        let pause = self.scheduler.pause(self.key, outcome)?;
        if self.scheduler.is_first_complaint(self.key) {
            let rival = self.rival(first).await.unwrap_or_default();
            let advice = "stop that writer, or have the Placement opt out";
            self.warn("Contested", &format!("Its decisions or status keep being undone{rival}; {advice}"));
        }
        Some(pause)
    }

    async fn rival(&self, step: Option<&Step<'_>>) -> Option<String> {
        let (kind, key) = match step {
            Some(step) => (Resource::placement_decisions(), Key::new(self.key.namespace(), step.decision())),
            None => (Resource::placements(), self.key.clone()),
        };
        let object: Value = self.scheduler.hub.cluster.rest().get(&kind, &key).await.ok()??.parse().ok()?;
        Some(fight::rival(&object, matches!(step, None | Some(Step::List(..)))))
    }
}
