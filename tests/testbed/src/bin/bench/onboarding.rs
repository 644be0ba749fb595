//! The onboarding workload: from a label on a Cluster until its add-on runs, on clusters that are new.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::Args;
use fleetwright_testbed::capi::{self, Contract, IMPORT};
use fleetwright_testbed::fleet::{ADDON_API, publish_address, report_ready};
use fleetwright_testbed::{ControlPlane, Options, PATIENCE, wait_until};
use serde_json::{Value, json};

use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{Contest, Subject};
use crate::{Common, seconds};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/fleet");
const CONTRACT: Contract = Contract::V1Beta2;

#[derive(Args)]
#[group(id = "onboarding")]
pub struct Settings {
    /// How many clusters are labelled, one after another. Each is an API server of its own
    #[arg(long, value_name = "COUNT", default_value = "5")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=20))]
    labelled: usize,
    /// How long to observe the manager at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    onboarded: Duration,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    eprintln!("Starting {} managed clusters", settings.labelled);
    let clusters: Vec<_> =
        (0..settings.labelled).map(|_| ControlPlane::start(&Options::default())).collect::<Result<_>>()?;
    let contest = Contest {
        workload: format!("{} clusters, one add-on", settings.labelled),
        controller: "addon,cluster-info,cluster-import,placement,work",
        upstream: None,
        prepare: &|| prepare(common),
    };
    contest.run(common, report, |hub, subject, meter| {
        subject.start()?;
        wait_until("the example is accepted", PATIENCE, || hub.kubectl().run(["apply", "-f", EXAMPLE]))?;
        onboard_all(hub, &clusters, subject, meter, common.timeout)?;
        meter.rest("At rest", subject, settings.onboarded)?;
        meter.restart(subject, settings.onboarded)
    })
}

fn prepare(common: &Common) -> Result<ControlPlane> {
    let hub = ControlPlane::start(&Options::default())?;
    ["addon", "cluster", "internal", "work"]
        .iter()
        .try_for_each(|family| hub.install_crds(&common.crds(family)))?;
    capi::install_cluster_crd(&hub, CONTRACT)?;
    publish_address(&hub)?;
    Ok(hub)
}

fn onboard_all(
    hub: &ControlPlane,
    clusters: &[ControlPlane],
    subject: &Subject,
    meter: &mut Meter,
    timeout: Duration,
) -> Result<()> {
    let provision = |(number, plane): (usize, &ControlPlane)| {
        capi::create_available(
            hub.client(),
            &capi::cluster(CONTRACT, "fleet", &format!("cluster-{number}")),
            plane.admin(),
        )
    };
    let objects = clusters.iter().enumerate().map(provision).collect::<Result<Vec<_>>>()?;
    let start = meter.start("Label to running add-on", Some(subject.id()?))?;
    let samples =
        objects.iter().zip(clusters).map(|(object, plane)| onboard(hub, object, plane, subject, timeout));
    let samples = samples.collect::<Result<_>>()?;
    meter.finish(start, subject.id()?, Instant::now())?.set_samples(samples);
    Ok(())
}

/// The driver reports the Deployment as ready the moment it exists, so no pod's start is counted.
fn onboard(
    hub: &ControlPlane,
    cluster: &Value,
    plane: &ControlPlane,
    subject: &Subject,
    timeout: Duration,
) -> Result<f64> {
    let name = cluster["metadata"]["name"].as_str().ok_or_else(|| anyhow!("a Cluster has no name"))?;
    let deployments = Feed::open(plane.client(), &plane.client().resource("apps/v1", "Deployment"), "")?;
    let addons =
        Feed::open(hub.client(), &hub.client().resource(ADDON_API, "ManagedClusterAddOn").within(name), "")?;

    let labelled = Instant::now();
    hub.client()
        .resource_of(cluster)
        .patch(name, &json!({"metadata": {"labels": {"env": "prod", IMPORT: "true"}}}))?;
    deployments.until(
        timeout,
        || subject.check(),
        |deployment| report_ready(plane.client(), deployment).is_ok(),
    )?;
    let runs =
        |addon: &Value| ["Available", "TokenRefreshed"].iter().all(|kind| has_condition(addon, kind, "True"));
    Ok(addons.until(timeout, || subject.check(), runs)?.duration_since(labelled).as_secs_f64())
}
