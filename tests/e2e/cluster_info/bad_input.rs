//! Clusters that cannot be read: the cause is shown, the last good values stay, and others carry on.

use fleetwright_testbed::{Authority, Port, Proxy};

use super::harness::*;

const TIMED_OUT: [&str; 1] = ["did not answer in time"];
const REJECTED: [&str; 2] = ["unauthorized", "401"];

/// A collected cluster with one node, and its Info.
fn healthy(hub: &Hub, remote: &Remote) -> (Cluster, Value) {
    remote.add(&node("n1").provided_by("aws:///x"));
    let cluster = hub.collected(remote);
    let info = cluster.until_nodes(&["n1"]);
    (cluster, info)
}

#[track_caller]
fn assert_values_held(cluster: &Cluster, good: &Value) {
    for info in cluster.info.history_since(good) {
        assert_eq!(values(&info), values(good));
    }
}

#[test]
fn an_outage_is_reported_and_what_was_missed_is_caught_up() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let (cluster, good) = healthy(&hub, &remote);
    remote.network.cut();
    cluster.until_state(NOT_SYNCED);
    assert_eq!(cluster.until_event("Warning", "SyncFailed")["involvedObject"]["kind"], "ManagedClusterInfo");
    remote.add(&node("n2"));
    remote.live(&node("n1")).delete();
    assert_values_held(&cluster, &good);

    remote.network.restore();
    cluster.until_nodes(&["n2"]);
    cluster.until_state(SYNCED);
    cluster.until_event("Normal", "Synced");
    remote.until_connections(1);
}

#[test]
fn a_cluster_that_never_answered_has_no_values_and_says_why() {
    let hub = Hub::shared();
    let closed = Port::claim().unwrap();
    let cluster = hub.cluster("a");
    cluster.managed.label("cloud", "auto-detect");
    cluster.connect(&plane().admin().with_token("unused").via(closed.address()));
    let info = cluster.until_failure(&["refused"]);
    assert!(shows(&info, NODES_NOT_READ), "{info}");
    assert!(
        has(&info["status"], &json!({"version": null, "kubeVendor": null, "cloudVendor": null})),
        "{info}"
    );
    hub.settle();
    assert_eq!(cluster.managed.get().label("cloud"), Some("auto-detect"));
}

#[test]
fn a_hung_or_slow_cluster_runs_into_the_deadline_and_recovers() {
    let hub = Hub::alone();
    hub.restart_manager(&["--remote-timeout=1s"]);
    let remote = Remote::plain(&hub);
    let (cluster, good) = healthy(&hub, &remote);
    remote.network.freeze();
    cluster.until_failure(&TIMED_OUT);
    remote.network.restore();
    cluster.until_state(SYNCED);

    let (front, access) = remote.front();
    front.stall("/api/v1/nodes");
    cluster.connect(&access);
    cluster.until_failure(&TIMED_OUT);
    // A late list is reported but left to run, since a large cluster may still finish it.
    cluster.connect(&remote.access());
    cluster.until_state(SYNCED);
    assert_values_held(&cluster, &good);
}

#[test]
fn hung_clusters_hold_no_worker_and_can_be_deleted() {
    let hub = Hub::alone();
    hub.restart_manager(&["--remote-timeout=1h", "--cluster-info-concurrency=1"]);
    let remote = Remote::plain(&hub);
    let frozen = Proxy::start(remote.plane.admin().server).unwrap();
    frozen.freeze();
    let hung = ["a", "b", "c"].map(|name| hub.cluster(name));
    hung.iter().for_each(|cluster| cluster.connect(&remote.access().via(frozen.address())));
    eventually("they all hang", || frozen.total_connections() >= hung.len());

    let (cluster, _) = healthy(&hub, &remote);
    remote.add(&node("n2"));
    cluster.until_nodes(&["n1", "n2"]);
    hung[0].set_conditions(&[AVAILABLE]);
    hung[1].managed.delete();
    hung[1].managed.until_gone();
}

#[test]
fn an_expired_or_revoked_credential_and_a_wrong_ca_are_named() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let (cluster, good) = healthy(&hub, &remote);
    let access = remote.access();
    let expired = access.with_certificate(remote.plane.authority().issue_expired_client("late").unwrap());
    let account = remote.add(&cluster_object("v1", "ServiceAccount", "revoked").in_namespace("default"));
    let revoked = remote.plane.service_account("default", "revoked").unwrap();
    account.delete();
    let stranger = access.trusting(Authority::new().unwrap().pem());

    for (bad, causes) in [(expired, &REJECTED[..]), (stranger, &["certificate"]), (revoked, &REJECTED)] {
        cluster.connect(&bad);
        cluster.until_failure(causes);
        cluster.connect(&access);
        cluster.until_state(SYNCED);
    }
    assert_values_held(&cluster, &good);
}

#[test]
fn a_credential_that_lapses_while_its_watches_are_open_is_noticed() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let (front, access) = remote.front();
    let cluster = hub.cluster("a");
    cluster.connect(&access);
    let good = cluster.until_state(SYNCED);
    for path in ["/version", "/apis"] {
        front.fail(path, 401, "Unauthorized");
    }
    cluster.until_failure(&REJECTED);
    assert_values_held(&cluster, &good);
}

#[test]
fn forbidden_nodes_keep_their_list_until_the_right_is_granted() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let (cluster, good) = healthy(&hub, &remote);
    let limited = remote.user_without(&["nodes"]);
    cluster.connect(&limited);
    let info = cluster.until_failure(&["nodes"]);
    assert_mentions(&message(&info, NOT_SYNCED).to_lowercase(), &["forbidden"]);
    assert_values_held(&cluster, &good);

    remote.add(&node("n2"));
    remote.allow(&limited, "", "nodes", "");
    cluster.until_nodes(&["n1", "n2"]);
    cluster.until_state(SYNCED);
}

#[test]
fn an_answer_that_is_no_json_or_too_large_is_a_failure() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let (cluster, good) = healthy(&hub, &remote);
    let (front, access) = remote.front();
    front.answer("/version", "<html>Sign in</html>");
    cluster.connect(&access);
    cluster.until_state(NOT_SYNCED);
    front.answer("/version", vec![b' '; 65 << 20]);
    cluster.until_failure(&["64 MiB"]);
    front.restore();
    cluster.until_state(SYNCED);
    assert_values_held(&cluster, &good);
}
