use super::*;

/// Without the two that the API server gives every pod.
fn tolerations(pod: &Value) -> Vec<Value> {
    let all = items(&pod["spec"]["tolerations"]).iter();
    all.filter(|it| it["key"] != NOT_READY && it["key"] != UNREACHABLE).cloned().collect()
}

fn tolerated_keys(pod: &Value) -> Value {
    tolerations(pod).iter().map(|it| it["key"].clone()).collect()
}

#[test]
fn the_taints_of_the_chosen_nodes_are_tolerated_except_those_that_empty_a_node() {
    let pod = shared().pod("web", "web");

    let expected = [
        json!({"key": "a", "operator": "Equal", "value": "b", "effect": "NoSchedule"}),
        json!({"key": "m", "operator": "Exists"}),
        json!({"key": "z", "operator": "Exists", "effect": "NoSchedule"}),
    ];
    assert_eq!(tolerations(&shared().admit(&pod)), expected);
}

#[test]
fn a_pods_tolerations_keep_their_order_new_ones_follow_sorted_and_a_second_pass_changes_nothing() {
    let own = ["y", "m", "y", "b"].map(|key| json!({"key": key, "operator": "Exists"}));
    let spec = json!({"tolerations": own, "nodeSelector": {"role": "mine", "disk": "ssd"}});

    let admitted = shared().admit(&shared().pod("web", "web").with_spec(spec));

    assert_eq!(tolerated_keys(&admitted), json!(["y", "m", "b", "a", "z"]));
    assert_eq!(admitted["spec"]["nodeSelector"], json!({"role": "system", "disk": "ssd"}));
    assert_final(&admitted);
}

#[test]
fn the_pods_of_a_daemon_set_skipped_ones_and_our_own_are_left_alone() {
    let pod = shared().pod("web", "web");
    let owned = |api_version: &str, is_controller: bool| {
        let owner = json!({"apiVersion": api_version, "kind": "DaemonSet", "name": "d", "uid": "1", "controller": is_controller});
        pod.with(json!({"metadata": {"ownerReferences": [owner]}}))
    };
    for (pod, is_changed) in [
        (owned("apps/v1", true), false),
        (owned("apps/v1", false), true),
        (owned("example.com/v1", true), true),
        (pod.labelled(&key(SYSTEM, "skip"), ""), false),
        (pod.labelled("app.kubernetes.io/name", "fleetwright"), false),
    ] {
        assert_eq!(shared().admit(&pod)["spec"]["nodeSelector"].is_object(), is_changed, "{pod}");
    }
}

#[test]
fn the_example_acts_only_where_a_namespace_opts_in_and_follows_the_nodes() {
    let settings = example("system-components-config/values.yaml")[0]["controllers"][SYSTEM].take();
    let extras = Extras::new(&[SYSTEM]).set(SYSTEM, settings).run();
    let documents = example("system-components-config/pod.yaml");
    let pod = documents[1].in_namespace(&extras.namespace);
    let until_tolerated = |keys: Value| {
        eventually(&format!("a pod tolerates {keys}"), || tolerated_keys(&extras.admit(&pod)) == keys)
    };
    assert_eq!(tolerated_keys(&extras.admit(&pod)), json!([]));

    let labels = json!({"metadata": {"labels": documents[0]["metadata"]["labels"]}});
    extras.namespace_object(&extras.namespace).edit(labels);
    let node = node(&extras, "system", json!([taint("dedicated", "system")]));
    until_tolerated(json!(["CriticalAddonsOnly", "dedicated"]));

    node.delete();
    until_tolerated(json!(["CriticalAddonsOnly"]));
}
