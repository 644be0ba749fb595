use fastrand::Rng;
use serde_json::{Value, json};

use super::convert;
use crate::addon::names::*;

const ADDON: &str = "ClusterManagementAddOn";
const INSTALLED: &str = "ManagedClusterAddOn";

fn object(version: &str, kind: &str, spec: Value, status: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec, "status": status})
}

fn to(version: &str, object: &Value) -> Value {
    convert(object.clone(), version).unwrap()
}

#[track_caller]
fn assert_equivalent(alpha: &Value, beta: &Value) {
    assert_eq!(&to(V1BETA1, alpha), beta);
    assert_eq!(&to(V1ALPHA1, beta), alpha);
}

#[test]
fn a_supported_config_without_a_default_has_the_reserved_name() {
    let supported = json!([
        {"group": "g", "resource": "z"},
        {"group": "", "resource": "a", "defaultConfig": {"namespace": "n", "name": "c"}},
    ]);
    let defaults = json!([
        {"group": "g", "resource": "z", "name": "__reserved_no_default__"},
        {"group": "", "resource": "a", "namespace": "n", "name": "c"},
    ]);
    assert_equivalent(
        &object(
            V1ALPHA1,
            ADDON,
            json!({"supportedConfigs": supported}),
            json!({"defaultconfigReferences": [1]}),
        ),
        &object(V1BETA1, ADDON, json!({"defaultConfigs": defaults}), json!({"defaultConfigReferences": [1]})),
    );
    let unnamed =
        object(V1BETA1, ADDON, json!({"defaultConfigs": [{"resource": "z", "name": ""}]}), json!({}));
    assert_eq!(to(V1ALPHA1, &unnamed)["spec"], json!({"supportedConfigs": [{"resource": "z"}]}));
}

#[test]
fn the_install_namespace_is_an_annotation() {
    let mut beta = object(V1BETA1, INSTALLED, json!({}), json!({}));
    beta["metadata"]["annotations"] =
        json!({"addon.open-cluster-management.io/v1alpha1-install-namespace": "x"});
    assert_equivalent(&object(V1ALPHA1, INSTALLED, json!({"installNamespace": "x"}), json!({})), &beta);
}

#[test]
fn registrations_have_a_type_and_references_lose_their_repeated_name() {
    let desired = json!({"namespace": "n", "name": "c", "specHash": "1"});
    let alpha = json!({
        "kubeClientDriver": "token",
        "registrations": [
            {"signerName": "example.com/a", "subject": {"organizationUnit": ["o"]}},
            {"signerName": "kubernetes.io/kube-apiserver-client", "subject": {"user": "u", "groups": ["g"]}},
            {"signerName": "kubernetes.io/kube-apiserver-client"},
        ],
        "configReferences": [{"resource": "r", "namespace": "n", "name": "c", "desiredConfig": desired}],
    });
    let signer = json!({"signerName": "example.com/a", "subject": {"organizationUnits": ["o"]}});
    let beta = json!({
        "registrations": [
            {"type": "customSigner", "customSigner": signer},
            {"type": "kubeClient", "kubeClient": {"driver": "token", "subject": {"user": "u", "groups": ["g"]}}},
            {"type": "kubeClient", "kubeClient": {"driver": "token"}},
        ],
        "configReferences": [{"resource": "r", "desiredConfig": desired}],
    });
    assert_equivalent(
        &object(V1ALPHA1, INSTALLED, json!({}), alpha),
        &object(V1BETA1, INSTALLED, json!({}), beta),
    );
}

#[test]
fn a_registration_without_its_body_gets_an_empty_subject_and_gives_no_driver() {
    let registrations = json!([
        {"type": "kubeClient"},
        {"type": "customSigner"},
        {"type": "kubeClient", "kubeClient": {"driver": "csr"}},
        {"type": "kubeClient", "kubeClient": {"driver": "token"}},
    ]);
    let alpha = to(V1ALPHA1, &object(V1BETA1, INSTALLED, json!({}), json!({"registrations": registrations})));
    assert_eq!(alpha["status"]["registrations"][0], json!({"signerName": KUBE_CLIENT_SIGNER, "subject": {}}));
    assert_eq!(alpha["status"]["registrations"][1], json!({"signerName": "", "subject": {}}));
    assert_eq!(alpha["status"]["kubeClientDriver"], "csr");
}

#[test]
fn carried_units_survive_a_new_driver_but_never_pass_to_another_subject() {
    let subject = json!({"user": "u", "organizationUnit": ["o"]});
    let status = json!({"registrations": [{"signerName": KUBE_CLIENT_SIGNER, "subject": subject}]});
    let mut beta = to(V1BETA1, &object(V1ALPHA1, INSTALLED, json!({}), status));

    beta["status"]["registrations"][0]["kubeClient"]["driver"] = json!("csr");
    assert_eq!(to(V1ALPHA1, &beta)["status"]["registrations"][0]["subject"], subject);
    beta["status"]["registrations"][0]["kubeClient"]["subject"]["user"] = json!("other");
    assert_eq!(to(V1ALPHA1, &beta)["status"]["registrations"][0]["subject"], json!({"user": "other"}));
}

#[test]
fn what_would_not_fit_in_the_annotations_is_not_carried() {
    let spec = json!({"addOnConfiguration": {"crName": "x".repeat(256 * 1024)}});
    assert_eq!(
        to(V1BETA1, &object(V1ALPHA1, ADDON, spec, json!({}))),
        object(V1BETA1, ADDON, json!({}), json!({}))
    );
}

#[test]
fn only_an_unknown_version_is_an_error() {
    let known = object(V1BETA1, ADDON, json!({"defaultConfigs": []}), json!({}));
    assert_eq!(to(V1BETA1, &known), known);
    assert!(convert(known, "addon.open-cluster-management.io/v2").unwrap_err().contains("/v2"));
    assert!(convert(object("other/v1alpha1", ADDON, json!({}), json!({})), V1BETA1).is_err());
}

/// An object from a template in which any field but a starred one may be left out, a list is
/// repeated up to three times from its items, and `a|b` is one of the two.
fn sample(template: &Value, rng: &mut Rng) -> Value {
    match template {
        Value::String(choices) => rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap().into(),
        Value::Array(items) => (0..rng.usize(..4)).map(|_| sample(rng.choice(items).unwrap(), rng)).collect(),
        Value::Object(fields) => (fields.iter())
            .filter_map(|(name, value)| {
                let is_present = name.ends_with('*') || rng.u8(..4) > 0;
                is_present.then(|| (name.trim_end_matches('*').to_owned(), sample(value, rng)))
            })
            .collect(),
        other => other.clone(),
    }
}

fn samples(version: &str, kind: &str, annotations: Value, spec: Value, status: Value) -> Vec<Value> {
    let template = json!({
        "apiVersion*": version, "kind*": kind, "metadata*": {"name*": "a", "annotations": annotations},
        "spec*": spec, "status": status, "unknown": 1,
    });
    (0..500).map(|seed| sample(&template, &mut Rng::with_seed(seed))).collect()
}

fn alpha_samples() -> Vec<Value> {
    let old = json!({"crName": "a|\"\\\n é", "lastObservedGeneration": 9_007_199_254_740_993_i64});
    let default = json!({"name*": "c|d", "namespace": "n", "unknown": 2});
    let configs = json!([{"resource*": "r|s", "defaultConfig": default, "unknown": 3}]);
    let addons = samples(
        V1ALPHA1,
        ADDON,
        json!({"note*": "x"}),
        json!({"addOnConfiguration": old, "supportedConfigs": configs, "unknown": 4}),
        json!({"defaultconfigReferences": [{"resource": "r"}], "unknown": 5}),
    );
    let status = json!({
        "addOnConfiguration": old,
        "kubeClientDriver": "csr|token",
        "configReferences": [
            {"resource*": "r|s", "name*": "c|d", "namespace": "n", "unknown": 6},
            {"resource*": "r|s", "name*": "c", "desiredConfig*": {"name*": "c", "specHash": "1"}},
        ],
        "registrations": [{
            "signerName*": format!("example.com/a|{KUBE_CLIENT_SIGNER}"),
            "subject": {"user": "u|v", "groups": ["g|h"], "organizationUnit": ["o|p"], "unknown": 7},
            "unknown": 8,
        }],
    });
    let spec = json!({"installNamespace": "x|y", "configs": [{"name": "c"}]});
    [addons, samples(V1ALPHA1, INSTALLED, json!({"note*": "x"}), spec, status)].concat()
}

fn beta_samples() -> Vec<Value> {
    let configs = json!([
        {"resource*": "r|s", "name*": "c|d", "namespace": "n", "unknown": 1},
        {"resource*": "r|s", "name*": NO_DEFAULT},
    ]);
    let (spec, status) =
        (json!({"defaultConfigs": configs}), json!({"defaultConfigReferences": [{"group": "g"}]}));
    let mut all = samples(V1BETA1, ADDON, json!({"note*": "x"}), spec, status);
    // v1alpha1 has one driver for all registrations.
    for client in
        [json!({"driver*": "token", "unknown": 2}), json!({"subject": {"user": "u", "groups": ["g"]}})]
    {
        let signer =
            json!({"signerName*": "example.com/a", "subject": {"organizationUnits": ["o"]}, "unknown": 3});
        let status = json!({
            "configReferences": [{"resource*": "r|s", "desiredConfig": {"name*": "c|d", "namespace": "n"}}],
            "registrations": [
                {"type*": "kubeClient", "kubeClient*": client, "unknown": 4},
                {"type*": "customSigner", "customSigner*": signer},
            ],
        });
        let annotations = json!({"note*": "x", INSTALL_NAMESPACE: "x|y"});
        all.extend(samples(V1BETA1, INSTALLED, annotations, json!({"unknown": 5}), status));
    }
    all
}

#[test]
fn every_v1alpha1_object_comes_back_unchanged() {
    for alpha in alpha_samples() {
        let mut beta = to(V1BETA1, &alpha);
        assert_eq!(to(V1ALPHA1, &beta), alpha);
        // The API server would prune these.
        beta["metadata"].take();
        for field in ["addOnConfiguration", "installNamespace", "kubeClientDriver", "organizationUnit\""] {
            assert!(!beta.to_string().contains(field), "{field} is in {beta}");
        }
    }
}

#[test]
fn every_v1beta1_object_comes_back_unchanged() {
    for beta in beta_samples() {
        assert_eq!(to(V1BETA1, &to(V1ALPHA1, &beta)), beta);
    }
}

fn damage(value: &mut Value, rng: &mut Rng) {
    let odd = [json!(null), json!(7), json!("{"), json!("[]"), json!([null, []]), json!({})];
    match value {
        _ if rng.u8(..8) == 0 => *value = rng.choice(odd).unwrap(),
        Value::Array(items) => items.iter_mut().for_each(|item| damage(item, rng)),
        Value::Object(fields) => fields.values_mut().for_each(|field| damage(field, rng)),
        _ => {}
    }
}

#[test]
fn content_of_any_shape_converts() {
    let mut rng = Rng::with_seed(1);
    for alpha in alpha_samples() {
        for (mut object, desired) in [(to(V1BETA1, &alpha), V1ALPHA1), (alpha, V1BETA1)] {
            for part in ["metadata", "spec", "status"] {
                damage(&mut object[part], &mut rng);
            }
            let converted = to(desired, &object);
            assert_eq!(converted["apiVersion"], desired);
            assert_eq!(converted["unknown"], object["unknown"]);
        }
    }
}
