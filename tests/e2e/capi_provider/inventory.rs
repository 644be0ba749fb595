//! The entries that clusterctl reads.

use super::harness::*;

#[test]
fn clusterctls_inventory_is_kept_from_the_moment_its_crd_exists() {
    let spare = Spare::take();
    let mut hub = Hub::on(spare.plane()).run();
    let core = hub.ready_core();
    let assert_entry = |label: &str, expected: [&str; 3]| {
        let live = core.object(INVENTORY_API, "Provider", label);
        let entry =
            live.until("is current", |it| [&it["providerName"], &it["type"], &it["version"]] == expected);
        let labels = json!({CLUSTERCTL_LABEL: "", PROVIDER_LABEL: label, "clusterctl.cluster.x-k8s.io/core": "inventory"});
        assert_eq!(entry["metadata"]["labels"], labels);
        live
    };

    spare.install_inventory();
    assert_entry("cluster-api", ["cluster-api", "CoreProvider", FIRST_VERSION]);

    let sample = hub.sample("demo");
    let provider = hub.provider("controlPlane", "mine").spec(json!({"name": "demo"})).install(&sample);
    assert_entry("control-plane-demo", ["demo", "ControlPlaneProvider", FIRST_VERSION]);
    provider.move_to(&sample.at("v1.1.0"));
    let entry = assert_entry("control-plane-demo", ["demo", "ControlPlaneProvider", "v1.1.0"]);
    hub.assert_silent_after_restart();

    provider.delete();
    entry.until_gone();

    spare.remove_crd(INVENTORY_CRD);
    core.move_to(&hub.sample("core").at("v1.1.0"));
    core.until_installed();
    core.delete();
    core.until_gone();
}
