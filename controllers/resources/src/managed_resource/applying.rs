//! Applies a bundle's objects one by one, and goes on after a failure.

use std::{collections::HashSet, sync::Arc, time::Duration};

use fleetwright_apis::resources::{InventoryEntry, names};
use fleetwright_apply::{
    Equivalences, ObjectRef,
    merge::{KeyRules, Rules},
    order,
    target::{Applied, ApplyError, Policy, Target},
};
use fleetwright_runtime::client::Resource;

use super::{
    bundle::Bundle,
    conditions::Reason,
    inventory::{Wanted, reference},
    kinds::Kinds,
    manifest::{self, is_create_only},
    origin::Origin,
    pass::Pass,
};

/// Why one object was not applied.
enum Obstacle {
    /// What uses this object should wait for it.
    Failed(String),
    /// Retrying cannot help, and the cure will be announced.
    Waiting(String),
    /// It exists, but somebody else has their way with it.
    Disputed(String, Option<Duration>),
}

/// What holds for all objects of one pass.
pub(super) struct Common<'a> {
    pub(super) origin: String,
    pub(super) equivalences: Equivalences<'a>,
    pub(super) applied_before: bool,
    pub(super) kinds: Kinds<'a>,
    /// The names of the manifests whose kind or namespace is not to be found.
    pub(super) homeless: HashSet<String>,
}

impl Pass<'_> {
    /// Returns their inventory entries.
    pub(super) async fn apply_all(
        &mut self,
        all: Vec<Wanted>,
        common: &mut Common<'_>,
    ) -> Vec<InventoryEntry> {
        let (mut entries, mut failed) = (Vec::new(), Vec::<InventoryEntry>::new());
        let (mut created, mut updated) = (0, 0);
        for wanted in all {
            let object = reference(&wanted.item.entry);
            self.interests.add(object.topic());
            let result = match needed_by(&wanted, &failed) {
                Some(needed) => Err(Obstacle::Waiting(format!("it waits for {needed}"))),
                None => self.apply(&wanted, common).await,
            };
            let describe = |cause| format!("Cannot apply {object}: {cause}");
            let is_applied = result.is_ok();
            match result {
                Ok(Applied::Unchanged) => {}
                Ok(Applied::Created) => created += 1,
                Ok(Applied::Updated) => updated += 1,
                Ok(Applied::Repaired(what)) => {
                    let (subject, message) = (
                        self.bundles.subject(self.key, &self.bundle.metadata.uid),
                        format!("{object} {what}, and is restored."),
                    );
                    tracing::info!("{message}");
                    self.bundles.hub.events.normal(&subject, "DriftRepaired", &message);
                }
                Err(Obstacle::Failed(cause)) => {
                    self.outcome.report_and_retry(Reason::ApplyFailed, describe(cause));
                    failed.extend((!order::is_workload(&object)).then(|| wanted.item.entry.clone()));
                }
                Err(Obstacle::Waiting(cause)) => self.outcome.report(Reason::ApplyFailed, describe(cause)),
                Err(Obstacle::Disputed(cause, pause)) => {
                    self.outcome.report(Reason::ApplyFailed, describe(cause));
                    pause.into_iter().for_each(|pause| self.outcome.come_back_in(pause));
                }
            }
            if is_applied {
                entries.push(wanted.item.entry);
            } else if self.is_recordable(&wanted) {
                entries.push(wanted.intent());
            }
        }
        if created + updated > 0 {
            tracing::info!(created, updated, "applied");
        }
        entries
    }

    async fn apply(&mut self, wanted: &Wanted, common: &mut Common<'_>) -> Result<Applied, Obstacle> {
        let (Wanted { item, before }, bundles) = (wanted, self.bundles);
        if let Err(refusal) = self.permit.check(&item.entry.namespace) {
            common.homeless.insert(item.entry.name.clone());
            let stays = if before.is_some() { "it is left as it is, since " } else { "" };
            return Err(Obstacle::Waiting(format!("{stays}{refusal}")));
        }
        let resource = self.served_kind(&item.entry, &mut common.kinds).await;
        common.homeless.extend(resource.is_err().then(|| item.entry.name.clone()));
        let resource = resource?;
        // A kind that has only just appeared was taken to be namespaced.
        if !resource.is_namespaced() {
            self.permit.check("").map_err(Obstacle::Failed)?;
        }
        let ignored = item.ignored_fields().map_err(Obstacle::Waiting)?;
        let spec = &self.bundle.spec;
        let policy = Policy {
            owner: &common.origin,
            adopt_from: None,
            create_only: is_create_only(&item.entry).then_some(names::DESCRIPTION),
            rules: Rules {
                labels: KeyRules {
                    force: spec.force_overwrite_labels == Some(true),
                    applied: before.as_ref().map(|entry| &entry.labels),
                    exclusive_prefix: None,
                },
                annotations: KeyRules {
                    force: spec.force_overwrite_annotations == Some(true),
                    applied: before.as_ref().map(|entry| &entry.annotations),
                    exclusive_prefix: Some(names::REFERENCE_PREFIX),
                },
                scaled: item.preserved(),
                ignored: &ignored,
            },
            equivalences: &common.equivalences,
            applied_before: common.applied_before,
            is_confidential: false,
            always_update: bundles.always_update,
            on_invalid: manifest::replacement,
        };

        let object =
            self.memory.object(&bundles.target, &self.permit, &resource, &item.entry, before.is_some());
        let mut result = bundles.target.apply(object, &item.manifest, &policy).await;
        if let Err(ApplyError::OwnedBy(origin)) = &result {
            let was_ours = object.was_ours();
            self.ask_holder(origin, &reference(&item.entry), was_ours).await?;
            let object = self.memory.object(&bundles.target, &self.permit, &resource, &item.entry, true);
            result = bundles
                .target
                .apply(object, &item.manifest, &Policy { adopt_from: Some(origin), ..policy })
                .await;
        }
        if matches!(result, Err(ApplyError::NoNamespace)) {
            common.homeless.insert(item.entry.name.clone());
        }
        result.map_err(|error| match error {
            ApplyError::Contested { pause, .. } => Obstacle::Disputed(error.to_string(), Some(pause)),
            _ => Obstacle::Failed(error.to_string()),
        })
    }

    async fn served_kind(
        &self,
        entry: &InventoryEntry,
        kinds: &mut Kinds<'_>,
    ) -> Result<Arc<Resource>, Obstacle> {
        match kinds.await_definition(entry).await {
            Ok(Some(resource)) => Ok(resource),
            Ok(None) => {
                self.interests.add(Target::group_topic(reference(entry).group()));
                Err(Obstacle::Failed(format!(
                    "the cluster serves no such kind in {:?}; install its CRD, or correct apiVersion and kind",
                    entry.api_version
                )))
            }
            Err(error) => Err(Obstacle::Failed(format!("cannot discover {:?}: {error}", entry.api_version))),
        }
    }

    /// Succeeds if an object whose origin is not ours may be adopted.
    async fn ask_holder(&self, origin: &str, object: &ObjectRef<'_>, was_ours: bool) -> Result<(), Obstacle> {
        let held = |by: String| {
            Obstacle::Disputed(
                format!("it belongs to ManagedResource {by}; remove it from one of the two"),
                None,
            )
        };
        let holder = match self.bundles.origins.parse(origin) {
            Origin::Here(holder) => holder,
            // Bundles move between hubs, so the newcomer takes the object, and the other yields.
            Origin::Elsewhere if was_ours => return Err(held(format!("{origin:?} of another cluster"))),
            Origin::Elsewhere | Origin::Nobody => return Ok(()),
        };
        self.interests.add(Bundle::topic(&holder));
        // Read afresh: it may be outside the watched namespaces, or have listed the object a moment ago.
        let found = self.bundles.hub.cluster.rest().get(&self.bundles.resource, &holder).await;
        match found.and_then(|found| found.map(|raw| raw.parse::<Bundle>()).transpose()) {
            Ok(Some(bundle))
                if bundle.status.resources.iter().any(|entry| reference(entry).topic() == object.topic()) =>
            {
                Err(held(format!("\"{holder}\"")))
            }
            Ok(_) => Ok(()),
            Err(error) => Err(Obstacle::Failed(format!(
                "it may belong to ManagedResource \"{holder}\", which cannot be read: {error}; if not, remove its annotation {}",
                names::ORIGIN
            ))),
        }
    }
}

/// The first of the `failed` objects that the pods of `wanted` could not start without.
fn needed_by<'a>(wanted: &Wanted, failed: &'a [InventoryEntry]) -> Option<ObjectRef<'a>> {
    let workload = reference(&wanted.item.entry);
    if failed.is_empty() || !order::is_workload(&workload) {
        return None;
    }
    let manifest = wanted.item.manifest.value();
    failed.iter().map(reference).find(|used| order::uses(&workload, &manifest, used))
}
