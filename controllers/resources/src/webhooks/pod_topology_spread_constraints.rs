//! The `pod-topology-spread-constraints` webhook: each revision of a Deployment is spread on its own, so
//! that the old pods of a rollout do not skew the new ones.

use std::future::ready;

use clap::ArgMatches;
use fleetwright_apply::json;
use fleetwright_runtime::{
    admission::Answer,
    controller::{Built, Definition, Hub},
};
use futures::FutureExt;
use serde_json::Value;

use super::{Narrow, new_pods, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "pod-topology-spread-constraints";
const SKIP: &str = "topology-spread-constraints.resources.gardener.cloud/skip";
const HASH: &str = "pod-template-hash";

/// Narrows the topology spread constraints of new pods to their own revision.
pub const POD_TOPOLOGY_SPREAD_CONSTRAINTS: Definition =
    Definition::opt_in(NAME, std::convert::identity, |flags, hub| build(flags, hub).boxed());

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let webhook =
        webhook(NAME, NAME, new_pods(), &target, |request| ready(Answer::change(narrow(request.object))));
    serve(webhook.unless_labelled(SKIP).only_managed_if_separate(&target), Vec::new())
}

fn narrow(mut pod: Value) -> Value {
    let hash = pod["metadata"]["labels"][HASH].clone();
    if !hash.is_string() {
        return pod;
    }
    for constraint in json::items_mut(&mut pod, &["spec", "topologySpreadConstraints"]) {
        if selects_a_revision(&constraint["labelSelector"]) {
            continue;
        }
        json::set(constraint, &["labelSelector", "matchLabels", HASH], &hash);
        // The API server refuses a key that is in both.
        if let Some(keys) = constraint.get_mut("matchLabelKeys").and_then(Value::as_array_mut) {
            keys.retain(|key| key != HASH);
        }
    }
    pod
}

fn selects_a_revision(selector: &Value) -> bool {
    selector["matchLabels"].get(HASH).is_some()
        || json::items(&selector["matchExpressions"])
            .iter()
            .any(|it| it["key"] == HASH && it["operator"] == "In")
}

#[cfg(test)]
#[test]
fn narrowing_only_adds_and_adds_nothing_the_second_time() {
    super::samples::assert_only_adds_once(narrow, &["matchLabelKeys"]);
}
