//! What clients of each version see.

use super::*;

#[test]
fn a_kind_without_a_default_has_the_reserved_name_and_no_reference() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let _manager = instance.start(&[]);

    let addon = hub.create(&old_addon());

    let defaults = json!([
        {"group": "example.com", "resource": "undecided", "name": "__reserved_no_default__"},
        {"group": "", "resource": "configmaps", "namespace": "default", "name": "settings"},
    ]);
    assert_eq!(hub.read(BETA, &addon)["spec"]["defaultConfigs"], defaults);
    let references = eventually("the defaults are in the status", || {
        hub.read(ALPHA, &addon)["status"]["defaultconfigReferences"].as_array().cloned()
    });
    assert_eq!(references.iter().map(|reference| &reference["resource"]).collect::<Vec<_>>(), ["configmaps"]);
    let back = hub.read(ALPHA, &addon);
    assert_eq!(back["spec"], old_addon()["spec"]);
    assert_eq!(back["metadata"]["annotations"], Value::Null);
}

#[test]
fn the_install_namespace_and_the_registrations_survive_writes_in_both_versions() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let _manager = instance.start(&[]);
    let alpha = hub.create(&old_installation());
    let subject = json!({"user": "u", "groups": ["g"], "organizationUnit": ["o"]});
    let status = json!({
        "addOnConfiguration": {"crName": "settings"},
        "kubeClientDriver": "token",
        "registrations": [
            {"signerName": "kubernetes.io/kube-apiserver-client", "subject": subject},
            {"signerName": "example.com/agents", "subject": subject},
        ],
    });
    hub.report(&alpha, status.clone());

    let beta = hub.read(BETA, &alpha);
    assert_eq!((beta.annotation(INSTALL_NAMESPACE), &beta["spec"]), (Some("x"), &json!({})));
    let units = json!({"user": "u", "groups": ["g"], "organizationUnits": ["o"]});
    let registrations = json!([
        {"type": "kubeClient", "kubeClient": {"driver": "token", "subject": {"user": "u", "groups": ["g"]}}},
        {"type": "customSigner", "customSigner": {"signerName": "example.com/agents", "subject": units}},
    ]);
    assert_eq!(beta["status"]["registrations"], registrations);

    hub.report(&beta, json!({"addOnMeta": {"displayName": "written in v1beta1"}}));
    let back = hub.read(ALPHA, &alpha);
    assert_eq!((&back["spec"], &back["metadata"]["annotations"]), (&alpha["spec"], &Value::Null));
    for (field, written) in status.as_object().unwrap() {
        assert_eq!(&back["status"][field], written);
    }
}

#[test]
fn without_a_manager_the_old_version_is_refused_rather_than_pruned() {
    let hub = Hub::with_our_crds();
    let refusal = eventually("v1alpha1 is served", || {
        Some(hub.plane.client().create(&old_addon()).unwrap_err()).filter(|error| error.code != 404)
    });
    assert_mentions(&refusal.message, &["conversion webhook"]);
}
