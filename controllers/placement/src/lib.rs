//! The `placement` controller.
//!
//! ```text
//! Placement ─────────────────▶ rules ─┐
//! bindings ─▶ sets ─▶ clusters ───────┼─▶ choice ─▶ layout ─▶ moves ─▶ PlacementDecisions, then status
//! PlacementDecisions ─────────────────┘
//! ```
//!
//! Only `caches`, `controller`, `pass` and `upkeep` do I/O.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod caches;
mod choice;
mod controller;
mod layout;
mod moves;
mod objects;
mod pass;
mod rules;
mod status;
#[cfg(test)]
mod tests;
mod upkeep;

use std::time::Duration;

use clap::{ArgMatches, Args};
use fleetwright_apis::ocm::names::MANAGED_CLUSTER_CRD;
use fleetwright_runtime::{
    controller::{Built, Definition, read_flags},
    duration,
    options::concurrency,
};
use futures::FutureExt;

const SET_CRD: &str = "managedclustersets.cluster.open-cluster-management.io";
/// The kinds that say which clusters there are to choose from.
const SOURCE_CRDS: &[&str] =
    &[MANAGED_CLUSTER_CRD, SET_CRD, "managedclustersetbindings.cluster.open-cluster-management.io"];

/// Turns Placements into PlacementDecisions.
pub const PLACEMENT: Definition = Definition {
    name: "placement",
    on_by_default: false,
    crds: fleetwright_apis::ocm::placement_crds,
    uses: SOURCE_CRDS,
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

#[derive(Args)]
#[group(id = "placement")]
struct Flags {
    /// How many Placements are worked on at once
    #[arg(long, value_name = "N", default_value = "20", value_parser = concurrency)]
    placement_concurrency: usize,

    /// How long a Placement with numberOfClusters waits before it replaces a cluster that is unreachable or
    /// unavailable. Other Placements keep it for ever
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration::parse)]
    placement_outage_grace_period: Duration,
}

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}
