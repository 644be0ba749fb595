//! The ManagedResource CRD: absent, someone else's, or going away.

use std::path::Path;

use fleetwright_testbed::{ControlPlane, eventually, parse_yaml};
use serde_json::{Value, json};

use crate::support::*;

fn our_crd() -> Value {
    read_crd(&repository("crds/resources/resources.gardener.cloud_managedresources.yaml"))
}

fn read_crd(path: &Path) -> Value {
    parse_yaml(&std::fs::read_to_string(path).unwrap()).unwrap().remove(0)
}

/// gardener-resource-manager's CRDs, when a folder of them lies beside the repository.
fn upstream_crds() -> Vec<Value> {
    let releases = repository("../shared/upstream/gardener").read_dir().into_iter().flatten();
    let paths = releases
        .map(|release| release.unwrap().path().join("resources.gardener.cloud_managedresources.yaml"));
    paths.filter(|path| path.exists()).map(|path| read_crd(&path)).collect()
}

fn until_waiting(site: &Site) -> String {
    eventually("the controller waits", || {
        let report = site.readiness();
        if report.contains("managed-resource ok (waiting") { Ok(report) } else { Err(report) }
    })
}

#[test]
fn without_its_crd_the_controller_waits_and_starts_when_it_appears() {
    let bare = bare_cluster();
    let mut site = Site::on(bare.get());
    site.launch();
    assert_mentions(&until_waiting(&site), &[MANAGED_RESOURCE_CRD]);

    site.cluster.install_crd(&our_crd()).unwrap();

    site.deploy(&[&site.config_map("a")]);
}

#[test]
fn a_crd_without_our_label_is_served_only_after_take_over() {
    let unlabelled = our_crd().with(json!({"metadata": {"labels": null}}));
    for crd in upstream_crds().into_iter().chain([unlabelled]) {
        let bare = bare_cluster();
        bare.get().install_crd(&crd).unwrap();
        let mut site = Site::on(bare.get());
        let map = site.config_map("a").labelled("own", "yes").annotated("note", "text");
        let bundle = site.bundle("app").create(&[&map]);
        let untouched = bundle.get();

        site.launch();
        assert_mentions(&until_waiting(&site), &["--take-over"]);
        site.stop();
        assert_eq!(bundle.get(), untouched);

        let mut site = site.settings(json!({"takeOver": true})).run();
        bundle.until_state(HEALTHY);
        site.assert_silent_after_restart();
        bundle.delete();
        bundle.until_gone();
        assert!(!site.live(&map).exists());
    }
}

#[test]
fn deleting_the_crd_keeps_the_objects_of_its_bundles() {
    let bare = bare_cluster();
    bare.get().install_crd(&our_crd()).unwrap();
    let site = Site::on(bare.get()).run();
    let deployment = site.deployment("web");
    site.deploy(&[&deployment]);
    let before = site.live(&deployment).get();

    site.live(&our_crd()).delete();

    site.live(&our_crd()).until_gone();
    until_waiting(&site);
    assert_eq!(site.live(&deployment).get(), before);

    site.cluster.install_crd(&our_crd()).unwrap();
    site.bundle("again").deploy(&[&site.config_map("a")]);
}

/// Specs and statuses at the edges of the API: everything set, and as little as possible.
fn edge_cases() -> Vec<Value> {
    let time = "2020-01-01T00:00:00Z";
    let condition = json!({
        "type": "any thing", "status": "Sideways", "reason": "", "message": "",
        "lastTransitionTime": time, "lastUpdateTime": time,
    });
    let entry = json!({
        "apiVersion": "v1", "kind": "Pod", "namespace": "a", "name": "b", "uid": "c", "resourceVersion": "1",
        "fieldPath": "spec", "labels": {"a": "b"}, "annotations": {"a": "b"},
    });
    vec![
        json!({}),
        json!({"spec": {"secretRefs": []}, "status": {}}),
        json!({
            "spec": {"secretRefs": [{"name": ""}, {"name": "Twice"}, {"name": "Twice"}], "class": "", "equivalences": [[]]},
            "status": {"conditions": [condition, condition], "resources": [{}, {}], "observedGeneration": -1},
        }),
        json!({
            "spec": {
                "class": "Any Class!", "secretRefs": [{"name": "a"}], "injectLabels": {"not a key": "not a value"},
                "forceOverwriteLabels": false, "forceOverwriteAnnotations": true, "keepObjects": false,
                "deletePersistentVolumeClaims": true, "equivalences": [[{"group": "", "kind": ""}]],
            },
            "status": {
                "conditions": [condition.with(json!({"codes": ["ERR_ANY"]}))], "resources": [entry],
                "observedGeneration": 9_000_000_000_i64, "secretsDataChecksum": "not hex",
            },
        }),
    ]
}

fn assert_stored_unchanged(cluster: &'static ControlPlane) {
    let site = Site::on(cluster);
    let bundles = cluster.client().resource(RESOURCES_API, "ManagedResource").within(&site.namespace);
    for (index, case) in edge_cases().into_iter().enumerate() {
        let live = site.create(
            &site.object(RESOURCES_API, "ManagedResource", &format!("case-{index}")).with(case.clone()),
        );
        if let Some(status) = case.get("status") {
            bundles.replace_status(&live.get().with(json!({"status": status}))).unwrap();
        }
        assert_eq!(live.get().with(json!({"apiVersion": null, "kind": null, "metadata": null})), case);
        live.delete();
    }
    site.create(
        &site.object(RESOURCES_API, "ManagedResource", "nameless").with_spec(json!({"secretRefs": [{}]})),
    )
    .delete();
}

#[test]
fn our_crd_accepts_and_keeps_what_upstreams_crds_do() {
    for crd in upstream_crds() {
        let bare = bare_cluster();
        bare.get().install_crd(&crd).unwrap();
        assert_stored_unchanged(bare.get());
        assert_accepts_all(&schema(&our_crd()), &schema(&crd), "");
    }
    assert_stored_unchanged(hub());
}

fn schema(crd: &Value) -> Value {
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone()
}

/// Every field of theirs is one of ours, with no constraint that they lack.
fn assert_accepts_all(ours: &Value, theirs: &Value, path: &str) {
    assert_eq!(ours["type"], theirs["type"], "{path}");
    assert!(
        items(&ours["required"]).iter().all(|field| items(&theirs["required"]).contains(field)),
        "{path}"
    );
    for constraint in
        ["enum", "pattern", "minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems"]
    {
        assert!(ours[constraint].is_null() || ours[constraint] == theirs[constraint], "{path} {constraint}");
    }
    for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
        if !(path.is_empty() && ["apiVersion", "kind", "metadata"].contains(&name.as_str())) {
            assert_accepts_all(&ours["properties"][name], field, &format!("{path}.{name}"));
        }
    }
    for nested in ["items", "additionalProperties"].into_iter().filter(|nested| theirs[nested].is_object()) {
        assert_accepts_all(&ours[nested], &theirs[nested], &format!("{path}[]"));
    }
}

#[test]
fn odd_but_valid_bundles_stall_no_other() {
    let site = Site::new().confined();
    let bundles = site.cluster.client().resource(RESOURCES_API, "ManagedResource").within(&site.namespace);
    for (index, case) in edge_cases().into_iter().enumerate() {
        let live = site.create(
            &site.object(RESOURCES_API, "ManagedResource", &format!("case-{index}")).with(case.clone()),
        );
        bundles.replace_status(&live.get().with(json!({"status": case["status"]}))).unwrap();
    }

    let site = site.run();

    site.deploy(&[&site.config_map("a")]);
    site.bundle("case-1").until_applied();
    site.bundle("case-2").until_state(not_applied("CannotReadSecret"));
}
