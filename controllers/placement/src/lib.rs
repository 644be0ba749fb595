//! The `placement` controller.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    controller::{Built, Context, Controller, Definition, read_flags},
    options::concurrency,
};
use futures::{FutureExt, future::BoxFuture};

/// Turns Placements into PlacementDecisions.
pub const PLACEMENT: Definition = Definition {
    name: "placement",
    on_by_default: false,
    crds: fleetwright_apis::ocm::placement_crds,
    uses: &[
        "managedclusters.cluster.open-cluster-management.io",
        "managedclustersets.cluster.open-cluster-management.io",
        "managedclustersetbindings.cluster.open-cluster-management.io",
    ],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

#[derive(Args)]
#[group(id = "placement")]
struct Flags {
    /// How many objects are worked on at once
    #[arg(long, value_name = "N", default_value = "20", value_parser = concurrency)]
    placement_concurrency: usize,
}

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        context.stopping().boxed()
    }
}
