//! The `rke2-bootstrap` controller: turns an RKE2Config into the Secret that a machine boots from.
//!
//! ```text
//! RKE2Config ─▶ pass ─▶ references ─▶ render ─▶ first_server ─▶ Secret ─▶ status
//! ```
//!
//! Data is made once. After that only the config's conditions stay in memory, for the metrics.

mod controller;
mod first_server;
mod objects;
mod pass;
mod references;
mod rehearsal;
mod render;
mod status;

use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    controller::{Built, Definition, read_flags},
    options::{Switch, concurrency},
};
use futures::FutureExt;
pub(crate) use rehearsal::rehearse;
pub(crate) use status::fault;

/// Makes the bootstrap data of RKE2 nodes.
pub const RKE2_BOOTSTRAP: Definition = Definition {
    name: "rke2-bootstrap",
    on_by_default: true,
    crds: fleetwright_apis::rke2::bootstrap_crds,
    uses: crate::capi::CRDS,
    convert: Some(crate::admission::convert),
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

#[derive(Args, Clone, Copy)]
#[group(id = "rke2-bootstrap")]
pub(crate) struct Flags {
    /// How many RKE2Configs are worked on at once
    #[arg(
        id = "rke2-bootstrap-concurrency", long = "rke2-bootstrap-concurrency", value_name = "N", default_value = "20",
        value_parser = concurrency
    )]
    concurrency: usize,

    /// Let bootstrap data draw on Secrets and ConfigMaps of other namespaces
    #[arg(
        id = "rke2-bootstrap-cross-namespace-references",
        long = "rke2-bootstrap-cross-namespace-references",
        switch(true)
    )]
    cross_namespace_references: bool,
}

fn build(flags: &ArgMatches) -> Built {
    let flags = read_flags::<Flags>(flags)?;
    Ok(Box::new(controller::Setup { flags }))
}
