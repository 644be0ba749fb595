//! The update strategies other than the default.

use super::*;

#[test]
fn create_only_never_updates_and_deletes_only_what_it_created() {
    let scene = Scene::start();
    let (new, found) = (scene.config_map("new"), scene.config_map("found"));
    let theirs = scene.create(&found.holding("theirs"));
    let work =
        scene.deliver("app", &[&new, &found], configs(&[(&scene.config_map("*"), strategy("CreateOnly"))]));
    scene.live(&new).set_value("edited");
    work.list(&[&new.holding("changed"), &found]);
    work.until_current(APPLIED);
    assert_eq!(scene.live(&new).value(), "edited");

    scene.live(&new).delete();
    scene.live(&new).until_value("changed");
    work.delete();
    work.until_gone();
    assert!(!scene.live(&new).exists());
    assert_eq!(theirs.value(), "theirs");
}

#[test]
fn read_only_follows_an_object_and_never_writes_it() {
    let scene = Scene::start();
    let (map, mark) = (scene.config_map("theirs"), scene.cluster.audit().mark());
    let config = strategy("ReadOnly").with(asking_for("Value", ".data.value"));
    let work = scene.deliver("app", &[&map], configs(&[(&map, config)]));
    work.assert_state(NOT_AVAILABLE);

    let live = scene.create(&map.holding("first"));
    work.until_current(AVAILABLE);
    live.set_value("second");
    work.until("has the new value", |work| feedback(work, 0, "Value")["string"] == "second");
    work.delete();
    work.until_gone();
    assert_eq!(scene.cluster_writes(mark), [""; 0]);
}

#[test]
fn server_side_apply_keeps_the_fields_of_others_and_takes_them_only_by_force() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let live = scene.create(&map.with(json!({"data": {"value": null, "theirs": "1"}})));
    let options =
        |force| configs(&[(&map, on_server(json!({"fieldManager": "work-agent-a", "force": force})))]);
    let work = scene.deliver("app", &[&map.with(json!({"data": {"old": "1"}}))], options(false));
    work.list(&[&map]);
    work.until_current(APPLIED);
    assert_eq!(live.get()["data"], json!({"value": "original", "theirs": "1"}));
    assert!(items(&live.get()["metadata"]["managedFields"]).iter().any(|it| it["manager"] == "work-agent-a"));

    live.set_value("edited");
    assert_mentions(&work.until_said(NOT_APPLIED), &["\"rival\"", ".data.value", "set force"]);
    assert_eq!(live.value(), "edited");
    work.edit(json!({"spec": options(true)}));
    work.until_current(APPLIED);
    assert_eq!(live.get()["data"], json!({"value": "original", "theirs": "1"}));
}

#[test]
fn a_change_to_server_side_apply_needs_no_force_against_our_own_updates() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let work = scene.deliver("app", &[&map], json!({}));
    work.edit(listing(&[&map.holding("new")]).with_spec(configs(&[(&map, on_server(json!({})))])));
    scene.live(&map).until_value("new");
}

#[test]
fn ignored_fields_stay_live_for_good_or_until_the_manifest_changes() {
    let scene = Scene::start();
    let app = scene
        .deployment("app")
        .with_spec(json!({"replicas": 2, "minReadySeconds": 1, "revisionHistoryLimit": 1}));
    let ignored = json!([
        {"condition": "OnSpokePresent", "jsonPointers": ["/spec/replicas"], "jsonPaths": [".spec.revisionHistoryLimit"]},
        {"condition": "OnSpokeChange", "jqPathExpressions": [".spec.template.spec.containers[] | select(.name == \"main\") | .image"]},
    ]);
    let work = scene.deliver(
        "app",
        &[&app],
        configs(&[(&app, on_server(json!({"force": true, "ignoreFields": ignored})))]),
    );
    let live = scene.live(&app);
    let state = |live: &Value| {
        json!([live["spec"]["replicas"], live["spec"]["revisionHistoryLimit"], live.container()["image"]])
    };
    assert_eq!(state(&live.get()), json!([2, 1, "app:1"]));

    let edited = app
        .with_container(json!({"image": "app:theirs"}))
        .with_spec(json!({"replicas": 5, "minReadySeconds": 9}));
    live.edit(json!({"spec": edited["spec"]}));
    let repaired = live.until("is repaired", |live| live["spec"]["minReadySeconds"] == 1);
    assert_eq!(state(&repaired), json!([5, 1, "app:theirs"]));

    work.list(&[&app.with_spec(json!({"replicas": 3}))]);
    work.until_current(APPLIED);
    assert_eq!(state(&live.get()), json!([5, 1, "app:theirs"]));
    work.list(&[&app.with_spec(json!({"minReadySeconds": 2, "revisionHistoryLimit": 7}))]);
    work.until_current(APPLIED);
    assert_eq!(state(&live.get()), json!([5, 1, "app:1"]));

    let unsupported = json!([{"condition": "OnSpokePresent", "jqPathExpressions": [".spec | keys"]}]);
    work.edit(json!({"spec": configs(&[(&app, on_server(json!({"ignoreFields": unsupported})))])}));
    work.until_message(NOT_APPLIED, "ignoreFields: path \".spec | keys\" is malformed or not supported");
}
