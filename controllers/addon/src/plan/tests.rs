use fleetwright_runtime::client::RawObject;
use serde_json::{Value, json};

use super::*;
use crate::{configs::ConfigId, placement::PlacementDecision};

fn base(hash: &str) -> Arc<Base> {
    let [group, resource, namespace, name] = ["", "configs", "", "c"].map(String::from);
    Base::new(vec![Wanted { id: ConfigId { group, resource, namespace, name }, hash: Some(hash.to_owned()) }])
}

fn spec(name: &str, rollout: Value) -> PlacementStrategy {
    serde_json::from_value(json!({"namespace": "n", "name": name, "rolloutStrategy": rollout})).unwrap()
}

/// A placement of new content, whose decisions list `clusters` and whose status counts `selected`.
fn placed<'a>(spec: &'a PlacementStrategy, clusters: &[&str], selected: Option<usize>) -> Placed<'a> {
    let raw = |object: Value| RawObject::new(object.to_string()).unwrap();
    let decision = json!({
        "metadata": {"labels": {"cluster.open-cluster-management.io/decision-group-index": "1"}},
        "status": {"decisions": clusters.iter().map(|name| json!({"clusterName": name})).collect::<Vec<_>>()},
    });
    let mut selection = Selection::default();
    selection.add("d", &PlacementDecision::of(&raw(decision)).unwrap());
    let status = selected.map(|count| json!({"numberOfSelectedClusters": count}));
    Placed {
        spec,
        base: base("new"),
        placement: Placement::of(&raw(json!({"status": status}))).map(Arc::new),
        selection,
    }
}

/// Plans for clusters `a` and `b`, which have old content, and says what becomes of each.
fn plan(before: &mut Assignments, placements: &[Placed<'_>], second: i64) -> [String; 2] {
    let has = configs::marks(&base("old").configs).into();
    let state = State::Completed { since: Timestamp::UNIX_EPOCH };
    let install = Summary { own: Box::default(), has, state, is_unavailable: false, opts_out: false };
    let fleet = Fleet {
        defaults: base("new"),
        placements: Some(placements),
        installs: &HashMap::from([("a", &install), ("b", &install)]),
        can_install: &|_| true,
        before,
        grace: Duration::from_secs(30),
        now: Timestamp::from_second(second).unwrap(),
    };
    *before = fleet.plan().assignments;
    ["a", "b"].map(|cluster| match &before[cluster].assignment {
        Assignment::Configure { turn, .. } => format!("{turn:?}"),
        other => format!("{other:?}"),
    })
}

fn one_at_a_time(more: Value) -> Value {
    let mut settings = more;
    settings["maxConcurrency"] = json!(1);
    json!({"type": "Progressive", "progressive": settings})
}

#[test]
fn a_held_cluster_does_not_fall_to_an_earlier_placement_until_its_own_has_certainly_lost_it() {
    let (all, slow) = (spec("all", json!({})), spec("slow", one_at_a_time(json!({}))));
    let with = |clusters, selected| [placed(&all, &["a", "b"], Some(2)), placed(&slow, clusters, selected)];
    let before = &mut Assignments::new();
    assert_eq!(plan(before, &with(&["a", "b"], Some(2)), 0), ["Admit", "Wait"]);

    assert_eq!(plan(before, &with(&["a"], None), 100), ["Admit", "Frozen"]);
    assert_eq!(plan(&mut Assignments::new(), &with(&["a"], Some(2)), 100), ["Wait", "Frozen"]);
    assert_eq!(plan(before, &with(&["a"], Some(1)), 200), ["Admit", "Frozen"]);
    assert_eq!(plan(before, &with(&["a"], Some(1)), 229), ["Admit", "Frozen"]);
    assert_eq!(plan(before, &with(&["a"], Some(1)), 230), ["Admit", "Admit"]);
}

#[test]
fn doubt_about_the_decisions_starts_the_grace_period_again() {
    let (all, before) = (spec("all", json!({})), &mut Assignments::new());
    for (second, selected, expected) in
        [(0, 1, "Frozen"), (29, 2, "Frozen"), (30, 1, "Frozen"), (60, 1, "Uninstall"), (61, 1, "Uninstall")]
    {
        assert_eq!(plan(before, &[placed(&all, &["a"], Some(selected))], second)[1], expected, "{second}");
    }
}

#[test]
fn nobody_goes_while_the_canaries_decision_may_be_missing() {
    let canaries = spec("p", one_at_a_time(json!({"mandatoryDecisionGroups": [{"groupName": "canary"}]})));
    for selected in [None, Some(0), Some(3)] {
        assert_eq!(
            plan(&mut Assignments::new(), &[placed(&canaries, &["a", "b"], selected)], 0),
            ["Wait", "Wait"]
        );
    }
}

#[test]
fn a_grant_that_is_never_written_times_out_too() {
    let tolerant = spec("p", one_at_a_time(json!({"progressDeadline": "1m", "maxFailures": 1})));
    let before = &mut Assignments::new();
    for (second, expected) in [(0, "Wait"), (59, "Wait"), (60, "Admit")] {
        assert_eq!(plan(before, &[placed(&tolerant, &["a", "b"], Some(2))], second), ["Admit", expected]);
    }
}
