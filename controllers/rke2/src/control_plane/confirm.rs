//! Checks the caches against the hub, before anything is done that cannot be undone.

use std::collections::BTreeSet;

use fleetwright_runtime::{
    client::{ApiError, Query},
    runner::Failure,
};
use futures::future::try_join_all;

use super::{
    machines::{Cached, Roster},
    pass::Pass,
};
use crate::{
    capi::{CLUSTER_NAME, Cluster},
    kinds,
};

impl Pass<'_> {
    /// Reads the control plane and its Machines again, and fails if the caches have missed an order or a Machine.
    pub(super) async fn confirm_hub(&mut self) -> Result<(), Failure> {
        let (rest, meta) = (self.all.hub.cluster.rest(), &self.control_plane.meta);
        let (own, clusters) = (kinds::control_planes(), self.all.contract.clusters());
        let key = meta.beside(self.control_plane.cluster_name());
        let cluster =
            async { if key.name().is_empty() { Ok(None) } else { rest.get(&clusters, &key).await } };
        let (own, cluster, roster) =
            tokio::try_join!(rest.get(&own, &self.key), cluster, self.live_roster())?;
        let uids = |roster: &Roster| Vec::from_iter(roster.machines().map(|it| it.meta.uid.clone()));
        if cluster.as_ref().and_then(Cluster::read).is_some_and(|it| it.is_paused)
            || own.is_none_or(|own| own.version() != meta.version.0)
            || (uids(&roster), &roster.foreign) != (uids(&self.roster), &self.roster.foreign)
        {
            return Err(Failure::Stale);
        }
        self.memory.census = Some(roster.machines().map(|machine| machine.meta.name.clone()).collect());
        self.roster = roster;
        Ok(())
    }

    /// A list may cost the server every Machine in the namespace. Once we know all of ours, which nobody
    /// else makes while we lead, they are read by name. Only a deletion needs to know the workers.
    async fn live_roster(&self) -> Result<Roster, ApiError> {
        let (rest, machines, meta) =
            (self.all.hub.cluster.rest(), &self.all.contract.machines(), &self.control_plane.meta);
        let mut found = Vec::new();
        if let Some(census) = self.memory.census.as_ref().filter(|_| meta.deleted.is_none()) {
            let cached = self.roster.machines().map(|machine| &machine.meta.name).chain(&self.roster.foreign);
            let keys: BTreeSet<_> = cached.chain(census).map(|name| meta.beside(name)).collect();
            let read = try_join_all(keys.iter().map(|key| rest.get(machines, key))).await?;
            found.extend(read.iter().flatten().filter_map(Cached::read));
        } else {
            let query = Query::all().labels(format!("{CLUSTER_NAME}={}", self.control_plane.cluster_name()));
            let add = |machine| {
                found.extend(Cached::read(&machine));
                Ok(())
            };
            rest.list(machines, &meta.namespace, &query, add).await?;
        }
        Ok(Roster::of(&self.control_plane, &found))
    }
}
