//! Nothing is deleted, and nothing goes unrepaired, because the server could not be asked.

use serde_json::json;

use crate::support::*;

#[test]
fn a_misspelt_kind_does_not_cost_the_object_that_it_was_meant_for() {
    let site = Site::start();
    let (map, dropped) = (site.config_map("a"), site.config_map("dropped"));
    let bundle = site.deploy(&[&map, &dropped]);
    let before = site.live(&map).get();

    bundle.write(&[&map.with(json!({"kind": "Configmap"}))]);
    assert_mentions(&bundle.until_state(APPLY_FAILED), &["Configmap", "no such kind"]);
    site.live(&dropped).until_gone();
    bundle.update(&[&map]);

    assert_eq!(site.live(&map).get(), before);
    assert_eq!(bundle.inventory(), ["ConfigMap/a"]);
}

#[test]
fn a_cluster_scoped_object_keeps_its_identity_while_its_version_is_not_served() {
    let site = Site::start();
    let role = site.cluster_role();
    let written = role.with(json!({"metadata": {"namespace": "stray"}}));
    let bundle = site.deploy(&[&written]);

    bundle.write(&[&written.with(json!({"apiVersion": "rbac.authorization.k8s.io/v9"}))]);

    bundle.until_state(APPLY_FAILED);
    let status = bundle.get()["status"].take();
    assert!(
        items(&status["resources"]).len() == 1 && status["resources"][0]["namespace"].is_null(),
        "{status}"
    );
    site.live(&role).assert_exists();
}

#[test]
fn a_kind_that_cannot_be_watched_is_polled_and_says_so() {
    let rules =
        json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "update"]}]);
    let settings = json!({"syncPeriod": "200ms", "rbac": {"targetRules": rules}});
    let site = Site::new().settings(settings).expecting_refusals().run();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);

    site.live(&map).set_value("edited");

    site.live(&map).until_value("original");
    assert_mentions(
        bundle.until_event("CannotWatch")["message"].as_str().unwrap(),
        &["cannot list", "configmaps"],
    );
}
