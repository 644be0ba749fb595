//! The `work` controller: applies ManifestWorks to managed clusters, from the hub.
//!
//! ```text
//! ManagedCluster, Secret ─▶ clusters ─connection─▶ works ─▶ apply ─▶ the managed cluster
//!                                               └─▶ addons: their namespace, hub kubeconfigs and Leases
//! ```

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod addons;
mod clusters;
mod flags;
mod works;

use clap::{ArgMatches, Args};
use fleetwright_apis::ocm::names::{MANAGED_CLUSTER_CRD, WORK_CRD};
use fleetwright_runtime::{
    controller::{Built, Context, Controller, Definition, read_flags},
    manager::StartError,
};
use futures::{FutureExt, future::BoxFuture};

use crate::{
    addons::{AddonFlags, AddonSettings, Addons},
    clusters::Clusters,
    flags::Flags,
    works::Works,
};

/// Applies ManifestWorks to managed clusters, from the hub.
pub const WORK: Definition = Definition {
    name: "work",
    on_by_default: false,
    crds: Vec::new,
    uses: &[MANAGED_CLUSTER_CRD, WORK_CRD],
    convert: None,
    flags: |command| AddonFlags::augment_args(Flags::augment_args(command)),
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    let addons = AddonSettings::read(read_flags(flags)?).map_err(StartError::Flag)?;
    Ok(Box::new(Configured { flags: read_flags(flags)?, addons }))
}

struct Configured {
    flags: Flags,
    addons: AddonSettings,
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let clusters = Clusters::new(&context.hub);
            let works = Works::new(&context.hub, &clusters, &self.flags);
            let addons = Addons::new(&context.hub, &clusters, &self.addons);
            context.start(&[&clusters.progress()[..], &[works.progress(), addons.progress()]].concat()).await;
            tokio::join!(
                context.run(works.clone(), works.queue(), self.flags.concurrency),
                context.run(addons.clone(), addons.queue(), self.flags.concurrency),
            );
        }
        .boxed()
    }
}

/// For `fuzz/`.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub const HARNESSES: &[&[fleetwright_runtime::fuzzing::Harness]] = &[works::fuzzing::HARNESSES];
