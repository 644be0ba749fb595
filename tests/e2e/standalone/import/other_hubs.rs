//! A hub whose ManagedCluster CRD is Open Cluster Management's, and that has no Cluster API at first.

use super::*;

static OCM: LazyLock<Fleet> = LazyLock::new(|| {
    start_fleet(|hub| {
        crd(hub, "managedclusters.cluster.open-cluster-management.io")
            .label("app.kubernetes.io/part-of", Value::Null);
    })
});

fn crd(hub: &ControlPlane, name: &str) -> Live {
    Live::new(hub.client(), &cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name))
}

#[test]
fn beside_open_cluster_management_and_without_cluster_api_only_the_klusterlets_part_is_played() {
    let turn = OCM.alone();
    let foreign =
        turn.create(&managed_cluster(&turn.name("foreign")).with_spec(json!({"hubAcceptsClient": true})));
    let untouched = foreign.get();
    let it = turn.join("a", east());
    it.managed.until_state(AVAILABLE);
    lease(&turn, &it.name).assert_exists();

    it.network.cut();
    let down = it.managed.until_state(UNAVAILABLE);
    it.network.restore();
    it.managed.until_state(AVAILABLE);
    for state in it.managed.history_since(&down) {
        assert!(taints(&state).is_empty() && state.finalizers().is_empty(), "{state}");
        assert!(condition(&state, ACCEPTED).is_null(), "{state}");
    }
    assert_eq!(foreign.get(), untouched);
    assert_eq!(untouched["metadata"]["generation"], 1);
    assert!(untouched["status"].is_null() && untouched.finalizers().is_empty());
}

#[test]
fn an_older_cluster_api_is_found_when_it_is_installed_and_its_removal_detaches_nothing() {
    let turn = OCM.alone();
    capi::install_cluster_crd(turn.hub, Contract::V1Beta1).unwrap();
    let it = Provisioned::named(&turn, Contract::V1Beta1, &turn.name("home"), &turn.name("a"));
    it.cluster.label(IMPORT, "true");
    it.until_ready();

    let clusters = crd(turn.hub, "clusters.cluster.x-k8s.io");
    clusters.delete();
    clusters.until_gone();
    it.managed.until_warning("ClusterUnreadable");
    assert!(!it.managed.get().is_terminating());

    it.managed.delete();
    it.managed.until_gone();
    assert!(!it.secret.exists() && !it.binding.exists());
}
