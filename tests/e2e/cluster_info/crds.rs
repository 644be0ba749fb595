//! CRDs that are missing, or that upstream installed.

use super::harness::*;

const INFO_CRD: &str = "managedclusterinfos.internal.open-cluster-management.io";

/// Puts the usual CRDs back.
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        remove_crd(plane(), INFO_CRD);
        install_crds(plane());
    }
}

#[test]
fn the_controller_waits_for_managed_clusters_but_not_for_add_ons() {
    let hub = Hub::alone();
    hub.stop_manager();
    let add_ons = "managedclusteraddons.addon.open-cluster-management.io";
    remove_crd(plane(), "managedclusters.cluster.open-cluster-management.io");
    remove_crd(plane(), add_ons);
    hub.restart_until("waiting", &[]);
    assert_mentions(&until_controller_is(&manager(), "waiting").to_lowercase(), &["managedcluster"]);

    let real = repository("../shared/upstream/ocm/v1.3.0");
    fleetwright_testbed::fleet::install_fleet_crds(plane(), Some(&real)).unwrap();
    let remote = Remote::plain(&hub);
    let cluster = hub.collected(&remote);
    install_crds(plane());
    cluster.add_on("work-manager");
    remote.until_connections(0);
}

fn works_and_is_silent_on(release_folder: &str) {
    let folder = repository("../shared/upstream/foundation").join(release_folder);
    if !folder.exists() {
        return eprintln!("skipped: {} is missing", folder.display());
    }
    let hub = Hub::alone();
    let remote = Remote::openshift(&hub);
    hub.stop_manager();
    let _restore = Restore;
    remove_crd(plane(), INFO_CRD);
    plane().install_crds(&folder).unwrap();
    hub.restart_until("waiting", &[]);
    assert_mentions(&until_controller_is(&manager(), "waiting"), &["--take-over"]);

    hub.restart_manager(&["--take-over=cluster-info"]);
    remote.add(&node("n1"));
    let mut status = json!({
        "availableUpdates": [{"version": "4.10.9"}],
        "history": [update("4.10.0", None).with(json!({"version": null})), update("4.9.1", Some(2022))],
    });
    status["history"][0]["completionTime"] = Value::Null;
    remote.report(&cluster_version(), status);
    let (collected, fed) = (hub.collected(&remote), hub.cluster("fed"));
    fed.agent_reports(&[SYNCED], json!({"nodeList": [{"name": "n1"}]}));
    collected.set_conditions(&[AVAILABLE]);
    collected.until_status(ocp(json!({"version": "4.9.1", "availableUpdates": ["4.10.9"]})));
    collected.until_managed(json!({
        "spec": {"managedClusterClientConfigs": [{"url": API_URL, "caBundle": base64(ROOT_CA)}]},
        "status": {"capacity": {"core_worker": "4"}},
    }));
    hub.settle();

    let mark = hub.mark();
    hub.restart_manager(&["--take-over=cluster-info"]);
    remote.outlast_probes();
    hub.assert_silent_since(mark);
    hub.stop_manager();
}

#[test]
fn upstreams_crd_of_2021_is_taken_over_when_asked_and_then_left_in_peace() {
    works_and_is_silent_on("2021-10");
}

#[test]
fn upstreams_crd_of_2026_is_taken_over_when_asked_and_then_left_in_peace() {
    works_and_is_silent_on("2026-06");
}
