//! The `garbage-collector` controller: deletes collectable Secrets and ConfigMaps that nothing refers to.
//!
//! It reads afresh once per period and keeps no cache: deleting calls for more certainty than a
//! cache gives, and watching every workload would cost more than an hourly list.

mod references;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use clap::{ArgMatches, Args};
use fleetwright_apis::resources::names;
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    controller::{Built, Context, Controller, Definition, Hub},
    duration,
    options::concurrency,
    runner::{Failure, Next, Priority, Queue, Reconciler},
};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use jiff::Timestamp;
use serde_json::Value;

use self::references::References;
use crate::{
    read_flags,
    target_cluster::{TargetCluster, TargetFlags},
};

/// References are read again after this many deletions.
const BATCH: usize = 50;

/// Deletes collectable Secrets and ConfigMaps that nothing refers to.
pub const GARBAGE_COLLECTOR: Definition =
    Definition::opt_in("garbage-collector", Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = "garbage-collector")]
struct Flags {
    /// How many namespaces are cleaned at once
    #[arg(long, value_name = "N", default_value = "4", value_parser = concurrency)]
    garbage_collector_concurrency: usize,

    /// The time between collections
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration::parse_positive)]
    garbage_collector_sync_period: Duration,

    /// Younger objects are kept, since what refers to them may not exist yet
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    garbage_collector_minimum_age: Duration,
}

struct Collector {
    flags: Flags,
    target: TargetCluster,
    /// Whether the target is known to have ManagedResources.
    has_bundles: bool,
}

struct Configured(Arc<Collector>);

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let has_bundles = hub.is_enabled("managed-resource") && !target.is_separate();
    Ok(Box::new(Configured(Arc::new(Collector { flags: read_flags(flags)?, target, has_bundles }))))
}

impl Controller for Configured {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let queue = Queue::new(GARBAGE_COLLECTOR.name);
            queue.add(&Key::new("", "collection"), Priority::Backlog);
            context.start(&[]).await;
            context.run(self.0.clone(), queue, 1).await;
        }
        .boxed()
    }
}

struct Candidate {
    resource: Resource,
    object: RawObject,
}

impl Reconciler for Collector {
    async fn reconcile(&self, _: &Key) -> Result<Next, Failure> {
        let failed = |error| Failure::Transient(format!("cannot collect garbage: {error}"));
        let garbage = self.find_garbage().await.map_err(failed)?;
        let cleaning = futures::stream::iter(garbage)
            .map(|(namespace, garbage)| async move { self.clean(&namespace, &garbage).await });
        let results: Vec<_> =
            cleaning.buffer_unordered(self.flags.garbage_collector_concurrency).collect().await;
        results.into_iter().collect::<Result<(), _>>().map_err(failed)?;
        Ok(Next::After(self.flags.garbage_collector_sync_period))
    }
}

impl Collector {
    /// By namespace.
    async fn find_garbage(&self) -> Result<BTreeMap<String, Vec<Candidate>>, ApiError> {
        let TargetCluster { cluster, namespaces, .. } = &self.target;
        let query = Query::all().labels(format!("{}=true", names::COLLECTABLE)).metadata_only();
        let mut candidates = Vec::new();
        for scope in namespaces.scopes() {
            for resource in [Resource::secrets(), Resource::config_maps()] {
                let each = |object: RawObject| {
                    if is_ripe(&object.parse()?, self.flags.garbage_collector_minimum_age, Timestamp::now()) {
                        candidates.push(Candidate { resource: resource.clone(), object });
                    }
                    Ok(())
                };
                cluster.rest().list(&resource, &scope, &query, each).await?;
            }
        }
        let mut garbage = BTreeMap::<_, Vec<_>>::new();
        if !candidates.is_empty() {
            let references = References::read(cluster, &namespaces.scopes(), self.has_bundles).await?;
            for candidate in
                candidates.into_iter().filter(|it| !references.include(it.resource.kind(), &it.object.key()))
            {
                garbage.entry(candidate.object.key().namespace().to_owned()).or_default().push(candidate);
            }
        }
        Ok(garbage)
    }

    async fn clean(&self, namespace: &str, garbage: &[Candidate]) -> Result<(), ApiError> {
        let (cluster, mut outcome) = (&self.target.cluster, Ok(()));
        for batch in garbage.chunks(BATCH) {
            // The first reading took a while, in which an object may have come back into use.
            let references = References::read(cluster, &[namespace.to_owned()], self.has_bundles).await?;
            for Candidate { resource, object } in
                batch.iter().filter(|it| !references.include(it.resource.kind(), &it.object.key()))
            {
                match cluster.rest().delete(resource, object, None).await {
                    Ok(()) => tracing::info!(
                        "deleted {} {:?}, which nothing refers to",
                        resource.kind(),
                        object.key().to_string()
                    ),
                    // Somebody has just written to it, and so wants it.
                    Err(error) if error.is_conflict() => {}
                    Err(error) => outcome = Err(error),
                }
            }
        }
        outcome
    }
}

/// Old enough to go, and not going already.
fn is_ripe(object: &Value, minimum_age: Duration, now: Timestamp) -> bool {
    let created = json::text(&object["metadata"]["creationTimestamp"]).parse::<Timestamp>().ok();
    object["metadata"]["deletionTimestamp"].is_null()
        && created.and_then(|created| created.checked_add(minimum_age).ok()).is_some_and(|ripe| ripe <= now)
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};
    use serde_json::json;

    use super::*;

    #[test]
    fn by_default_an_object_is_kept_at_nine_minutes_and_ripe_at_ten() {
        let flags =
            Flags::from_arg_matches(&Flags::augment_args(Command::new("run")).get_matches_from(["run"]))
                .unwrap();
        let is_ripe = |created: &str| {
            let now = "2030-01-01T00:10:00Z".parse().unwrap();
            is_ripe(
                &json!({"metadata": {"creationTimestamp": created}}),
                flags.garbage_collector_minimum_age,
                now,
            )
        };
        assert!(is_ripe("2030-01-01T00:00:00Z"));
        assert!(
            !is_ripe("2030-01-01T00:01:00Z") && !is_ripe("2031-01-01T00:00:00Z") && !is_ripe("unreadable")
        );
    }
}
