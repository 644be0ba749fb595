//! Where each field is in each version.

use super::*;

fn alpha(spec: Value) -> Value {
    object(Kind::ControlPlane, V1Alpha1, spec)
}

fn beta(spec: Value) -> Value {
    object(Kind::ControlPlane, V1Beta1, spec)
}

#[test]
fn the_version_the_reference_and_the_drain_timeout_move_up_from_either_old_version() {
    let top = json!({"infrastructureRef": old_reference("small"), "nodeDrainTimeout": "2m"});
    for old in [
        alpha(with(&top, "agentConfig.version", RELEASE)),
        beta(with(&top, "version", RELEASE)),
        beta(json!({"version": RELEASE, "machineTemplate": top})),
        // As an old provider stores it.
        beta(with(&with(&top, "version", RELEASE), "machineTemplate.infrastructureRef", json!({}))),
    ] {
        assert_eq!(to(V1Beta2, &old)["spec"], control_plane()["spec"], "{old}");
    }
}

#[test]
fn going_down_fills_both_homes_with_the_crds_version_and_our_namespace() {
    let reference = json!({"apiVersion": "infra.example/v1beta7", "kind": "BoxTemplate", "name": "small", "namespace": "fleet"});
    let home = json!({"infrastructureRef": reference, "nodeDrainTimeout": "2m0s"});
    let both = with(&with(&home, "machineTemplate", home.clone()), "version", RELEASE);
    assert_eq!(to(V1Beta1, &control_plane())["spec"], both);
    let alpha = with(&to(V1Alpha1, &control_plane())["spec"], "registrationMethod", Value::Null);
    assert_eq!(alpha, with(&home, "agentConfig.version", RELEASE));
}

#[test]
fn of_two_homes_that_disagree_the_machine_templates_wins() {
    let old = beta(json!({
        "infrastructureRef": old_reference("top"),
        "nodeDrainTimeout": "1s",
        "machineTemplate": {"infrastructureRef": old_reference("inner"), "nodeDrainTimeout": "2s"},
    }));
    let new = to(V1Beta2, &old);
    assert_eq!((&get(&new, REFERENCE)["name"], get(&new, DRAIN)), (&json!("inner"), &json!(2)));
    assert_eq!(to(V1Beta1, &new)["spec"]["infrastructureRef"]["name"], "inner");
}

#[test]
fn timeouts_are_truncated_and_capped_and_read_back_as_they_were_written() {
    let most = i32::MAX;
    for (text, seconds) in [
        ("0", 0),
        ("1h1m1s", 3661),
        ("1.9s", 1),
        ("999ms", 0),
        ("-5s", -5),
        ("1000000h", most),
        ("99999999999999999999h", most),
    ] {
        for field in ["nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"] {
            let new = to(V1Beta2, &beta(json!({"machineTemplate": {field: text}})));
            assert_eq!(
                *get(&new, &format!("spec.machineTemplate.spec.deletion.{field}Seconds")),
                seconds,
                "{text}"
            );
            assert_eq!(to(V1Beta1, &new)["spec"]["machineTemplate"][field], text);
        }
    }
}

#[test]
fn a_mistake_survives_defaulting_so_that_the_schema_can_refuse_it() {
    for (field, mistake) in [
        ("nodeDrainTimeout", json!("two minutes")),
        ("nodeDrainTimeout", json!(120)),
        ("replicas", json!("3")),
        ("preRKE2Commands", json!({"run": "true"})),
    ] {
        let mut new = to(V1Beta2, &alpha(json!({field: mistake})));
        set_defaults(&mut new);
        assert_eq!(to(V1Alpha1, &new)["spec"][field], mistake);
    }
}

#[test]
fn an_old_spelling_is_forgotten_once_the_value_changes() {
    let new =
        to(V1Beta2, &alpha(json!({"infrastructureRef": old_reference("small"), "nodeDrainTimeout": "2m"})));
    assert_eq!(to(V1Alpha1, &new)["spec"]["infrastructureRef"], old_reference("small"));
    let changed = with(&with(&new, DRAIN, 3725), &format!("{REFERENCE}.name"), "large");
    let old = to(V1Alpha1, &changed);
    assert_eq!(old["spec"]["nodeDrainTimeout"], "1h2m5s");
    assert_eq!(old["spec"]["infrastructureRef"]["name"], "large");
}

#[test]
fn a_reference_shows_the_namespace_that_is_read_not_another_that_it_named() {
    let old = alpha(json!({"infrastructureRef": with(&old_reference("small"), "namespace", "other")}));
    assert_eq!(to(V1Alpha1, &to(V1Beta2, &old))["spec"]["infrastructureRef"]["namespace"], "fleet");
}

#[test]
fn without_the_crd_a_reference_has_the_version_that_was_written_or_else_the_likeliest() {
    let blind = |new: Value| {
        let old = convert(new, &Kind::ControlPlane.api_version(V1Beta1), &|_| None).unwrap();
        old["spec"]["machineTemplate"]["infrastructureRef"]["apiVersion"].clone()
    };
    assert_eq!(blind(control_plane()), "infra.example/v1beta1");
    let written = alpha(json!({"infrastructureRef": old_reference("small")}));
    assert_eq!(blind(to(V1Beta2, &written)), "infra.example/v1alpha7");
}

#[test]
fn the_crds_name_follows_from_the_kind() {
    for (kind, plural) in
        [("BoxTemplate", "boxtemplates"), ("Box", "boxes"), ("Policy", "policies"), ("Bay", "bays")]
    {
        let new = with(&control_plane(), &format!("{REFERENCE}.kind"), kind);
        let old =
            convert(new, &Kind::ControlPlane.api_version(V1Alpha1), &|crd| Some(crd.to_owned())).unwrap();
        assert_eq!(
            old["spec"]["infrastructureRef"]["apiVersion"],
            format!("infra.example/{plural}.infra.example")
        );
    }
}

#[test]
fn v1alpha1_names_the_method_that_none_stands_for_so_that_its_own_default_does_not_apply() {
    for new in [control_plane(), with(&control_plane(), "spec.registrationMethod", "")] {
        let old = to(V1Alpha1, &new);
        assert_eq!(old["spec"]["registrationMethod"], "control-plane-endpoint");
        assert_eq!(to(V1Beta2, &old), new);
    }
}

#[test]
fn a_config_keeps_its_agent_version_as_a_field_in_every_version() {
    for kind in [Kind::Config, Kind::ConfigTemplate] {
        let old = object(kind, V1Alpha1, json!({"agentConfig": {"version": RELEASE}}));
        for version in [V1Beta1, V1Beta2] {
            assert_eq!(to(version, &old)["spec"], old["spec"]);
        }
    }
}

#[test]
fn a_control_plane_template_is_empty_in_v1alpha1_and_has_no_size_in_v1beta2() {
    let spec = json!({"replicas": 3, "version": RELEASE, "nodeDrainTimeout": "5s"});
    let old = object(Kind::ControlPlaneTemplate, V1Beta1, spec);
    let new = to(V1Beta2, &old);
    let machines = json!({"spec": {"deletion": {"nodeDrainTimeoutSeconds": 5}}});
    assert_eq!(new["spec"], json!({"template": {"spec": {"machineTemplate": machines}}}));
    let oldest = to(V1Alpha1, &new);
    assert_eq!(oldest["spec"], json!({}));
    let back = &to(V1Beta1, &oldest)["spec"]["template"]["spec"];
    assert_eq!((&back["replicas"], &back["version"]), (&json!(3), &json!(RELEASE)));
}

#[test]
fn only_a_foreign_kind_or_version_is_an_error() {
    let convert = |object: Value, to: &str| convert(object, to, &|_| None).unwrap_err();
    let beta = Kind::ControlPlane.api_version(V1Beta1);
    assert!(convert(with(&control_plane(), "kind", "Machine"), &beta).contains("Machine"));
    assert!(convert(control_plane(), "controlplane.cluster.x-k8s.io/v2").contains("/v2"));
    assert!(convert(control_plane(), &Kind::Config.api_version(V1Beta1)).contains("bootstrap"));
    assert!(convert(json!([]), &beta).contains("kind"));
}
