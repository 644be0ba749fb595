//! Deleting the objects that a bundle no longer holds.

use serde_json::json;

use crate::support::*;

#[test]
fn an_object_dropped_from_the_bundle_is_deleted() {
    let site = Site::start();
    let (kept, dropped) = (site.config_map("kept"), site.config_map("dropped"));
    let bundle = site.deploy(&[&kept, &dropped, &site.cluster_role()]);

    bundle.update(&[&kept]);

    assert!(site.live(&kept).exists());
    assert!(!site.live(&dropped).exists() && !site.live(&site.cluster_role()).exists());
    assert_eq!(bundle.inventory(), ["ConfigMap/kept"]);
}

#[test]
fn dropping_a_secret_reference_prunes_its_objects() {
    let site = Site::start();
    let bundle = site.bundle("app").spec(json!({"secretRefs": [{"name": "app"}, {"name": "extra"}]}));
    bundle.write_secret("extra", &[(KEY, stream(&[&site.config_map("extra")]).as_bytes())]);
    let bundle = bundle.deploy(&[&site.config_map("base")]);
    assert!(site.live(&site.config_map("extra")).exists());

    bundle.reconfigure(json!({"secretRefs": [{"name": "app"}]}));

    assert!(!site.live(&site.config_map("extra")).exists());
}

#[test]
fn deletes_name_the_uid_and_wait_in_the_foreground_for_workloads_only() {
    let site = Site::start();
    let objects = [site.deployment("web"), site.job("once"), site.config_map("settings")];
    let bundle = site.deploy(&objects.each_ref());
    let before = objects.map(|object| site.live(&object).get());
    let deletes = site.observe("DELETE", &["deployments", "jobs", "configmaps"]);

    bundle.update(&[]);

    for object in before {
        let options = deletes.first_request_for(object.name())["options"].take();
        assert_eq!(options["preconditions"]["uid"], object.uid());
        assert_eq!(options["propagationPolicy"] == "Foreground", object["kind"] != "ConfigMap", "{options}");
    }
}

#[test]
fn a_stuck_deletion_is_reported_and_blocks_no_update() {
    let site = Site::start();
    let (stuck, other) = (site.config_map("stuck"), site.config_map("other"));
    let bundle = site.deploy(&[&stuck, &other]);
    site.live(&stuck).hold();

    bundle.write(&[&other.holding("new")]);

    site.live(&other).until_value("new");
    assert_mentions(&bundle.until_said(DELETION_PENDING), &["stuck"]);
    bundle.until_event("DeletionPending");
    assert_eq!(bundle.inventory(), ["ConfigMap/other", "ConfigMap/stuck"]);

    site.live(&stuck).let_go();
    bundle.until_applied();
    assert_eq!(bundle.inventory(), ["ConfigMap/other"]);
}

#[test]
fn waiting_for_a_deletion_writes_nothing() {
    let mut site = Site::start();
    let stuck = site.config_map("stuck");
    let bundle = site.deploy(&[&stuck]);
    site.live(&stuck).hold();

    bundle.write(&[]);
    bundle.until_state(DELETION_PENDING);

    site.assert_silent_after_restart();
}

#[test]
fn a_refused_delete_is_reported_as_failed_and_tried_again() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let policy = site.refuse("DELETE", "configmaps", "a");

    bundle.write(&[]);
    assert_mentions(&bundle.until_said(not_applied("DeletionFailed")), &["refused by policy"]);
    assert_eq!(bundle.until_event("DeletionFailed")["type"], "Warning");

    policy.lift();
    bundle.until_applied();
    assert!(!site.live(&map).exists());
}

#[test]
fn configuration_outlives_the_workloads_that_are_pruned_with_it() {
    let site = Site::start();
    let (deployment, map) = (site.deployment("web"), site.config_map("settings"));
    let bundle = site.deploy(&[&deployment, &map]);
    site.live(&deployment).hold();

    bundle.write(&[]);

    site.live(&deployment).until("is terminating", Manifest::is_terminating);
    bundle.until_state(DELETION_PENDING);
    site.settle();
    assert!(site.live(&map).exists());

    site.live(&deployment).let_go();
    site.live(&map).until_gone();
    bundle.until_applied();
}

#[test]
fn an_object_whose_kind_is_no_longer_served_counts_as_gone() {
    let mut site = Site::start();
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    let bundle = site.deploy(&[&site.widget("one")]);
    site.stop();
    site.live(&site.widget_crd()).delete();
    site.live(&site.widget_crd()).until_gone();
    bundle.write(&[]);

    site.resume();

    bundle.update(&[]);
    assert!(bundle.inventory().is_empty());
}

#[test]
fn an_object_inventoried_under_a_version_that_is_no_longer_served_is_still_pruned() {
    let site = Site::start();
    let mut crd = site.widget_crd();
    site.cluster.install_crd(&crd).unwrap();
    let widget = site.widget("one");
    let bundle =
        site.deploy(&[&widget.with(json!({"apiVersion": format!("{}.example.com/v2", site.namespace)}))]);
    crd["spec"]["versions"][1]["served"] = json!(false);
    site.cluster.install_crd(&crd).unwrap();

    bundle.update(&[]);

    assert!(!site.live(&widget).exists());
}

#[test]
fn finalizers_are_cleared_once_the_objects_time_is_up() {
    let site = Site::start();
    let map = site.config_map("a").annotated(FINALIZE_DELETION_AFTER, "2s");
    let bundle = site.deploy(&[&map]);
    site.live(&map).hold();
    let before = bundle.get();

    bundle.update(&[]);

    assert!(!site.live(&map).exists());
    assert!(bundle.history_since(&before).iter().any(|state| shows(state, DELETION_PENDING)));
}

#[test]
fn finalizers_stay_while_the_time_is_not_up_zero_or_unreadable() {
    let site = Site::start();
    let maps = [("later", "1h"), ("off", "0s"), ("unreadable", "soon")]
        .map(|(name, duration)| site.config_map(name).annotated(FINALIZE_DELETION_AFTER, duration));
    let bundle = site.deploy(&maps.each_ref());
    maps.iter().for_each(|map| site.live(map).hold());

    bundle.write(&[]);

    bundle.until_state(DELETION_PENDING);
    site.settle();
    for map in &maps {
        let live = site.live(map).get();
        assert!(live.is_terminating() && live.finalizers() == ["example.com/hold"], "{live}");
    }
}

#[test]
fn a_stuck_namespace_is_finalized_once_its_time_is_up() {
    let site = Site::start();
    let namespace = cluster_object("v1", "Namespace", &format!("{}-stuck", site.namespace))
        .with(json!({"metadata": {"finalizers": ["example.com/hold"]}, "spec": {"finalizers": ["example.com/hold"]}}))
        .annotated(FINALIZE_DELETION_AFTER, "1s");
    let bundle = site.deploy(&[&namespace]);
    assert!(items(&site.live(&namespace).get()["spec"]["finalizers"]).contains(&json!("example.com/hold")));

    bundle.update(&[]);

    assert!(!site.live(&namespace).exists());
}

#[test]
fn a_stateful_sets_claims_are_deleted_only_when_the_bundle_says_so() {
    let site = Site::start();
    for (name, delete_claims) in [("kept", false), ("deleted", true)] {
        let spec = json!({"deletePersistentVolumeClaims": delete_claims});
        let bundle = site.bundle(name).spec(spec).deploy(&[&site.stateful_set(name)]);
        site.create(&site.claim(&format!("data-{name}-0")).labelled("app", name));
        bundle.update(&[]);
    }

    site.live(&site.claim("data-deleted-0")).until_gone();
    assert!(!site.live(&site.claim("data-kept-0")).get().is_terminating());
}

#[test]
fn only_claims_that_match_the_whole_selector_and_a_template_name_are_deleted() {
    let site = Site::start();
    let expressions = json!([{"key": "app", "operator": "In", "values": ["db"]}]);
    let stateful_set = site
        .stateful_set("db")
        .with_spec(json!({"selector": {"matchLabels": null, "matchExpressions": expressions}}));
    let bundle =
        site.bundle("app").spec(json!({"deletePersistentVolumeClaims": true})).deploy(&[&stateful_set]);
    let own = site.create(&site.claim("data-db-7").labelled("app", "db"));
    let others = [
        site.claim("unrelated"),
        site.claim("data-db-1").labelled("app", "other"),
        site.claim("backup").labelled("app", "db"),
        site.claim("data-db-replica-0").labelled("app", "db"),
    ]
    .map(|claim| site.create(&claim));

    bundle.delete();

    bundle.until_gone();
    own.until_gone();
    others.iter().for_each(|claim| assert!(!claim.get().is_terminating()));
}

#[test]
fn an_object_that_is_wanted_again_while_it_terminates_is_created_once_it_is_gone() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let live = site.live(&map);
    live.hold();
    bundle.write(&[]);
    let old = live.until("is terminating", Manifest::is_terminating);
    bundle.write(&[&map]);
    site.settle();

    live.let_go();

    live.until("is new", |now| now.uid() != old.uid());
    bundle.until_applied();
}

#[test]
fn an_existing_object_that_could_not_be_adopted_is_not_pruned() {
    let site = Site::start();
    let live = site.create(&site.config_map("theirs"));
    let _policy = site.refuse("UPDATE", "configmaps", "theirs");
    let bundle = site.bundle("app").create(&[&site.config_map("theirs")]);
    bundle.until_state(APPLY_FAILED);

    bundle.update(&[]);

    live.assert_exists();
}
