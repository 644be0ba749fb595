use fleetwright_apply::json;
use proptest::{option, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    mutation::{self, Eviction},
    settings::Topology,
};

const ZONE: &str = "topology.kubernetes.io/zone";
const SPREAD: [&str; 4] = ["spec", "template", "spec", "topologySpreadConstraints"];

/// The labels or annotations of this webhook that have a value.
fn ours(entries: &[(&str, Option<&str>)]) -> Value {
    let key = |key| format!("high-availability-config.resources.gardener.cloud/{key}");
    entries.iter().filter_map(|(name, value)| Some((key(name), (*value)?))).collect()
}

fn topology(tolerance: Option<&str>, zones: &str) -> Topology {
    let annotations = ours(&[("failure-tolerance-type", tolerance), ("zones", Some(zones))]);
    Topology::of(&json!({"metadata": {"annotations": annotations}})).unwrap()
}

fn spread(topology: &Topology, replicas: i64, ceiling: Option<i64>) -> Vec<Value> {
    let mut workload = json!({"spec": {"replicas": replicas, "template": {"spec": {}}}});
    mutation::workload(&mut workload, topology, ceiling, Eviction::default()).unwrap();
    json::items(json::at(&workload, &SPREAD)).to_vec()
}

#[test]
fn the_tolerance_type_decides_how_strictly_pods_are_spread() {
    for (tolerance, zones, expected) in [
        (None, "a,b", &["ScheduleAnyway", "DoNotSchedule"][..]),
        (None, "a, a,", &["ScheduleAnyway"]),
        (Some(""), "a,b", &["ScheduleAnyway"]),
        (Some("node"), "a,b", &["DoNotSchedule"]),
        (Some("zone"), "a,b", &["DoNotSchedule", "DoNotSchedule"]),
        (Some("zone"), "", &["DoNotSchedule"]),
    ] {
        let spread = spread(&topology(tolerance, zones), 2, None);
        let found = Vec::from_iter(spread.iter().map(|it| json::text(&it["whenUnsatisfiable"])));
        assert_eq!(found, expected, "{tolerance:?} {zones:?}");
    }
}

#[test]
fn skew_and_domains_follow_the_larger_of_the_count_and_the_autoscalers_maximum() {
    let three_zones = topology(Some("zone"), "a,b,c");
    for (replicas, ceiling, skew, domains) in
        [(2, None, 1, 2), (2, Some(5), 1, 3), (2, Some(6), 2, 3), (6, Some(2), 2, 3), (5, None, 1, 3)]
    {
        let zones = &spread(&three_zones, replicas, ceiling)[1];
        assert_eq!([&zones["maxSkew"], &zones["minDomains"]], [skew, domains], "{replicas} {ceiling:?}");
    }
    assert!(spread(&three_zones, 1, Some(6)).is_empty());
}

fn topologies() -> impl Strategy<Value = Topology> {
    (option::of(select(vec!["", "node", "zone"])), "[abc,]{0,7}")
        .prop_map(|(tolerance, zones)| topology(tolerance, &zones))
}

/// Each is a workload and an autoscaler at once.
fn objects() -> impl Strategy<Value = Value> {
    let keys = vec![ZONE, "kubernetes.io/hostname", "node.kubernetes.io/not-ready", "rack"];
    let item = (select(keys), select(vec!["", "NoExecute", "NoSchedule"])).prop_map(
        |(key, effect)| json!({"key": key, "topologyKey": key, "effect": effect, "novel": key == "rack"}),
    );
    let list = || prop::collection::vec(item.clone(), 0..4);
    let terms = prop::collection::vec(list().prop_map(|list| json!({"matchExpressions": list})), 0..3);
    let (role, count) = (option::of(select(vec!["controller", "server"])), option::of("[0-4]"));
    (role, count, option::of(0..8), list(), list(), terms).prop_map(
        |(role, count, replicas, tolerations, constraints, terms)| {
            let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
            let pod = json!({
                "novel": true,
                "tolerations": tolerations,
                "topologySpreadConstraints": constraints,
                "affinity": {"nodeAffinity": required, "novel": true},
            });
            json!({
                "metadata": {"labels": ours(&[("type", role)]), "annotations": ours(&[("replicas", count.as_deref())])},
                "spec": {"replicas": replicas, "minReplicas": replicas, "maxReplicas": replicas, "template": {"spec": pod}},
            })
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_second_mutation_changes_nothing_and_unknown_fields_stay(
        mut object in objects(),
        topology in topologies(),
        ceiling in option::of(1..9_i64),
        seconds in option::of(0..9_u32),
    ) {
        let mutate = |object: &mut Value| {
            mutation::workload(object, &topology, ceiling, Eviction { not_ready: seconds, unreachable: seconds }).unwrap();
            mutation::autoscaler(object, &topology).unwrap();
        };
        let unknown = |object: &Value| object.to_string().matches(r#""novel":true"#).count();
        let before = unknown(&object);
        mutate(&mut object);
        let once = object.clone();
        mutate(&mut object);
        prop_assert_eq!(unknown(&once), before);
        prop_assert_eq!(object, once);
    }

    #[test]
    fn autoscalers_are_passed_over_only_where_they_make_no_difference(
        object in objects(),
        topology in topologies(),
        ceiling in 1..9_i64,
    ) {
        let [with, without] = [Some(ceiling), None].map(|ceiling| {
            let mut object = object.clone();
            mutation::workload(&mut object, &topology, ceiling, Eviction::default()).unwrap();
            object
        });
        prop_assert!(with == without || mutation::heeds_autoscaler(&object, &topology).unwrap());
    }
}
