//! One connection for each cluster, for as long as it is needed.

use fleetwright_testbed::Proxy;

use super::harness::*;

#[test]
fn a_rotated_secret_is_used_at_once_and_the_old_connection_closes() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let cluster = hub.collected(&remote);
    cluster.secret.label("touched", "yes");
    remote.outlast_probes();
    assert_eq!(remote.network.total_connections(), 1);

    let network = Proxy::start(remote.plane.admin().server).unwrap();
    cluster.connect(&remote.user_without(&[]).via(network.address()));
    remote.until_connections(0);
    remote.add(&node("n1"));
    cluster.until_nodes(&["n1"]);
    cluster.until_state(SYNCED);
    assert_eq!(network.open_connections(), 1);
}

#[test]
fn a_deleted_secret_ends_the_connection_and_leaves_the_values() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1"));
    let cluster = hub.collected(&remote);
    let good = cluster.until_nodes(&["n1"]);
    cluster.secret.delete();
    let info = cluster.until_failure(&[KUBECONFIG_SECRET]);
    assert_eq!(values(&info), values(&good));
    assert_eq!(condition(&info, ALL_LISTED), &Value::Null);
    remote.until_connections(0);
}

#[test]
fn a_secret_is_used_only_while_its_cluster_exists() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let cluster = hub.unborn("a");
    cluster.create_namespace();
    cluster.connect(&remote.access());
    hub.settle();
    assert_eq!(remote.network.total_connections(), 0);

    cluster.register();
    cluster.until_state(SYNCED);
    cluster.managed.delete();
    cluster.managed.until_gone();
    remote.until_connections(0);
    assert!(cluster.secret.exists() && !cluster.info.exists());
}

#[test]
fn only_the_leader_connects_and_a_standby_takes_over() {
    let hub = Hub::alone();
    let remote = Remote::plain(&hub);
    let cluster = hub.collected(&remote);
    let launch = manager().launch().clone().args(["--leader-elect-retry-period=200ms"]);
    let mut standby = run(&launch, "standby");
    remote.outlast_probes();
    assert_eq!(remote.network.total_connections(), 1);

    hub.stop_manager();
    remote.add(&node("n1"));
    cluster.until_nodes(&["n1"]);
    remote.until_connections(1);
    standby.stop().unwrap();
}
