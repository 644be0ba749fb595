//! The `managed-resource` controller. A ManagedResource is called a bundle here.
//!
//! ```text
//! bundles ──┐                    ┌─ content   Secrets ─▶ manifests, checksum
//! Secrets ──┼─▶ queue ─▶ pass ───┼─ converge  record intent, prune, apply
//! objects ──┘  (controller)      ├─ removal   keep, hand over or delete
//!                                └─ status    conditions and inventory, written if they differ
//! ```
//!
//! A bundle whose Secrets and objects have not changed costs a pass no request at all.

mod applying;
mod bundle;
mod claims;
mod class;
mod conditions;
mod content;
mod controller;
mod converge;
mod flags;
mod health;
mod inventory;
mod kinds;
mod leftovers;
mod manifest;
mod memory;
mod origin;
mod pass;
mod permit;
mod removal;
mod status;
mod warm;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_runtime::controller::{Built, Context, Controller, Definition, Hub};
use futures::{FutureExt, future::BoxFuture};

use self::{controller::Bundles, flags::Flags};
use crate::{GARBAGE_COLLECTOR, read_flags, target_cluster::TargetCluster};

/// Keeps the manifests of ManagedResources applied.
pub const MANAGED_RESOURCE: Definition = Definition {
    name: "managed-resource",
    on_by_default: true,
    crds: fleetwright_apis::resources::crds,
    uses: &[],
    convert: None,
    flags: Flags::augment_args,
    build: |flags, hub| build(flags, hub).boxed(),
};

struct Configured {
    flags: Flags,
    target: TargetCluster,
    collector_is_on: bool,
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let flags: Flags = read_flags(flags)?;
    let target = flags.target.connect(hub).await?;
    Ok(Box::new(Configured { flags, target, collector_is_on: hub.is_enabled(GARBAGE_COLLECTOR.name) }))
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let origins = tokio::select! {
                origins = origin::Origins::resolve(&self.flags.cluster_id, context) => origins,
                () = context.stopping() => return,
            };
            let bundles = Arc::new(Bundles::new(self, origins, context.hub.clone()));
            let (leftovers, leftover_queue) =
                leftovers::Leftovers::new(&context.hub, self.flags.class.finalizer());
            let work = async {
                context.start(&[bundles.cache.progress(), bundles.secrets.progress()]).await;
                tokio::join!(
                    context.run(bundles.clone(), bundles.queue.clone(), self.flags.concurrency),
                    context.run(Arc::new(leftovers), leftover_queue, 2),
                );
            };
            tokio::select! {
                () = work => {}
                () = warm::keep_kinds_watched(&bundles) => {}
            }
        }
        .boxed()
    }
}
