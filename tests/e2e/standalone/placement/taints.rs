//! Taints, tolerations and outages.

use jiff::{SignedDuration, Timestamp};

use super::*;

pub const UNREACHABLE: &str = "cluster.open-cluster-management.io/unreachable";

pub fn taint(cluster: &Live, key: &str, effect: &str, age_in_seconds: i64) {
    let added = Timestamp::now() - SignedDuration::from_secs(age_in_seconds);
    cluster.edit(
        json!({"spec": {"taints": [{"key": key, "effect": effect, "timeAdded": format!("{added:.0}")}]}}),
    );
}

#[test]
fn an_unreachable_cluster_stays_unless_a_grace_period_or_toleration_ends() {
    let team = Team::start();
    let cluster = team.cluster("a", json!({}));
    let strict = json!({"tolerations": [{"key": UNREACHABLE, "operator": "Exists", "tolerationSeconds": 0}]});
    for (name, spec) in [("all", json!({})), ("one", json!({"numberOfClusters": 1})), ("strict", strict)] {
        team.placement(name, spec).until_state(SATISFIED);
    }
    team.cluster("b", json!({}));

    // Older than the default period, and younger than this hub's.
    taint(&cluster, UNREACHABLE, "NoSelect", 1800);
    team.until_selection("strict", "b");
    team.placement("late", json!({}));
    team.assert_selection("late", "b");
    assert_eq!([team.selection("all"), team.selection("one")], ["a b", "a"]);

    taint(&cluster, UNREACHABLE, "NoSelect", 3598);
    team.until_selection("one", "b");
    team.assert_selection("all", "a b");

    cluster.edit(json!({"spec": {"taints": null}}));
    team.until_selection("late", "a b");
    team.assert_selection("one", "b");
}

#[test]
fn a_toleration_ends_by_itself() {
    let team = Team::start();
    let [a, b] = ["a", "b"].map(|name| team.cluster(name, json!({})));
    taint(&a, "repair", "NoSelect", 0);
    let toleration = json!({"key": "repair", "operator": "Exists", "tolerationSeconds": 600});
    team.placement("patient", json!({"tolerations": [toleration]}));
    team.placement("plain", json!({}));
    team.assert_selection("plain", "b");
    taint(&b, "full", "NoSelectIfNew", 0);
    team.assert_selection("patient", "a b");

    taint(&a, "repair", "NoSelect", 598);
    team.until_selection("patient", "b");
    team.placement("late", json!({}))
        .until_message(unsatisfied("NoManagedClusterMatched"), "2 kept out by taints");
}
