//! Clears the hub of a ManagedCluster that is being deleted.

use fleetwright_apis::ocm::names::WORK_CRD;
use fleetwright_runtime::{
    client::{ApiError, Query, RawObject, Resource},
    runner::Failure,
    verdict::Verdict,
};
use serde_json::json;

use super::{DOUBT_RETRY, Pass, writer::Tone};
use crate::{
    credential::delete_logins,
    job::Job,
    names::{DELETE, DELETE_PAUSED, DETACHING, HUB_KUBECONFIG, KEEP, ON_DETACH},
    objects::{Managed, Metadata},
    observer::Sight,
    plan::metadata,
};

/// For a hook on the add-on's own cluster.
const OWN_HOOK: &str = "addon-pre-delete";
/// The finalizers by which an add-on waits for work on a cluster, after either of its groups.
const HOOKS: [&str; 3] = [OWN_HOOK, "hosting-addon-pre-delete", "hosting-manifests-cleanup"];
const HOOK_GROUPS: [&str; 2] = ["addon.open-cluster-management.io", "cluster.open-cluster-management.io"];

impl Pass<'_> {
    /// While there is time to correct it.
    pub(super) fn check_on_detach(&mut self, managed: &Managed) {
        let value = managed.metadata.annotation(ON_DETACH);
        if !["", KEEP, DELETE, DELETE_PAUSED].contains(&value) {
            let message = format!(
                "Annotation {ON_DETACH} is {value:?}, so a detach keeps the workloads; make it {KEEP:?} or {DELETE:?}"
            );
            self.warn(managed, "InvalidOnDetach", &message);
        }
    }

    pub(super) async fn detach(&mut self, managed: &mut Managed) -> Result<(), Failure> {
        self.memory.errand = None;
        if !managed.is_held() {
            self.memory.be_about("");
            return Ok(());
        }
        if !self.heed_cluster(managed).await? {
            return Ok(());
        }
        // Open Cluster Management clears a klusterlet's cluster in its own way.
        if self.is_standalone || !managed.is_joined() {
            let left = self.delete_contents().await;
            if let Some(left) = self.check(managed, "delete its add-ons and works", left)? {
                return self.wait_for(&left, managed).await;
            }
        }
        if self.delete_logins(managed)? && self.withdraw(managed).await? {
            let patch = json!({"metadata": {"finalizers": managed.other_finalizers()}});
            self.patch(managed, patch).await?;
            let message = format!("ManagedCluster {} is deleted", self.name());
            self.tell_cluster(managed, Tone::Normal, "Detached", &message);
            tracing::info!("detached");
        }
        Ok(())
    }

    /// The add-ons' kubeconfigs go with the workloads, and no work lists them. False while that is under way.
    fn delete_logins(&mut self, managed: &Managed) -> Result<bool, Failure> {
        let is_served = managed.spec.hub_accepts_client
            && !managed.is_joined()
            && self.credential().is_some_and(|it| it.delivers);
        if !is_served || managed.metadata.annotation(ON_DETACH) != DELETE {
            self.memory.login_removal = None;
            return Ok(true);
        }
        let (hub, secret, uid, wake) =
            (self.registrar.hub.clone(), self.secret(), managed.metadata.uid.clone(), self.waker());
        let job = self
            .memory
            .login_removal
            .get_or_insert_with(|| Job::start(delete_logins(hub, secret, uid), wake));
        let Some(outcome) = job.outcome() else { return Ok(false) };
        self.memory.login_removal.take_if(|_| outcome.is_err());
        if let Some(why) = outcome.map_err(Failure::Transient)? {
            let message = format!("Its Secrets with label {HUB_KUBECONFIG} were not deleted: {why}");
            self.warn(managed, "WorkloadsAbandoned", &message);
        }
        Ok(true)
    }

    /// False while the ManagedCluster asks for a deletion that its Cluster has called off.
    async fn heed_cluster(&mut self, managed: &mut Managed) -> Result<bool, Failure> {
        let cluster = managed.origin().and_then(|origin| {
            self.candidates.as_ref()?.cache.get(&origin.cluster).filter(|it| it.metadata.uid == origin.uid)
        });
        let Some(cluster) = cluster else { return Ok(true) };
        self.patch(managed, metadata::spare_workloads(managed, &cluster)).await
    }

    /// A namespace that is being deleted takes no new work, so it would wait for a hook for ever.
    pub(super) async fn skip_hooks_that_cannot_run(&mut self, managed: &Managed) -> Result<(), Failure> {
        let caches = &self.registrar.caches;
        let is_doomed = managed.is_held() && caches.spaces.get(self.key).is_some_and(|it| it.is_deleted);
        let Some(served) = caches.addons.now().filter(|_| is_doomed) else { return Ok(()) };
        let rest = self.registrar.hub.cluster.rest();
        for (key, _) in self.addons().await.into_iter().flatten().filter(|(_, addon)| addon.is_deleted) {
            let Some(raw) = rest.get(&served.resource, &key).await? else { continue };
            let stripped = self.strip(&served.resource, &raw, &[OWN_HOOK]).await;
            self.check(managed, &format!("skip the hooks of ManagedClusterAddOn {key}"), stripped)?;
        }
        Ok(())
    }

    /// Describes one of those that are left. Absence is read from the server, since it cannot be undone.
    async fn delete_contents(&mut self) -> Result<Option<String>, ApiError> {
        let registrar = self.registrar;
        let mut kinds =
            Vec::from_iter(registrar.caches.addons.settled().await?.map(|it| it.resource.clone()));
        if registrar.crds.get(WORK_CRD).is_some() {
            let watch = self.memory.works.get_or_insert_with(|| registrar.caches.watch_works(&registrar.hub));
            watch.progress().settled(self.key.name()).await?;
            kinds.push(Resource::manifest_works());
        }
        let (rest, query, mut left) = (registrar.hub.cluster.rest(), Query::all().metadata_only(), None);
        for resource in kinds {
            let mut found = Vec::new();
            let keep = |raw| {
                found.push(raw);
                Ok(())
            };
            rest.list(&resource, self.name(), &query, keep).await?;
            // A work that nothing holds goes last. Its author may make it again for as long as we wait.
            let is_loose = |raw: &RawObject| {
                resource == Resource::manifest_works()
                    && Metadata::of(raw).is_some_and(|it| it.finalizers.is_empty())
            };
            found.sort_by_cached_key(is_loose);
            for raw in found {
                if left.is_some() && is_loose(&raw) {
                    break;
                }
                let finalizers = self.delete_without_hooks(&resource, &raw).await?;
                if !finalizers.is_empty() {
                    let (kind, key) = (resource.kind(), raw.key());
                    left.get_or_insert(format!("{kind} {key}, which is held by {}", finalizers.join(", ")));
                }
            }
        }
        Ok(left)
    }

    /// Returns the finalizers that still hold it.
    async fn delete_without_hooks(
        &self,
        resource: &Resource,
        raw: &RawObject,
    ) -> Result<Vec<String>, ApiError> {
        // First, since a hook starts as soon as an add-on is deleted with its finalizer.
        let stripped = self.strip(resource, raw, &HOOKS).await?;
        let raw = stripped.as_ref().unwrap_or(raw);
        let mut metadata = Metadata::of(raw).unwrap_or_default();
        if !metadata.is_deleted() {
            self.registrar.hub.cluster.rest().delete(resource, raw, None).await?;
        }
        // An object that went with its last finalizer is returned as it was before.
        metadata.finalizers.retain(|it| !is_one_of(&HOOKS, it));
        Ok(metadata.finalizers)
    }

    /// `None` if it has none of those finalizers.
    async fn strip(
        &self,
        resource: &Resource,
        raw: &RawObject,
        hooks: &[&str],
    ) -> Result<Option<RawObject>, ApiError> {
        let mut finalizers = Metadata::of(raw).unwrap_or_default().finalizers;
        if finalizers.extract_if(.., |it| is_one_of(hooks, it)).count() == 0 {
            return Ok(None);
        }
        let patch = json!({"metadata": {"resourceVersion": raw.version(), "finalizers": finalizers}});
        self.registrar.hub.cluster.rest().patch(resource, &raw.key(), &patch).await.map(Some)
    }

    async fn wait_for(&mut self, left: &str, managed: &mut Managed) -> Result<(), Failure> {
        self.look_again(DOUBT_RETRY);
        let prunes = managed.metadata.annotation(ON_DETACH) == DELETE;
        if let Some(Sight::Down { why, since }) = self.observe(managed, prunes) {
            let patience = self.registrar.flags.detach_timeout.saturating_sub(since.elapsed());
            if patience.is_zero() {
                return self.abandon_workloads(managed, &why).await;
            }
            self.look_again(patience);
        }
        let advice = if prunes {
            format!(". To leave the workloads on the cluster instead, remove annotation {ON_DETACH}")
        } else {
            String::new()
        };
        self.verdicts.push(Verdict::new(
            DETACHING,
            "True",
            "Detaching",
            format!("Waiting for {left}{advice}"),
        ));
        self.write_status(managed, None).await
    }

    /// Either change has `work` let go. A Secret that somebody else made is not ours to delete.
    async fn abandon_workloads(&mut self, managed: &mut Managed, why: &str) -> Result<(), Failure> {
        self.delete_credential(managed).await?;
        self.patch(managed, json!({"metadata": {"annotations": {ON_DETACH: null}}})).await?;
        let message = format!("Its workloads were not deleted, since it does not answer: {why}");
        self.warn(managed, "WorkloadsAbandoned", &message);
        self.tell_cluster(managed, Tone::Warning, "WorkloadsAbandoned", &message);
        Ok(())
    }
}

fn is_one_of(hooks: &[&str], finalizer: &str) -> bool {
    finalizer
        .split_once('/')
        .is_some_and(|(group, name)| HOOK_GROUPS.contains(&group) && hooks.contains(&name))
}
