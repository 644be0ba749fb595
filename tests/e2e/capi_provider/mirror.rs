//! Mirror mode. The tests stand in for the Cluster API Operator.

use std::sync::{Arc, LazyLock};

use fleetwright_testbed::ControlPlane;

use super::harness::*;

const GROUP: &str = "operator.cluster.x-k8s.io";
const KINDS: [(&str, &str); 7] = [
    ("core", "CoreProvider"),
    ("bootstrap", "BootstrapProvider"),
    ("controlPlane", "ControlPlaneProvider"),
    ("infrastructure", "InfrastructureProvider"),
    ("addon", "AddonProvider"),
    ("ipam", "IPAMProvider"),
    ("runtimeextension", LATE_KIND),
];
/// One test installs this one.
const LATE_KIND: &str = "RuntimeExtensionProvider";

/// The operator's own CRD, if it is at hand.
fn install_crd(plane: &ControlPlane, kind: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    match upstream(&format!("operator/{GROUP}_{plural}.yaml")) {
        Some(file) => plane.install_crds(&file).unwrap(),
        None => plane.install_crd(&open_crd(GROUP, kind, &plural, &["v1alpha2"])).unwrap(),
    }
}

fn hub() -> Hub {
    static PLANE: LazyLock<Arc<ControlPlane>> = LazyLock::new(|| {
        start_plane(|plane| {
            KINDS
                .iter()
                .filter(|(_, kind)| *kind != LATE_KIND)
                .for_each(|(_, kind)| install_crd(plane, kind));
        })
    });
    Hub::on(PLANE.clone()).settings(json!({"mode": "mirror"})).run()
}

fn mirror(hub: &Hub, kind: &str, name: &str) -> Live {
    hub.live(&hub.object(&format!("{GROUP}/v1alpha2"), kind, name))
}

#[test]
fn a_provider_is_mirrored_takes_the_operators_status_and_takes_its_mirror_with_it() {
    let hub = hub();
    let spec = json!({"name": "rke2", "variables": {"A": "1"}, "deployment": {"replicas": 2, "serviceAccountName": "s"}});
    let provider = hub.provider("controlPlane", "servers").spec(spec).create();
    let mirror = mirror(&hub, "ControlPlaneProvider", "rke2");
    let expected = json!({
        "version": FIRST_VERSION,
        "fetchConfig": provider.manifest()["spec"]["fetchConfig"],
        "configSecret": {"name": "servers", "namespace": hub.namespace},
        "deployment": {"replicas": 2, "serviceAccountName": "s"},
    });
    assert_eq!(mirror.until_present()["spec"], expected);
    assert_eq!(provider.until_phase("Provisioning").finalizers(), [""; 0]);

    let installed = json!({
        "type": INSTALLED.0, "status": "True", "reason": INSTALLED.2, "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    let reported = json!({"contract": "v1beta2", "installedVersion": FIRST_VERSION, "observedGeneration": 1});
    mirror.report(reported.with(json!({"conditions": [installed]})));
    let status = provider.until_phase("Ready")["status"].take();
    assert_eq!(status.with(reported), status);

    provider.reconfigure(json!({"version": null, "deployment": {"replicas": null}}));
    let expected = expected.with(json!({"version": null, "deployment": {"replicas": null}}));
    mirror.until("loses both fields", |it| it["spec"] == expected);

    provider.delete();
    mirror.until_gone();
    provider.config_secret().until_gone();
}

#[test]
fn what_the_operator_writes_to_a_mirror_stays_and_causes_no_write_but_our_fields_are_restored() {
    let mut hub = hub();
    hub.provider("bootstrap", "kubeadm")
        .spec(json!({"version": null, "deployment": {"replicas": 2}}))
        .create();
    let mirror = mirror(&hub, "BootstrapProvider", "kubeadm");
    mirror.until_present();
    hub.settle();

    let (mark, hash) = (hub.mark(), format!("{GROUP}/applied-spec-hash"));
    mirror.annotate(&hash, "abc");
    let theirs = mirror.edit(json!({"spec": {"version": "v1.2.3", "manager": {"verbosity": 1}}}));
    hub.assert_no_writes_since(mark);
    hub.assert_silent_after_restart();

    mirror.edit(json!({"spec": {"deployment": {"replicas": 0}}}));
    let restored = mirror.until("is restored", |it| it["spec"] == theirs["spec"]);
    assert_eq!(restored.annotation(&hash), Some("abc"));
}

#[test]
fn all_seven_types_are_mirrored_and_one_whose_crd_is_absent_waits_for_it() {
    let hub = hub();
    let providers = KINDS.map(|(r#type, kind)| hub.provider(r#type, &kind.to_lowercase()).create());
    let waiting = not_installed("OperatorNotInstalled");
    assert_mentions(&providers[6].until_failure(waiting), &[LATE_KIND, "--capi-provider-mode=install"]);

    install_crd(&hub.plane, LATE_KIND);
    for (provider, (_, kind)) in providers.iter().zip(KINDS) {
        let mirror = mirror(&hub, kind, &kind.to_lowercase()).until_present();
        assert_eq!(mirror["metadata"]["ownerReferences"][0]["uid"], provider.get().uid());
    }
    providers[6].until("stops waiting", |it| !shows(it, waiting));
}

#[test]
fn a_mirror_has_one_provider_and_a_renamed_provider_gives_up_its_former_one() {
    let hub = hub();
    let first = hub.provider("ipam", "first").spec(json!({"name": "pool"})).create();
    let pool = mirror(&hub, "IPAMProvider", "pool");
    pool.until_present();
    let second = hub.provider("ipam", "second").spec(json!({"name": "pool"})).create();
    assert_mentions(&second.until_failure(not_installed("MoreThanOneExists")), &["CAPIProvider first"]);

    first.reconfigure(json!({"type": "addon", "name": "renamed"}));
    mirror(&hub, "AddonProvider", "renamed").until_present();
    pool.until("is the second's", |it| it["spec"]["configSecret"]["name"] == "second");
}

#[test]
fn only_the_mirror_of_a_provider_without_a_version_gets_the_pin() {
    let hub = hub();
    let url = "https://example.com/releases/v2.0.0/infrastructure-components.yaml";
    hub.create(&hub.clusterctl_config(
        json!({"providers": [{"name": "azure", "type": "InfrastructureProvider", "url": url}]}),
    ));
    let provider = hub.provider("infrastructure", "azure").spec(json!({"version": null})).create();
    let mirror = mirror(&hub, "InfrastructureProvider", "azure")
        .until("is pinned", |it| it["spec"]["version"] == "v2.0.0");
    let arguments = &mirror["spec"]["deployment"]["containers"][0]["args"];
    assert_eq!(arguments["--bootstrap-config-gvk"], "RKE2Config.v1beta1.bootstrap.cluster.x-k8s.io");
    provider.until_state(State("CheckLatestVersionTime", "True", "VersionUpdated"));
    assert_eq!(provider.get()["spec"]["version"], Value::Null);
}
