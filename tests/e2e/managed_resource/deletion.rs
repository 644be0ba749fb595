//! Deleting a ManagedResource.

use serde_json::json;

use crate::support::*;

#[test]
fn deleting_a_bundle_deletes_its_objects() {
    let site = Site::start();
    let objects = site.ten_objects();
    let bundle = site.deploy(&objects.iter().collect::<Vec<_>>());

    bundle.delete();

    bundle.until_gone();
    objects.iter().for_each(|object| assert!(!site.live(object).exists(), "{object}"));
    assert!(bundle.secret().exists());
}

#[test]
fn a_bundle_stays_until_its_last_object_is_gone() {
    let site = Site::start();
    let map = site.config_map("stuck");
    let bundle = site.deploy(&[&map]);
    site.live(&map).hold();

    bundle.delete();

    bundle.until_state(DELETION_PENDING);
    bundle.until_state(unhealthy("DeletionPending"));
    bundle.until_state(progressing("DeletionPending"));
    site.settle();
    assert_mentions(&bundle.until_said(DELETION_PENDING), &["stuck"]);

    site.live(&map).let_go();
    bundle.until_gone();
}

#[test]
fn a_bundle_whose_secret_is_gone_or_broken_can_be_deleted() {
    let site = Site::start();
    let [missing, broken] =
        ["missing", "broken"].map(|name| site.bundle(name).deploy(&[&site.config_map(name)]));
    missing.secret().delete();
    broken.write_text("{");

    for (bundle, name) in [(missing, "missing"), (broken, "broken")] {
        bundle.delete();
        bundle.until_gone();
        assert!(!site.live(&site.config_map(name)).exists());
    }
}

#[test]
fn keep_objects_survives_deletion_but_not_pruning() {
    let site = Site::start();
    let (kept, dropped) = (site.config_map("kept"), site.config_map("dropped"));
    let bundle = site.bundle("app").spec(json!({"keepObjects": true})).deploy(&[&kept, &dropped]);

    bundle.update(&[&kept]);
    assert!(!site.live(&dropped).exists());

    let before = bundle.get();
    bundle.delete();
    bundle.until_gone();
    assert!(site.live(&kept).exists());
    assert!(bundle.history_since(&before).iter().all(|state| shows(state, APPLIED)));
}

#[test]
fn a_refused_delete_keeps_the_bundle_and_says_why() {
    let site = Site::start();
    let bundle = site.deploy(&[&site.config_map("a")]);
    let policy = site.refuse("DELETE", "configmaps", "a");

    bundle.delete();
    assert_mentions(&bundle.until_said(not_applied("DeletionFailed")), &["refused by policy"]);

    policy.lift();
    bundle.until_gone();
}

#[test]
fn another_finalizer_on_the_bundle_stays_and_nothing_is_applied_again() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.bundle("app").metadata(json!({"finalizers": ["example.com/hold"]})).deploy(&[&map]);

    bundle.delete();

    bundle.until("has only the other finalizer", |bundle| bundle.finalizers() == ["example.com/hold"]);
    bundle.write(&[&map.holding("new")]);
    site.settle();
    assert!(!site.live(&map).exists());
}

#[test]
fn a_bundle_deleted_while_the_manager_was_down_is_cleaned_up() {
    let mut site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    site.stop();
    bundle.delete();

    site.resume();

    bundle.until_gone();
    assert!(!site.live(&map).exists());
}

#[test]
fn deleting_the_namespace_of_a_bundle_deletes_its_objects_elsewhere() {
    let site = Site::start();
    let tenant = Site::new();
    let map = site.config_map("a");
    let bundle = tenant.bundle("app").spec(json!({"class": site.class})).deploy(&[&map]);

    site.live(&cluster_object("v1", "Namespace", &tenant.namespace)).delete();

    bundle.until_gone();
    assert!(!site.live(&map).exists());
}
