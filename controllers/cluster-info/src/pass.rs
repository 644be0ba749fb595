//! One pass over one cluster. Each step plans from what the one before has stored.

use std::time::Duration;

use fleetwright_apply::json::{entries, items};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    links::digest,
    runner::{Failure, Next},
    verdict,
};
use serde_json::{Value, json};

use crate::{
    caches,
    collector::Report,
    controller::Inventory,
    objects::{FINALIZER, Info, ManagedCluster, SYNCED, Slim, Versioned},
    plan::{self, Feed},
    writer::{Part, Writer},
};

pub(crate) struct Pass<'a> {
    inventory: &'a Inventory,
    cluster: Versioned<ManagedCluster>,
    clusters: Writer<'a, ManagedCluster>,
    infos: Writer<'a, Info>,
    retry_in: Option<Duration>,
    /// The first write that was refused. The other steps go on.
    refusal: Option<String>,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(inventory: &'a Inventory, key: &Key, cluster: Versioned<ManagedCluster>) -> Self {
        let Inventory { hub, caches, repeats, .. } = inventory;
        let info = Key::new(key.name(), key.name());
        Self {
            inventory,
            cluster,
            clusters: Writer {
                hub,
                repeats,
                cache: &caches.clusters,
                resource: Resource::managed_clusters(),
                key: key.clone(),
            },
            infos: Writer { hub, repeats, cache: &caches.infos, resource: caches::infos(), key: info },
            retry_in: None,
            refusal: None,
        }
    }

    /// For a ManagedCluster that is being deleted.
    pub(crate) async fn release(mut self) -> Result<Next, Failure> {
        let mut finalizers = self.cluster.object.finalizers.clone();
        finalizers.retain(|finalizer| finalizer != FINALIZER);
        if finalizers == self.cluster.object.finalizers {
            return Ok(Next::OnChange);
        }
        // Not from the cache: an Info that we missed now would stay for ever.
        let (rest, infos) = (self.inventory.hub.cluster.rest(), &self.infos);
        let deleted = match rest.get(&infos.resource, &infos.key).await {
            Ok(Some(info)) => rest.delete(&infos.resource, &info, None).await,
            other => other.map(drop),
        };
        if self.check("delete its ManagedClusterInfo", deleted)?.is_some() {
            self.patch_cluster(Part::ClusterMetadata, Some(json!({"metadata": {"finalizers": finalizers}})))
                .await?;
        }
        self.inventory.repeats.forget(&self.clusters.key);
        self.end()
    }

    pub(crate) async fn run(mut self, feed: &Feed) -> Result<Next, Failure> {
        let caches = &self.inventory.caches;
        if !self.cluster.object.finalizers.iter().any(|finalizer| finalizer == FINALIZER) {
            let patch = plan::cluster_metadata(&self.cluster.object, &Info::default(), feed);
            if !self.patch_cluster(Part::ClusterMetadata, patch).await? {
                return self.end();
            }
        }
        let cached = caches.infos.get(&self.infos.key).and_then(|info| info.unpack());
        let Some(mut info) = (if cached.is_some() { cached } else { self.create().await? }) else {
            return self.end();
        };
        if info.object.is_deleted {
            return self.end();
        }
        // Before the status, since it records which conditions are the ManagedCluster's.
        self.follow_cluster(&mut info).await?;
        self.write_status(&mut info, feed).await?;

        let before = self.cluster.version.clone();
        self.patch_cluster(
            Part::ClusterMetadata,
            plan::cluster_metadata(&self.cluster.object, &info.object, feed),
        )
        .await?;
        self.sync_client_config(&mut info).await?;
        if self.cluster.version != before {
            self.follow_cluster(&mut info).await?;
        }
        self.patch_cluster(Part::Capacity, plan::capacity(&self.cluster.object, &info.object, feed)).await?;
        self.end()
    }

    async fn create(&mut self) -> Result<Option<Versioned<Info>>, Failure> {
        let (caches, Writer { resource, key, .. }) = (&self.inventory.caches, &self.infos);
        if caches.namespaces.get(&self.clusters.key).is_none() {
            let name = key.name();
            self.warn(
                "NamespaceNotFound",
                &format!(
                    "Its ManagedClusterInfo waits for namespace {name:?}; accept the cluster, or create that"
                ),
            );
            return Ok(None);
        }
        let ca = caches.logging_ca();
        let mut info = plan::info_spec(&self.cluster.object, &Info::default(), ca.as_deref())
            .unwrap_or_else(|| json!({}));
        (info["apiVersion"], info["kind"]) = (resource.api_version().into(), resource.kind().into());
        info["metadata"]["name"] = key.name().into();
        // The server never tracks the writers of an object that was created without any field.
        if info["spec"].is_null() {
            info["spec"] = json!({});
        }
        let created = caches.infos.create(key, &info).await;
        Ok(self.check("create its ManagedClusterInfo", created)?.as_ref().map(Info::read))
    }

    async fn follow_cluster(&mut self, info: &mut Versioned<Info>) -> Result<(), Failure> {
        let ca = self.inventory.caches.logging_ca();
        let patch = plan::info_spec(&self.cluster.object, &info.object, ca.as_deref());
        self.patch_info(info, Part::InfoSpec, patch).await.map(drop)
    }

    async fn write_status(&mut self, info: &mut Versioned<Info>, feed: &Feed) -> Result<(), Failure> {
        let schema = self.inventory.caches.schema();
        let plan = |info: &Info, feed| plan::status(&self.cluster.object, info, feed, schema, verdict::now());
        let Some(patch) = plan(&info.object, feed) else { return Ok(()) };
        let before = verdict::find(&info.object.conditions, SYNCED).cloned();
        // An agent's types lack the count, so each of its reports drops it. That is no fight.
        let is_recount =
            !matches!(feed, Feed::Collector(_)) && entries(&patch).all(|(name, _)| name == "nodeCount");
        let news = if is_recount { digest(info.object.digests) } else { 0 };
        let written = self.infos.patch_after(news, info, Part::InfoStatus, patch).await;
        if let (Err(error), Feed::Collector(Some(_))) = (&written, feed)
            && matches!(error.code(), Some(400 | 403 | 413 | 422 | 500))
        {
            // What was collected does not fit, which must not look as if it were in sync.
            let advice = if error.to_string().contains("large") {
                "; lower --cluster-info-node-list-bytes"
            } else {
                ""
            };
            let failed = Feed::Collector(Some(
                Report::failure(format!("the hub refuses what was collected: {error}{advice}")).into(),
            ));
            let patch = plan(&info.object, &failed);
            self.patch_info(info, Part::InfoStatus, patch).await?;
        }
        self.note("update its ManagedClusterInfo", written)?;

        let (events, subject) = (&self.inventory.hub.events, self.infos.subject(&info.object.uid));
        match verdict::find(&info.object.conditions, SYNCED).filter(|after| before.as_ref() != Some(after)) {
            Some(after) if after.status == "False" => events.warning(&subject, "SyncFailed", &after.message),
            Some(after) if before.is_some_and(|it| it.status == "False") => {
                events.normal(&subject, "Synced", &after.message)
            }
            _ => {}
        }
        Ok(())
    }

    async fn sync_client_config(&mut self, info: &mut Versioned<Info>) -> Result<(), Failure> {
        if plan::lacks_client_config(&self.cluster.object, &info.object) {
            // The caches have only digests of CAs.
            let (configs, status) =
                (self.reread(&self.clusters, &self.cluster).await?, self.reread(&self.infos, info).await?);
            let reported = &status["status"]["distributionInfo"]["ocp"]["managedClusterClientConfig"];
            let configs = plan::client_configs(
                items(&configs["spec"]["managedClusterClientConfigs"]),
                reported,
                &info.object,
            );
            if !self
                .patch_cluster(
                    Part::ClientConfigs,
                    Some(json!({"spec": {"managedClusterClientConfigs": configs}})),
                )
                .await?
            {
                return Ok(());
            }
        }
        let url = &info.object.config.0;
        let is_due = !url.is_empty()
            && *url != info.object.last_applied_url
            && self.inventory.caches.schema().last_applied_url;
        let patch = is_due.then(|| json!({"distributionInfo": {"ocp": {"lastAppliedAPIServerURL": url}}}));
        self.patch_info(info, Part::LastAppliedUrl, patch).await.map(drop)
    }

    async fn reread<T>(&self, writer: &Writer<'_, T>, known: &Versioned<T>) -> Result<Value, Failure> {
        let read = self.inventory.hub.cluster.rest().get(&writer.resource, &writer.key).await?;
        Ok(read.filter(|read| read.version() == &*known.version).ok_or(Failure::Stale)?.parse()?)
    }

    /// Says whether the ManagedCluster is now as the patch says.
    async fn patch_cluster(&mut self, part: Part, patch: Option<Value>) -> Result<bool, Failure> {
        let Some(patch) = patch else { return Ok(true) };
        let written = self.clusters.patch(&mut self.cluster, part, patch).await;
        self.note("update it", written)
    }

    async fn patch_info(
        &mut self,
        info: &mut Versioned<Info>,
        part: Part,
        patch: Option<Value>,
    ) -> Result<bool, Failure> {
        let Some(patch) = patch else { return Ok(true) };
        let written = self.infos.patch(info, part, patch).await;
        self.note("update its ManagedClusterInfo", written)
    }

    fn note(&mut self, action: &str, written: Result<Option<Duration>, ApiError>) -> Result<bool, Failure> {
        let outcome = self.check(action, written)?;
        self.retry_in = self.retry_in.into_iter().chain(outcome.flatten()).min();
        Ok(outcome == Some(None))
    }

    /// `None` if the server refused. Any other failure ends the pass.
    fn check<T>(&mut self, action: &str, result: Result<T, ApiError>) -> Result<Option<T>, Failure> {
        match result {
            Err(error) if error.code().is_some_and(|code| !matches!(code, 404 | 409 | 429)) => {
                let message = format!("Cannot {action}: {error}");
                self.warn("WriteFailed", &message);
                self.refusal.get_or_insert(message);
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }

    /// On the ManagedCluster.
    pub(crate) fn warn(&self, reason: &str, message: &str) {
        self.inventory.hub.events.warning(&self.clusters.subject(&self.cluster.object.uid), reason, message);
    }

    fn end(self) -> Result<Next, Failure> {
        self.refusal
            .map_or(Ok(self.retry_in.map_or(Next::OnChange, Next::After)), |why| Err(Failure::Transient(why)))
    }
}
