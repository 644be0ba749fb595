//! What makes the manager look at a bundle, and what holds it back.

use serde_json::json;

use crate::support::*;

#[test]
fn a_change_to_a_shared_secret_reaches_every_bundle_that_refers_to_it() {
    let site = Site::start();
    let first = site.bundle("first").deploy(&[]);
    let second = site.bundle("second").spec(json!({"secretRefs": [{"name": "first"}]})).submit();
    second.until_applied();

    first.write_text("{");

    first.until_state(DECODING_FAILED);
    second.until_state(DECODING_FAILED);
}

#[test]
fn a_secret_that_a_bundle_begins_to_refer_to_is_followed() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    bundle.write_secret("next", &[(KEY, stream(&[&map.holding("second")]).as_bytes())]);

    bundle.reconfigure(json!({"secretRefs": [{"name": "next"}]}));
    assert_eq!(site.live(&map).value(), "second");

    bundle.write_secret("next", &[(KEY, stream(&[&map.holding("third")]).as_bytes())]);
    site.live(&map).until_value("third");
}

#[test]
fn what_changed_while_the_manager_was_down_is_applied_at_start() {
    let mut site = Site::start();
    let [changed, edited, deleted] = ["changed", "edited", "deleted"].map(|name| site.config_map(name));
    let bundle = site.bundle("changed").deploy(&[&changed]);
    site.bundle("unchanged").deploy(&[&edited, &deleted]);
    site.stop();
    bundle.write(&[&changed.holding("new")]);
    site.live(&edited).edit(json!({"data": {"added": "by hand"}}));
    site.live(&deleted).delete();

    site.resume();

    site.live(&changed).until_value("new");
    site.live(&edited).until("is repaired", |map| map["data"] == edited["data"]);
    site.live(&deleted).until_present();
}

#[test]
fn operation_reconcile_is_removed() {
    let site = Site::start();
    let bundle = site.deploy(&[&site.config_map("a")]);

    bundle.edit(json!({"metadata": {"annotations": {OPERATION: "reconcile", "note": "mine"}}}));

    let after = bundle.until("loses the annotation", |bundle| bundle.annotation(OPERATION).is_none());
    assert_eq!(after.annotation("note"), Some("mine"));
}

#[test]
fn reconcile_restore_and_migrate_each_cause_a_pass() {
    // Only with this setting does a pass over a settled bundle leave a trace.
    let site = Site::new().settings(json!({"alwaysUpdate": true, "syncPeriod": "1h"})).run();
    let bundle = site.deploy(&[&site.config_map("a")]);

    for (operation, left) in [("reconcile", None), ("restore", Some("restore")), ("migrate", Some("migrate"))]
    {
        site.settle();
        let mark = site.mark();

        bundle.annotate(OPERATION, operation);

        fleetwright_testbed::eventually(&format!("{operation} causes a pass"), || {
            site.requests(mark).iter().any(|request| request.is_write() && request.name == "a")
        });
        assert_eq!(bundle.get().annotation(OPERATION), left);
    }
}

#[test]
fn a_new_bundle_that_waits_for_state_is_untouched_until_it_is_restored() {
    let site = Site::start();
    let map = site.config_map("a");
    let mark = site.mark();

    let bundle =
        site.bundle("app").metadata(json!({"annotations": {OPERATION: "wait-for-state"}})).create(&[&map]);
    site.assert_no_writes_since(mark);

    bundle.annotate(OPERATION, "restore");
    bundle.until_applied();
    assert!(site.live(&map).exists());
}

#[test]
fn waiting_for_state_suspends_repair_updates_and_deletion() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    bundle.annotate(OPERATION, "wait-for-state");
    site.settle();
    let mark = site.mark();

    site.live(&map).set_value("edited");
    bundle.write(&[&map.holding("new")]);
    site.assert_no_writes_since(mark);
    bundle.delete();
    site.assert_no_writes_since(mark);

    bundle.annotate(OPERATION, None::<&str>);
    bundle.until_gone();
    assert!(!site.live(&map).exists());
}
