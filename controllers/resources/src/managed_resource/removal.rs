//! Objects that a bundle no longer wants: which are deleted, which are handed over, and which stay.

use std::collections::{HashMap, HashSet};

use fleetwright_apis::resources::{InventoryEntry, ManagedResourceStatus, names};
use fleetwright_apply::{
    ObjectRef, json,
    target::{Disposal, Managed, Pruned},
};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    duration,
    runner::Failure,
};
use serde_json::{Value, json};

use super::{
    bundle::Bundle,
    conditions::{Reason, State},
    inventory::{self, reference},
    manifest::is_create_only,
    pass::Pass,
};

const WAYS_OUT: &str = "to leave it behind, set spec.keepObjects if the ManagedResource is going, else list it with \
    the annotation resources.gardener.cloud/mode: Ignore";

impl Pass<'_> {
    /// The bundle is deleted, or has changed class. Its finalizer goes once its objects have.
    pub(super) async fn leave(&mut self) -> Result<(), Failure> {
        let mut states = Vec::from(State::leaving());
        let mut status = self.bundle.status.clone();
        // With the spec as it was last applied, it is this instance that has changed class, as from `*`.
        let is_unwanted =
            self.bundle.is_deleted() || status.observed_generation != Some(self.bundle.metadata.generation);
        if is_unwanted && self.bundle.spec.keep_objects != Some(true) && !self.goes_with_its_crd().await? {
            status = ManagedResourceStatus { resources: self.prune(status.resources).await, ..status };
            let done = || {
                State::new(
                    super::conditions::APPLIED,
                    "Progressing",
                    "DeletionPending",
                    "All resources are deleted.",
                )
            };
            states.push(self.not_applied().unwrap_or_else(done));
        }
        let is_done = self.outcome.problems.is_empty();
        // Nobody would see the status of a bundle that the next write removes.
        if !(is_done && self.bundle.is_deleted() && self.bundle.metadata.finalizers.len() == 1) {
            self.write_status(status, &states).await?;
        }
        if is_done {
            let others = self
                .bundle
                .metadata
                .finalizers
                .iter()
                .filter(|finalizer| *finalizer != self.bundles.class.finalizer());
            self.patch_metadata(json!({"finalizers": others.collect::<Vec<_>>()})).await?;
        }
        Ok(())
    }

    /// Deleting the CRD deletes every bundle at once, which is no reason to think that their objects are unwanted.
    async fn goes_with_its_crd(&self) -> Result<bool, ApiError> {
        let name = Key::new("", &self.bundles.resource.to_string());
        let Some(crd) = self.bundles.hub.cluster.rest().get(&Resource::crds(), &name).await? else {
            return Ok(true);
        };
        let is_deleted = !crd.parse::<Value>()?["metadata"]["deletionTimestamp"].is_null();
        if is_deleted {
            tracing::warn!("the objects are kept, since the ManagedResource CRD is being deleted");
        }
        Ok(is_deleted)
    }

    /// Returns the entries that are still there.
    pub(super) async fn prune(&mut self, entries: Vec<InventoryEntry>) -> Vec<InventoryEntry> {
        if entries.is_empty() {
            return entries;
        }
        if let Err(error) = self.bundles.read_all_claims().await {
            let message = format!(
                "Nothing is deleted, since it is not known what other ManagedResources list: {error}"
            );
            self.outcome.report_and_retry(Reason::DeletionFailed, message);
            return entries;
        }
        let (bundles, key) = (self.bundles, self.key);
        let rules = Rules {
            origin: bundles.origins.of(key),
            managed_by: &bundles.managed_by,
            collector_is_on: bundles.collector_is_on,
            with_claims: self.bundle.spec.delete_persistent_volume_claims == Some(true),
        };
        let unmarked: HashSet<_> = entries
            .iter()
            .filter(|entry| is_create_only(entry))
            .map(|entry| reference(entry).topic())
            .collect();
        let awaited = parking_lot::Mutex::new(Vec::new());
        let decide = |object: &ObjectRef<'_>, live: &Value| {
            let wait_for = |other: Key, why: String| {
                bundles.triggers.interests.add(key, [Bundle::topic(&other)]);
                awaited.lock().push(other);
                Disposal::Wait(why)
            };
            let successor = bundles.triggers.claims.successor(object, key);
            let origin = successor.as_ref().map(|bundle| bundles.origins.of(bundle));
            let disposal = rules.decide(object, live, unmarked.contains(&object.topic()), origin);
            if let Some(heir) = successor.filter(|heir| !bundles.may_inherit(heir, key))
                && disposal != Disposal::Leave
            {
                let why = format!(
                    "it waits, since ManagedResource \"{heir}\" lists it too and is not in --trusted-namespaces; \
                     remove it from there, or hand it over with the annotation {}: Ignore",
                    names::MODE
                );
                return wait_for(heir, why);
            }
            match bundles.triggers.claims.tenant(object, live) {
                Some(tenant)
                    if matches!(disposal, Disposal::Delete { .. })
                        && live["metadata"]["deletionTimestamp"].is_null() =>
                {
                    let why = format!(
                        "it waits, since it would take objects along that ManagedResource \"{tenant}\" still lists"
                    );
                    wait_for(tenant, why)
                }
                _ => disposal,
            }
        };
        let left = self.dispose_of(entries, Reason::DeletionFailed, &decide).await;
        awaited.lock().iter().for_each(|other| self.interests.add(Bundle::topic(other)));
        left
    }

    /// Takes our marks off objects that are now in mode Ignore. Returns the entries for which that failed.
    pub(super) async fn release(&mut self, mut entries: Vec<InventoryEntry>) -> Vec<InventoryEntry> {
        // The others keep marks that bind nobody once they have left the inventory.
        entries.retain(|entry| self.permit.covers(entry));
        let origin = self.bundles.origins.of(self.key);
        let decide = |_: &ObjectRef<'_>, live: &Value| match json::annotation(live, names::ORIGIN) == origin {
            true => Disposal::Annotate(vec![(names::ORIGIN, None), (names::DESCRIPTION, None)]),
            false => Disposal::Leave,
        };
        self.dispose_of(entries, Reason::ReleaseOfOrphanedResourcesFailed, &decide).await
    }

    async fn dispose_of(
        &mut self,
        entries: Vec<InventoryEntry>,
        failure: Reason,
        decide: &(impl Fn(&ObjectRef<'_>, &Value) -> Disposal + Sync),
    ) -> Vec<InventoryEntry> {
        let target = &self.bundles.target;
        let verb = if failure == Reason::DeletionFailed { "delete" } else { "release" };
        let (mut objects, mut left) = (Vec::<(InventoryEntry, Managed)>::new(), Vec::new());
        let mut kinds = HashMap::new();
        for mut entry in entries {
            let kind = (entry.api_version.clone(), entry.kind.clone());
            if !kinds.contains_key(&kind) {
                kinds.insert(
                    kind.clone(),
                    target.cluster().discovery().resolve_any_version(&kind.0, &kind.1).await,
                );
            }
            let cause = match &kinds[&kind] {
                // A kind that is no longer served has no objects.
                Ok(None) => continue,
                Ok(Some(resource)) => {
                    inventory::place(&mut entry, resource.is_namespaced());
                    let Err(refusal) = self.permit.check(&entry.namespace) else {
                        self.interests.add(reference(&entry).topic());
                        let object = self.memory.take(target, &self.permit, resource, &entry, true);
                        objects.push((entry, object));
                        continue;
                    };
                    format!("{refusal}; {WAYS_OUT}")
                }
                Err(error) => error.to_string(),
            };
            self.outcome.report_and_retry(failure, format!("Cannot {verb} {}: {cause}", reference(&entry)));
            left.push(entry);
        }

        let results =
            target.prune(&mut objects.iter_mut().map(|(_, object)| object).collect::<Vec<_>>(), decide).await;
        let mut ended: Vec<_> = objects.into_iter().zip(results).collect();
        // What holds up the others is named first.
        ended.sort_by_key(|(_, result)| matches!(result, Ok(Pruned::Queued)));
        for ((entry, object), result) in ended {
            let name = reference(&entry);
            match result {
                Ok(Pruned::Done) => continue,
                Ok(Pruned::Queued) => {
                    self.outcome.report(Reason::DeletionPending, format!("{name} is deleted after that"))
                }
                Ok(Pruned::Pending { why, retry_in }) => {
                    let warnings = target.warnings(&name, &|topic| self.interests.add(topic)).await;
                    self.outcome
                        .report(Reason::DeletionPending, format!("{name} is being deleted: {why}{warnings}"));
                    retry_in.into_iter().for_each(|delay| self.outcome.come_back_in(delay));
                }
                Err(error) if error.code() == Some(403) && self.permit.account.is_some() => {
                    if let Ok(Some(resource)) = &kinds[&(entry.api_version.clone(), entry.kind.clone())]
                        && self.needs_nothing(resource, &entry, decide).await
                    {
                        continue;
                    }
                    self.outcome
                        .report_and_retry(failure, format!("Cannot {verb} {name}: {error}; {WAYS_OUT}"))
                }
                Err(error) => {
                    self.outcome.report_and_retry(failure, format!("Cannot {verb} {name}: {error}"))
                }
            }
            self.memory.objects.insert(name.topic(), object);
            left.push(entry);
        }
        inventory::sort(&mut left);
        left
    }

    /// Whether an object that the bundle's account may not read has gone, or never was the bundle's. A namespace
    /// that is deleted takes the account's rights along, and would otherwise wait for the bundle for ever.
    async fn needs_nothing(
        &self,
        resource: &Resource,
        entry: &InventoryEntry,
        decide: &(impl Fn(&ObjectRef<'_>, &Value) -> Disposal + Sync),
    ) -> bool {
        // Any object would pass for such a one, so the answer would tell what exists elsewhere.
        if is_create_only(entry) && entry.namespace != self.key.namespace() {
            return false;
        }
        let (query, mut is_ours) = (Query::all().named(&entry.name).metadata_only(), false);
        let each = |found: RawObject| {
            is_ours = decide(&reference(entry), &found.parse()?) != Disposal::Leave;
            Ok(())
        };
        let listed =
            self.bundles.target.cluster().rest().list(resource, &entry.namespace, &query, each).await;
        listed.is_ok() && !is_ours
    }
}

pub(super) fn is_kept(live: &Value) -> bool {
    names::is_truthy(json::annotation(live, names::KEEP_OBJECT))
}

/// Decides the fate of one unwanted object. Pure.
struct Rules<'a> {
    origin: String,
    managed_by: &'a str,
    collector_is_on: bool,
    with_claims: bool,
}

impl Rules<'_> {
    /// `unmarked` objects were created as written, without an origin. `successor` is the origin of
    /// another bundle that lists the object.
    fn decide(
        &self,
        object: &ObjectRef<'_>,
        live: &Value,
        unmarked: bool,
        successor: Option<String>,
    ) -> Disposal {
        let origin = json::annotation(live, names::ORIGIN);
        // Without any mark, it is somebody's object that we listed but never managed to adopt.
        let is_ours = origin == self.origin
            || (origin.is_empty() && (unmarked || json::label(live, names::MANAGED_BY) == self.managed_by));
        let is_collectable = matches!((object.group(), object.kind), ("", "ConfigMap" | "Secret"))
            && names::is_truthy(json::label(live, names::COLLECTABLE));
        match successor {
            _ if !is_ours => Disposal::Leave,
            Some(successor) => Disposal::Annotate(vec![(names::ORIGIN, Some(successor))]),
            None if is_kept(live) => Disposal::Leave,
            None if is_collectable && self.collector_is_on => Disposal::Leave,
            None => {
                let after = live["metadata"]["annotations"][names::FINALIZE_DELETION_AFTER]
                    .as_str()
                    .map(duration::parse)
                    .transpose();
                let finalize_after = after
                    .map(|after| after.filter(|after| !after.is_zero()))
                    .map_err(|error| format!("annotation {}: {error}", names::FINALIZE_DELETION_AFTER));
                Disposal::Delete { finalize_after, with_claims: self.with_claims }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fate(metadata: Value, unmarked: bool, successor: Option<&str>) -> Disposal {
        let rules = Rules {
            origin: "n/a".to_owned(),
            managed_by: "gardener",
            collector_is_on: true,
            with_claims: false,
        };
        let object = ObjectRef { api_version: "v1", kind: "Secret", namespace: "n", name: "x" };
        rules.decide(&object, &json!({"metadata": metadata}), unmarked, successor.map(str::to_owned))
    }

    const DELETE: Disposal = Disposal::Delete { finalize_after: Ok(None), with_claims: false };

    #[test]
    fn only_an_object_that_is_shown_to_be_ours_is_deleted() {
        assert_eq!(fate(json!({"annotations": {names::ORIGIN: "n/a"}}), false, None), DELETE);
        assert_eq!(fate(json!({"labels": {names::MANAGED_BY: "gardener"}}), false, None), DELETE);
        assert_eq!(fate(json!({}), true, None), DELETE);
        assert_eq!(fate(json!({}), false, None), Disposal::Leave);
        for other in ["n/b", "hub:n/a"] {
            assert_eq!(
                fate(json!({"annotations": {names::ORIGIN: other}}), true, Some("n/c")),
                Disposal::Leave
            );
        }
    }

    #[test]
    fn a_successor_comes_before_every_other_rule() {
        let kept = json!({"annotations": {names::ORIGIN: "n/a", names::KEEP_OBJECT: "1"}});
        assert_eq!(fate(kept.clone(), false, None), Disposal::Leave);
        assert_eq!(
            fate(kept, false, Some("n/b")),
            Disposal::Annotate(vec![(names::ORIGIN, Some("n/b".to_owned()))])
        );
    }
}
