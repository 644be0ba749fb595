//! Cluster API's core and the RKE2 providers as they are published, on a control plane of their own.

use std::path::Path;

use super::harness::*;

/// Stores a release as the operator's documentation says, compressed if its file is.
fn offer(hub: &Hub, provider: &Provider, folder: &Path, version: &str) {
    let text = |name| std::fs::read_to_string(folder.join(name));
    let map = provider.config_map(
        version,
        &text("components.yaml").unwrap_or_default(),
        &text("metadata.yaml").unwrap(),
    );
    hub.create(&match std::fs::read(folder.join("components.yaml.gz")) {
        Ok(compressed) => map
            .annotated("provider.cluster.x-k8s.io/compressed", "true")
            .with(json!({"data": {"components": null}, "binaryData": {"components": encoded(compressed)}})),
        Err(_) => map,
    });
}

fn install(hub: &Hub, provider: Provider, folder: &Path, version: &str) -> Provider {
    offer(hub, &provider, folder, version);
    let provider = provider.spec(json!({"version": version})).create();
    assert_eq!(provider.until_installed()["status"]["contract"], "v1beta2");
    provider.make_ready();
    provider
}

fn labelled(hub: &Hub, label: &str, api_version: &str, kind: &str) -> Vec<Value> {
    hub.plane
        .client()
        .resource(api_version, kind)
        .labelled(&format!("{PROVIDER_LABEL}={label}"))
        .list()
        .unwrap()
}

#[track_caller]
fn assert_is_core_1_14(hub: &Hub, core: &Provider) {
    let of_core = |api_version, kind| labelled(hub, "cluster-api", api_version, kind);
    let crds = of_core("apiextensions.k8s.io/v1", CRD);
    let callers =
        [crds.clone(), of_core(ADMISSION_API, MUTATING), of_core(ADMISSION_API, VALIDATING)].concat();
    assert_eq!((crds.len(), callers.len()), (13, 15));
    let secret = core.object("v1", "Secret", "capi-webhook-service-cert").get();
    for caller in &callers {
        assert_eq!(
            handshake(&secret, &format!("capi-webhook-service.{}.svc", core.namespace()), caller),
            Ok(())
        );
    }
    let workload = core.object("apps/v1", "Deployment", "capi-controller-manager").get();
    assert_mentions(&workload.container().to_string(), &["ClusterTopology=true", "k8s-staging-cluster-api"]);
    let bindings = [of_core(RBAC_API, "ClusterRoleBinding"), of_core(RBAC_API, "RoleBinding")].concat();
    let everything = json!([callers, bindings, workload]).to_string();
    assert!(!everything.contains("capi-system"));
    assert_eq!(everything.matches(r"*\\/").count(), 33, "the escaped slashes in the CRDs' patterns");
}

#[test]
fn core_is_upgraded_around_its_objects_and_the_rke2_providers_join_it_once_ours_are_off() {
    let Some(releases) = upstream("providers") else {
        return eprintln!("skipped: the real releases are missing");
    };
    let (old, new) = (releases.join("core-cluster-api-v1.13.3"), releases.join("core-cluster-api-v1.14.0"));
    let mut hub = Hub::on(start_plane(|_| ()));
    let elsewhere = hub.add_namespace();
    let mut hub = hub.run();
    let core = install(&hub, hub.core(), &old, "v1.13.3");
    // No pod answers its webhooks, so the API server would refuse to create one.
    let cluster = hub.object("cluster.x-k8s.io/v1beta2", "Cluster", "mine").with(json!({
        "metadata": {"uid": "mine", "creationTimestamp": "2025-01-01T00:00:00Z"},
        "spec": {"paused": true},
    }));
    hub.plane.plant(&format!("cluster.x-k8s.io/clusters/{}/mine", hub.namespace), &cluster).unwrap();
    let cluster = hub.live(&cluster).until_present();

    offer(&hub, &core, &new, "v1.14.0");
    core.reconfigure(json!({"version": "v1.14.0"}));
    core.until_installed();
    core.assert_state(UPGRADED);
    assert_is_core_1_14(&hub, &core);
    core.make_ready();

    hub.restart_with(&["--controllers=capi-provider,rke2-bootstrap,rke2-control-plane"]);
    let rke2 = [("bootstrap", "bootstrap"), ("controlPlane", "control-plane")].map(|(r#type, file)| {
        let provider = hub.provider(r#type, &format!("rke2-{file}")).spec(json!({"name": "rke2"}));
        offer(&hub, &provider, &releases.join(format!("{file}-rke2-v0.25")), "v0.25.0");
        let provider = provider.spec(json!({"version": "v0.25.0"})).create();
        let message = provider.until_failure(not_installed("ConflictsWithController"));
        assert_mentions(&message, &[&format!("--controllers=*,-rke2-{file}")]);
        assert!(labelled(&hub, &format!("{file}-rke2"), "apiextensions.k8s.io/v1", CRD).is_empty());
        (provider, file)
    });
    hub.restart_with(&["--controllers=capi-provider"]);
    for (provider, file) in rke2 {
        provider.until_installed();
        provider.make_ready();
        assert_eq!(labelled(&hub, &format!("{file}-rke2"), "apiextensions.k8s.io/v1", CRD).len(), 2);
    }
    hub.assert_silent_after_restart();

    let mark = hub.mark();
    core.reconfigure(json!({"version": "v1.13.3"}));
    core.until_state(refused("UnsupportedProviderDowngradeReason"));
    hub.settle();
    assert!(hub.writes(mark).iter().all(|write| write.contains("/status")), "{:?}", hub.writes(mark));

    core.delete();
    core.until_gone();
    assert_eq!(labelled(&hub, "cluster-api", RBAC_API, "ClusterRole"), [Value::Null; 0]);
    let core = install(&hub, hub.core().within(&elsewhere), &new, "v1.14.0");
    assert_is_core_1_14(&hub, &core);
    assert_eq!(hub.live(&cluster).until_present(), cluster);
}
