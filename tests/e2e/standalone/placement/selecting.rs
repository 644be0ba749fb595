//! Sets, bindings, predicates and scores.

use fleetwright_testbed::parse_yaml;

use super::*;

#[test]
fn the_example_selects_production_clusters_with_the_canaries_first() {
    let team = Team::start();
    for (name, canary) in [("a", "false"), ("b", "false"), ("c", "false"), ("d", "true")] {
        team.cluster(name, json!({SET_LABEL: null, "environment": "production", "canary": canary}));
    }
    team.cluster("e", json!({"environment": "staging"}));
    team.settle();
    for file in ["sets", "placements"] {
        let text = std::fs::read_to_string(repository(&format!("examples/placement/{file}.yaml"))).unwrap();
        for object in parse_yaml(&text).unwrap() {
            let created = team.create(&object.in_namespace(&team.namespace));
            // Balance makes the second Placement's choice depend on the first's.
            if object["kind"] == "Placement" {
                created.until_state(SATISFIED);
            }
        }
    }

    let placement = team.live(&team.object("Placement", "production")).until_state(SATISFIED);
    assert_eq!(team.selection("production"), "canary: d | a b | c");
    assert_eq!(placement["status"]["numberOfSelectedClusters"], 4);
    assert_eq!(
        placement["status"]["decisionGroups"][1],
        json!({"decisionGroupIndex": 1, "decisionGroupName": "", "decisions": ["production-decision-2"], "clusterCount": 2})
    );
    assert!(shows(&placement, State("PlacementMisconfigured", "False", "Succeedconfigured")));
    let last = team.decision("production-decision-3").get();
    assert_eq!(last.label(INDEX_LABEL), Some("2"));
    assert_eq!(last["metadata"]["ownerReferences"][0]["uid"], placement.uid());
    team.until_selection("primary", "a");

    team.live(&placement).delete();
    team.decision("production-decision-3").until_gone();
}

#[test]
fn conditions_name_what_is_missing_until_nothing_is() {
    let team = Team::start();
    let set = team.set.until_state(State("ClusterSetEmpty", "True", "NoClusterMatched"));
    team.set.delete();
    team.binding.until_state(State("Bound", "False", "ClusterSetNotFound"));
    let spec =
        requiring(labelled("tier", "gold")).with(json!({"clusterSets": ["other"], "numberOfClusters": 2}));
    let placement = team.placement("web", spec);
    placement.until_state(unsatisfied("NoManagedClusterSetBindings"));
    placement.until_warning("ManagedClusterSetBinding");
    team.decision("web-decision-1").assert_exists();

    team.create(&cluster_object(SET_API, "ManagedClusterSet", set.name()));
    team.binding.until_state(State("Bound", "True", "ClusterSetBound"));
    placement.until_state(unsatisfied("NoIntersection"));
    placement.edit(json!({"spec": {"clusterSets": ["other", team.namespace]}}));
    placement.until_state(unsatisfied("AllManagedClusterSetsEmpty"));
    let first = team.cluster("a", json!({}));
    team.set.until_state(State("ClusterSetEmpty", "False", "ClustersSelected"));
    placement.until_state(unsatisfied("NoManagedClusterMatched"));
    first.label("tier", "gold");
    placement.until_message(unsatisfied("NotAllDecisionsScheduled"), "1 of 2");
    team.cluster("b", json!({"tier": "gold"}));
    placement.until_state(SATISFIED);
    assert_eq!(team.selection("web"), "a b");

    first.hold();
    first.delete();
    team.until_selection("web", "b");
    team.binding.delete();
    team.until_selection("web", "");
}

#[test]
fn a_cluster_must_pass_all_of_one_predicate() {
    let team = Team::start();
    let claims = json!({"matchExpressions": [{"key": "region", "operator": "In", "values": ["north"]}]});
    let both = labelled("tier", "gold").with(json!({"claimSelector": claims}));
    let predicates = [both, labelled("tier", "any")].map(|it| json!({"requiredClusterSelector": it}));
    team.placement("web", json!({"predicates": predicates}));
    let [a, b, _] =
        [("a", "gold"), ("b", "tin"), ("c", "any")].map(|(it, tier)| team.cluster(it, json!({"tier": tier})));
    team.cluster("outside", json!({"tier": "any", SET_LABEL: "elsewhere"}));
    team.assert_selection("web", "c");

    for cluster in [b, a] {
        cluster.report(
            json!({"observedGeneration": null, "clusterClaims": [{"name": "region", "value": "north"}]}),
        );
    }
    team.until_selection("web", "a c");
}

#[test]
fn placements_spread_out_and_then_keep_their_clusters() {
    let team = Team::start();
    let clusters = ["b", "c", "d"].map(|name| team.cluster(name, json!({})));
    team.settle();
    let names = ["one", "two", "three"];
    for placement in names.map(|name| team.placement(name, json!({"numberOfClusters": 1}))) {
        placement.until_state(SATISFIED);
    }
    let chosen = names.map(|name| team.selection(name));
    let mut sorted = chosen.clone();
    sorted.sort();
    assert_eq!(sorted, ["b", "c", "d"]);

    clusters[0].label("busy", "yes");
    team.placement("fourth", requiring(labelled("busy", "yes"))).until_state(SATISFIED);
    team.cluster("a", json!({}));
    team.settle();
    assert_eq!(names.map(|name| team.selection(name)), chosen);
}

#[test]
fn a_placement_by_memory_follows_the_largest_cluster() {
    let team = Team::start();
    let resize = |cluster: &Live, memory: &str| {
        cluster.report(json!({"capacity": {"memory": "1Ti"}, "allocatable": {"memory": memory}}));
    };
    let [a, b] = ["a", "b"].map(|name| team.cluster(name, json!({})));
    resize(&a, "8Gi");
    resize(&b, "16Gi");
    let score = json!({"scoreCoordinate": {"builtIn": "ResourceAllocatableMemory"}});
    let policy = json!({"mode": "Exact", "configurations": [score]});
    team.placement("web", json!({"numberOfClusters": 1, "prioritizerPolicy": policy}));
    team.assert_selection("web", "b");
    resize(&a, "32Gi");
    team.until_selection("web", "a");
}
