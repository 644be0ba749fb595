//! Applying, repairing, and what is said when that fails.

use fleetwright_testbed::parse_yaml;

use super::*;
use crate::support::open_crd;

#[test]
fn a_work_is_applied_whatever_the_order_of_its_manifests_and_reported() {
    let scene = Scene::start();
    let (home, group) = (scene.turn.name("home"), format!("{}.example.com", scene.namespace));
    let namespace = cluster_object("v1", "Namespace", &home);
    let widget = cluster_object(&format!("{group}/v1"), "Widget", "w").in_namespace(&home);
    let map = scene.config_map("settings").in_namespace(&home);
    let crd = open_crd(&group, "Widget", "widgets", &["v1"]).in_namespace("stray");
    let work = scene.work("app", &[&widget, &map, &crd, &namespace], json!({}));

    let done = work.until_current(APPLIED);
    work.until_current(AVAILABLE);
    assert_eq!(done.finalizers(), [FINALIZER]);
    let expected = json!({
        "ordinal": 0, "group": group, "version": "v1", "kind": "Widget", "resource": "widgets", "namespace": home,
        "name": "w",
    });
    assert_eq!(entry(&done, 0)["status"]["resourceMeta"], expected);
    assert_eq!(entry(&done, 2)["status"]["resourceMeta"]["namespace"], "");
    for ordinal in 0..4 {
        assert!(shows(&entry(&done, ordinal), State("Applied", "True", "AppliedManifestComplete")));
        assert!(shows(&entry(&done, ordinal), State("Available", "True", "ResourceAvailable")));
    }
    assert_eq!(scene.live(&widget).get().annotation(OWNER), Some(scene.joined.name.as_str()));
    assert_mentions(done.annotation(INVENTORY).unwrap(), &["\"version\":1", "settings"]);

    work.delete();
    work.until_gone();
    assert!(!scene.live(&namespace).exists() && !scene.live(&crd).exists());
}

#[test]
fn nothing_is_created_that_could_not_be_recorded() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let full = "x".repeat(256 * 1024 - 50);
    let work = scene.turn.create(&scene.work_of("app", &[&map]).annotated("filler", &full));
    work.until_message(NOT_APPLIED, "split the work");
    assert!(!scene.live(&map).exists());
}

#[test]
fn drift_is_repaired_and_an_edit_removes_only_the_keys_that_the_manifest_had() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let work = scene.deliver("app", &[&map.labelled("old", "1").annotated("old", "1")], json!({}));
    let live = scene.live(&map);
    live.label("theirs", "1");
    live.set_value("edited");
    live.until_value("original");
    live.delete();
    live.until_value("original");

    live.label("theirs", "2");
    work.list(&[&map.holding("new")]);
    let updated = live.until_value("new");
    assert_eq!(
        (updated.label("old"), updated.annotation("old"), updated.label("theirs")),
        (None, None, Some("2"))
    );
}

#[test]
fn a_rival_that_keeps_undoing_repairs_is_named_and_not_fought() {
    let scene = Scene::start();
    let (replaced, applied) = (scene.config_map("replaced"), scene.config_map("applied"));
    let options = configs(&[(&applied, on_server(json!({"force": true})))]);
    for map in [&replaced, &applied] {
        let work = scene.deliver(map.name(), &[map], options.clone());
        let said = eventually("it gives way", || {
            scene.live(map).set_value("edited");
            let now = work.get();
            if shows(&now, NOT_APPLIED) {
                Ok(message(&now, NOT_APPLIED).to_owned())
            } else {
                Err("it repairs")
            }
        });
        assert_mentions(&said, &["field manager \"rival\"", "again and again"]);
        scene.live(map).until_value("original");
    }
}

#[test]
fn a_missing_namespace_or_kind_is_reported_and_the_work_goes_on_when_it_appears() {
    let scene = Scene::start();
    let (home, group) = (scene.turn.name("late"), format!("{}.example.com", scene.namespace));
    let (map, fine) = (scene.config_map("homeless").in_namespace(&home), scene.config_map("fine"));
    let widget = scene.object(&format!("{group}/v1"), "Widget", "w");
    let work = scene.work("app", &[&map, &widget, &fine], json!({}));
    assert_mentions(&work.until_said(NOT_APPLIED), &["its namespace is not found", "install its CRD"]);
    work.assert_state(NOT_AVAILABLE);
    scene.live(&fine).assert_exists();

    scene.cluster.create_namespace(&home).unwrap();
    scene.live(&map).until_present();
    scene.cluster.install_crd(&open_crd(&group, "Widget", "widgets", &["v1"])).unwrap();
    work.until_current(APPLIED);
    scene.live(&widget).assert_exists();
}

#[test]
fn a_refused_secret_is_not_quoted_and_holds_back_only_the_pods_that_need_it() {
    let scene = Scene::start();
    let secret = scene.object("v1", "Secret", "token").with(json!({"data": {"value": ["hunter2"]}}));
    let applied = secret.with(json!({"metadata": {"name": "applied"}}));
    let user =
        scene.deployment("user").with_container(json!({"envFrom": [{"secretRef": {"name": "token"}}]}));
    let other = scene.deployment("other");
    let work =
        scene.work("app", &[&secret, &applied, &user, &other], configs(&[(&applied, on_server(json!({})))]));

    let failed = work.until_current(NOT_APPLIED);
    assert_mentions(message(&failed, NOT_APPLIED), &["/token\"", "/applied\"", "it waits for Secret"]);
    assert!(scene.live(&other).exists() && !scene.live(&user).exists());
    work.until_warning("AppliedManifestWorkFailed");
    let events = scene.turn.hub.client().resource("v1", "Event").within(&scene.namespace).list().unwrap();
    let said = format!("{} {events:?} {}", failed["status"], scene.turn.manager("work").log());
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn a_work_with_an_executor_is_refused_whole() {
    let scene = Scene::start();
    let map = scene.config_map("settings");
    let subject = json!({"type": "ServiceAccount", "serviceAccount": {"namespace": "n", "name": "limited"}});
    let work = scene.work("app", &[&map], json!({"executor": {"subject": subject}}));
    work.until_message(NOT_APPLIED, "spec.executor is not supported");
    assert!(!scene.live(&map).exists());
    work.edit(json!({"spec": {"executor": null}}));
    work.until_current(APPLIED);
}

#[test]
fn a_settled_fleet_is_silent_and_so_is_a_restart() {
    let scene = Scene::alone();
    let [created, read, shared] = ["created", "read", "shared"].map(|name| scene.config_map(name));
    let (replaced, applied) = (scene.deployment("replaced"), scene.deployment("applied"));
    let secret = scene.object("v1", "Secret", "token").with(json!({"stringData": {"value": "x"}}));
    let ignored = json!({"ignoreFields": [{"condition": "OnSpokeChange", "jsonPaths": [".spec.replicas"]}]});
    let options = configs(&[
        (&created, strategy("CreateOnly")),
        (&read, strategy("ReadOnly").with(asking_for("Value", ".data.value"))),
        (&replaced, json!({"feedbackRules": [{"type": "WellKnownStatus"}]})),
        (&applied, on_server(ignored)),
    ]);
    scene.create(&read);
    let work = scene.deliver("app", &[&created, &read, &shared, &replaced, &applied, &secret], options);
    scene.deliver("other", &[&shared.labelled("other", "1")], json!({}));
    scene.live(&created).set_value("edited");
    scene.live(&applied).edit(json!({"spec": {"replicas": 3}}));
    scene.live(&replaced).report(json!({"replicas": 1}));
    work.until("has feedback", |work| feedback(work, 3, "Replicas")["integer"] == 1);
    scene.round_trip("first");
    scene.settle();

    let (on_hub, on_cluster) = (scene.turn.hub.audit().mark(), scene.cluster.audit().mark());
    scene.settle();
    let requests = [scene.turn.own_requests(on_hub), scene.cluster_requests(on_cluster)].concat();
    let is_needless = |it: &&AuditedRequest| (it.is_read() || it.is_write()) && it.name != "sentinel";
    let needless: Vec<_> =
        requests.iter().filter(is_needless).filter(|it| it.uri.starts_with("/api")).collect();
    assert!(needless.is_empty(), "{needless:#?}");

    scene.turn.restart("work", &[]);
    scene.round_trip("second");
    scene.settle();
    assert!(scene.cluster_requests(on_cluster).iter().any(|it| it.name == "applied"), "it was not looked at");
    assert_eq!(scene.cluster_writes(on_cluster), [""; 0]);
    let writes: Vec<_> =
        scene.turn.own_requests(on_hub).into_iter().filter(AuditedRequest::is_write).collect();
    assert!(writes.is_empty(), "{writes:#?}");

    // What changes while no manager runs is caught up with.
    scene.turn.stop("work");
    scene.live(&shared).set_value("edited");
    work.list(&[&shared]);
    scene.turn.restart("work", &[]);
    scene.live(&shared).until_value("original");
    scene.live(&secret).until_gone();
}

#[test]
fn the_example_is_applied() {
    let scene = Scene::start();
    let text = std::fs::read_to_string(repository("examples/work/hello.yaml")).unwrap();
    let example = parse_yaml(&text.replace("hello", &scene.turn.name("hello"))).unwrap().remove(0);
    let work = scene.turn.create(&example.in_namespace(&scene.namespace));
    let done = work.until_current(APPLIED);
    assert_eq!(feedback(&done, 2, "Image")["string"], "nginx:1.29");
}
