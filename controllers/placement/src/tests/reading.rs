use super::*;
use crate::objects::{ClusterSet, Decision, Standing};

fn score(coordinate: Value, weight: i64) -> Value {
    json!({"prioritizerPolicy": {"configurations": [{"scoreCoordinate": coordinate, "weight": weight}]}})
}

fn predicate(selector: Value) -> Value {
    json!({"predicates": [{}, {"requiredClusterSelector": selector}]})
}

fn strategy(groups: Value) -> Value {
    json!({"decisionStrategy": {"groupStrategy": groups}})
}

#[test]
fn what_is_unsupported_or_invalid_is_refused_by_its_path() {
    let odd = json!({"matchExpressions": [{"key": "a", "operator": "Near", "values": ["b"]}]});
    let addon = json!({"type": "AddOn", "addOn": {"resourceName": "a", "scoreName": "b"}});
    for (spec, path) in [
        (json!({"novel": false}), "spec.novel"),
        (json!({"sortBy": "Score"}), "spec.sortBy"),
        (json!({"numberOfClusters": -1}), "spec.numberOfClusters"),
        (json!({"numberOfClusters": "1"}), "spec.numberOfClusters"),
        (json!({"clusterSets": "a"}), "spec.clusterSets"),
        (json!({"spreadPolicy": {"spreadConstraints": [{"topologyKey": "a"}]}}), "spec.spreadPolicy"),
        (
            predicate(json!({"celSelector": {"celExpressions": ["true"]}})),
            "[1].requiredClusterSelector.celSelector",
        ),
        (predicate(json!({"labelSelector": odd})), "[1].requiredClusterSelector.labelSelector"),
        (predicate(json!({"claimSelector": odd})), "[1].requiredClusterSelector.claimSelector"),
        (json!({"tolerations": [{"operator": "Equal"}]}), "spec.tolerations[0].key"),
        (json!({"tolerations": [{"operator": "Exists", "value": "a"}]}), "spec.tolerations[0].value"),
        (json!({"tolerations": [{"key": "a", "operator": "Gt"}]}), "spec.tolerations[0].operator"),
        (json!({"tolerations": [{"key": "a", "effect": "Evict"}]}), "spec.tolerations[0].effect"),
        (json!({"prioritizerPolicy": {"mode": "Random"}}), "spec.prioritizerPolicy.mode"),
        (score(addon, 1), "configurations[0].scoreCoordinate.type"),
        (score(json!({"builtIn": "Cheapest"}), 1), "configurations[0].scoreCoordinate.builtIn"),
        (score(json!({"builtIn": "Steady"}), -1), "configurations[0].weight"),
        (score(json!({"builtIn": "Balance"}), i64::MAX), "configurations[0].weight"),
        (strategy(json!({"clustersPerDecisionGroup": "0%"})), "groupStrategy.clustersPerDecisionGroup"),
        (strategy(json!({"decisionGroups": [{"groupName": "a b"}]})), "decisionGroups[0].groupName"),
    ] {
        let error = Rules::read("web", &spec).unwrap_err();
        assert!(error.contains(&format!("{path}: ")), "{error}");
    }
    assert!(Rules::read(&"a".repeat(64), &json!({})).unwrap_err().starts_with("metadata.name: "));
}

#[test]
fn defaults_and_empty_fields_mean_nothing() {
    for spec in [
        json!({"sortBy": "ClusterName", "scoreRateLimit": "1m", "prioritizerPolicy": {"mode": "Additive"}}),
        json!({"spreadPolicy": {"spreadConstraints": []}, "novel": {}}),
        strategy(json!({"clustersPerDecisionGroup": "100%"})),
        strategy(json!({"clustersPerDecisionGroup": 0})),
        score(json!({"type": "AddOn", "addOn": {"resourceName": "a", "scoreName": "b"}}), 0),
    ] {
        assert_eq!(rules(&spec), rules(&json!({})), "{spec}");
    }
    let blank = json!({"celSelector": {}, "claimSelector": {}, "labelSelector": {}});
    assert_eq!(rules(&predicate(blank)), rules(&predicate(json!({}))));
}

#[test]
fn a_set_has_members_by_its_name_or_its_selector() {
    let labels = [("cluster.open-cluster-management.io/clusterset".to_owned(), "east".to_owned())].into();
    for (name, selector, expected) in [
        ("east", json!(null), Some(true)),
        ("west", json!({"selectorType": "ExclusiveClusterSetLabel"}), Some(false)),
        ("west", json!({"selectorType": "LabelSelector", "labelSelector": {}}), Some(true)),
        ("east", json!({"selectorType": "LabelSelector"}), Some(false)),
        ("east", json!({"selectorType": "LabelSelector", "labelSelector": {"matchLabel": {}}}), None),
        ("east", json!({"selectorType": "Claims"}), None),
    ] {
        let set = ClusterSet::read(&raw(name, json!({"spec": {"clusterSelector": selector}})));
        assert_eq!(set.members.ok().map(|it| it.any_matches(&labels)), expected, "{name} {selector}");
    }
}

#[test]
fn only_a_controller_reference_makes_a_decision_a_placements_own() {
    let owner = |group: &str, name: &str| json!([{"apiVersion": format!("{group}/v1beta1"), "kind": "Placement", "name": name, "controller": true}]);
    let ocm = "cluster.open-cluster-management.io";
    for (name, label, owners, expected) in [
        ("other", "", owner(ocm, "web"), Standing::Own),
        ("web-decision-1", "web", json!([]), Standing::Orphan),
        ("web-decision-1", "", json!([]), Standing::Foreign),
        ("web-decision-x", "web", json!([]), Standing::Foreign),
        ("web-decision-1", "web", owner(ocm, "shop"), Standing::Foreign),
        ("web-decision-1", "web", owner("example.com", "web"), Standing::Foreign),
    ] {
        let metadata = json!({"labels": {format!("{ocm}/placement"): label}, "ownerReferences": owners});
        let decision = Decision::read(&raw(name, json!({"metadata": metadata})));
        assert_eq!(decision.standing("web"), expected, "{name} {metadata}");
    }
}
