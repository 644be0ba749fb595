//! The node list of a collected cluster.

use fleetwright_testbed::{PATIENCE, wait_until};

use super::harness::*;

const NODES: usize = 5000;

fn aws_node(index: usize) -> Value {
    let labels = json!({
        "beta.kubernetes.io/instance-type": "m5.xlarge",
        "node.kubernetes.io/instance-type": "m5.xlarge",
        "failure-domain.beta.kubernetes.io/region": "us-east-1",
        "failure-domain.beta.kubernetes.io/zone": "us-east-1a",
        "topology.kubernetes.io/region": "us-east-1",
        "topology.kubernetes.io/zone": "us-east-1a",
    });
    node(&format!("ip-10-0-{index:04}.us-east-1.compute.internal"))
        .in_role("worker")
        .provided_by(&format!("aws:///us-east-1a/i-{index}"))
        .with(json!({"metadata": {"labels": labels, "uid": format!("uid-{index}")}}))
}

#[test]
fn nodes_are_listed_in_byte_order_with_only_their_telling_fields() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let kept = aws_node(0).labelled("kubernetes.io/role", "node")["metadata"]["labels"]
        .with(json!({"kubernetes.io/hostname": null}));
    remote.add(&node("n2").with(json!({"metadata": {"labels": kept}})).labelled("team", "shop"));
    remote.add(&node("n10").with(json!({"status": {"conditions": null}})));
    let info = hub.collected(&remote).until_state(ALL_LISTED);

    let capacity = json!({"cpu": "4", "memory": "16Gi"});
    let expected = json!([
        {"name": "n10", "capacity": capacity, "conditions": [{"type": "Ready"}]},
        {"name": "n2", "capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}], "labels": kept},
    ]);
    assert_eq!(info["status"]["nodeList"], expected);
    assert_eq!(info["status"]["nodeCount"], 2);
    assert_eq!(message(&info, ALL_LISTED), "All 2 nodes are listed");
}

#[test]
fn node_changes_come_through_one_watch_without_another_list() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    let cluster = hub.collected(&remote);
    let first = remote.add(&node("n1"));
    remote.add(&node("n2"));
    cluster.until_nodes(&["n1", "n2"]);
    remote.report(&node("n2"), json!({"conditions": node_conditions("False", "2024-01-01T00:00:00Z")}));
    cluster
        .info
        .until("shows it", |info| info["status"]["nodeList"][1]["conditions"][0]["status"] == "False");
    first.delete();
    assert_eq!(cluster.until_nodes(&["n2"])["status"]["nodeCount"], 1);

    let requests = remote.requests().into_iter().filter(|request| request.resource == "nodes");
    assert_eq!(requests.map(|request| request.verb).collect::<Vec<_>>(), ["list", "watch"]);
}

#[test]
fn an_offline_cluster_has_no_nodes_and_no_connection_until_it_is_back() {
    let hub = Hub::shared();
    let remote = Remote::plain(&hub);
    remote.add(&node("n1"));
    let cluster = hub.collected(&remote);
    cluster.set_conditions(&[OFFLINE]);
    assert_eq!(node_names(&cluster.until_state(NODES_OFFLINE)), [""; 0]);
    remote.until_connections(0);

    remote.add(&node("n2"));
    cluster.set_conditions(&[UNAVAILABLE]);
    assert!(shows(&cluster.until_nodes(&["n1", "n2"]), ALL_LISTED));
}

#[test]
fn a_cluster_that_is_offline_when_it_gets_its_secret_says_why_it_is_not_read() {
    let hub = Hub::shared();
    let cluster = hub.cluster("offline");
    cluster.set_conditions(&[OFFLINE]);
    cluster.until_state(OFFLINE);
    cluster.store_kubeconfig("never read");
    cluster.until_state(NODES_OFFLINE);
}

#[test]
fn a_small_budget_lists_the_first_names_that_fit() {
    let hub = Hub::alone();
    hub.restart_manager(&["--cluster-info-node-list-bytes=1024"]);
    let remote = Remote::plain(&hub);
    let nodes = [3, 2, 1].map(|index| remote.add(&aws_node(index)));
    let cluster = hub.collected(&remote);
    let info = cluster.until_state(TRUNCATED);
    assert!(info["status"]["nodeList"].to_string().len() <= 1024);
    assert_eq!(node_names(&info)[0], aws_node(1).name());
    nodes[..2].iter().for_each(Live::delete);
    cluster.until_state(ALL_LISTED);
}

/// Nodes written straight to etcd, which is many times quicker than through the API server.
struct Planted<'a>(&'a Remote);

impl<'a> Planted<'a> {
    fn new(remote: &'a Remote) -> Self {
        let planted = Self(remote);
        let nodes = (0..NODES).map(aws_node).map(|node| (format!("minions/{}", node.name()), node));
        remote.plane.plant_all(&Vec::from_iter(nodes)).unwrap();
        planted
    }
}

impl Drop for Planted<'_> {
    fn drop(&mut self) {
        self.0.network.cut();
        self.0.plane.uproot("minions").unwrap();
        // The next test must not find them in the server's cache. That drops them in order.
        let last = format!("/api/v1/nodes/{}?resourceVersion=0", aws_node(NODES - 1).name());
        let _ = wait_until("they are gone", PATIENCE, || self.0.plane.client().get(&last).is_err());
    }
}

#[test]
fn five_thousand_nodes_fit_in_etcd_and_all_count() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let _nodes = Planted::new(&remote);
    let cluster = hub.cluster("large");
    cluster.set_conditions(&[AVAILABLE]);
    cluster.connect(&remote.access());
    cluster.until_managed(json!({"status": {"capacity": {"socket_worker": "0"}}}));
    cluster.managed.until("counts every core", |managed| {
        ["20k", "20000"].iter().any(|cores| managed["status"]["capacity"]["core_worker"] == *cores)
    });

    let info = cluster.until_status(json!({"nodeCount": 5000}));
    let listed = node_names(&info);
    assert!(shows(&info, SYNCED) && shows(&info, TRUNCATED), "{}", info["status"]["conditions"]);
    assert_mentions(message(&info, TRUNCATED), &[&format!("{} of 5000 nodes are listed", listed.len())]);
    assert!(listed.iter().enumerate().all(|(index, name)| *name == aws_node(index).name()));
    assert!((1_000_000..=1 << 20).contains(&info["status"]["nodeList"].to_string().len()));
}
