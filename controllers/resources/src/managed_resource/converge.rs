//! Makes the cluster match a bundle's manifests: record the intent, prune, then apply.

use std::collections::HashSet;

use fleetwright_apis::resources::{InventoryEntry, ManagedResourceStatus};
use fleetwright_runtime::{client::ApiError, runner::Failure};

use super::{
    applying::Common,
    conditions::{self, APPLIED, Reason, State},
    content::{self, Content, ReadError, Snapshot},
    inventory::{self, Plan, Wanted, reference},
    kinds::Kinds,
    pass::Pass,
};

impl Pass<'_> {
    /// Returns the status to store, without its new conditions. Those follow from the outcome.
    pub(super) async fn converge(&mut self) -> Result<ManagedResourceStatus, Failure> {
        let Some(Content { mut items, errors, mut snapshot }) = self.read_content().await else {
            return Ok(self.bundle.status.clone());
        };
        let checksum = match self.memory.checksum.take().filter(|(of, _)| *of == snapshot.id()) {
            Some((_, known)) => known,
            None => snapshot.checksum().await,
        };
        self.memory.checksum = errors.is_empty().then(|| (snapshot.id(), checksum.clone()));
        let (bundles, spec, mut had) =
            (self.bundles, self.bundle.spec.clone(), self.bundle.status.resources.clone());
        let mut kinds = Kinds::new(&bundles.target, &items, &had);
        // The old entries too: one written before its kind was known may have the wrong scope.
        kinds.place(items.iter_mut().map(|item| &mut item.entry).chain(&mut had).collect()).await;
        let equivalences = super::bundle::equivalences(&spec);
        let plan = Plan::new(items, had, &equivalences);

        // An entry whose manifest may be among the unreadable ones is still wanted.
        let doubtful = if errors.is_empty() { &[][..] } else { &plan.dropped };
        let listed =
            plan.wanted.iter().filter(|it| self.is_recordable(it)).map(|it| &it.item.entry).chain(doubtful);
        bundles.triggers.claims.record(self.key, self.revision, listed);

        let status = &self.bundle.status;
        let is_unchanged = plan.is_recorded()
            && status.secrets_data_checksum.as_ref() == Some(&checksum)
            && conditions::is_undisturbed(&status.conditions);
        let applied_before = is_unchanged
            && !self.memory.doubting
            && status.observed_generation == Some(self.bundle.metadata.generation);
        if !is_unchanged && !self.record_intent(&plan, &checksum).await? {
            return Ok(self.bundle.status.clone());
        }

        let Plan { wanted, dropped, released } = plan;
        let (mut entries, mut unwanted) =
            if errors.is_empty() { (Vec::new(), dropped) } else { (dropped, Vec::new()) };
        errors.into_iter().for_each(|error| self.outcome.report(Reason::DecodingFailed, error));
        entries.extend(self.release(released).await);
        // Pruning comes first, to free names and ports, unless a manifest may be a dropped one mistyped.
        let names: HashSet<_> = wanted.iter().map(|it| &it.item.entry.name).collect();
        if !unwanted.iter().any(|entry| names.contains(&entry.name)) {
            entries.extend(self.prune_as_of(&snapshot, std::mem::take(&mut unwanted)).await?);
        }
        let mut common = Common {
            origin: bundles.origins.of(self.key),
            equivalences,
            applied_before,
            kinds,
            homeless: HashSet::new(),
        };
        entries.extend(self.apply_all(wanted, &mut common).await);
        let (mistyped, unwanted): (Vec<_>, _) =
            unwanted.into_iter().partition(|entry| common.homeless.contains(&entry.name));
        entries.extend(mistyped.into_iter().chain(self.prune_as_of(&snapshot, unwanted).await?));
        inventory::sort(&mut entries);
        let topics: HashSet<_> = entries.iter().map(|entry| reference(entry).topic()).collect();
        self.memory.objects.retain(|topic, _| topics.contains(topic));

        let mut status = ManagedResourceStatus { resources: entries, ..self.bundle.status.clone() };
        if self.outcome.problems.is_empty() {
            (status.secrets_data_checksum, status.observed_generation) =
                (Some(checksum), Some(self.bundle.metadata.generation));
            (self.memory.announced, self.memory.doubting) = (None, false);
        }
        Ok(status)
    }

    /// Prunes only if the bundle and its Secrets are still as they were read.
    async fn prune_as_of(
        &mut self,
        snapshot: &Snapshot,
        entries: Vec<InventoryEntry>,
    ) -> Result<Vec<InventoryEntry>, Failure> {
        if entries.is_empty() {
            return Ok(entries);
        }
        let rest = self.bundles.hub.cluster.rest();
        let stored = rest.get(&self.bundles.resource, self.key).await?;
        if stored.is_none_or(|now| now.version() != self.bundle.metadata.resource_version)
            || !snapshot.is_current(rest).await?
        {
            return Err(Failure::Stale);
        }
        Ok(self.prune(entries).await)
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
    pub(super) fn is_recordable(&self, wanted: &Wanted) -> bool {
        wanted.before.is_some() || self.permit.covers(&wanted.item.entry)
    }
}
