//! Begins and ends the import of a Cluster.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    crds::served_api,
    runner::Failure,
    verdict::Verdict,
};

use super::{
    DOUBT_RETRY, Pass,
    writer::{self, Tone},
};
use crate::{
    names::{CLUSTER_CRD, IMPORTED},
    objects::{Candidate, Managed, Origin, Space},
    plan::{
        admission::{self, Obstacle, Site, Wish},
        metadata::{self, Inputs},
    },
};

/// How a ManagedCluster stands with the Cluster that it was imported from, if any.
#[derive(Default)]
pub(super) struct Tie {
    /// The one to follow.
    pub(super) cluster: Option<Arc<Candidate>>,
    /// By the caches, which is not enough to act on.
    pub(super) has_ended: bool,
}

impl Pass<'_> {
    /// Gives a free name to the oldest Cluster that is ready for it, and tells the others why they wait.
    pub(super) async fn admit(&mut self, managed: &mut Option<Managed>) {
        let Some(served) = self.candidates.clone() else { return };
        for (key, cluster) in self.registrar.caches.namesakes(&served, self.name()) {
            let is_imported = managed.as_ref().and_then(Managed::origin).is_some_and(|it| it.cluster == key);
            let (tone, reason, message) =
                match (self.wish(&key, Some(&cluster)), self.obstacle(&key, managed.as_ref())) {
                    (Wish::Unclear(Some(message)), _) => (Tone::Warning, "InvalidImportLabel", message),
                    (Wish::Unclear(None) | Wish::Leave(_), _) => continue,
                    _ if is_imported => continue,
                    (_, Some(Obstacle { reason, message })) => (Tone::Warning, reason, message),
                    _ if !cluster.is_available => {
                        let message = "It is imported as soon as its control plane is available";
                        (Tone::Normal, "WaitingForControlPlane", message.to_owned())
                    }
                    _ => match self.create(&key, &cluster).await {
                        Err(Failure::Transient(why)) => {
                            let message = format!("Cannot create ManagedCluster {}: {why}", self.name());
                            self.failure.get_or_insert(Failure::Transient(message.clone()));
                            (Tone::Warning, "WriteFailed", message)
                        }
                        created => {
                            *managed = self.note(created);
                            continue;
                        }
                    },
                };
            if self.is_unsaid(&cluster.metadata.uid, &message) {
                self.event(&served.resource, &key, &cluster.metadata.uid, tone, reason, &message);
            }
        }
    }

    async fn create(&self, key: &Key, cluster: &Candidate) -> Result<Managed, Failure> {
        let inputs = Inputs {
            cluster: Some(cluster),
            is_standalone: self.is_standalone,
            now: self.now,
            ..Inputs::default()
        };
        let created = self.registrar.caches.managed.create(self.key, &metadata::new(key, inputs)).await?;
        tracing::info!("importing Cluster {key}");
        writer::read(&created)
    }

    fn wish(&self, key: &Key, cluster: Option<&Candidate>) -> Wish {
        admission::wish(cluster, self.registrar.caches.spaces.get(&Key::new("", key.namespace())).as_deref())
    }

    pub(super) fn obstacle(&self, cluster: &Key, managed: Option<&Managed>) -> Option<Obstacle> {
        let (hub, space, credential) =
            (&self.registrar.hub, self.registrar.caches.spaces.get(self.key), self.credential());
        let site = Site {
            managed,
            space: space.as_deref(),
            credential: credential.as_deref(),
            is_watched: hub.namespaces.contains(self.name()),
            is_the_managers: hub.namespace == self.name(),
        };
        admission::obstacle(cluster, site)
    }

    pub(super) fn tie(&mut self, managed: &Managed) -> Tie {
        let Some(Origin { cluster: key, uid }) = managed.origin() else { return Tie::default() };
        let is_watched = self.registrar.hub.namespaces.contains(key.namespace());
        let Some(served) = self.candidates.clone().filter(|_| is_watched) else {
            let why =
                if is_watched { "its CRD is not installed" } else { "--watch-namespaces leaves it out" };
            let message = format!(
                "Cluster {key} cannot be read, since {why}. The cluster stays until you delete this ManagedCluster"
            );
            self.warn(managed, "ClusterUnreadable", &message);
            return Tie::default();
        };
        if !matches!(served.cache.progress().now(key.namespace()), Some(Ok(()))) {
            self.look_again(DOUBT_RETRY);
            return Tie::default();
        }
        let cluster = served.cache.get(&key);
        let wish = self.wish(&key, cluster.as_deref());
        // One that was restored or made anew takes the place of the old one once it could be imported itself.
        let cluster =
            cluster.filter(|it| it.metadata.uid == uid || (wish == Wish::Import && it.is_available));
        Tie { cluster, has_ended: matches!(wish, Wish::Leave(_)) }
    }

    pub(super) async fn end_import(&mut self, managed: &mut Managed) -> Result<(), Failure> {
        let (Some(origin), Some(served)) = (managed.origin(), self.candidates.clone()) else { return Ok(()) };
        let wish = self.read_wish(&served.resource, &origin.cluster).await;
        let Wish::Leave(why) = self.check(managed, "make sure that the import has ended", wish)? else {
            return Err(Failure::Stale);
        };
        // Deleting it would have the klusterlet remove the workloads.
        if managed.is_joined() {
            if self.withdraw(managed).await? {
                self.verdicts.push(Verdict::remove(IMPORTED));
                self.write_status(managed, None).await?;
                self.tell_cluster(
                    managed,
                    Tone::Normal,
                    "Released",
                    "The ManagedCluster is left to its klusterlet",
                );
                self.patch(managed, metadata::release(managed)).await?;
                self.look_again(std::time::Duration::ZERO);
            }
            return Ok(());
        }
        let object = RawObject::identified(self.key, &managed.metadata.uid, &managed.version);
        let deleted =
            self.registrar.hub.cluster.rest().delete(&Resource::managed_clusters(), &object, None).await;
        self.check(managed, "delete the ManagedCluster", deleted)?;
        tracing::info!("detaching, since {why}");
        Ok(())
    }

    /// From the server, since the caches of two kinds may each lag.
    async fn read_wish(&self, clusters: &Resource, key: &Key) -> Result<Wish, ApiError> {
        let (rest, query, mut found) =
            (self.registrar.hub.cluster.rest(), Query::all().named(key.name()), None);
        // Unlike a get, this tells a missing Cluster from a missing kind.
        let keep = |raw| {
            found = Some(raw);
            Ok(())
        };
        rest.list(clusters, key.namespace(), &query, keep).await?;
        let space = rest.get(&Resource::namespaces(), &Key::new("", key.namespace())).await?;
        // Deleting the CRD deletes every Cluster, and says nothing about the clusters.
        let crd = rest.get(&Resource::crds(), &Key::new("", CLUSTER_CRD)).await?;
        let cluster = found.as_ref().and_then(Candidate::of);
        if crd.as_ref().and_then(served_api).is_none() || cluster.is_some() != found.is_some() {
            return Ok(Wish::Unclear(None));
        }
        Ok(admission::wish(cluster.as_ref(), space.as_ref().and_then(Space::of).as_ref()))
    }
}
