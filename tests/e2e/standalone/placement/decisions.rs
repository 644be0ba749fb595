//! How decisions are written, and when they are not.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Makes `change`, and gives the groups that list each cluster after every write until the next rest.
fn history(team: &Team, change: impl FnOnce()) -> Vec<BTreeMap<String, BTreeSet<String>>> {
    let decisions = team.decisions("web");
    let by_name =
        || BTreeMap::from_iter(decisions.list().unwrap().into_iter().map(|it| (it.name().to_owned(), it)));
    let mut stored = by_name();
    let now = team.hub.client().get(&decisions.path().unwrap()).unwrap();
    let mut events = decisions.watch(now.version()).unwrap();
    change();
    team.settle();
    let (end, mut states) = (by_name(), Vec::new());
    while stored != end {
        let event = events.next().unwrap().unwrap();
        stored.insert(event["object"].name().to_owned(), event["object"].clone());
        if event["type"] == "DELETED" {
            stored.remove(event["object"].name());
        }
        let mut state = BTreeMap::<_, BTreeSet<_>>::new();
        for decision in stored.values() {
            assert!(listed(decision).count() <= 100);
            for cluster in listed(decision) {
                let groups = state.entry(cluster.replace(&team.prefix, "")).or_default();
                groups.insert(decision.label(GROUP_LABEL).unwrap().to_owned());
            }
        }
        states.push(state);
    }
    assert!(states.len() > 1, "nothing moved");
    states
}

#[test]
fn a_cluster_that_moves_between_decisions_is_never_absent_or_in_a_wrong_group() {
    let team = Team::start();
    let clusters = Vec::from_iter((100..200).map(|number| team.cluster(&format!("c{number}"), json!({}))));
    let placement = team.placement("web", grouped(&["early", "late"]));
    team.settle();

    let states = history(&team, || drop(team.cluster("a", json!({}))));
    assert!(states.iter().all(|state| state.keys().filter(|name| *name != "a").count() == 100));
    assert!(team.selection("web").ends_with("c198 | c199"));

    clusters[7].label("ring", "late");
    team.settle();
    let is_sound = |state: &BTreeMap<String, BTreeSet<String>>| {
        let within =
            |group| Vec::from_iter(state.iter().filter(|it| it.1.contains(group)).map(|it| it.0.as_str()));
        state.len() == 101 && within("late") == ["c107"] && within("early").iter().all(|it| *it == "c105")
    };
    assert!(history(&team, || drop(clusters[5].label("ring", "early"))).iter().all(is_sound));
    assert!(
        history(&team, || drop(placement.edit(json!({"spec": grouped(&["late", "early"])}))))
            .iter()
            .all(is_sound)
    );
    assert!(team.selection("web").starts_with("late: c107 | early: c105 | a c100"));
    assert_eq!(team.decisions("web").list().unwrap().len(), 3);
}

#[test]
fn edits_are_repaired_until_they_become_a_fight() {
    let team = Team::start();
    team.cluster("a", json!({}));
    let placement = team.placement("web", json!({}));
    placement.until_state(SATISFIED);
    let decision = team.decision("web-decision-1");
    decision.delete();
    team.until_selection("web", "a");
    decision.label(PLACEMENT_LABEL, Value::Null);
    team.until_selection("web", "a");

    let events = format!("/api/v1/namespaces/{}/events?fieldSelector=reason=Contested", team.namespace);
    eventually("the rival is named", || {
        team.list_in("web-decision-1", &[]);
        team.hub.client().get(&events).unwrap().to_string().contains("testbed")
    });
    team.cluster("b", json!({}));
    team.until_selection("web", "a b");
}

#[test]
fn foreign_decisions_are_left_alone_and_an_orphan_is_adopted() {
    let team = Team::start();
    let _clusters = ["a", "b"].map(|name| team.cluster(name, json!({})));
    let stranger = team.create(&team.object("PlacementDecision", "web-decision-1"));
    for name in ["web-decision-2", "web-decision-9"] {
        team.create(&team.object("PlacementDecision", name).labelled(PLACEMENT_LABEL, "web"));
        team.list_in(name, &["b"]);
    }
    let surplus = team.decision("web-decision-9");
    let before = [stranger.get(), surplus.get()];
    team.settle();

    let placement = team.placement("web", json!({"numberOfClusters": 1}));
    let stored =
        placement.until_message(State("ForeignDecisions", "True", "ForeignDecisions"), "web-decision-9");
    assert_eq!(stored["status"]["decisionGroups"][0]["decisions"], json!(["web-decision-2"]));
    assert_eq!(team.decision("web-decision-2").get()["metadata"]["ownerReferences"][0]["uid"], stored.uid());
    team.assert_selection("web", "b | b");
    assert_eq!([stranger.get(), surplus.get()], before);

    surplus.delete();
    placement.until("is alone", |it| items(&it["status"]["conditions"]).len() == 2);
}
