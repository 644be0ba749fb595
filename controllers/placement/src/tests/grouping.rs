use super::*;
use crate::layout::Layout;

fn group(name: &str, label: &str) -> Value {
    json!({"groupName": name, "groupClusterSelector": {"labelSelector": {"matchLabels": {label: "yes"}}}})
}

/// Each decision as `index/group=clusters`.
fn decisions(strategy: Value, clusters: &[Arc<Cluster>], held: &[(&str, &str)]) -> Vec<String> {
    let rules = rules(&json!({"decisionStrategy": {"groupStrategy": strategy}}));
    let selected = Vec::from_iter(clusters.iter().map(Arc::as_ref));
    let layout = Layout::new(&rules, &selected, &held.iter().copied().collect(), String::new);
    assert_eq!(layout.groups.iter().map(|it| it.cluster_count).sum::<usize>(), clusters.len());
    assert_eq!(layout.groups.iter().map(|it| it.decisions.len()).sum::<usize>(), layout.pages.len());
    layout
        .pages
        .iter()
        .map(|it| format!("{}/{}={}", it.group.index, it.group.name, it.clusters.len()))
        .collect()
}

#[test]
fn the_first_group_that_matches_has_a_cluster_and_large_groups_are_split() {
    let labelled = |number: usize| {
        let yes = |is: bool| if is { "yes" } else { "no" };
        let labels = json!({"early": yes(number < 5), "soon": yes(number < 20)});
        cluster(&format!("{number:03}"), json!({"metadata": {"labels": labels}}))
    };
    let clusters = Vec::from_iter((0..250).map(labelled));
    let named = json!([group("none", "never"), group("one", "early"), group("two", "soon")]);
    for (strategy, expected) in [
        (json!({}), "0/=100 0/=100 0/=50"),
        (json!({"decisionGroups": named}), "0/one=5 1/two=15 2/=100 2/=100 2/=30"),
        (json!({"clustersPerDecisionGroup": 120}), "0/=100 0/=20 1/=100 1/=20 2/=10"),
        (json!({"clustersPerDecisionGroup": "33%"}), "0/=83 1/=83 2/=83 3/=1"),
    ] {
        assert_eq!(decisions(strategy, &clusters, &[]).join(" "), expected);
    }
    assert_eq!(decisions(json!({"decisionGroups": named}), &[], &[]), ["0/=0"]);
}

#[test]
fn an_unreadable_cluster_stays_in_its_group() {
    let clusters = [cluster("a", json!({"spec": {"taints": 1}})), cluster("b", json!({}))];
    let strategy = json!({"decisionGroups": [group("canary", "early")]});
    assert_eq!(decisions(strategy, &clusters, &[("a", "canary")]), ["0/canary=1", "1/=1"]);
}
