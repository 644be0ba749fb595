//! The benchmarks. Run them with `scripts/bench`.
//!
//! A workload is a module that puts a [`subject`] through phases on a fresh control plane, and records
//! each with a [`meter`]. The driver learns of progress from watches, so it adds almost no load.

mod addons;
mod admission;
mod bundles;
mod cluster_info;
mod control_planes;
mod feed;
mod floor;
mod hub;
mod meter;
mod onboarding;
mod placement;
mod policies;
mod procfs;
mod providers;
mod report;
mod subject;
mod workers;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, ValueEnum};

use crate::report::Report;

/// Measures fleetwright, or the controller that it replaces, on a real API server.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Arguments {
    #[arg(long, value_enum, default_value = "bundles")]
    workload: Workload,
    /// Also write the results, with each phase's requests by verb and resource, to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also print each phase's requests by verb and resource
    #[arg(long)]
    requests: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten, next_help_heading = "Bundle workload")]
    bundles: bundles::Settings,
    #[command(flatten, next_help_heading = "Add-on workload")]
    addons: addons::Settings,
    #[command(flatten, next_help_heading = "Cluster-info workload")]
    cluster_info: cluster_info::Settings,
    #[command(flatten, next_help_heading = "Onboarding workload")]
    onboarding: onboarding::Settings,
    #[command(flatten, next_help_heading = "Placement workload")]
    placement: placement::Settings,
    #[command(flatten, next_help_heading = "Provider workload")]
    providers: providers::Settings,
    #[command(flatten, next_help_heading = "Control-plane workload")]
    control_planes: control_planes::Settings,
    #[command(flatten, next_help_heading = "Network-policy workload")]
    policies: policies::Settings,
    #[command(flatten, next_help_heading = "Admission workload")]
    admission: admission::Settings,
    #[command(flatten, next_help_heading = "Hub workload")]
    hub: hub::Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Workload {
    /// ManagedResources of ten objects each; upstream is gardener-resource-manager
    Bundles,
    /// Three template add-ons on every cluster; upstream is OCM's `addon` binary
    Addons,
    /// ManagedClusters, some of them collected from the hub; there is no upstream side
    ClusterInfo,
    /// From a label on a Cluster until its add-on runs; there is no upstream side
    Onboarding,
    /// Placements over a large fleet; there is no upstream side
    Placement,
    /// Cluster API providers; there is no upstream side
    Providers,
    /// RKE2 control planes of three simulated Machines; there is no upstream side
    ControlPlanes,
    /// Services that call for NetworkPolicies; upstream is gardener-resource-manager
    Policies,
    /// Pods that four webhooks change; upstream is gardener-resource-manager
    Admission,
    /// Clusters, add-ons, bundles, control planes and providers in one process; there is no upstream side
    Hub,
}

/// What every workload reads.
#[derive(Args, Clone)]
struct Common {
    /// Measure this fleetwright binary [default without --upstream: a release build]
    #[arg(long, value_name = "PATH", value_parser = existing, required_unless_present = "upstream")]
    fleetwright: Option<PathBuf>,
    /// Measure this upstream binary. With --fleetwright too, one runs after the other
    #[arg(long, value_name = "PATH", value_parser = existing)]
    upstream: Option<PathBuf>,
    /// The file or folder of CRDs that both sides get [default: the repository's]
    #[arg(long, value_name = "PATH", value_parser = existing)]
    crds: Option<PathBuf>,
    /// Also measure each phase's floor: the time that a bare client needs for only the necessary writes
    #[arg(long)]
    floor: bool,
    /// Give up on a phase after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "600")]
    timeout: Duration,
    /// More flags for `fleetwright run`
    #[arg(last = true)]
    fleetwright_flags: Vec<String>,
}

impl Common {
    fn crds(&self, family: &str) -> PathBuf {
        self.crds
            .clone()
            .unwrap_or_else(|| PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../crds")).join(family))
    }
}

fn existing(path: &str) -> std::io::Result<PathBuf> {
    std::fs::canonicalize(path)
}

fn seconds(text: &str) -> Result<Duration, std::num::ParseIntError> {
    text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into()))
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, so it needs Linux");
    let mut report = Report::new()?;
    let outcome = match arguments.workload {
        Workload::Bundles => bundles::run(&arguments.common, &arguments.bundles, &mut report),
        Workload::Addons => addons::run(&arguments.common, &arguments.addons, &mut report),
        Workload::ClusterInfo => cluster_info::run(&arguments.common, &arguments.cluster_info, &mut report),
        Workload::Onboarding => onboarding::run(&arguments.common, &arguments.onboarding, &mut report),
        Workload::Placement => placement::run(&arguments.common, &arguments.placement, &mut report),
        Workload::Providers => providers::run(&arguments.common, &arguments.providers, &mut report),
        Workload::Admission => admission::run(&arguments.common, &arguments.admission, &mut report),
        Workload::ControlPlanes => {
            control_planes::run(&arguments.common, &arguments.control_planes, &mut report)
        }
        Workload::Hub => hub::run(&arguments.common, &arguments.hub, &mut report),
        Workload::Policies => policies::run(&arguments.common, &arguments.policies, &mut report),
    };

    // The phases before a failure are still worth reading.
    print!("{}", report.markdown(arguments.requests));
    if let Some(file) = &arguments.json {
        std::fs::write(file, serde_json::to_string_pretty(&report)? + "\n")
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    outcome
}
