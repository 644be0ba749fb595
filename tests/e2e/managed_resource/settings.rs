//! The controller's flags.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use fleetwright_testbed::{Verdict, eventually};
use serde_json::json;

use crate::support::*;

fn origin_given(site: &Site) -> String {
    let map = site.config_map("a");
    site.deploy(&[&map]);
    site.live(&map).get().annotation(ORIGIN).unwrap().into()
}

#[test]
fn the_cluster_id_prefixes_the_origin_and_drift_is_still_repaired() {
    let site = Site::new().settings(json!({"clusterId": "hub-1"})).run();

    assert_eq!(origin_given(&site), format!("hub-1:{}/app", site.namespace));

    site.live(&site.config_map("a")).set_value("edited");
    site.live(&site.config_map("a")).until_value("original");
}

#[test]
fn the_cluster_id_can_come_from_the_cluster_identity_config_map() {
    let with_id = |id| Site::new().settings(json!({"clusterId": id})).run();

    let without = with_id("<default>");
    assert_eq!(origin_given(&without), format!("{}/app", without.namespace));

    let identity = without.object("v1", "ConfigMap", "cluster-identity").in_namespace("kube-system");
    without.create(&identity.with(json!({"data": {"cluster-identity": "landscape"}})));
    for id in ["<default>", "<cluster>"] {
        let site = with_id(id);
        assert_eq!(origin_given(&site), format!("landscape:{}/app", site.namespace));
    }
}

#[test]
fn the_managed_by_label_has_the_configured_value_and_follows_a_change() {
    let mut site = Site::new().settings(json!({"managedByLabel": "platform"})).run();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let before = site.live(&map).get();
    assert_eq!(before.label(MANAGED_BY), Some("platform"));
    assert_eq!(bundle.get()["status"]["resources"][0]["labels"][MANAGED_BY], "platform");

    site.stop();
    let site = site.settings(json!({"managedByLabel": "fleet"})).run();

    let after = site.live(&map).until("has the new label", |map| map.label(MANAGED_BY) == Some("fleet"));
    assert_eq!(after.uid(), before.uid());
}

#[test]
fn always_update_writes_unchanged_objects_each_period() {
    let site = Site::new().settings(json!({"alwaysUpdate": true, "syncPeriod": "1s"})).run();
    site.deploy(&[&site.config_map("a")]);
    let mark = site.mark();

    eventually("the unchanged object is written three times", || {
        site.requests(mark).iter().filter(|request| request.is_write() && request.name == "a").count() >= 3
    });
}

#[test]
fn a_kind_that_cannot_be_watched_is_repaired_each_period() {
    let verbs = ["get", "list", "create", "update", "patch", "delete"];
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs}]);
    let site = Site::new()
        .settings(json!({"syncPeriod": "1s", "rbac": {"targetRules": rules}}))
        .expecting_refusals()
        .run();
    let map = site.config_map("a");
    site.deploy(&[&map]);

    site.live(&map).set_value("edited");

    site.live(&map).until_value("original");
}

#[test]
fn as_many_bundles_as_the_concurrency_allows_are_worked_on_at_once() {
    let site = Site::new().confined().settings(json!({"concurrency": 2})).run();
    let (arrived, gate) = (Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(3)));
    let _slow = site.intercept(&["CREATE"], &["configmaps"], {
        let (arrived, gate) = (arrived.clone(), gate.clone());
        move |_| {
            if arrived.fetch_add(1, Ordering::SeqCst) < 2 {
                gate.wait();
            }
            Verdict::Allow
        }
    });

    let bundles = ["a", "b", "c", "d"].map(|name| site.bundle(name).create(&[&site.config_map(name)]));

    eventually("two bundles are stuck and two queued", || {
        arrived.load(Ordering::SeqCst) >= 2 && site.metric("workqueue_depth", "managed-resource") >= 2.0
    });
    let at_once = arrived.load(Ordering::SeqCst);
    gate.wait();
    assert_eq!(at_once, 2);
    bundles.iter().for_each(|bundle| drop(bundle.until_applied()));
}
