//! The other works of a cluster, as the hub has them now, and which of them are about to go.

use fleetwright_apis::addon::names::HOSTING_CLUSTER;
use fleetwright_apply::json::{annotation, items, text};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource},
    runner::Failure,
};
use serde_json::Value;

use super::{
    pass::Pass,
    record::{self, Entry},
    sharing::{Peer, is_container},
    work::{FINALIZER, Kin, Work},
};

impl Pass<'_> {
    /// Reads the cluster's works afresh, since one may have asked for an object a moment ago.
    pub(super) async fn read_works(&self) -> Result<Vec<Work>, Failure> {
        let (mut works, mut is_current) = (Vec::new(), false);
        let each = |raw: RawObject| {
            is_current |= raw.uid() == self.work.uid() && raw.version() == self.work.version();
            works.extend(Work::of(&raw));
            Ok(())
        };
        self.works.hub.cluster.rest().list(&self.works.resource, self.cluster(), &Query::all(), each).await?;
        if is_current { Ok(works) } else { Err(Failure::Stale) }
    }

    pub(super) async fn peers_among(&self, works: &[Work]) -> Result<Vec<Peer>, Failure> {
        let (mut is_detaching, mut lost) = (false, None);
        let holds_others = |entries: Vec<Entry>| entries.iter().any(|it| is_container(&it.object()));
        if self.work.is_deleted() && record::read(self.work.record()).is_ok_and(holds_others) {
            is_detaching = self.is_detaching().await?;
            if let Some(kin) = self.work.kin()
                && works.iter().any(|it| !it.is_deleted() && it.kin() == Some(kin))
                && self.has_lost(kin).await?
            {
                lost = Some(kin);
            }
        }
        let peer = |work: &Work| {
            // A detach deletes a work without a finalizer last.
            let is_doomed = (is_detaching && work.holds(FINALIZER)) || (lost.is_some() && work.kin() == lost);
            Some(Peer { is_doomed, ..Peer::of(work.name(), work)? })
        };
        Ok(works.iter().filter_map(peer).collect())
    }

    async fn is_detaching(&self) -> Result<bool, Failure> {
        let (rest, key) = (self.works.hub.cluster.rest(), Key::new("", self.cluster()));
        let found = rest.get(&Resource::managed_clusters(), &key).await?;
        let found = found.map(|raw| raw.parse::<Value>()).transpose()?;
        Ok(found.is_some_and(|it| !it["metadata"]["deletionTimestamp"].is_null()))
    }

    /// Whether all works of that add-on are being deleted from this cluster.
    async fn has_lost(&self, kin: Kin<'_>) -> Result<bool, Failure> {
        let hub = &self.works.hub;
        let key = match kin {
            Kin::Owned { name, .. } => Key::new(self.cluster(), name),
            Kin::Hosted { cluster, name } => Key::new(cluster, name),
        };
        if !hub.namespaces.contains(key.namespace()) {
            return Ok(false);
        }
        let Some(addon) = hub.cluster.rest().get(&Resource::managed_cluster_addons(), &key).await? else {
            return Ok(true);
        };
        let addon: Value = addon.parse()?;
        let metadata = &addon["metadata"];
        let holds = |name: &str| items(&metadata["finalizers"]).iter().any(|it| text(it).ends_with(name));
        Ok(match kin {
            Kin::Owned { uid, .. } => metadata["uid"] != uid || holds("foregroundDeletion"),
            Kin::Hosted { .. } => {
                annotation(&addon, HOSTING_CLUSTER) != self.cluster()
                    || (!metadata["deletionTimestamp"].is_null() && !holds("/hosting-addon-pre-delete"))
            }
        })
    }
}
