//! Defaults, refusals and warnings, in whichever version a manifest is written.

use super::harness::*;

const VERSIONS: [&str; 3] = ["v1alpha1", "v1beta1", "v1beta2"];

fn control_plane(tenant: &Tenant, version: &str) -> Value {
    let manifest = in_version(&tenant.control_plane(version), version).with_spec(json!({"replicas": null}));
    let reference = json!({"apiVersion": INFRASTRUCTURE_API, "kind": TEMPLATE, "name": "small"});
    let old = manifest.with_spec(json!({"machineTemplate": null, "infrastructureRef": reference}));
    match version {
        "v1alpha1" => old.with_spec(json!({"version": null, "agentConfig": {"version": VERSION}})),
        "v1beta1" => old,
        _ => manifest,
    }
}

#[track_caller]
fn assert_refused(tenant: &Tenant, manifest: &Value, field: &str) {
    assert_mentions(&tenant.try_create(manifest).unwrap_err().message, &[field]);
}

#[test]
fn the_strategy_the_size_and_the_format_are_defaulted() {
    let tenant = Tenant::new();
    for version in VERSIONS {
        let spec = tenant.try_create(&control_plane(&tenant, version)).unwrap()["spec"].take();
        assert_eq!(
            spec["rolloutStrategy"],
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}})
        );
        assert_eq!([&spec["replicas"], &spec["agentConfig"]["format"]], [&json!(1), &json!("cloud-config")]);
    }
}

#[test]
fn a_faulty_control_plane_is_refused_by_field() {
    let tenant = Tenant::new();
    for version in VERSIONS {
        let manifest = control_plane(&tenant, version);
        for (fault, field) in [
            (json!({"replicas": 0}), "spec.replicas"),
            (json!({"serverConfig": {"cniMultusEnable": true}}), "spec.serverConfig.cni"),
            (json!({"registrationMethod": "address"}), "spec.registrationAddress"),
            (json!({"rolloutStrategy": {"rollingUpdate": {"maxSurge": 2}}}), "rollingUpdate.maxSurge"),
            (json!({"infrastructureRef": null, "machineTemplate": null}), "infrastructureRef"),
        ] {
            assert_refused(&tenant, &manifest.with_spec(fault), field);
        }
    }
    for (fault, field) in [
        (json!({"agentConfig": {"version": "v1.31.4"}}), "spec.version"),
        (json!({"nodeDrainTimeout": "-1m"}), "nodeDrainTimeoutSeconds"),
        (json!({"nodeDrainTimeout": "two minutes"}), "spec.nodeDrainTimeout"),
        (json!({"preRKE2Commands": "true"}), "spec.preRKE2Commands"),
    ] {
        assert_refused(&tenant, &control_plane(&tenant, "v1alpha1").with_spec(fault), field);
    }
}

#[test]
fn a_faulty_config_is_refused_by_field_in_each_kind_that_holds_one() {
    let tenant = Tenant::new();
    let key = json!({"name": "a", "key": "b"});
    let ignition = |user_data: Value| json!({"format": "ignition", "additionalUserData": user_data});
    for (fault, field) in [
        (
            json!({"agentConfig": {"additionalUserData": {"config": "a: b", "data": {"a": "b"}}}}),
            "additionalUserData",
        ),
        (
            json!({"files": [{"path": "/a", "contentFrom": {"secret": key, "configMap": key}}]}),
            "files[0].contentFrom",
        ),
        (json!({"privateRegistriesConfig": {"configs": {"r.example": {}}}}), "r.example"),
        (
            json!({"agentConfig": ignition(json!({})), "files": [{"path": "/a", "encoding": "gzip"}]}),
            "files[0].encoding",
        ),
        (json!({"agentConfig": ignition(json!({"config": "storage: ["}))}), "additionalUserData.config"),
    ] {
        let template = |api, kind| tenant.manifest(api, kind, "faulty").with_pod_spec(fault.clone());
        for manifest in [
            tenant.control_plane("faulty").with_spec(fault.clone()),
            tenant.config("edge", "faulty").with_spec(fault.clone()),
            template(CONTROL_PLANE_API, "RKE2ControlPlaneTemplate"),
            template(BOOTSTRAP_API, "RKE2ConfigTemplate"),
        ] {
            assert_refused(&tenant, &manifest, field);
        }
    }
}

#[test]
fn the_registration_method_can_be_set_once() {
    let tenant = Tenant::new();
    let manifest = tenant.control_plane("edge");
    tenant.create(&manifest);
    let set = |method| {
        tenant.client().resource_of(&manifest).patch("edge", &json!({"spec": {"registrationMethod": method}}))
    };
    set("internal-only-ips").unwrap();
    assert_mentions(&set("external-only-ips").unwrap_err().message, &["spec.registrationMethod", "once set"]);
}

#[test]
fn kubectl_shows_that_s3_certificates_go_unchecked() {
    let tenant = Tenant::new();
    let backup = json!({"etcd": {"backupConfig": {"s3": {"endpoint": "s3.example"}}}});
    let manifest = tenant.control_plane("edge").with_spec(json!({"serverConfig": backup}));
    let arguments = ["create", "--warnings-as-errors", "--filename=-"];
    let said = tenant.plane().kubectl().run_with_input(arguments, &manifest.to_string()).unwrap_err();
    assert_mentions(&said.to_string(), &["Warning: spec.serverConfig.etcd.backupConfig.s3.enforceSslVerify"]);
    Live::new(tenant.client(), &manifest).assert_exists();
}

#[test]
fn an_invalid_object_that_was_stored_earlier_can_be_finalized_and_deleted() {
    let tenant = Tenant::new();
    let faults = json!({"replicas": 0, "rolloutStrategy": {"rollingUpdate": {"maxSurge": 3}}, "agentConfig": {"version": "v1"}});
    let metadata =
        json!({"uid": tenant.namespace, "generation": 1, "creationTimestamp": "2024-01-01T00:00:00Z"});
    let stored = control_plane(&tenant, "v1alpha1").with_spec(faults).with(json!({"metadata": metadata}));
    let key =
        format!("controlplane.cluster.x-k8s.io/rke2controlplanes/{}/{}", tenant.namespace, stored.name());
    tenant.plane().plant(&key, &stored).unwrap();

    let object = Live::new(tenant.client(), &in_version(&stored, "v1beta2"));
    object.hold();
    object.delete();
    object.let_go();
    object.until_gone();
}
