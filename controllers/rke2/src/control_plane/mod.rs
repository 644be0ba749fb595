//! The `rke2-control-plane` controller.
//!
//! ```text
//! Secrets ─▶ observe ─▶ upkeep ─▶ plan ─▶ a step? ─▶ observe afresh ─▶ plan ─▶ act ─▶ status
//! ```
//!
//! Caches only tell that there may be something to do. What is done is planned from what the hub,
//! the workload cluster and etcd answer at that moment.

mod act;
mod conditions;
mod confirm;
mod controller;
mod create;
mod deletion;
mod flags;
mod machine_status;
mod machines;
mod marks;
mod names;
mod observe;
mod outdated;
mod pass;
mod plan;
mod provider_kinds;
mod registration;
mod spec;
mod status;
mod templates;
mod turns;
mod upkeep;

use clap::{ArgMatches, Args};
use fleetwright_runtime::controller::{Built, Definition, read_flags};
use futures::FutureExt;

use self::{controller::Setup, flags::Flags};

/// Runs the servers of RKE2 clusters.
pub const RKE2_CONTROL_PLANE: Definition = Definition {
    name: "rke2-control-plane",
    on_by_default: true,
    crds: fleetwright_apis::rke2::control_plane_crds,
    uses: crate::capi::CRDS,
    convert: Some(crate::admission::convert),
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(Setup { flags: read_flags(flags)?, bootstrap: read_flags(flags)? }))
}
