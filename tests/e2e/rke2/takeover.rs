//! The steps of docs/from-rke2-provider.md.

mod predecessor;

use std::fs;

use fleetwright_testbed::parse_yaml;
use predecessor::{CURRENT, INJECTION, OLD, PROVIDER_LABEL, Release, key, leave_cluster};

use super::harness::*;

const UP_TO_DATE: State = State("MachinesUpToDate", "True", "UpToDate");
const OUTDATED: State = State("MachinesUpToDate", "False", "NotUpToDate");

#[track_caller]
fn kubectl(tenant: &Tenant, arguments: &[&str]) -> String {
    tenant.plane().kubectl().run(arguments).unwrap()
}

fn record_stored_versions(tenant: &Tenant, crds: &[Value], versions: &[&str]) {
    for crd in crds {
        let status = json!({"storedVersions": versions});
        tenant.client().resource_of(crd).patch_status(crd.name(), &status).unwrap();
    }
}

fn adopt(tenant: &Tenant, crds: &[Value]) {
    let names: Vec<_> = crds.iter().map(Manifest::name).collect();
    kubectl(tenant, &[&["label", "crd"], &names[..], &[&format!("{PROVIDER_LABEL}-")]].concat());
    kubectl(tenant, &[&["annotate", "crd"], &names[..], &[&format!("{INJECTION}-")]].concat());
    let chart = repository("charts/fleetwright");
    let values = parse_yaml(&fs::read_to_string(chart.join("values.yaml")).unwrap()).unwrap().remove(0);
    let switch = |name: &String| (name.clone(), json!({"enabled": name.starts_with("rke2-")}));
    let values = json!({"controllers": Value::from_iter(values["controllers"].as_object().unwrap().keys().map(switch))});
    let install = ["install", "fleetwright", chart.to_str().unwrap(), "--namespace", &tenant.namespace];
    let arguments = [&install[..], &["--values=-", "--take-ownership", "--force-conflicts"]].concat();
    tenant.plane().helm().run_with_input(arguments, &values.to_string()).unwrap();
    Provider::BOTH.into_iter().for_each(|provider| tenant.start(provider));
    Provider::BOTH.into_iter().for_each(|provider| tenant.hub().until_admitting(provider));
}

/// Writes every object again, until the API server stores it in `version`.
fn rewrite(tenant: &Tenant, crds: &[Value], objects: &[Value], version: &str, patch: &str) {
    let kinds = crds.iter().map(Manifest::name).collect::<Vec<_>>().join(",");
    eventually(&format!("all are stored as {version}"), || {
        let kubectl = tenant.plane().kubectl();
        let listed = kubectl.run(["get", &kinds, "--all-namespaces", "--output=json"])?;
        kubectl.run_with_input(["patch", "--filename=-", "--type=merge", "--patch", patch], &listed)?;
        for object in objects {
            let stored = tenant.plane().stored(&key(object))?;
            anyhow::ensure!(stored["apiVersion"] == in_version(object, version)["apiVersion"], "{stored}");
        }
        Ok(())
    });
    record_stored_versions(tenant, crds, &[version]);
}

fn hand_back(tenant: &Tenant, release: &Release, crds: &[Value], objects: &[Value]) {
    let stored = release.versions[1];
    if stored != "v1beta2" {
        for crd in crds {
            Live::new(tenant.client(), crd).edit(json!([
                {"op": "replace", "path": "/spec/versions/1/storage", "value": true},
                {"op": "replace", "path": "/spec/versions/2/storage", "value": false},
            ]));
        }
    }
    rewrite(tenant, crds, objects, stored, r#"{"metadata": {"managedFields": [{}]}}"#);
    Provider::BOTH.into_iter().for_each(|provider| tenant.stop(provider));
    kubectl(tenant, &["delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--all"]);
    let saved = json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string();
    tenant.plane().kubectl().run_with_input(["replace", "--filename=-"], &saved).unwrap();
}

/// `stored` has the versions that objects are stored in.
fn take_over_and_hand_back(release: &Release, stored: &[&str]) {
    let tenant = Tenant::on(Hub::bare(release.contract));
    let crds = release.crds();
    crds.iter().for_each(|crd| tenant.plane().install_crd(crd).unwrap());
    record_stored_versions(&tenant, &crds, stored);
    let clusters: Vec<_> = stored.iter().map(|version| leave_cluster(&tenant, version)).collect();
    let objects = clusters.concat();
    let machines = || {
        let machines = tenant.list(tenant.contract.api_version(), "Machine");
        Vec::from_iter(machines.iter().map(|it| (it.uid().to_owned(), it.is_terminating())))
    };
    let before = machines();

    adopt(&tenant, &crds);
    rewrite(&tenant, &crds, &objects, "v1beta2", "{}");
    for cluster in &clusters {
        let control_plane = Live::new(tenant.client(), &in_version(&cluster[0], "v1beta2"));
        let status = control_plane.until_state(UP_TO_DATE)["status"].take();
        assert_eq!([&status["replicas"], &status["deprecated"]], [&json!(3), &Value::Null]);
        assert_eq!(status["initialization"]["controlPlaneInitialized"], true);

        // The comparison is a real one.
        control_plane.edit(json!({"spec": {"preRKE2Commands": ["false"]}}));
        control_plane.until_state(OUTDATED);
        control_plane.edit(json!({"spec": {"preRKE2Commands": ["true"]}}));
        control_plane.until_state(UP_TO_DATE);
    }
    tenant.settle();
    assert_eq!(machines(), before);
    for config in objects.iter().filter(|object| object["kind"] == "RKE2Config") {
        assert_eq!(secret_text(&tenant.object("v1", "Secret", config.name()).get(), "value"), "as it was");
    }

    hand_back(&tenant, release, &crds, &objects);
    for object in &objects {
        let object = in_version(object, release.versions[1]);
        let back = eventually("it is read with no webhook", || {
            tenant.client().resource_of(&object).get(object.name())
        });
        assert_eq!(back.uid(), object.uid());
        // Their schema takes it as a new object, which gets no allowance for what was stored.
        let copy = json!({"metadata": {"name": "copy", "uid": null, "resourceVersion": null, "managedFields": null}});
        let path = format!("{}?dryRun=All", tenant.client().resource_of(&back).path().unwrap());
        eventually("their schema accepts it", || {
            tenant.client().request("POST", &path, "application/json", &back.with(copy.clone()))
        });
        if object["kind"] == "RKE2ControlPlane" {
            let (spec, template) = (&back["spec"], json!(object.name()));
            let references =
                [&spec["infrastructureRef"], &spec["machineTemplate"]["spec"]["infrastructureRef"]];
            assert!(
                spec["version"] == VERSION && references.iter().any(|it| it["name"] == template),
                "{spec}"
            );
        }
    }
}

#[test]
fn an_old_providers_clusters_are_taken_over_and_handed_back_with_no_machine_replaced() {
    take_over_and_hand_back(&OLD, &["v1alpha1", "v1beta1"]);
}

#[test]
fn a_current_providers_clusters_are_taken_over_and_handed_back_with_no_machine_replaced() {
    take_over_and_hand_back(&CURRENT, &["v1beta2"]);
}

#[test]
fn clusterctl_move_finds_our_kinds_and_reaches_all_that_we_make_from_the_cluster() {
    let tenant = Tenant::new();
    let crds = tenant.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let found = crds.labelled(&format!("clusterctl.cluster.x-k8s.io,!{PROVIDER_LABEL}")).list().unwrap();
    assert_eq!(found.iter().filter(|crd| crd.name().starts_with("rke2")).count(), 4);

    let servers = tenant.prepare("edge", pooled()).create(json!({}));
    servers.until_settled(1);
    let core = tenant.contract.api_version();
    let kinds = [
        ("v1", "Secret"),
        ("v1", "ConfigMap"),
        (core, "Machine"),
        (CONTROL_PLANE_API, "RKE2ControlPlane"),
        (BOOTSTRAP_API, "RKE2Config"),
        (INFRASTRUCTURE_API, TEMPLATE),
        (INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE),
    ];
    let mut left: Vec<_> =
        kinds.iter().flat_map(|(api_version, kind)| tenant.list(api_version, kind)).collect();
    let mut reached = vec![servers.cluster.get()];
    while let Some(owner) = reached.pop() {
        let is_owned = |it: &mut Value| {
            items(&it["metadata"]["ownerReferences"]).iter().any(|by| by["uid"] == owner.uid())
        };
        reached.extend(left.extract_if(.., is_owned));
    }
    let supplied = ["edge-ca", "edge-cca", "edge-etcd", "edge-peer-etcd"];
    assert_eq!(left.iter().map(Manifest::name).collect::<Vec<_>>(), supplied);
}
