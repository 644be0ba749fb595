//! The `network-policy` controller: derives NetworkPolicies from Services.
//!
//! ```text
//! Service, annotations ─┐
//! Namespaces ───────────┼─wanted─▶ policies ─plan─▶ create, update, delete ─▶ reconcile
//! Ingresses ────────────┘                      ▲
//! NetworkPolicies (owner and digest) ──────────┘
//! ```
//!
//! Only `caches`, `confirm` and `reconcile` do I/O. Two labels are all that ties a policy to its Service,
//! so a Service that has gone is found through the policies that it left.

mod annotations;
mod caches;
mod confirm;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod observed;
mod plan;
mod reconcile;
mod settings;
#[cfg(test)]
mod tests;
mod wanted;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_runtime::{
    controller::{Built, Context, Controller, Definition, Hub},
    runner::Queue,
};
use futures::{FutureExt, future::BoxFuture};

use self::{
    caches::Caches,
    reconcile::Policies,
    settings::{Flags, Settings},
};
use crate::{
    read_flags,
    target_cluster::{TargetCluster, TargetFlags},
};

/// Derives NetworkPolicies from Services, their annotations, Namespaces and Ingresses.
pub const NETWORK_POLICY: Definition =
    Definition::opt_in("network-policy", Flags::augment_args, |flags, hub| build(flags, hub).boxed());

struct Configured {
    target: TargetCluster,
    settings: Arc<Settings>,
    concurrency: usize,
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let flags: Flags = read_flags(flags)?;
    let concurrency = flags.network_policy_concurrency;
    let settings = Arc::new(Settings::new(flags, target.namespaces.clone()));
    Ok(Box::new(Configured { target, settings, concurrency }))
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let (queue, cluster) = (Queue::new(NETWORK_POLICY.name), &self.target.cluster);
            let caches = Caches::start(cluster, &self.settings, &queue);
            context.start(&caches.progress()).await;
            let events = context.hub.events_in(cluster);
            let policies = Policies::new(cluster.rest().clone(), caches, self.settings.clone(), events);
            context.run(Arc::new(policies), queue, self.concurrency).await;
        }
        .boxed()
    }
}
