//! What the conversion annotation restores, and what it must not.

use super::*;

fn annotated(object: &Value, text: impl ToString) -> Value {
    with(object, "metadata.annotations", json!({NEWEST: text.to_string()}))
}

fn with_newer_fields() -> Value {
    let mut new = control_plane();
    put(&mut new, "spec.gzipUserData", true);
    put(&mut new, "spec.serverConfig.embeddedRegistry", true);
    put(&mut new, "spec.machineTemplate.metadata.labels.tier", "edge");
    new
}

#[test]
fn going_down_stores_the_object_less_its_metadata_and_going_up_consumes_it() {
    for version in [V1Alpha1, V1Beta1] {
        let old = to(version, &with_newer_fields());
        let stored: Value =
            serde_json::from_str(old["metadata"]["annotations"][NEWEST].as_str().unwrap()).unwrap();
        assert_eq!(stored, with(&with_newer_fields(), "metadata", Value::Null));
        assert_eq!(to(V1Beta2, &old), with_newer_fields());
    }
}

#[test]
fn an_edit_wins_over_the_annotation_and_the_newer_fields_stay() {
    let name = &*format!("{REFERENCE}.name");
    for (version, old_path, written, new_path, meant) in [
        (
            V1Alpha1,
            "spec.agentConfig.version",
            json!("v1.31.0+rke2r1"),
            "spec.version",
            json!("v1.31.0+rke2r1"),
        ),
        (V1Alpha1, "spec.infrastructureRef.name", json!("large"), name, json!("large")),
        (V1Alpha1, "spec.nodeDrainTimeout", json!("9s"), DRAIN, json!(9)),
        (V1Alpha1, "spec.nodeDrainTimeout", Value::Null, DRAIN, Value::Null),
        (V1Alpha1, "spec.serverConfig.cni", json!("calico"), "spec.serverConfig.cni", json!("calico")),
        (V1Beta1, "spec.infrastructureRef.name", json!("large"), name, json!("large")),
        (V1Beta1, "spec.machineTemplate.infrastructureRef.name", json!("large"), name, json!("large")),
        (V1Beta1, "spec.nodeDrainTimeout", json!("9s"), DRAIN, json!(9)),
        (V1Beta1, "spec.machineTemplate.nodeDrainTimeout", json!("9s"), DRAIN, json!(9)),
        (V1Beta1, "spec.gzipUserData", Value::Null, "spec.gzipUserData", Value::Null),
        // A manifest that moves a field to its other home.
        (V1Beta1, "spec.infrastructureRef", Value::Null, name, json!("small")),
        (V1Beta1, "spec.nodeDrainTimeout", Value::Null, DRAIN, json!(120)),
    ] {
        let edited = with(&to(version, &with_newer_fields()), old_path, written);
        assert_eq!(
            to(V1Beta2, &edited)["spec"],
            with(&with_newer_fields(), new_path, meant)["spec"],
            "{old_path}"
        );
    }
}

#[test]
fn an_old_providers_v1beta1_annotation_restores_its_fields_but_not_its_version() {
    let spec = json!({
        "version": "v1.29.0+rke2r1",
        "agentConfig": {"airGappedChecksum": "abc"},
        "infrastructureRef": old_reference("before"),
        "machineTemplate": {"infrastructureRef": {}, "metadata": {"labels": {"tier": "edge"}}},
    });
    let named = with(&object(Kind::ControlPlane, V1Beta1, spec), "metadata", Value::Null);
    let old = json!({"agentConfig": {"version": RELEASE}, "infrastructureRef": old_reference("small")});
    let old = object(Kind::ControlPlane, V1Alpha1, old);
    let mut expected = with(&control_plane(), DRAIN, Value::Null);
    put(&mut expected, "spec.agentConfig.airGappedChecksum", "abc");
    put(&mut expected, "spec.machineTemplate.metadata.labels.tier", "edge");
    for carried in [json!({"spec": named["spec"]}), named] {
        assert_eq!(to(V1Beta2, &annotated(&old, carried))["spec"], expected["spec"]);
    }
}

#[test]
fn the_annotation_gives_no_spec_or_status_to_an_object_that_has_none() {
    let new = with(&with_newer_fields(), "status.replicas", 3);
    for version in [V1Alpha1, V1Beta1] {
        for part in ["spec", "status"] {
            assert_eq!(
                to(V1Beta2, &with(&to(version, &new), part, Value::Null)),
                with(&new, part, Value::Null)
            );
        }
    }
}

#[test]
fn an_annotation_that_is_unreadable_ill_typed_or_of_another_kind_is_dropped() {
    let old = object(Kind::ControlPlane, V1Alpha1, json!({"replicas": 3}));
    for text in [
        "{",
        "[]",
        r#"{"spec": 7}"#,
        r#"{"spec": {"gzipUserData": "yes", "unknown": 1}}"#,
        r#"{"kind": "RKE2Config", "spec": {"gzipUserData": true}}"#,
    ] {
        assert_eq!(to(V1Beta2, &annotated(&old, text)), to(V1Beta2, &old), "{text}");
    }
}

#[test]
fn files_keep_their_newer_sources_through_edits_of_the_list() {
    let mapped = json!({"path": "/a", "contentFrom": {"configMap": {"name": "m", "key": "k"}}});
    let secret =
        json!({"path": "/b", "contentFrom": {"secret": {"name": "s", "key": "k", "namespace": "n"}}});
    let old = to(V1Alpha1, &object(Kind::Config, V1Beta2, json!({"files": [mapped, secret]})));
    let (a, b) = (&old["spec"]["files"][0], &old["spec"]["files"][1]);
    assert_eq!(*a, json!({"path": "/a", "contentFrom": {}}));
    let inline = json!({"path": "/a", "content": "text"});
    let other = json!({"path": "/a", "contentFrom": {"secret": {"name": "t", "key": "k"}}});
    let added = with(&inline, "path", "/c");
    for (written, meant) in [
        (json!([added, b, a]), json!([added, secret, mapped])),
        (json!([b]), json!([secret])),
        (json!([with(a, "path", "/c"), b]), json!([with(&mapped, "path", "/c"), secret])),
        (json!([with(a, "owner", "etcd")]), json!([with(&mapped, "owner", "etcd")])),
        (json!([with(a, "contentFrom.secret", json!({"name": "", "key": ""}))]), json!([mapped])),
        (json!([inline]), json!([inline])),
        (json!([other]), json!([other])),
    ] {
        assert_eq!(to(V1Beta2, &with(&old, "spec.files", written))["spec"]["files"], meant);
    }
}

#[test]
fn an_object_too_large_for_an_annotation_still_keeps_its_newer_fields() {
    let long = "x".repeat(300_000);
    let files =
        json!([{"path": "/a", "content": long}, {"path": "/b", "contentFrom": {"configMap": {"name": "m"}}}]);
    let new = with(&with(&with_newer_fields(), "spec.files", files), "spec.preRKE2Commands", json!([long]));
    let old = to(V1Alpha1, &new);
    assert!(old["metadata"]["annotations"].to_string().len() < 1000);
    assert!(to(V1Beta2, &old) == new);

    let full = with(&control_plane(), "metadata.annotations.note", "x".repeat(256 * 1024 - 10));
    assert!(to(V1Alpha1, &full)["metadata"] == full["metadata"]);
}
