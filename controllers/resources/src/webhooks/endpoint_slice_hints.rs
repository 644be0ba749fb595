//! The `endpoint-slice-hints` webhook: keeps a Service's traffic in the zone where it starts.

use std::future::ready;

use clap::ArgMatches;
use fleetwright_apply::json;
use fleetwright_runtime::{
    admission::{Answer, MatchPolicy, Operation, Rule},
    controller::{Built, Definition, Hub},
};
use futures::FutureExt;
use serde_json::{Value, json};

use super::{Narrow, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "endpoint-slice-hints";
const CONSIDER: &str = "endpoint-slice-hints.resources.gardener.cloud/consider";

/// Gives each endpoint its own zone as its hint.
pub const ENDPOINT_SLICE_HINTS: Definition =
    Definition::opt_in(NAME, std::convert::identity, |flags, hub| build(flags, hub).boxed());

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let rules = vec![Rule {
        group: "discovery.k8s.io",
        versions: &["v1"],
        resource: "endpointslices".to_owned(),
        operations: &[Operation::Create, Operation::Update],
    }];
    let mut hook =
        webhook(NAME, NAME, rules, &target, |request| ready(Answer::change(hinted(request.object))));
    hook.match_policy = MatchPolicy::Equivalent;
    serve(hook.only_labelled(CONSIDER, "true"), Vec::new())
}

fn hinted(mut slice: Value) -> Value {
    for endpoint in json::items_mut(&mut slice, &["endpoints"]) {
        let zone = json::text(&endpoint["zone"]);
        if !zone.is_empty() {
            let own = json!([{"name": zone}]);
            json::set(endpoint, &["hints", "forZones"], &own);
        }
    }
    slice
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_of_any_shape_keep_their_unknown_fields_and_change_only_once() {
        let slice =
            |hints: Value| json!({"endpoints": [{"zone": "a", "novel": 1, "hints": hints}, {"zone": ""}, 7]});
        let expected = slice(json!({"forZones": [{"name": "a"}], "novel": 2}));
        assert_eq!(hinted(slice(json!({"forZones": [{"name": "b"}, {"name": "a"}], "novel": 2}))), expected);
        assert_eq!(hinted(expected.clone()), expected);
        assert_eq!(hinted(json!({"endpoints": null})), json!({"endpoints": null}));
    }
}
