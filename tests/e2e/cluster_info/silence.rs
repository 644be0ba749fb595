//! Nothing changed, so nothing is written.

use super::harness::*;

#[test]
fn heartbeats_cause_no_write_and_a_real_change_causes_one() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let live = remote.add(&node("n1"));
    let cluster = hub.collected(&remote);
    hub.settle();

    let mark = hub.mark();
    for second in 10..30 {
        let conditions = node_conditions("True", &format!("2024-01-01T00:00:{second}Z"));
        remote.report(&node("n1"), json!({"conditions": conditions, "images": [{"sizeBytes": second}]}));
    }
    live.label("team", "shop");
    remote.outlast_probes();
    hub.settle();
    assert_eq!(hub.writes(mark), [""; 0]);

    remote.add(&node("n2"));
    cluster.until_nodes(&["n1", "n2"]);
    hub.settle();
    assert_eq!(hub.writes(mark).len(), 1, "{:#?}", hub.writes(mark));
}

#[test]
fn a_settled_hub_gets_no_request_even_after_a_restart() {
    let hub = Hub::alone();
    let remote = Remote::openshift(&hub);
    remote.add(&node("n1"));
    let collected = hub.collected(&remote);
    let (fed, offline, refused, left) =
        (hub.cluster("fed"), hub.cluster("offline"), hub.cluster("refused"), hub.cluster("left"));
    fed.agent_reports(&[SYNCED], json!({"cloudVendor": "Amazon", "nodeList": [{"name": "n1"}]}));
    for cluster in [&collected, &fed] {
        cluster.managed.label("cloud", "auto-detect");
        cluster.set_conditions(&[AVAILABLE]);
    }
    offline.connect(&remote.access());
    offline.until_state(SYNCED);
    offline.set_conditions(&[OFFLINE]);
    offline.until_state(NODES_OFFLINE);
    refused.connect(&remote.access().with_token("unknown"));
    left.store_kubeconfig("broken");
    for cluster in [&refused, &left] {
        cluster.until_event("Warning", "SyncFailed");
    }
    left.secret.delete();
    left.info.until("is no longer collected", |info| condition(info, ALL_LISTED).is_null());
    remote.outlast_probes();
    hub.settle();

    let mark = hub.mark();
    collected.managed.annotate("touched", "yes");
    fed.info.annotate("touched", "yes");
    remote.outlast_probes();
    hub.assert_silent_since(mark);

    hub.restart_manager(&[]);
    remote.outlast_probes();
    hub.assert_silent_since(mark);
}
