//! The bundle workload: ManagedResources that exist before the start, each with a Secret of ten objects.

pub mod objects;
mod phases;
pub mod upstream;

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use fleetwright_testbed::{ControlPlane, Options};

use crate::report::Report;
use crate::subject::Contest;
use crate::workers::in_parallel;
use crate::{Common, seconds};

#[derive(Args)]
pub struct Settings {
    /// How many ManagedResources
    #[arg(long, value_name = "COUNT", default_value = "1000")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=50_000))]
    bundles: usize,
    /// What to measure. Converge and healthy also run when a later phase needs them
    #[arg(long, value_delimiter = ',', default_value = "converge,healthy,rest,repair,restart,floor")]
    phases: Vec<Phase>,
    /// How long to observe the subject at rest
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "120")]
    rest: Duration,
    /// How long to observe it after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "45")]
    restart: Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Phase {
    /// From the start of the process until every ResourcesApplied is True
    Converge,
    /// The driver marks the Deployments available, until every ResourcesHealthy is True
    Healthy,
    /// Nothing changes
    Rest,
    /// From sending an edit of a ConfigMap until a watch shows it reverted
    Repair,
    /// A new process finds everything in place
    Restart,
    /// The same as --floor
    Floor,
}

impl Settings {
    fn wants_any(&self, phases: &[Phase]) -> bool {
        phases.iter().any(|phase| self.phases.contains(phase))
    }
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    let (workload, prepare) = (format!("{} bundles", settings.bundles), &|| prepare(common, settings));
    let contest =
        Contest { workload, controller: "managed-resource", upstream: Some(upstream::subject), prepare };
    let common = &Common { floor: common.floor || settings.wants_any(&[Phase::Floor]), ..common.clone() };
    contest.run(common, report, |plane, subject, meter| {
        phases::run(plane, subject, meter, settings, common.timeout)
    })
}

/// A fresh control plane that holds the bundles. Without kube-controller-manager, only the subject works.
fn prepare(common: &Common, settings: &Settings) -> Result<ControlPlane> {
    eprintln!("Starting a control plane with {} bundles", settings.bundles);
    let plane = ControlPlane::start(&Options::default())?;
    plane.install_crds(&common.crds("resources"))?;
    create(&plane, settings.bundles)?;
    Ok(plane)
}

pub fn create(plane: &ControlPlane, bundles: usize) -> Result<()> {
    plane.create_namespace(objects::SOURCE)?;
    plane.create_namespace(objects::TARGET)?;
    in_parallel(bundles, |bundle| {
        plane.client().create(&objects::secret(bundle)?)?;
        plane.client().create(&objects::managed_resource(bundle))?;
        Ok(())
    })
    .map(drop)
    .context("cannot create the bundles")
}
