//! Edits are undone as they happen. No period is involved: these managers have one of an hour.

use fleetwright_testbed::{Verdict, eventually};
use serde_json::{Value, json};

use crate::support::*;

fn site() -> Site {
    Site::new().settings(json!({"syncPeriod": "1h"})).run()
}

fn content(object: &Value) -> Value {
    object.with(json!({"metadata": null, "status": null}))
}

/// Makes each edit to a fresh copy of the object, since repeated edits of one count as a fight.
fn assert_reverted(site: &Site, manifest: impl Fn(&str) -> Value, edits: &[Value]) {
    for edit in edits {
        let manifest = manifest(&unique_name());
        site.bundle(&unique_name()).deploy(&[&manifest]);
        let live = site.live(&manifest);
        let before = content(&live.get());

        assert_ne!(content(&live.edit(edit.clone())), before, "{edit} changes nothing");

        live.until(&format!("is rid of {edit}"), |now| content(now) == before);
    }
}

fn add(path: &str, value: Value) -> Value {
    json!([{"op": "add", "path": path, "value": value}])
}

#[test]
fn an_object_deleted_by_hand_comes_back() {
    let site = site();
    let objects = [site.config_map("a"), site.deployment("web"), site.cluster_role()];
    site.deploy(&objects.each_ref());

    for object in &objects {
        let before = site.live(object).get();
        site.live(object).delete();
        site.live(object).until("is back", |now| now.uid() != before.uid());
    }
}

#[test]
fn changed_removed_and_added_keys_are_reverted() {
    let site = site();
    let edits = [
        json!({"data": {"value": "ZWRpdGVk"}}),
        json!({"data": null}),
        json!({"data": {"added": "ZWRpdGVk"}}),
    ];
    assert_reverted(&site, |name| site.config_map(name), &edits);
    assert_reverted(&site, |name| site.config_map(name), &[json!({"binaryData": {"added": "ZWRpdGVk"}})]);
    assert_reverted(&site, |name| site.secret(name), &edits);
}

#[test]
fn fields_and_list_items_added_to_a_workload_are_removed() {
    let site = site();
    let pod = |path: &str, value| add(&format!("/spec/template/spec/{path}"), value);
    let edits = [
        pod("containers/0/image", json!("app:edited")),
        pod("containers/0/env", json!([{"name": "DEBUG", "value": "1"}])),
        pod("containers/0/securityContext", json!({"privileged": true})),
        pod("containers/-", json!({"name": "sidecar", "image": "sidecar"})),
        pod("nodeSelector", json!({"disk": "ssd"})),
        pod("hostPID", json!(true)),
        add("/spec/template/metadata/labels/added", json!("yes")),
        add("/spec/template/metadata/annotations", json!({"added": "yes"})),
    ];
    assert_reverted(&site, |name| site.deployment(name), &edits);
}

#[test]
fn a_changed_server_default_is_reverted() {
    let site = site();
    let edits = [
        add("/spec/revisionHistoryLimit", json!(1)),
        add("/spec/strategy", json!({"type": "Recreate"})),
        add("/spec/template/spec/containers/0/imagePullPolicy", json!("Never")),
    ];
    assert_reverted(&site, |name| site.deployment(name), &edits);
    assert_reverted(&site, |name| site.service(name), &[add("/spec/type", json!("NodePort"))]);
}

#[test]
fn reordered_arguments_and_a_widened_role_are_reverted() {
    let site = site();
    let deployment = |name: &str| site.deployment(name).with_container(json!({"args": ["a", "b"]}));
    assert_reverted(&site, deployment, &[add("/spec/template/spec/containers/0/args", json!(["b", "a"]))]);

    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
    let role =
        |name: &str| site.object("rbac.authorization.k8s.io/v1", "Role", name).with(json!({"rules": [rule]}));
    assert_reverted(&site, role, &[add("/rules/0/verbs/-", json!("delete")), add("/rules/-", rule.clone())]);
}

#[test]
fn edits_to_a_custom_resource_are_reverted() {
    let site = site();
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    let edits =
        [add("/spec/size", json!("1")), add("/spec/added", json!({"deep": true})), add("/added", json!(1))];
    assert_reverted(&site, |name| site.widget(name), &edits);
}

#[test]
fn an_added_field_is_removed_however_it_was_written() {
    let site = site();
    let map = site.config_map("a");
    site.deploy(&[&map]);
    let (client, live) = (site.cluster.client(), site.live(&map));
    let added = json!({"data": {"added": "yes"}});
    let until_repaired = || live.until("is repaired", |now| now["data"] == map["data"]);

    client.apply(&site.object("v1", "ConfigMap", "a").with(added.clone())).unwrap();
    client.replace(&until_repaired().with(added.clone())).unwrap();
    until_repaired();
    live.edit(added.with(json!({"metadata": {"managedFields": [{}]}})));
    until_repaired();
    site.live_as("fleetwright", &map).edit(added);
    until_repaired();
}

#[test]
fn the_managers_own_marks_are_restored() {
    let site = site();
    let map = site.config_map("a").labelled("own", "yes");
    site.deploy(&[&map]);
    let live = site.live(&map);
    let marks = |map: &Value| (map["metadata"]["labels"].clone(), map["metadata"]["annotations"].clone());
    let before = marks(&live.get());

    for edit in [
        json!({"labels": {"own": "edited"}}),
        json!({"labels": {MANAGED_BY: null}}),
        json!({"annotations": {ORIGIN: null}}),
        json!({"labels": null, "annotations": null}),
    ] {
        live.edit(json!({"metadata": edit}));
        live.until(&format!("is rid of {edit}"), |now| marks(now) == before);
    }
}

#[test]
fn a_repair_is_one_write_and_leaves_the_status_alone() {
    let site = site();
    let map = site.config_map("a");
    site.deploy(&[&map, &site.config_map("b"), &site.service("web")]);
    site.settle();
    let mark = site.mark();

    site.live(&map).set_value("edited");
    site.live(&map).until_value("original");
    site.settle();

    assert_eq!(site.writes(mark).len(), 1, "{:#?}", site.writes(mark));
}

#[test]
fn a_field_dropped_from_the_manifest_is_removed_even_across_a_restart() {
    let mut site = site();
    let plain = site.deployment("web");
    let first = plain.with_pod_spec(json!({"nodeSelector": {"disk": "ssd"}, "hostPID": true}));
    let bundle = site.deploy(&[&first]);
    let pod_spec = |site: &Site| site.live(&plain).get()["spec"]["template"]["spec"].take();

    bundle.update(&[&first.with_pod_spec(json!({"hostPID": null}))]);
    assert_eq!(pod_spec(&site).get("hostPID"), None);

    site.stop();
    bundle.write(&[&plain]);
    site.resume();
    bundle.update(&[&plain]);
    assert_eq!(pod_spec(&site).get("nodeSelector"), None);
}

#[test]
fn a_refused_repair_is_reported_and_tried_again() {
    let site = site();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let policy = site.intercept(&["UPDATE"], &["configmaps"], |request| {
        if request["userInfo"]["username"] == "admin" {
            Verdict::Allow
        } else {
            Verdict::Deny("frozen".into())
        }
    });

    site.live(&map).set_value("edited");
    assert_mentions(&bundle.until_said(APPLY_FAILED), &["frozen"]);

    policy.lift();
    site.live(&map).until_value("original");
    bundle.until_applied();
}

#[test]
fn a_fight_with_another_controller_is_given_up_and_the_rival_is_named() {
    let site = site();
    let (contested, quiet) = (site.config_map("contested"), site.config_map("quiet"));
    let bundle = site.deploy(&[&contested, &quiet]);
    let rival = site.live_as("rival-operator", &contested);

    for _ in 0..10 {
        rival.set_value("mine");
        rival.until_value("original");
    }
    let message = eventually("the manager gives up", || {
        rival.set_value("mine");
        let bundle = bundle.get();
        shows(&bundle, APPLY_FAILED).then(|| condition(&bundle, APPLIED)["message"].to_string())
    });
    assert_mentions(&message, &["contested", "rival-operator"]);

    site.live(&quiet).set_value("edited");
    site.live(&quiet).until_value("original");
    rival.until_value("original");
    bundle.until_applied();
}

#[test]
fn edits_made_while_the_manager_was_down_are_reverted() {
    let mut site = site();
    let pod = |path: &str, value| add(&format!("/spec/template/spec/{path}"), value);
    let edits = [
        pod("hostPID", json!(true)),
        pod("containers/0/args", json!(["a"])),
        pod("containers/0/args/-", json!("c")),
        pod("containers/0/imagePullPolicy", json!("Never")),
        pod("containers/0/securityContext", json!({})),
        json!([{"op": "remove", "path": "/spec/template/spec/containers/0/args"}]),
        json!({"metadata": {"managedFields": [{}]}, "spec": {"paused": true}}),
    ];
    let deployments =
        edits.each_ref().map(|_| site.deployment(&unique_name()).with_container(json!({"args": ["a", "b"]})));
    let scaled = site.deployment("scaled");
    site.deploy(&deployments.iter().chain([&scaled]).collect::<Vec<_>>());
    let before = deployments.map(|deployment| site.live(&deployment).get());
    site.stop();
    before.iter().zip(&edits).for_each(|(deployment, edit)| drop(site.live(deployment).edit(edit.clone())));
    site.cluster
        .kubectl()
        .run(["--namespace", &site.namespace, "scale", "--replicas=3", "deployment/scaled"])
        .unwrap();

    site.resume();

    site.live(&scaled).until("is scaled back", |now| now["spec"]["replicas"] == 1);
    for (before, edit) in before.iter().zip(edits) {
        site.live(before).until(&format!("is rid of {edit}"), |now| content(now) == content(before));
    }
}
