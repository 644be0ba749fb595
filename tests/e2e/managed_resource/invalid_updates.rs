//! Objects that can only change by being deleted and created again.

use serde_json::{Value, json};

use crate::support::*;

/// A Deployment's selector is immutable.
fn with_another_selector(deployment: &Value) -> Value {
    let labels = json!({"app": "other"});
    deployment
        .with_spec(json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}))
}

#[test]
fn a_changed_immutable_config_map_or_secret_is_replaced() {
    let site = Site::start();
    let [map, secret] =
        [site.config_map("a"), site.secret("b")].map(|object| object.with(json!({"immutable": true})));
    let bundle = site.deploy(&[&map, &secret]);
    let before = [&map, &secret].map(|object| site.live(object).get());

    bundle.update(&[&map.holding("bmV3"), &secret.holding("bmV3")]);

    for before in before {
        let after = site.live(&before).get();
        assert_ne!(after.uid(), before.uid());
        assert_eq!(after["data"]["value"], "bmV3");
    }
}

#[test]
fn an_invalid_update_fails_and_keeps_the_object() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();

    bundle.write(&[&with_another_selector(&deployment)]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &["Deployment", "web", "immutable"]);
    assert_eq!(site.live(&deployment).get(), before);
}

#[test]
fn with_the_annotation_an_invalid_update_replaces_the_object() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();

    bundle.update(&[&with_another_selector(&deployment).annotated(DELETE_ON_INVALID_UPDATE, "true")]);

    let after = site.live(&deployment).get();
    assert_ne!(after.uid(), before.uid());
    assert_eq!(after["spec"]["selector"]["matchLabels"]["app"], "other");
}

#[test]
fn the_annotation_also_counts_when_only_the_live_object_has_it() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).annotate(DELETE_ON_INVALID_UPDATE, "true");

    bundle.update(&[&with_another_selector(&deployment)]);

    assert_ne!(site.live(&deployment).get().uid(), before.uid());
}

#[test]
fn nothing_is_deleted_when_the_new_manifest_could_not_be_created_either() {
    let site = Site::start();
    let deployment = site.deployment("web").annotated(DELETE_ON_INVALID_UPDATE, "true");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();

    bundle.write(&[&deployment.with_spec(json!({"replicas": -1}))]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &["replicas"]);
    assert_eq!(site.live(&deployment).get(), before);
}

#[test]
fn the_replacing_delete_uses_the_propagation_that_the_manifest_names() {
    let site = Site::start();
    let deletes = site.observe("DELETE", &["deployments"]);

    for propagation in ["Background", "Foreground", "Orphan"] {
        let name = propagation.to_lowercase();
        let deployment = site
            .deployment(&name)
            .annotated(DELETE_ON_INVALID_UPDATE, "true")
            .annotated(DELETION_PROPAGATION, propagation);
        let bundle = site.bundle(&name).deploy(&[&deployment]);
        let before = site.live(&deployment).get();

        bundle.update(&[&with_another_selector(&deployment)]);

        let options = deletes.first_request_for(&name)["options"].take();
        assert_eq!(options["propagationPolicy"], propagation);
        assert_eq!(options["preconditions"]["uid"], before.uid());
        assert_ne!(site.live(&deployment).get().uid(), before.uid());
    }
}

#[test]
fn an_unknown_propagation_is_an_apply_error_and_deletes_nothing() {
    let site = Site::start();
    let deployment = site.deployment("web").annotated(DELETE_ON_INVALID_UPDATE, "true");
    let bundle = site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();

    bundle.write(&[&with_another_selector(&deployment).annotated(DELETION_PROPAGATION, "Sideways")]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &[DELETION_PROPAGATION, "Background"]);
    assert_eq!(site.live(&deployment).get(), before);
}
