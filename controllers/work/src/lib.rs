//! The `work` controller: applies ManifestWorks to managed clusters, from the hub.
//!
//! ```text
//! ManagedCluster, Secret ─▶ clusters ─connection─▶ works ─▶ apply ─▶ the managed cluster
//! ```

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clusters;
mod flags;
mod works;

use clap::{ArgMatches, Args};
use fleetwright_runtime::controller::{Built, Context, Controller, Definition, read_flags};
use futures::{FutureExt, future::BoxFuture};

use crate::{clusters::Clusters, flags::Flags, works::Works};

/// Applies ManifestWorks to managed clusters, from the hub.
pub const WORK: Definition = Definition {
    name: "work",
    on_by_default: false,
    crds: Vec::new,
    uses: &[
        "managedclusters.cluster.open-cluster-management.io",
        "manifestworks.work.open-cluster-management.io",
    ],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, _| std::future::ready(build(flags)).boxed(),
};

fn build(flags: &ArgMatches) -> Built {
    Ok(Box::new(read_flags::<Flags>(flags)?))
}

impl Controller for Flags {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let clusters = Clusters::new(&context.hub);
            let works = Works::new(&context.hub, &clusters, self);
            context.start(&[&clusters.progress()[..], &[works.progress()]].concat()).await;
            context.run(works.clone(), works.queue(), self.concurrency).await;
        }
        .boxed()
    }
}
