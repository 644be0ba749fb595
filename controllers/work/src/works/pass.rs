//! One look at one work: whether its cluster is ours, and whether the work stays or leaves.

use std::{sync::Arc, time::Duration};

use fleetwright_apply::refusal;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    runner::{Failure, Next},
    verdict,
};
use serde_json::Value;

use super::{
    Works,
    memory::Memory,
    record::{self, Entry},
    site::Site,
    spec::Spec,
    status::{self, Moment, Said},
    work::{FINALIZER, KLUSTERLET_FINALIZER, Work},
    writer::deleting,
};
use crate::clusters::{Access, Connection, Unserved};

/// How often to look at what we do not watch.
const UNWATCHED_PERIOD: Duration = Duration::from_secs(60);

const UNREACHABLE: &str = "ClusterUnreachable";
const NOT_SERVED: &str = "ClusterNotServed";

pub(super) struct Pass<'a> {
    pub(super) works: &'a Works,
    pub(super) key: &'a Key,
    /// As we last read or wrote it.
    pub(super) work: Work,
    pub(super) memory: &'a mut Memory,
}

/// Why a pass ends before it has been through all objects.
pub(super) enum Halt {
    Hub(Failure),
    /// The cluster has not answered.
    Silence(String),
    /// Only an edit of the work can help.
    Refused(String),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Hub(failure)
    }
}

impl Pass<'_> {
    pub(super) async fn run(mut self) -> Result<Next, Failure> {
        let result = if self.work.is_deleted() { self.leave().await } else { self.stay().await };
        match result {
            Ok(Next::OnChange) if self.memory.has_unwatched() => Ok(Next::After(UNWATCHED_PERIOD)),
            Ok(next) => Ok(next),
            Err(Halt::Hub(failure)) => Err(failure),
            Err(Halt::Refused(why)) => {
                let said = match self.work.is_deleted() {
                    true => deleting(format!("Nothing is deleted: {why}.")),
                    false => Said::not_applied(format!("Nothing is applied: {why}.")),
                };
                self.say(&[said]).await?;
                Err(Failure::Terminal(why))
            }
            Err(Halt::Silence(why)) => match &self.memory.site {
                Some(site) if !site.connection.is_lost() => {
                    site.connection.doubt();
                    self.say_waiting(UNREACHABLE, &why).await?;
                    Err(Failure::Transient(why))
                }
                // The next pass learns why.
                _ => Err(Failure::Stale),
            },
        }
    }

    async fn stay(&mut self) -> Result<Next, Halt> {
        let access = self.works.clusters.get(self.cluster()).await.map_err(|_| Failure::Stale)?;
        if let Access::Ready(connection) = access {
            let site = self.enter(connection);
            return self.deliver(&site).await;
        }
        self.memory.move_to(None);
        match access {
            // Without it, the work can go whether or not we still run.
            Access::NotOurs(Unserved::Klusterlet) => self.drop_finalizers(&[FINALIZER]).await?,
            Access::NotOurs(Unserved::Detaching) | Access::Connecting | Access::Ready(_) => {}
            // The status is still that agent's.
            _ if self.work.holds(KLUSTERLET_FINALIZER) => {}
            Access::NotOurs(why) => self.say_waiting(NOT_SERVED, &why.to_string()).await?,
            Access::Waiting(why) => self.say_waiting(UNREACHABLE, &why).await?,
        }
        Ok(Next::OnChange)
    }

    async fn leave(&mut self) -> Result<Next, Halt> {
        let (clusters, cluster) = (&self.works.clusters, self.key.namespace());
        if self.work.holds(FINALIZER)
            && !self.work.holds(KLUSTERLET_FINALIZER)
            && record::read(self.work.record()).is_ok_and(|recorded| recorded.is_empty())
        {
            self.drop_finalizers(&[FINALIZER]).await?;
        }
        if !self.work.holds(FINALIZER) {
            self.memory.move_to(None);
            // We have applied nothing of it, and the klusterlet that did is no longer there to let it go.
            if self.work.holds(KLUSTERLET_FINALIZER)
                && matches!(clusters.get(cluster).await.map_err(|_| Failure::Stale)?, Access::Ready(_))
            {
                self.release("it was applied by a klusterlet that has gone", &[KLUSTERLET_FINALIZER]).await?;
            }
            return Ok(Next::OnChange);
        }
        match clusters.for_removal(cluster).await.map_err(Failure::from)? {
            Access::NotOurs(why @ Unserved::NotAccepted) => {
                self.say_waiting(NOT_SERVED, &why.to_string()).await?
            }
            Access::NotOurs(Unserved::NoSecret) => {
                self.release("its cluster's Secret is gone or unlabelled", &[]).await?
            }
            Access::NotOurs(Unserved::NoCluster) => self.release("its ManagedCluster is gone", &[]).await?,
            Access::NotOurs(why) => self.release(&why.to_string(), &[]).await?,
            _ if self.is_swept_away().await? => {
                self.release("its namespace or CRD is being deleted", &[]).await?
            }
            Access::Connecting => self.memory.move_to(None),
            Access::Waiting(why) => {
                self.memory.move_to(None);
                self.say_waiting(UNREACHABLE, &why).await?;
            }
            Access::Ready(connection) => {
                let site = self.enter(connection);
                return self.withdraw(&site).await;
            }
        }
        Ok(Next::OnChange)
    }

    async fn withdraw(&mut self, site: &Site) -> Result<Next, Halt> {
        let spec = Spec::read(self.work.spec()).map_err(Halt::Refused)?;
        let recorded = record::read(self.work.record()).map_err(Halt::Refused)?;
        self.follow(recorded.iter().map(Entry::object));
        let pruning = self.prune(site, &spec, recorded).await?;
        self.memory.objects.clear();
        self.memory.followed.clear();
        if pruning.left.is_empty() {
            self.memory.move_to(None);
            self.drop_finalizers(&[FINALIZER, KLUSTERLET_FINALIZER]).await?;
            return Ok(Next::OnChange);
        }
        let message = status::summary(&pruning.problems);
        self.say(&[deleting(&message)]).await?;
        if pruning.has_failed {
            return Err(Failure::Transient(message).into());
        }
        Ok(if pruning.awaits_peer { Next::After(UNWATCHED_PERIOD) } else { Next::OnChange })
    }

    /// Deleting either deletes every work at once, which is no reason to think that their objects are unwanted.
    async fn is_swept_away(&self) -> Result<bool, Failure> {
        let holders = [
            (Resource::crds(), self.works.resource.to_string()),
            (Resource::namespaces(), self.cluster().to_owned()),
        ];
        for (resource, name) in holders {
            let found = self.works.hub.cluster.rest().get(&resource, &Key::new("", &name)).await?;
            let found = found.map(|raw| raw.parse::<Value>()).transpose()?;
            if found.is_none_or(|holder| !holder["metadata"]["deletionTimestamp"].is_null()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn release(&mut self, why: &str, others: &[&str]) -> Result<(), Failure> {
        self.memory.move_to(None);
        self.drop_finalizers(&[&[FINALIZER], others].concat()).await?;
        self.note("Released", &format!("The work's objects stay on the cluster, since {why}."));
        Ok(())
    }

    fn enter(&mut self, connection: Connection) -> Arc<Site> {
        let site = self.works.site(self.cluster(), connection);
        self.memory.move_to(Some(&site));
        site
    }

    pub(super) fn cluster(&self) -> &str {
        self.key.namespace()
    }

    pub(super) fn moment(&self) -> Moment {
        Moment { generation: self.work.generation(), now: verdict::now() }
    }
}

/// An admission webhook that refuses a write may quote the object.
pub(super) fn describe(resource: &Resource, error: &ApiError) -> String {
    refusal::describe(*resource == Resource::secrets(), error)
}
