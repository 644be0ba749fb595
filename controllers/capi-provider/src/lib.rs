//! The `capi-provider` controller: installs, upgrades and removes Cluster API providers.
//!
//! ```text
//! CAPIProvider ─▶ config ─┬─▶ preflight ─▶ release ─▶ render ─▶ install ─┬─▶ status
//!                         └─▶ mirror ────────────────────────────────────┘
//! ```
//!
//! A release is rendered only when one of its inputs or objects has changed. Between those passes
//! only digests are kept.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod config;
mod controller;
mod flags;
mod inputs;
mod install;
mod limits;
mod mirror;
mod pass;
mod preflight;
mod provider;
mod release;
mod render;
mod status;
mod version;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    controller::{Built, Definition, read_flags},
    manager::StartError,
};
use futures::FutureExt;

use crate::{controller::Setup, flags::Flags, release::Releases};

/// Installs Cluster API providers.
pub const CAPI_PROVIDER: Definition = Definition {
    name: "capi-provider",
    on_by_default: true,
    crds: fleetwright_apis::turtles::crds,
    uses: &[],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    let flags = read_flags::<Flags>(flags)?;
    Ok(Box::new(Setup { releases: Arc::new(Releases::new(&flags).map_err(StartError::Flag)?), flags }))
}

/// For `fuzz/`.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub const HARNESSES: &[&[fleetwright_runtime::fuzzing::Harness]] =
    &[release::fuzzing::HARNESSES, render::fuzzing::HARNESSES];
