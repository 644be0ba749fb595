//! Bringing control planes up, and taking them down.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use fleetwright_testbed::rke2::{self, Authorities, ClusterOptions, HostPlan, Hosts, Sim, SimCluster, Site};
use fleetwright_testbed::{Client, ControlPlane, wait_until};

use super::steps::Timeline;
use super::{CONTRACT, NAMESPACE, NODES};
use crate::Common;
use crate::subject::Subject;

const TEMPLATE: &str = "server";

pub fn prepare(hub: &ControlPlane, common: &Common) -> Result<()> {
    for family in ["bootstrap", "controlplane"] {
        hub.install_crds(&common.crds(family))?;
    }
    rke2::install_crds(hub, CONTRACT, None)?;
    hub.create_namespace(NAMESPACE)?;
    hub.client().create(&rke2::machine_template(NAMESPACE, TEMPLATE))?;
    Ok(())
}

/// The workload cluster that all control planes share.
pub fn start_site() -> Result<Site> {
    eprintln!("Starting a workload cluster");
    let mut site = Site::start(Authorities::new()?)?;
    NODES.iter().try_for_each(|node| site.boot_server(node, node))?;
    Ok(site)
}

pub struct Nursery<'a> {
    client: &'a Client,
    sim: Sim,
    site: &'a Site,
    pub(super) timeline: Timeline,
}

impl<'a> Nursery<'a> {
    pub fn start(client: &'a Client, site: &'a Site) -> Result<Self> {
        Ok(Self {
            client,
            site,
            sim: Sim::start(client, CONTRACT, NAMESPACE)?,
            timeline: Timeline::record(client)?,
        })
    }

    /// Returns once these are ready. All lower numbers must have been raised before.
    pub fn raise(
        &self,
        numbers: Range<usize>,
        at_once: usize,
        subject: &Subject,
        timeout: Duration,
    ) -> Result<Vec<SimCluster>> {
        let await_finished = |wanted: usize| {
            let is_done = || subject.check().is_err() || self.timeline.finished() >= wanted;
            wait_until(&format!("{wanted} control planes are ready"), timeout, is_done)
                .and_then(|()| subject.check())
        };
        let mut clusters = Vec::new();
        for number in numbers.clone() {
            await_finished((number + 1).saturating_sub(at_once))?;
            let cluster = self.cluster(&format!("cluster-{number}"))?;
            cluster.supply(self.site.authorities())?;
            cluster.plan_hosts(NODES.map(HostPlan::named));
            cluster.release_infrastructure();
            clusters.push(cluster);
        }
        await_finished(numbers.end)?;
        Ok(clusters)
    }

    /// A Cluster and its control plane, which wait for their infrastructure.
    pub fn cluster(&self, name: &str) -> Result<SimCluster> {
        let hosts = Hosts::Imagined { port: Some(self.site.endpoint().port()) };
        self.client.create(&rke2::control_plane(NAMESPACE, name, 3, "v1.34.1+rke2r1", TEMPLATE))?;
        self.sim.cluster(name, ClusterOptions { hold_infrastructure: true, ..ClusterOptions::new(hosts) })
    }

    /// Returns once it is gone.
    pub fn delete(&self, cluster: SimCluster, timeout: Duration) -> Result<()> {
        let clusters = self.client.resource(CONTRACT.api_version(), "Cluster").within(NAMESPACE);
        clusters.delete(cluster.name())?;
        wait_until("the Cluster is gone", timeout, || matches!(clusters.find(cluster.name()), Ok(None)))
    }
}
