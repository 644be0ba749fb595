//! Defaults, refusals and warnings.

use super::*;

fn defaulted(mut object: Value) -> Value {
    set_defaults(&mut object);
    object
}

fn refused(object: &Value, old: Option<&Value>) -> Vec<String> {
    validate(object, old).errors.into_iter().map(|(field, _)| field).collect()
}

/// Each is the kinds that it is a fault of, where it is put, the fault, and the field that is refused.
fn faults() -> Vec<(&'static [Kind], &'static str, Value, &'static str)> {
    let (all, servers, live) = (&Kind::ALL[..], &Kind::ALL[..2], &Kind::ALL[..1]);
    let key = json!({"name": "n", "key": "k"});
    let (surge, reference) =
        ("rolloutStrategy.rollingUpdate.maxSurge", "machineTemplate.spec.infrastructureRef");
    let timeout = "machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds";
    let (user_data, labels) = ("agentConfig.additionalUserData", "machineTemplate.metadata.labels");
    let annotations = "machineTemplate.metadata.annotations";
    let name = "machineTemplate.spec.infrastructureRef.name";
    let group = "machineTemplate.spec.infrastructureRef.apiGroup";
    let registry = r#"privateRegistriesConfig.configs["r.example"]"#;
    vec![
        (all, user_data, json!({"config": "a: b", "data": {"a": "b"}}), user_data),
        (
            all,
            "files",
            json!([{}, {"contentFrom": {"secret": key, "configMap": key}}]),
            "files[1].contentFrom",
        ),
        (all, "files", json!([{"encoding": "gzip"}]), "files[0].encoding"),
        (all, "files", json!([{"encoding": "gzip+base64"}]), "files[0].encoding"),
        (
            all,
            "privateRegistriesConfig.configs",
            json!({"r.example": {"authSecret": {}, "tls": {}}}),
            registry,
        ),
        (servers, "serverConfig.cniMultusEnable", json!(true), "serverConfig.cni"),
        (servers, "registrationMethod", json!("address"), "registrationAddress"),
        (servers, surge, json!(2), surge),
        (servers, surge, json!(-1), surge),
        (servers, surge, json!("25%"), surge),
        (servers, timeout, json!(-1), timeout),
        (servers, labels, json!({"a b": "c"}), labels),
        (servers, labels, json!({"a": "-c"}), labels),
        (servers, labels, json!({"a": "c".repeat(64)}), labels),
        (servers, annotations, json!({"a/b/c": ""}), annotations),
        (servers, "registrationAddress", json!("https://lb"), "registrationAddress"),
        (servers, "registrationAddress", json!("lb:9345"), "registrationAddress"),
        (servers, "remediationStrategy.maxRetry", json!(-1), "remediationStrategy.maxRetry"),
        (servers, "remediationStrategy.retryPeriod", json!("-5m"), "remediationStrategy.retryPeriod"),
        (live, "version", json!("v1.30.8+rke2r1 "), "version"),
        (live, "replicas", json!(0), "replicas"),
        (live, "version", json!("v1.30.8"), "version"),
        (live, "version", json!("v1.9.8+rke2r1"), "version"),
        (live, "version", json!("év1.30.8+rke2r"), "version"),
        (live, reference, Value::Null, reference),
        (live, name, json!("Not/A/Name"), name),
        (live, group, Value::Null, group),
    ]
}

fn valid(kind: Kind) -> Value {
    let spec = if kind == Kind::ControlPlane { control_plane()["spec"].take() } else { json!({}) };
    object(kind, V1Beta2, with(&spec, "agentConfig.format", "ignition"))
}

fn for_each_fault(check: impl Fn(&Value, &Value, String)) {
    for (kinds, path, fault, field) in faults() {
        for (valid, spec) in kinds.iter().map(|kind| (valid(*kind), kind.spec_path())) {
            check(&valid, &with(&valid, &format!("{spec}.{path}"), fault.clone()), format!("{spec}.{field}"));
        }
    }
}

#[test]
fn a_control_plane_gets_a_size_a_strategy_a_format_and_timeouts() {
    let deletion = json!({"nodeDrainTimeoutSeconds": 120, "nodeVolumeDetachTimeoutSeconds": 300, "nodeDeletionTimeoutSeconds": 10});
    let expected = json!({
        "replicas": 1,
        "rolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}},
        "agentConfig": {"format": "cloud-config"},
        "machineTemplate": {"spec": {"deletion": deletion}},
    });
    assert_eq!(defaulted(object(Kind::ControlPlane, V1Beta2, json!({})))["spec"], expected);

    let mut chosen = defaulted(valid(Kind::ControlPlane));
    for zero in [DRAIN, "spec.replicas", "spec.rolloutStrategy.rollingUpdate.maxSurge"] {
        put(&mut chosen, zero, 0);
    }
    assert_eq!(defaulted(chosen.clone()), chosen);
}

#[test]
fn the_other_kinds_get_only_the_format() {
    for kind in Kind::ALL.into_iter().skip(1) {
        let expected = object(kind, V1Beta2, json!({"agentConfig": {"format": "cloud-config"}}));
        assert_eq!(defaulted(object(kind, V1Beta2, json!({}))), expected);
    }
}

#[test]
fn each_fault_is_refused_by_its_field_in_every_kind_that_can_have_it() {
    for_each_fault(|valid, faulty, field| {
        assert_eq!(validate(valid, None), Findings::default());
        assert_eq!(refused(faulty, None), [&*field]);
        if !field.ends_with("registrationAddress") {
            assert_eq!(refused(faulty, Some(valid)), [field]);
        }
    });
}

#[test]
fn a_fault_that_an_update_leaves_alone_or_that_is_being_deleted_is_not_refused() {
    for_each_fault(|valid, faulty, field| {
        let finalized = with(&defaulted(faulty.clone()), "metadata.finalizers", json!(["a/b"]));
        assert_eq!(validate(&finalized, Some(faulty)), Findings::default(), "{field}");
        let deleted = with(faulty, "metadata.deletionTimestamp", "2026-01-01T00:00:00Z");
        assert_eq!(validate(&deleted, Some(valid)), Findings::default(), "{field}");
    });
    let sized = |replicas: i32| with(&control_plane(), "spec.replicas", replicas);
    assert_eq!(refused(&sized(-1), Some(&sized(0))), ["spec.replicas"]);
}

#[test]
fn what_is_unusual_but_sound_is_accepted() {
    for (path, value) in [
        ("spec.replicas", json!(2)),
        ("spec.version", json!("v1.30.12+rke2r10")),
        ("spec.rolloutStrategy.rollingUpdate.maxSurge", json!("0")),
        ("spec.serverConfig", json!({"cni": "calico", "cniMultusEnable": true})),
        ("spec.files", json!([{"encoding": "gzip"}])),
        ("spec.privateRegistriesConfig.configs", json!({"r": {"tls": {"insecureSkipVerify": true}}})),
        (
            "spec.machineTemplate.metadata",
            json!({"labels": {"a.b/C_d": ""}, "annotations": {"A.b/c": "? !"}}),
        ),
    ] {
        assert_eq!(validate(&with(&control_plane(), path, value), None), Findings::default(), "{path}");
    }
}

#[test]
fn a_templates_own_metadata_is_checked() {
    let template =
        with(&valid(Kind::ControlPlaneTemplate), "spec.template.metadata.labels", json!({"": "a"}));
    assert_eq!(refused(&template, None), ["spec.template.metadata.labels"]);
}

#[test]
fn the_registration_method_can_be_set_once() {
    let by = |method: Option<&str>| with(&control_plane(), "spec.registrationMethod", method);
    for unset in [None, Some("")] {
        assert_eq!(refused(&by(Some("address")), Some(&by(unset))), [""; 0]);
        assert_eq!(refused(&by(unset), Some(&by(Some("internal-first")))), ["spec.registrationMethod"]);
    }
    assert_eq!(refused(&by(Some("address")), Some(&by(Some("internal-first")))), ["spec.registrationMethod"]);
}

#[test]
fn unchecked_s3_tls_a_missing_version_and_an_unknown_strategy_are_warned_of_once() {
    let s3 = "spec.serverConfig.etcd.backupConfig.s3";
    for (path, value) in [
        (s3, json!({"endpoint": "s3.example"})),
        ("spec.version", Value::Null),
        ("spec.rolloutStrategy.type", json!("OnDelete")),
    ] {
        let object = with(&control_plane(), path, value);
        let Findings { errors, warnings } = validate(&object, None);
        assert!(errors.is_empty() && warnings.len() == 1 && warnings[0].starts_with(path), "{warnings:?}");
        assert_eq!(validate(&object, Some(&object)), Findings::default());
    }
    let checked = with(&control_plane(), s3, json!({"endpoint": "s3.example", "enforceSslVerify": true}));
    assert_eq!(validate(&checked, None), Findings::default());
}
