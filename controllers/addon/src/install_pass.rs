//! One pass over one add-on on one cluster: whether it exists, and whose it is.

use std::sync::Arc;

use fleetwright_apis::addon::names::V1BETA1;
use fleetwright_runtime::{
    Key,
    client::Resource,
    events::Subject,
    runner::{Failure, Next, Reconciler},
};
use serde_json::json;

use crate::{
    caches::cluster_topic,
    configure::Pass,
    delivery::Failed,
    kinds,
    namespaces::{self, Vigil},
    objects::{Addon, Install},
    ownership,
    plan::Assignment,
    registration::Certificates,
    shared::Shared,
    subject::Cluster,
};

pub(crate) struct Installs {
    shared: Arc<Shared>,
    certificates: Arc<Certificates>,
    vigil: Vigil,
}

impl Reconciler for Installs {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let shared = &*self.shared;
        shared.synced().await?;
        let interests = &shared.caches.wiring.installs.interests;
        interests.add(key, [cluster_topic(key.namespace())]);
        let addon = shared.caches.addons.get(&Key::new("", key.name()));
        let managed = addon.as_deref().filter(|addon| addon.is_managed());
        let assignment = managed.and_then(|addon| shared.assignment(key, &addon.metadata.uid));
        let cluster = shared.caches.clusters.get(&Key::new("", key.namespace()));

        let install = match (shared.caches.installs.get(key), managed, &assignment) {
            (Some(cached), _, Some(Assignment::Uninstall))
                if !cached.summary.is_unavailable && !cached.summary.opts_out =>
            {
                let Some(raw) = cached.raw() else { return Ok(Next::OnChange) };
                shared.hub.cluster.rest().delete(&Resource::managed_cluster_addons(), &raw, None).await?;
                tracing::info!("uninstalled, since no placement selects the cluster");
                return Ok(Next::OnChange);
            }
            (Some(cached), ..) => cached.decode().ok_or_else(|| {
                Failure::Terminal("it does not fit its schema, and is left alone".to_owned())
            })?,
            (None, Some(addon), Some(Assignment::Configure { is_selected: true, .. })) => {
                match cluster.as_deref().filter(|it| !it.is_deleted) {
                    Some(cluster) => self.create(key, addon, cluster).await?,
                    None => return self.clean_up(key).await,
                }
            }
            (None, ..) => {
                interests.set(key, []);
                return self.clean_up(key).await;
            }
        };
        self.vigil.end(key);
        let mut pass =
            Pass { shared, key, install, addon: addon.as_deref(), cluster: cluster.as_deref(), assignment };
        if let Some(addon) = managed.filter(|_| !pass.install.is_deleted()) {
            adopt(&mut pass, addon).await?;
        }
        let result = pass.run().await;
        self.certificates.addon_changed(key);
        result
    }
}

impl Installs {
    pub(crate) fn new(shared: Arc<Shared>, certificates: Arc<Certificates>) -> Self {
        Self {
            vigil: Vigil::new(&shared.hub.cluster, &shared.caches.wiring.installs.queue),
            shared,
            certificates,
        }
    }

    async fn create(&self, key: &Key, addon: &Addon, cluster: &Cluster) -> Result<Install, Failure> {
        let (Shared { hub, caches, .. }, resource) = (&*self.shared, Resource::managed_cluster_addons());
        let metadata = json!({
            "name": key.name(),
            "ownerReferences": ownership::owned_by(addon, &[]),
            "annotations": ownership::inherit(&cluster.inherited, &Default::default()),
        });
        let install =
            json!({"apiVersion": V1BETA1, "kind": resource.kind(), "metadata": metadata, "spec": {}});
        match caches.installs.create(key, &install).await {
            Ok(created) => Ok(created.parse()?),
            Err(error) if error.is_conflict() => Err(Failure::Stale),
            Err(error) => {
                if namespaces::is_cause_of(&error) {
                    self.vigil.begin(key);
                }
                let message = format!("Cannot install on cluster {:?}: {error}", key.namespace());
                let subject = Subject {
                    resource: &kinds::addons(),
                    key: &Key::new("", key.name()),
                    uid: &addon.metadata.uid,
                };
                hub.events.warning(&subject, "InstallFailed", &message);
                Err(Failure::Transient(message))
            }
        }
    }

    /// Removes what a vanished install has left in other namespaces, where no owner reference reaches.
    async fn clean_up(&self, key: &Key) -> Result<Next, Failure> {
        let Shared { hub, delivery, registration, .. } = &*self.shared;
        self.vigil.end(key);
        let works = delivery.plan_gone(key);
        if !works.has_steps() && !registration.has_objects(key) {
            return Ok(Next::OnChange);
        }
        if hub.cluster.rest().get(&Resource::managed_cluster_addons(), key).await?.is_some() {
            return Err(Failure::Stale);
        }
        registration.remove(key).await?;
        match delivery.execute(works).await {
            Ok(()) => Ok(Next::OnChange),
            Err(Failed::Stale) => Err(Failure::Stale),
            Err(Failed::Refused(verdict)) => Err(Failure::Transient(verdict.message)),
        }
    }
}

/// Gives the install its owner, and its cluster's annotations.
async fn adopt(pass: &mut Pass<'_>, addon: &Addon) -> Result<(), Failure> {
    let metadata = &pass.install.metadata;
    let owners = ownership::owned_by(addon, &metadata.owner_references);
    let inherits = pass.cluster.filter(|_| addon.uses_placements());
    let annotations = inherits
        .map(|cluster| ownership::inherit(&cluster.inherited, &metadata.annotations))
        .unwrap_or_default();
    if owners == metadata.owner_references && annotations.is_empty() {
        return Ok(());
    }
    pass.patch_metadata(json!({"ownerReferences": owners, "annotations": annotations})).await
}
