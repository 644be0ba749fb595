//! The steps of docs/from-ocm.md, on CRDs that store v1alpha1.

use super::*;

/// Ours as Open Cluster Management would install them, and its own if they lie beside the repository.
fn foreign_crds() -> Vec<Vec<Value>> {
    let mut derived = our_crds();
    for crd in &mut derived {
        *crd = storing(crd, "v1alpha1").with(json!({"metadata": {"labels": null}}));
    }
    let mut sets = vec![derived, read_crds("../shared/upstream/ocm/v1.3.0")];
    sets.retain(|crds| !crds.is_empty());
    for crd in sets.iter_mut().flatten().filter(|crd| CONVERTED.contains(&crd.name())) {
        let service = json!({"namespace": "gone", "name": "addon-webhook", "path": "/convert", "port": 9443});
        let webhook =
            json!({"clientConfig": {"service": service}, "conversionReviewVersions": ["v1", "v1beta1"]});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    }
    sets
}

fn storing(crd: &Value, stored: &str) -> Value {
    let mut crd = crd.clone();
    for version in crd["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = json!(version["name"] == stored);
    }
    crd
}

/// Writes every object again, until the API server stores it in `version`.
fn rewrite(hub: &Hub, version: &str, objects: &[Value]) {
    for (object, crd) in objects.iter().zip(CONVERTED) {
        let (plural, namespace) = (crd.split('.').next().unwrap(), object["metadata"]["namespace"].as_str());
        let key = [GROUP, plural].into_iter().chain(namespace).chain([object.name()]);
        let key = key.collect::<Vec<_>>().join("/");
        eventually(&format!("{key} is stored as {version}"), || {
            let listed = hub.plane.kubectl().run(["get", crd, "--all-namespaces", "--output=json"])?;
            hub.plane.kubectl().run_with_input(["replace", "--filename=-"], &listed)?;
            anyhow::ensure!(hub.plane.stored(&key)?["apiVersion"] == version, "it is not");
            Ok(())
        });
    }
}

#[test]
fn foreign_crds_are_left_alone_until_the_takeover_and_can_be_handed_back() {
    for crds in foreign_crds() {
        let hub = Hub::bare();
        hub.install(&crds);
        let [addon, installation] = [old_addon(), old_installation()].map(|object| hub.create(&object));
        let (before, instance) = (hub.converted_crds(), hub.instance());

        let mut manager = instance.start(&[]);
        until(&manager, "--take-over=addon");
        manager.stop().unwrap();
        assert_eq!(hub.crd_writes(&instance, AuditMark::default()), 0);

        let mut manager = instance.start(&["--take-over=addon"]);
        until(&manager, "running");
        for (crd, before) in hub.converted_crds().iter().zip(&before) {
            assert!(instance.serves(crd));
            assert_eq!(crd["spec"]["versions"], before["spec"]["versions"]);
        }
        let beta = hub.read(BETA, &addon);
        assert_eq!(beta["spec"]["defaultConfigs"][1]["name"], "settings");
        assert_eq!(hub.read(BETA, &installation).annotation(INSTALL_NAMESPACE), Some("x"));
        let edit = json!({"spec": {"addOnMeta": {"displayName": "edited in v1beta1"}}});
        hub.plane.client().resource_of(&beta).patch(beta.name(), &edit).unwrap();

        manager.stop().unwrap();
        for crd in &before {
            let conversion = &crd["spec"]["conversion"];
            let patch =
                json!([{"op": "replace", "path": "/spec/conversion", "value": conversion}]).to_string();
            hub.plane.kubectl().run(["patch", "crd", crd.name(), "--type=json", "--patch", &patch]).unwrap();
        }
        assert_eq!(hub.read(ALPHA, &addon)["spec"], addon.with(edit)["spec"]);
        assert_eq!(hub.read(ALPHA, &installation)["spec"], installation["spec"]);
    }
}

#[test]
fn helm_adopts_foreign_crds_and_the_objects_move_between_stored_versions_intact() {
    let hub = Hub::bare();
    let foreign = foreign_crds().pop().unwrap();
    hub.install(&foreign);
    let objects = [old_addon(), old_installation()].map(|object| hub.create(&object));
    let (namespace, port, chart) =
        (fresh_namespace(hub.plane), Port::claim().unwrap(), repository("charts/fleetwright"));
    let launch = Launch::run(crate::support::BINARY, hub.plane.kubeconfig()).args([
        "--controllers=addon".to_owned(),
        "--take-over=addon".to_owned(),
        format!("--namespace={namespace}"),
        format!("--webhook-bind-address={}", port.address()),
        format!("--webhook-url=https://{}", port.address()),
    ]);
    let mut manager = launch.start().unwrap();
    until(&manager, "running");

    let install = ["install", "fleetwright", chart.to_str().unwrap(), "--namespace", &namespace];
    let only_addon = format!("--set-json=controllers={}", only_controllers(&["addon"]));
    hub.plane
        .helm()
        .run([&install[..], &[only_addon.as_str(), "--take-ownership", "--force-conflicts"]].concat())
        .unwrap();

    for crd in hub.converted_crds() {
        assert_eq!(crd["status"]["storedVersions"], json!(["v1alpha1", "v1beta1"]));
    }
    rewrite(&hub, BETA, &objects);
    for object in &objects {
        assert_eq!(hub.read(ALPHA, object)["spec"], object["spec"]);
    }

    for crd in hub.converted_crds() {
        let versions = &storing(&crd, "v1alpha1")["spec"]["versions"];
        hub.crds().patch(crd.name(), &json!({"spec": {"versions": versions}})).unwrap();
    }
    rewrite(&hub, ALPHA, &objects);
    manager.stop().unwrap();
    for object in &objects {
        assert_eq!(hub.read(ALPHA, object)["spec"], object["spec"]);
    }
}
