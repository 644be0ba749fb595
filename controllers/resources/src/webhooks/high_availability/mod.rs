//! The `high-availability-config` webhook: replicas, zones and spread for the workloads of a namespace.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod mutation;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use clap::{ArgMatches, Args};
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    admission::{Answer, MatchPolicy, Operation, Request, Rule},
    client::{ApiError, Query, RawObject, Resource},
    controller::{Built, Definition, Hub},
};
use futures::FutureExt;
use serde_json::Value;

use self::{
    mutation::Eviction,
    settings::{Malformed, Topology},
};
use super::{Lookup, Narrow, Watched, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "high-availability-config";
const CONSIDER: &str = "high-availability-config.resources.gardener.cloud/consider";
const SKIP: &str = "high-availability-config.resources.gardener.cloud/skip";
const AUTOSCALER: &str = "HorizontalPodAutoscaler";

/// Gives workloads the replicas, zones and spread that their namespace asks for.
pub const HIGH_AVAILABILITY_CONFIG: Definition =
    Definition::opt_in(NAME, Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = NAME)]
struct Flags {
    /// How long pods stay on a Node that is not ready, unless their template says
    #[arg(long, value_name = "SECONDS")]
    high_availability_config_default_not_ready_toleration_seconds: Option<u32>,

    /// How long pods stay on a Node that is unreachable, unless their template says
    #[arg(long, value_name = "SECONDS")]
    high_availability_config_default_unreachable_toleration_seconds: Option<u32>,
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let flags: Flags = read_flags(flags)?;
    let handler = Arc::new(Handler {
        namespaces: Lookup::new(
            &target,
            Resource::namespaces(),
            Query::all().labels(format!("{CONSIDER}=true")).metadata_only(),
            |namespace| Some(Topology::of(&namespace.parse().ok()?)),
        ),
        autoscalers: Lookup::new(
            &target,
            Resource::horizontal_pod_autoscalers(),
            Query::all(),
            Autoscaler::of,
        ),
        eviction: Eviction {
            not_ready: flags.high_availability_config_default_not_ready_toleration_seconds,
            unreachable: flags.high_availability_config_default_unreachable_toleration_seconds,
        },
    });
    let lookups: Vec<Arc<dyn Watched>> = vec![handler.namespaces.clone(), handler.autoscalers.clone()];
    let mut hook = webhook(NAME, NAME, rules(), &target, move |request| handler.clone().answer(request));
    hook.match_policy = MatchPolicy::Equivalent;
    serve(
        hook.only_in_namespaces_labelled(CONSIDER, "true")
            .unless_labelled(SKIP)
            .only_managed_if_separate(&target),
        lookups,
    )
}

fn rules() -> Vec<Rule> {
    let operations = &[Operation::Create, Operation::Update];
    let rule =
        |group, versions, resource: &str| Rule { group, versions, resource: resource.to_owned(), operations };
    vec![
        rule("apps", &["v1"], "deployments"),
        rule("apps", &["v1"], "statefulsets"),
        rule("autoscaling", &["v2", "v2beta1"], "horizontalpodautoscalers"),
    ]
}

/// What is cached of a HorizontalPodAutoscaler.
#[derive(PartialEq)]
struct Autoscaler {
    /// Its API version, kind and name.
    target: [String; 3],
    ceiling: i64,
}

impl Autoscaler {
    fn of(object: &RawObject) -> Option<Self> {
        let spec = &object.parse::<Value>().ok()?["spec"];
        let target =
            ["apiVersion", "kind", "name"].map(|field| json::text(&spec["scaleTargetRef"][field]).to_owned());
        Some(Self { target, ceiling: spec["maxReplicas"].as_i64()? })
    }
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("cannot read the namespace or its autoscalers: {0}")]
    Unreadable(#[from] ApiError),
    #[error("its namespace is not found; create that first")]
    NoNamespace,
}

struct Handler {
    namespaces: Arc<Lookup<Result<Topology, Malformed>>>,
    autoscalers: Arc<Lookup<Autoscaler>>,
    eviction: Eviction,
}

impl Handler {
    async fn answer(self: Arc<Self>, Request { namespace, mut object, .. }: Request) -> Answer {
        match self.mutate(&namespace, &mut object).await {
            Ok(()) => Answer::change(object),
            // Its finalizers could not be removed.
            Err(_) if !object["metadata"]["deletionTimestamp"].is_null() => Answer::allow(),
            Err(refusal) => Answer::deny(refusal.to_string()),
        }
    }

    async fn mutate(&self, namespace: &str, object: &mut Value) -> Result<(), Refusal> {
        let topology = self.namespaces.get(&Key::new("", namespace)).await?.ok_or(Refusal::NoNamespace)?;
        let topology = (*topology).as_ref().map_err(Malformed::clone)?;
        if object["kind"] == AUTOSCALER {
            return Ok(mutation::autoscaler(object, topology)?);
        }
        let heeds = mutation::heeds_autoscaler(object, topology)?;
        let ceiling = if heeds { self.ceiling(namespace, object).await? } else { None };
        Ok(mutation::workload(object, topology, ceiling, self.eviction)?)
    }

    /// The highest `maxReplicas` of the autoscalers that target a workload.
    async fn ceiling(&self, namespace: &str, workload: &Value) -> Result<Option<i64>, ApiError> {
        let target =
            [&workload["apiVersion"], &workload["kind"], &workload["metadata"]["name"]].map(json::text);
        let of = |autoscaler: &Autoscaler| (autoscaler.target == target).then_some(autoscaler.ceiling);
        let mut ceiling = None;
        self.autoscalers.for_each(namespace, |it| ceiling = ceiling.max(of(it))).await?;
        if ceiling.is_none() {
            // One may be a moment old, and to overlook it would end pods.
            self.autoscalers.for_each_live(namespace, |it| ceiling = ceiling.max(of(it))).await?;
        }
        Ok(ceiling)
    }
}
