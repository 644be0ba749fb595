//! The cluster-info workload: ManagedClusters that exist before the start, some of which are then collected.
//!
//! ```text
//! the lone cluster ───────────────────────▶ an API server of its own
//! --collected clusters ───────────────────▶ one shared API server
//! --hanging clusters ──▶ a frozen proxy ──▶ the shared one
//! ```
//!
//! The report's requests and server CPU are the hub's only.

pub mod objects;
mod phases;

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use fleetwright_testbed::{ControlPlane, Options, Proxy, fleet};

use crate::report::Report;
use crate::subject::Contest;
use crate::workers::in_parallel;
use crate::{Common, seconds};

#[derive(Args)]
#[group(id = "cluster-info")]
pub struct Settings {
    /// How many ManagedClusters, the collected and hanging ones included
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "3500")]
    managed_clusters: usize,
    /// How many of them lead to one shared API server with ten nodes
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "500")]
    collected: usize,
    /// How many others lead to a server that never answers
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "100")]
    hanging: usize,
    /// How long to observe the subject at rest, and after a restart. The rest with collected clusters
    /// is twice as long, which by default spans a probe of each
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "15")]
    observe: Duration,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=50_000)
}

/// The number of the cluster that shares its nodes with no other.
const LONE: usize = 0;

impl Settings {
    fn collected_numbers(&self) -> Range<usize> {
        LONE + 1..LONE + 1 + self.collected
    }

    fn hanging_numbers(&self) -> Range<usize> {
        let first = self.collected_numbers().end;
        first..first + self.hanging
    }
}

/// Where the kubeconfigs lead.
struct Remotes {
    lone: ControlPlane,
    shared: ControlPlane,
    frozen: Proxy,
}

impl Remotes {
    fn start() -> Result<Self> {
        eprintln!("Starting two control planes with {} nodes each", objects::NODES);
        let (lone, shared) = (start_with_nodes()?, start_with_nodes()?);
        let frozen = Proxy::start(shared.admin().server)?;
        frozen.freeze();
        Ok(Self { lone, shared, frozen })
    }
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    ensure!(
        common.upstream.is_none(),
        "the cluster-info workload has no upstream side, since upstream collects with an agent on each \
         cluster; leave out --upstream"
    );
    let (clusters, needed) = (settings.managed_clusters, settings.hanging_numbers().end);
    ensure!(
        clusters >= needed,
        "--managed-clusters must be at least {needed}: --collected, --hanging, and one with its own API server"
    );
    let remotes = Remotes::start()?;
    let (workload, prepare) = (format!("{clusters} ManagedClusters"), &|| prepare(common, clusters));
    let contest = Contest { workload, controller: "cluster-info", upstream: None, prepare };
    contest.run(common, report, |hub, subject, meter| {
        phases::run(hub.client(), &remotes, subject, meter, settings, common.timeout)
    })
}

fn prepare(common: &Common, clusters: usize) -> Result<ControlPlane> {
    eprintln!("Starting a control plane with {clusters} clusters");
    let hub = ControlPlane::start(&Options::default())?;
    hub.install_crds(&common.crds("internal"))?;
    fleet::install_fleet_crds(&hub, None)?;
    in_parallel(clusters, |number| create_cluster(&hub, number)).context("cannot create the clusters")?;
    Ok(hub)
}

pub fn create_cluster(hub: &ControlPlane, number: usize) -> Result<()> {
    let (managed_clusters, name) = (objects::managed_clusters(hub.client()), objects::cluster_name(number));
    hub.create_namespace(&name)?;
    managed_clusters.create(&objects::managed_cluster(number))?;
    managed_clusters.patch_status(&name, &objects::cluster_status(number))?;
    Ok(())
}

fn start_with_nodes() -> Result<ControlPlane> {
    let plane = ControlPlane::start(&Options::default())?;
    let nodes = objects::nodes(plane.client());
    for number in 0..objects::NODES {
        nodes.create(&objects::node(number))?;
    }
    Ok(plane)
}
