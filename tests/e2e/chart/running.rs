//! The real binary, with the chart's arguments and only the chart's rights.

use fleetwright_testbed::{AuditMark, Authority, ControlPlane, Manager, Resource, eventually};
use serde_json::{Value, json};

use super::release::{NAME, Release, items, text};
use crate::support::{RESOURCES_API, bare_cluster, fresh_namespace, hub, second_cluster, unique_name};

fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn with(mut object: Value, field: &str, value: Value) -> Value {
    object[field] = value;
    object
}

fn settings(namespace: &str) -> Value {
    with(object("v1", "ConfigMap", namespace, "settings"), "data", json!({"colour": "green"}))
}

fn deployment(namespace: &str) -> Value {
    let labels = json!({"app": "web"});
    let pod =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web"}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": pod});
    with(object("apps/v1", "Deployment", namespace, "web"), "spec", spec)
}

/// Creates ManagedResource `bundle` and waits until it is applied.
fn deliver(cluster: &ControlPlane, namespace: &str, objects: &[Value]) -> Resource {
    let stream: String = objects.iter().map(Value::to_string).collect();
    let secret = with(object("v1", "Secret", namespace, "bundle"), "stringData", json!({"objects": stream}));
    cluster.client().create(&secret).unwrap();
    let spec = json!({"secretRefs": [{"name": "bundle"}]});
    let bundle = with(object(RESOURCES_API, "ManagedResource", namespace, "bundle"), "spec", spec);
    eventually("ManagedResources are served", || cluster.client().create(&bundle));
    let bundles = cluster.client().resource_of(&bundle);
    await_condition(&bundles, "ResourcesApplied");
    bundles
}

fn await_condition(bundles: &Resource, kind: &str) {
    eventually(kind, || {
        let conditions = &bundles.get("bundle").unwrap()["status"]["conditions"];
        let holds = |condition: &Value| condition["type"] == kind && condition["status"] == "True";
        if items(conditions).iter().any(holds) { Ok(()) } else { Err(conditions.to_string()) }
    });
}

fn assert_repairs_and_removes(bundles: &Resource, target: &ControlPlane, namespace: &str) {
    let config_maps = target.client().resource("v1", "ConfigMap").within(namespace);
    config_maps.patch("settings", &json!({"data": {"colour": "red"}})).unwrap();
    eventually("the edit is repaired", || config_maps.get("settings").unwrap()["data"]["colour"] == "green");

    bundles.delete("bundle").unwrap();
    eventually("the bundle is gone", || bundles.find("bundle").unwrap().is_none());
    assert_eq!(config_maps.find("settings").unwrap(), None);
}

/// A missing right may only slow the manager down or lose an Event, so ask the audit log.
fn assert_stops_with_nothing_forbidden(release: &Release, mut manager: Manager) {
    assert!(manager.stop().unwrap().success());
    let user = format!("system:serviceaccount:{}:{NAME}", release.namespace);
    let mut requests = release.cluster.audit().requests(&user, AuditMark::default()).unwrap();
    assert!(requests.iter().any(|request| request.user_agent.starts_with("fleetwright/")));
    requests.retain(|request| request.code == Some(403));
    assert!(requests.is_empty(), "{requests:#?}");
}

#[test]
fn a_default_install_delivers_a_bundle_that_holds_cluster_roles() {
    let cluster = bare_cluster();
    let release = Release::installed(cluster.get(), &json!({}));
    let manager = release.launch().start().unwrap();
    let namespace = fresh_namespace(cluster.get());
    let rules = json!([{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]);
    let role =
        with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &unique_name()), "rules", rules);

    let bundles = deliver(cluster.get(), &namespace, &[settings(&namespace), role.clone()]);

    assert!(release.live(&role).is_some());
    assert!(release.live(&object("coordination.k8s.io/v1", "Lease", &release.namespace, NAME)).is_some());
    assert!(release.live(&object("v1", "Secret", &release.namespace, "fleetwright-webhook-tls")).is_some());
    for probe in ["livenessProbe", "readinessProbe"] {
        let (code, body) =
            manager.probe(text(&release.manifest().container()[probe]["httpGet"]["path"])).unwrap();
        assert_eq!(code, 200, "{body}");
    }
    assert_repairs_and_removes(&bundles, cluster.get(), &namespace);
    assert_stops_with_nothing_forbidden(&release, manager);
}

#[test]
fn roles_in_two_namespaces_and_narrow_target_rules_are_enough() {
    let [source, target] = [(); 2].map(|()| fresh_namespace(hub()));
    let verbs = ["get", "list", "watch", "create", "update", "patch", "delete"];
    let rules =
        json!([{"apiGroups": ["", "apps"], "resources": ["configmaps", "deployments"], "verbs": verbs}]);
    let controller =
        json!({"targetNamespaces": [target], "clusterId": "<default>", "rbac": {"targetRules": rules}});
    let values = json!({
        "crds": {"install": false},
        "watchNamespaces": [source],
        "controllers": {"managed-resource": controller},
    });
    let release = Release::installed(hub(), &values);
    let manager = release.launch().start().unwrap();

    let bundles = deliver(hub(), &source, &[settings(&target), deployment(&target)]);
    let conditions = json!([
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]);
    let status = json!({"observedGeneration": 1, "conditions": conditions});
    hub().client().resource_of(&deployment(&target)).patch_status("web", &status).unwrap();

    await_condition(&bundles, "ResourcesHealthy");
    assert_repairs_and_removes(&bundles, hub(), &target);
    assert_stops_with_nothing_forbidden(&release, manager);
}

#[test]
fn mounted_secrets_lead_to_a_separate_target_and_a_certificate_of_ones_own() {
    let (source, target) = (fresh_namespace(hub()), fresh_namespace(second_cluster()));
    let release = Release::new(hub());
    let issued = Authority::new().unwrap().issue_server().unwrap();
    for (name, data) in [
        ("target", json!({"kubeconfig": second_cluster().admin().kubeconfig_text()})),
        ("tls", json!({"tls.crt": issued.certificate, "tls.key": issued.key})),
    ] {
        hub()
            .client()
            .create(&with(object("v1", "Secret", &release.namespace, name), "stringData", data))
            .unwrap();
    }
    release.install(&json!({
        "crds": {"install": false},
        "watchNamespaces": [source],
        "webhook": {"certSecretName": "tls"},
        "controllers": {"managed-resource": {"targetKubeconfig": {"secretName": "target"}, "targetNamespaces": [target]}},
    }));
    let manager = release.launch().start().unwrap();

    let bundles = deliver(hub(), &source, &[settings(&target)]);

    assert_repairs_and_removes(&bundles, second_cluster(), &target);
    assert_stops_with_nothing_forbidden(&release, manager);
}

#[test]
fn the_collector_works_alone_under_its_own_role() {
    let namespace = fresh_namespace(hub());
    let [unused, used] = ["unused", "used"].map(|name| {
        let mut secret = object("v1", "Secret", &namespace, name);
        secret["metadata"]["labels"] =
            json!({"resources.gardener.cloud/garbage-collectable-reference": "true"});
        hub().client().create(&secret).unwrap()
    });
    let mut user = deployment(&namespace);
    user["metadata"]["annotations"] = json!({"reference.resources.gardener.cloud/secret-1": "used"});
    hub().client().create(&user).unwrap();
    let controllers = json!({
        "managed-resource": {"enabled": false, "targetNamespaces": [namespace]},
        "garbage-collector": {"enabled": true, "minimumAge": "0s"},
    });
    let release = Release::installed(hub(), &json!({"controllers": controllers}));

    let manager = release.launch().start().unwrap();

    eventually("the unused Secret is collected", || release.live(&unused).is_none());
    assert_stops_with_nothing_forbidden(&release, manager);
    assert!(release.live(&used).is_some());
}
