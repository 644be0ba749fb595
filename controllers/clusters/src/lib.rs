//! The `cluster-import` controller: registers clusters on the hub, and vouches for them, with no agent.
//!
//! ```text
//! Cluster, Namespace, ManagedCluster, Secret, Lease, add-ons ─▶ caches ─┐
//! remote cluster ─watches─▶ observer (a task each) ─▶ Sight ────────────┼─▶ pass ─▶ plan (pure) ─▶ writes
//! remote cluster ◀─TokenRequest─ credential (a task when needed) ───────┘
//! ```
//!
//! A pass is about one name: the ManagedCluster, its namespace, and every Cluster that is called so. None
//! waits for a remote cluster.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod caches;
mod controller;
mod credential;
mod flags;
mod job;
mod names;
mod objects;
mod observer;
mod pass;
mod plan;

use clap::{ArgMatches, Args};
use fleetwright_apis::ocm::names::MANAGED_CLUSTER_CRD;
use fleetwright_runtime::controller::{Built, Definition, read_flags};
use futures::FutureExt;

use crate::flags::Flags;

/// Registers clusters on the hub, with no agent.
pub const CLUSTER_IMPORT: Definition = Definition {
    name: "cluster-import",
    on_by_default: false,
    crds: Vec::new,
    uses: &[MANAGED_CLUSTER_CRD],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}
