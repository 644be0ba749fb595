//! The `cluster-info` controller: one ManagedClusterInfo per ManagedCluster, filled by an agent or from the hub.
//!
//! ```text
//! remote cluster ─watches─▶ collector (a task each) ─▶ Report ─┐
//!                                                              ├─▶ pass ─▶ plan (pure) ─▶ patches
//! ManagedCluster, ManagedClusterInfo ─▶ caches ────────────────┘
//! ```
//!
//! No pass waits for a remote cluster: it takes whatever that cluster's collector last reported.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod caches;
mod collector;
mod controller;
mod fields;
mod flags;
mod objects;
mod pass;
mod plan;
mod writer;

use clap::{ArgMatches, Args};
use fleetwright_apis::ocm::names::MANAGED_CLUSTER_CRD;
use fleetwright_runtime::controller::{Built, Definition, read_flags};
use futures::FutureExt;

use crate::flags::Flags;

/// Keeps an inventory of every managed cluster.
pub const CLUSTER_INFO: Definition = Definition {
    name: "cluster-info",
    on_by_default: true,
    crds: fleetwright_apis::cluster_info::crds,
    uses: &[MANAGED_CLUSTER_CRD],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}
