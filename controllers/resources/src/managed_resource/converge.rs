//! Makes the cluster match a bundle's manifests: record the intent, prune, then apply.

use std::{collections::HashSet, sync::Arc, time::Duration};

use fleetwright_apis::resources::{InventoryEntry, ManagedResourceStatus, names};
use fleetwright_apply::{
    Equivalences, ObjectRef,
    merge::{KeyRules, Rules},
    order,
    target::{Applied, ApplyError, Policy, Target},
};
use fleetwright_runtime::{
    client::{ApiError, Resource},
    runner::Failure,
};

use super::{
    bundle::Bundle,
    conditions::{self, APPLIED, Reason, State},
    content::{self, Content, ReadError},
    inventory::{self, Plan, Wanted, reference},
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
struct Common<'a> {
    origin: String,
    equivalences: Equivalences<'a>,
    applied_before: bool,
    kinds: Kinds<'a>,
}

impl Pass<'_> {
    /// Returns the status to store, without its new conditions. Those follow from the outcome.
    pub(super) async fn converge(&mut self) -> Result<ManagedResourceStatus, Failure> {
        let Some(Content { mut items, errors, checksum }) = self.read_content().await else {
            return Ok(self.bundle.status.clone());
        };
        let (bundles, spec, mut had) =
            (self.bundles, self.bundle.spec.clone(), self.bundle.status.resources.clone());
        let mut kinds = Kinds::new(&bundles.target, &items, &had);
        // The old entries too: one written before its kind was known may have the wrong scope.
        kinds.place(items.iter_mut().map(|item| &mut item.entry).chain(&mut had).collect()).await;
        let equivalences = super::bundle::equivalences(&spec);
        let plan = Plan::new(items, had, &equivalences);

        // An entry whose manifest may be among the unreadable ones is still wanted.
        let doubtful = if errors.is_empty() { &[][..] } else { &plan.dropped };
        let listed = plan.wanted.iter().map(|it| &it.item.entry).chain(doubtful);
        bundles.triggers.claims.record(self.key, self.revision, listed.map(|entry| reference(entry).topic()));

        let status = &self.bundle.status;
        let is_unchanged = plan.is_recorded()
            && status.secrets_data_checksum.as_ref() == Some(&checksum)
            && conditions::is_undisturbed(&status.conditions);
        let applied_before =
            is_unchanged && status.observed_generation == Some(self.bundle.metadata.generation);
        if !is_unchanged && !self.record_intent(&plan, &checksum).await? {
            return Ok(self.bundle.status.clone());
        }

        let Plan { wanted, dropped, released } = plan;
        // A misspelt kind must not cost the object that it was meant for.
        let misspelt: HashSet<_> = wanted
            .iter()
            .map(|it| &it.item.entry)
            .filter(|it| kinds.is_unknown(it))
            .map(|it| &it.name)
            .collect();
        let (mut entries, unwanted): (Vec<_>, _) =
            dropped.into_iter().partition(|entry| !errors.is_empty() || misspelt.contains(&entry.name));
        entries.extend(self.prune(unwanted).await);
        errors.into_iter().for_each(|error| self.outcome.report(Reason::DecodingFailed, error));
        entries.extend(self.release(released).await);
        let common = Common { origin: bundles.origins.of(self.key), equivalences, applied_before, kinds };
        entries.extend(self.apply_all(wanted, common).await);
        inventory::sort(&mut entries);
        let topics: HashSet<_> = entries.iter().map(|entry| reference(entry).topic()).collect();
        self.memory.objects.retain(|topic, _| topics.contains(topic));

        let mut status = ManagedResourceStatus { resources: entries, ..self.bundle.status.clone() };
        if self.outcome.problems.is_empty() {
            (status.secrets_data_checksum, status.observed_generation) =
                (Some(checksum), Some(self.bundle.metadata.generation));
            self.memory.announced = None;
        }
        Ok(status)
    }

    async fn read_content(&mut self) -> Option<Content> {
        let (secrets, additions) = (
            self.bundle.secrets(self.key.namespace()).collect(),
            self.bundles.additions(self.key, &self.bundle),
        );
        match content::read(self.bundles.hub.cluster.rest(), secrets, additions).await {
            Ok(content) => return Some(content),
            Err(error @ (ReadError::Missing(_) | ReadError::Failed(_, ApiError::Invalid(_)))) => {
                self.outcome.report(Reason::CannotReadSecret, error.to_string());
            }
            Err(error) => self.outcome.report_and_retry(Reason::CannotReadSecret, error.to_string()),
        }
        None
    }

    /// Lists each object before it is created, so that no crash can leak one, and marks the bundle as
    /// pending. A retry of the same content has nothing new to say. False if nothing may be applied.
    async fn record_intent(&mut self, plan: &Plan, checksum: &str) -> Result<bool, Failure> {
        let wanted = plan.wanted.iter().filter(|wanted| self.is_recordable(wanted)).map(Wanted::intent);
        let mut resources: Vec<_> =
            wanted.chain(plan.dropped.iter().chain(&plan.released).cloned()).collect();
        inventory::sort(&mut resources);
        let stored = &self.bundle.status;
        let is_retry = conditions::awaits_checks(&stored.conditions)
            && !conditions::has_status(&stored.conditions, APPLIED, "True")
            && self.memory.announced.as_ref().is_none_or(|announced| announced == checksum);
        let states = if is_retry { Vec::new() } else { State::pending(&stored.conditions).into() };
        match self.try_write_status(ManagedResourceStatus { resources, ..stored.clone() }, &states).await {
            Ok(()) => self.memory.announced = Some(checksum.to_owned()),
            Err(error) if error.status().is_none() || error.is_conflict() || error.is_not_found() => {
                return Err(error.into());
            }
            Err(error) => {
                let advice = "if it is too large, split the bundle or shorten its annotations";
                self.outcome.report_and_retry(
                    Reason::ApplyFailed,
                    format!("Nothing is applied, since the inventory cannot be stored: {error}; {advice}"),
                );
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An object that we may never touch stays out of the inventory, where it would block deletion.
    fn is_recordable(&self, wanted: &Wanted) -> bool {
        wanted.before.is_some() || self.bundles.target.namespaces().contains(&wanted.item.entry.namespace)
    }

    /// Returns their inventory entries.
    async fn apply_all(&mut self, all: Vec<Wanted>, mut common: Common<'_>) -> Vec<InventoryEntry> {
        let (mut entries, mut failed) = (Vec::new(), Vec::<InventoryEntry>::new());
        let (mut created, mut updated) = (0, 0);
        for wanted in all {
            let object = reference(&wanted.item.entry);
            self.interests.add(object.topic());
            let result = match needed_by(&wanted, &failed) {
                Some(needed) => Err(Obstacle::Waiting(format!("it waits for {needed}"))),
                None => self.apply(&wanted, &mut common).await,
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
        if !bundles.target.namespaces().contains(&item.entry.namespace) {
            return Err(Obstacle::Waiting(super::removal::OUT_OF_BOUNDS.to_owned()));
        }
        let resource = self.served_kind(&item.entry, &mut common.kinds).await?;
        let ignored =
            item.ignored_fields(self.bundle.annotation(names::IGNORE_FIELDS)).map_err(Obstacle::Waiting)?;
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
            always_update: bundles.always_update,
            on_invalid: manifest::replacement,
        };

        let object = self.memory.object(&bundles.target, &resource, &item.entry, before.is_some());
        let mut result = bundles.target.apply(object, &item.manifest, &policy).await;
        if let Err(ApplyError::OwnedBy(origin)) = &result {
            let was_ours = object.was_ours();
            self.ask_holder(origin, &reference(&item.entry), was_ours).await?;
            let object = self.memory.object(&bundles.target, &resource, &item.entry, true);
            result = bundles
                .target
                .apply(object, &item.manifest, &Policy { adopt_from: Some(origin), ..policy })
                .await;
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
