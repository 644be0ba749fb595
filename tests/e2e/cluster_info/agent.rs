//! Beside upstream's agent, the `work-manager` add-on.

use super::harness::*;

#[test]
fn an_agents_whole_status_updates_are_kept_and_not_fought() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    cluster.add_on("work-manager");
    cluster.set_conditions(&[AVAILABLE]);
    let report =
        json!({"version": "v1.30.0", "kubeVendor": "Other", "nodeList": [{"name": "n1"}, {"name": "n2"}]});
    let written = cluster.agent_reports(&[SYNCED], report.clone());
    let counted = cluster.until_status(json!({"nodeCount": 2}));
    assert_eq!(counted["status"].with(json!({"nodeCount": null})), written["status"]);
    assert_eq!(condition(&counted, ALL_LISTED), &Value::Null);
    hub.settle();

    // The agent's types lack the count, so each of its updates costs one write and no more.
    let mark = hub.mark();
    cluster.agent_reports(&[SYNCED], report.with(json!({"nodeList": [{"name": "n1"}]})));
    cluster.until_status(json!({"nodeCount": 1}));
    hub.settle();
    assert_eq!(hub.writes(mark).len(), 1, "{:#?}", hub.writes(mark));
}

#[test]
fn a_busy_agent_is_not_taken_for_a_rival() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    for round in 0..15 {
        let nodes = json!([{"name": format!("n{round}")}]);
        cluster.agent_reports(&[SYNCED], json!({"nodeList": nodes}));
        cluster.until_status(json!({"nodeCount": 1}));
    }
    assert_eq!(cluster.events(), [""; 0]);
}

#[test]
fn collection_yields_to_the_agent_and_resumes_when_it_goes() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1"));
    let cluster = hub.cluster("a");
    cluster.add_on("another");
    cluster.connect(&remote.access());
    let collected = cluster.info.until("is collected", |info| shows(info, SYNCED) && shows(info, ALL_LISTED));

    let agent = cluster.add_on("work-manager");
    let handed_over = cluster.info.until("is handed over", |info| condition(info, ALL_LISTED).is_null());
    assert_eq!(values(&handed_over), values(&collected));
    assert_eq!(condition(&handed_over, SYNCED), condition(&collected, SYNCED));
    remote.until_connections(0);

    cluster
        .agent_reports(&[NOT_SYNCED], json!({"version": "v0", "nodeList": [{"name": "x"}, {"name": "y"}]}));
    cluster.until_status(json!({"version": "v0", "nodeCount": 2}));
    hub.settle();
    assert!(shows(&cluster.info.get(), NOT_SYNCED));

    agent.delete();
    cluster.until_status(values(&collected));
    cluster.until_state(SYNCED);
}
