use proptest::prelude::*;

use super::*;

const UNREACHABLE: &str = "cluster.open-cluster-management.io/unreachable";
const UNAVAILABLE: &str = "cluster.open-cluster-management.io/unavailable";

fn tainted(name: &str, key: &str, effect: &str, age: Option<i64>) -> Arc<Cluster> {
    let added = age.map(|age| Timestamp::from_second(NOW - age).unwrap().to_string());
    cluster(
        name,
        json!({"spec": {"taints": [{"key": key, "value": "v", "effect": effect, "timeAdded": added}]}}),
    )
}

/// What is selected of two clusters with the same taint, of which `held` is selected now.
fn with_taint(spec: &Value, key: &str, effect: &str, age: Option<i64>) -> (String, Option<i64>) {
    choose(spec, &["held", "new"].map(|name| tainted(name, key, effect, age)), "held", "")
}

fn weighted(number: usize, mode: &str, weights: &[(&str, i64)]) -> Value {
    let configuration =
        |(name, weight): &(&str, i64)| json!({"scoreCoordinate": {"builtIn": name}, "weight": weight});
    let configurations = Value::from_iter(weights.iter().map(configuration));
    json!({"numberOfClusters": number, "prioritizerPolicy": {"mode": mode, "configurations": configurations}})
}

#[test]
fn a_taint_has_its_effect_unless_a_toleration_matches_and_lasts() {
    let lasting = |seconds: i64| json!({"operator": "Exists", "tolerationSeconds": seconds});
    for (effect, tolerations, selected, expires) in [
        ("NoSelect", json!([]), "", None),
        ("NoSelectIfNew", json!([]), "held", None),
        ("PreferNoSelect", json!([]), "held new", None),
        ("NoSelect", json!([{"key": "gpu", "value": "v"}]), "held new", None),
        ("NoSelect", json!([{"key": "gpu"}]), "", None),
        ("NoSelect", json!([{"key": "tpu", "operator": "Exists"}]), "", None),
        ("NoSelect", json!([{"operator": "Exists", "effect": "NoSelectIfNew"}]), "", None),
        ("NoSelect", json!([lasting(60)]), "", None),
        ("NoSelect", json!([lasting(61)]), "held new", Some(1)),
        ("NoSelect", json!([lasting(70), lasting(90), lasting(0)]), "held new", Some(30)),
        ("NoSelect", json!([lasting(i64::MAX)]), "held new", None),
        ("NoSelect", json!([lasting(i64::MIN)]), "", None),
        ("NoSelectIfNew", json!([lasting(0)]), "held", None),
    ] {
        let found = with_taint(&json!({"tolerations": tolerations}), "gpu", effect, Some(60));
        assert_eq!(found, (selected.to_owned(), expires), "{effect} {tolerations}");
    }
}

#[test]
fn an_outage_keeps_out_only_new_clusters_until_a_period_ends() {
    let tolerating =
        |seconds: i64| json!({"tolerations": [{"operator": "Exists", "tolerationSeconds": seconds}]});
    let two = json!({"numberOfClusters": 2});
    for (spec, age, selected, expires) in [
        (&json!({}), Some(1_000_000), "held", None),
        (&two, Some(60), "held", Some(840)),
        (&two, Some(900), "held", None),
        (&two, None, "held", None),
        (&tolerating(0), Some(0), "", None),
        (&tolerating(100), Some(60), "held new", Some(40)),
        (&tolerating(100), None, "held", None),
    ] {
        for key in [UNREACHABLE, UNAVAILABLE] {
            assert_eq!(
                with_taint(spec, key, "NoSelect", age),
                (selected.to_owned(), expires),
                "{spec} {age:?}"
            );
        }
    }
}

#[test]
fn a_long_outage_costs_a_cluster_its_place_only_if_another_takes_it() {
    let lost = |name, age| tainted(name, UNREACHABLE, "NoSelect", Some(age));
    let clusters =
        [lost("a", 900), lost("b", 900), lost("c", 899), tainted("d", "old", "PreferNoSelect", None)];
    for (number, expected) in [(2, "c d"), (3, "a c d"), (4, "a b c d")] {
        assert_eq!(choose(&weighted(number, "", &[]), &clusters, "a b c", "").0, expected);
    }
}

#[test]
fn an_unreadable_cluster_is_neither_added_nor_dropped() {
    assert_eq!(with_taint(&json!({}), "gpu", "Evict", None).0, "held");
    let clusters = [cluster("a", json!({})), tainted("b", "gpu", "Evict", None)];
    assert_eq!(choose(&weighted(1, "Exact", &[]), &clusters, "b", "").0, "b");
}

#[test]
fn a_discouraged_cluster_is_chosen_last_but_not_replaced() {
    let clusters = [tainted("a", "old", "PreferNoSelect", None), cluster("b", json!({}))];
    let one = json!({"numberOfClusters": 1});
    assert_eq!([choose(&one, &clusters, "", "b").0, choose(&one, &clusters, "a", "").0], ["b", "a"]);
}

#[test]
fn the_highest_weighted_scores_win_and_then_the_first_names() {
    let sized = |(name, cpu, memory): (&str, &str, &str)| {
        let room = json!({"cpu": cpu, "memory": memory});
        cluster(name, json!({"status": {"capacity": room, "allocatable": room}}))
    };
    let clusters = [("a", "2", "1Ti"), ("b", "7500m", "8Gi"), ("c", "8", "4Gi")].map(sized);
    let (cpu, memory) = ("ResourceAllocatableCPU", "ResourceAllocatableMemory");
    for (spec, held, others, expected) in [
        (weighted(2, "", &[]), "", "", "a b"),
        (weighted(0, "", &[]), "a", "", ""),
        (weighted(2, "", &[]), "c", "", "a c"),
        (weighted(1, "", &[]), "", "a a b c c", "b"),
        (weighted(1, "", &[]), "a", "a", "a"),
        (weighted(1, "", &[]), "a b", "a", "b"),
        (weighted(1, "", &[("Balance", 2)]), "a", "a", "b"),
        (weighted(1, "", &[("Balance", -1)]), "", "c", "c"),
        (weighted(1, "", &[("Steady", 0)]), "c", "", "a"),
        (weighted(1, "Exact", &[]), "c", "a", "a"),
        (weighted(1, "Exact", &[(cpu, 1)]), "b", "", "c"),
        (weighted(1, "", &[(cpu, 1)]), "b", "", "b"),
        (weighted(1, "", &[(cpu, 1)]), "a", "", "c"),
        (weighted(1, "", &[(memory, 1)]), "", "", "a"),
        (weighted(2, "", &[(memory, -1)]), "", "", "b c"),
    ] {
        assert_eq!(
            choose(&spec, &clusters, held, others).0,
            expected,
            "{spec}, held {held}, others {others}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_choice_once_made_is_made_again(
        kinds in prop::collection::vec(0..5usize, 8),
        (held, others) in ("([0-7] ){0,5}", "([0-7] ){0,12}"),
        (number, steady, balance) in (0..9usize, 0..4i64, -3..4i64),
    ) {
        let clusters = Vec::from_iter(kinds.iter().enumerate().map(|(name, kind)| {
            match ["NoSelect", "NoSelectIfNew", "PreferNoSelect"].get(*kind) {
                Some(effect) => tainted(&name.to_string(), UNREACHABLE, effect, Some(1)),
                None => cluster(&name.to_string(), json!({})),
            }
        }));
        let spec = weighted(number, "", &[("Steady", steady), ("Balance", balance)]);
        let (first, _) = choose(&spec, &clusters, &held, &others);
        let allowed = (0..8).filter(|name| kinds[*name] > 1 || held.contains(&name.to_string())).count();
        prop_assert_eq!(first.split_whitespace().count(), number.min(allowed));
        prop_assert_eq!(choose(&spec, &clusters, &first, &others).0, first);
    }
}
