//! One object in three versions, through the API server.

use super::harness::*;

const CONVERSION_DATA: &str = "cluster.x-k8s.io/conversion-data";

fn old_reference(name: &str) -> Value {
    json!({"apiVersion": INFRASTRUCTURE_API, "kind": TEMPLATE, "name": name})
}

/// No Cluster owns it, so no Machine is made for it.
fn old_manifest(tenant: &Tenant, version: &str) -> Value {
    let manifest = in_version(&tenant.manifest(CONTROL_PLANE_API, "RKE2ControlPlane", version), version);
    let manifest =
        manifest.with_spec(json!({"infrastructureRef": old_reference("small"), "nodeDrainTimeout": "2m"}));
    manifest.with_spec(match version {
        "v1alpha1" => json!({"agentConfig": {"version": VERSION}}),
        _ => json!({"version": VERSION}),
    })
}

fn view(tenant: &Tenant, manifest: &Value, version: &str) -> Live {
    Live::new(tenant.client(), &in_version(manifest, version))
}

#[test]
fn an_old_manifest_shows_in_v1beta2_and_reads_back_as_it_was_written() {
    let tenant = Tenant::new();
    for (version, method) in [("v1alpha1", json!("internal-first")), ("v1beta1", Value::Null)] {
        let manifest = old_manifest(&tenant, version);
        let old = tenant.create(&manifest).get();
        assert_eq!(old.with_spec(manifest["spec"].clone()), old);

        let spec = view(&tenant, &manifest, "v1beta2").get()["spec"].take();
        assert_eq!([&spec["version"], &spec["registrationMethod"]], [&json!(VERSION), &method]);
        let expected = json!({
            "infrastructureRef": {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": TEMPLATE, "name": "small"},
            "deletion": {
                "nodeDrainTimeoutSeconds": 120,
                "nodeVolumeDetachTimeoutSeconds": 300,
                "nodeDeletionTimeoutSeconds": 10,
            },
        });
        assert_eq!(spec["machineTemplate"]["spec"], expected);
        let key = format!("controlplane.cluster.x-k8s.io/rke2controlplanes/{}/{version}", tenant.namespace);
        let stored = tenant.plane().stored(&key).unwrap();
        assert_eq!(
            (&stored["apiVersion"], stored.annotation(CONVERSION_DATA)),
            (&json!(CONTROL_PLANE_API), None)
        );
    }
}

#[test]
fn an_edit_in_an_old_version_holds_and_loses_no_newer_field() {
    let tenant = Tenant::new();
    let manifest = tenant.control_plane("edge").with_spec(json!({
        "gzipUserData": true,
        "agentConfig": {"cisProfile": "cis"},
        "files": [{"path": "/etc/motd", "contentFrom": {"configMap": {"name": "motd", "key": "text"}}}],
        "serverConfig": {"embeddedRegistry": true},
        "remediationStrategy": {"maxRetry": 2},
    }));
    let new = tenant.create(&manifest);
    let mut expected = new.get()["spec"].take();
    let template = |name: &str| json!({"machineTemplate": {"spec": {"infrastructureRef": {"name": name}}}});
    for (version, written, meant) in [
        ("v1alpha1", json!({"agentConfig": {"version": NEXT_VERSION}}), json!({"version": NEXT_VERSION})),
        ("v1beta1", json!({"infrastructureRef": {"name": "large"}}), template("large")),
        ("v1beta1", json!({"machineTemplate": {"infrastructureRef": {"name": "huge"}}}), template("huge")),
    ] {
        eventually("the edit meets no conflict", || {
            tenant.client().replace(&view(&tenant, &manifest, version).get().with_spec(written.clone()))
        });
        expected = expected.with(meant);
        assert_eq!(new.get()["spec"], expected, "{written}");
    }
}

#[test]
fn a_reference_takes_its_version_from_the_labels_of_its_crd() {
    let tenant = Tenant::new();
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let crd =
        cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "boxtemplates.boxes.example")
            .labelled("cluster.x-k8s.io/v1beta1", "v1alpha4_v1alpha3")
            .with_spec(json!({
                "group": "boxes.example",
                "scope": "Namespaced",
                "names": {"kind": "BoxTemplate", "plural": "boxtemplates"},
                "versions": [{"name": "v1alpha4", "served": true, "storage": true, "schema": schema}],
            }));
    tenant.plane().install_crd(&crd).unwrap();
    let reference = json!({"apiGroup": "boxes.example", "kind": "BoxTemplate"});
    let manifest = tenant
        .control_plane("edge")
        .with_spec(json!({"machineTemplate": {"spec": {"infrastructureRef": reference}}}));
    tenant.create(&manifest);

    let expected = json!({"apiVersion": "boxes.example/v1alpha4", "kind": "BoxTemplate", "name": "edge", "namespace": tenant.namespace});
    view(&tenant, &manifest, "v1beta1").until("names the CRD's version in both places", |old| {
        old["spec"]["infrastructureRef"] == expected
            && old["spec"]["machineTemplate"]["infrastructureRef"] == expected
    });
}

#[test]
fn server_side_apply_in_an_old_version_changes_and_removes_only_its_own_fields() {
    let tenant = Tenant::new();
    for version in ["v1alpha1", "v1beta1"] {
        let manifest = old_manifest(&tenant, version);
        let gitops = tenant.client().as_field_manager("gitops");
        gitops.apply(&manifest.with_spec(json!({"preRKE2Commands": ["true"]}))).unwrap();
        let new = view(&tenant, &manifest, "v1beta2");
        let before = new.edit(json!({"spec": {"gzipUserData": true}}))["spec"].take();

        let changed = manifest
            .with_spec(json!({"infrastructureRef": old_reference("large"), "nodeDrainTimeout": "5m"}));
        gitops.apply(&changed).unwrap();
        let machines =
            json!({"infrastructureRef": {"name": "large"}, "deletion": {"nodeDrainTimeoutSeconds": 300}});
        let after = new.get();
        assert_eq!(
            after["spec"],
            before.with(json!({"preRKE2Commands": null, "machineTemplate": {"spec": machines}}))
        );
        let again = gitops.apply(&changed).unwrap();
        assert_eq!(again["metadata"]["generation"], after["metadata"]["generation"], "{version}");
    }
}

#[test]
fn every_version_can_be_scaled_but_not_to_zero() {
    let tenant = Tenant::new();
    let new = tenant.create(&tenant.control_plane("edge").labelled(CLUSTER_NAME, "edge"));
    new.until("has a selector", |it| it["status"]["selector"].is_string());
    let selector = format!("{CLUSTER_NAME}=edge,{CONTROL_PLANE_LABEL}");
    for (replicas, version) in [(3, "v1alpha1"), (5, "v1beta1"), (7, "v1beta2")] {
        let resource = format!("rke2controlplanes.{version}.controlplane.cluster.x-k8s.io/edge");
        let scale = |to: i32| {
            let arguments =
                ["scale", &resource, "--namespace", &tenant.namespace, &format!("--replicas={to}")];
            tenant.plane().kubectl().run(arguments)
        };
        scale(replicas).unwrap();
        assert_mentions(&scale(0).unwrap_err().to_string(), &["spec.replicas", "at least 1"]);
        assert_eq!(new.get()["spec"]["replicas"], replicas);

        let path = tenant.client().resource_of(&in_version(&new.get(), version)).path_of("edge").unwrap();
        let status = tenant.client().get(&format!("{path}/scale")).unwrap()["status"].take();
        assert_eq!(status, json!({"replicas": 0, "selector": selector}));
    }
}

#[test]
fn a_v1alpha1_config_template_keeps_its_release_where_a_clone_finds_it() {
    let tenant = Tenant::new();
    let manifest = in_version(&tenant.manifest(BOOTSTRAP_API, "RKE2ConfigTemplate", "workers"), "v1alpha1")
        .with_pod_spec(json!({"agentConfig": {"version": VERSION}}));
    tenant.create(&manifest);
    for version in ["v1beta1", "v1beta2"] {
        let spec = view(&tenant, &manifest, version).get()["spec"]["template"]["spec"].take();
        let clone =
            in_version(&tenant.manifest(BOOTSTRAP_API, "RKE2Config", version), version).with_spec(spec);
        assert_eq!(tenant.create(&clone).get()["spec"]["agentConfig"]["version"], VERSION);
    }
}
