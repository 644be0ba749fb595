//! The `addon` controller: installs add-ons on a fleet, rolls out their configs and delivers their templates.
//!
//! ```text
//! add-on, placements, configs ─▶ fleet_pass ─▶ plan (pure) ─▶ an assignment per cluster
//!                                     ▲                              │ only those that changed
//!                                     └──── status ◀── install_pass ◀┘ ─▶ registration, delivery
//! ```
//!
//! An event on one cluster costs a pass over that cluster alone. Those that bear on a rollout are
//! gathered, and the add-on is then planned again from digests.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod addon_status;
mod caches;
mod configs;
mod configure;
mod counting;
mod delivery;
mod fleet_pass;
mod found;
mod install_pass;
mod kinds;
mod namespaces;
mod objects;
mod ownership;
mod placement;
mod plan;
mod progressing;
mod registration;
mod rollout;
mod shared;
mod spec_hash;
mod subject;

use std::{sync::Arc, time::Duration};

use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    controller::{Built, Context, Controller, Definition, read_flags},
    duration,
    options::{Switch, concurrency},
    verdict,
};
use futures::{FutureExt, future::BoxFuture};

use crate::{
    fleet_pass::Fleets,
    install_pass::Installs,
    registration::{Certificates, LimitFlags, Limits},
    shared::Shared,
};

/// Planning an add-on and signing a certificate each take one request at most.
const SIDE_CONCURRENCY: usize = 4;

/// Installs, configures, rolls out and delivers add-ons.
pub const ADDON: Definition = Definition {
    name: "addon",
    on_by_default: true,
    crds: fleetwright_apis::addon::crds,
    uses: kinds::USED,
    convert: Some(|object, to, _| fleetwright_apis::addon::convert(object, to)),
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

#[derive(Args, Clone)]
#[group(id = "addon")]
struct Flags {
    /// How many ManagedClusterAddOns are worked on at once
    #[arg(long, value_name = "N", default_value = "20", value_parser = concurrency)]
    addon_concurrency: usize,

    /// How long a cluster must stay unselected before its add-on is removed
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration::parse)]
    addon_uninstall_grace_period: Duration,

    /// Count a cluster as complete only once its add-on is Available and all its pods are ready
    #[arg(long, switch(false))]
    addon_require_available: bool,

    #[command(flatten)]
    limits: LimitFlags,
}

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let limits = Limits::new(&self.limits, &context.hub);
            let shared = Arc::new(Shared::new(context.hub.clone(), self.clone(), limits.clone()));
            let lookup = shared.clone();
            let (certificates, requests) =
                Certificates::new(context.hub.clone(), limits, Arc::new(move |key| lookup.template_of(key)));
            let certificates = Arc::new(certificates);
            context.start(&[shared.progress(), vec![certificates.progress()]].concat()).await;

            let (wiring, installs) =
                (&shared.caches.wiring, Installs::new(shared.clone(), certificates.clone()));
            tokio::join!(
                context.run(
                    Arc::new(Fleets::new(shared.clone())),
                    wiring.addons.queue.clone(),
                    SIDE_CONCURRENCY
                ),
                context.run(Arc::new(installs), wiring.installs.queue.clone(), self.addon_concurrency),
                context.run(certificates, requests, SIDE_CONCURRENCY),
            );
        }
        .boxed()
    }
}

/// For `fuzz/`.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub const HARNESSES: &[&[fleetwright_runtime::fuzzing::Harness]] =
    &[delivery::fuzzing::HARNESSES, registration::fuzzing::HARNESSES, rollout::fuzzing::HARNESSES];
