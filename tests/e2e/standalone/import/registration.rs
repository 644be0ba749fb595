//! The status, Lease, taints and labels that a klusterlet and Open Cluster Management's hub would keep.

use fleetwright_testbed::{Front, Options};

use super::*;
use crate::support::open_crd;

const ADDON_LABEL: &str = "feature.open-cluster-management.io/addon-logs";

fn claim<'a>(managed: &'a Value, name: &str) -> Option<&'a str> {
    items(&managed["status"]["clusterClaims"]).iter().find(|claim| claim["name"] == name)?["value"].as_str()
}

fn node(name: &str, cpu: &str) -> Value {
    cluster_object("v1", "Node", name).with(json!({
        "spec": {"providerID": format!("aws:///{name}")},
        "status": {"capacity": {"cpu": cpu, "memory": "8Gi"}, "allocatable": {"cpu": cpu, "memory": "7Gi"}},
    }))
}

fn use_kubeconfig(it: &Joined, access: &Access) {
    it.secret.edit(json!({"stringData": {"kubeconfig": access.kubeconfig_text()}}));
}

#[test]
fn capacity_and_claims_follow_a_cluster_that_is_joined_as_the_examples_show() {
    let turn = FLEET.shared();
    // Its own, since nodes and claims would show in every test that shares a cluster.
    let cluster = ControlPlane::start(&Options::default()).unwrap();
    let add = |manifest: &Value| Live::new(cluster.client(), &cluster.client().create(manifest).unwrap());
    manifests("examples/cluster-import/hub-account.yaml").iter().for_each(|object| drop(add(object)));
    let first = add(&node("n1", "4"));
    let managed = turn.create(&manifests("examples/cluster-import/managed-cluster.yaml")[0]);
    managed.until_state(ACCEPTED);
    let kubeconfig = cluster.service_account("kube-system", "fleetwright-hub").unwrap().kubeconfig_text();
    let secret = cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(managed.get().name());
    turn.create(&secret.with(json!({"stringData": {"kubeconfig": kubeconfig}})));

    let found = managed.until("has a capacity", |it| {
        it["status"]["capacity"]["cpu"] == "4" && claim(it, "id.k8s.io").is_some()
    });
    let system = cluster.client().resource("v1", "Namespace").get("kube-system").unwrap();
    assert_eq!(claim(&found, "id.k8s.io"), Some(system.uid()));
    assert_eq!(claim(&found, "platform.open-cluster-management.io"), Some("AWS"));
    assert_eq!(
        claim(&found, "kubeversion.open-cluster-management.io"),
        found["status"]["version"]["kubernetes"].as_str()
    );

    managed.report(json!({"capacity": {"core_worker": "4"}}));
    add(&node("n2", "1500m"));
    first.edit(json!({"spec": {"unschedulable": true}}));
    let found =
        managed.until("offers only the second node", |it| it["status"]["allocatable"]["cpu"] == "1500m");
    assert_eq!(found["status"]["capacity"], json!({"cpu": "5500m", "memory": "16Gi", "core_worker": "4"}));

    let crd = open_crd("cluster.open-cluster-management.io", "ClusterClaim", "clusterclaims", &["v1alpha1"]);
    cluster.install_crd(&crd.with_spec(json!({"scope": "Cluster"}))).unwrap();
    let own = |name| {
        cluster_object("cluster.open-cluster-management.io/v1alpha1", "ClusterClaim", name)
            .with_spec(json!({"value": "yes"}))
    };
    add(&own("private").labelled("open-cluster-management.io/spoke-only", ""));
    let shared = add(&own("shared"));
    assert_eq!(
        claim(&managed.until("has the claim", |it| claim(it, "shared") == Some("yes")), "private"),
        None
    );
    shared.delete();
    managed.until("has lost the claim", |it| claim(it, "shared").is_none());
}

#[test]
fn a_cluster_that_stops_answering_is_unavailable_then_unknown_with_its_add_ons_and_recovers() {
    let turn = FLEET.shared();
    let it = turn.join("a", east());
    let addon = turn.create(&addon(&it.name, "logs"));
    for (status, label) in [("False", "unhealthy"), ("True", "available")] {
        report(&turn, &addon, State("Available", status, "Probed"));
        it.managed.until("labels the add-on", |it| it.label(ADDON_LABEL) == Some(label));
    }
    let before = it.managed.until_state(AVAILABLE);

    it.network.cut();
    let down = it.managed.until("is tainted", |it| taints(it) == ["unavailable"]);
    assert!(shows(&down, UNAVAILABLE) && down["spec"]["taints"][0]["timeAdded"].is_string(), "{down}");
    assert_mentions(message(&down, UNAVAILABLE), &[&it.network.address().to_string()]);
    assert_eq!(down["status"]["clusterClaims"], before["status"]["clusterClaims"]);

    it.managed.edit(json!({"spec": {"leaseDurationSeconds": 1}}));
    it.managed.until("is unknown", |it| {
        shows(it, UNKNOWN) && taints(it) == ["unreachable"] && it.label(ADDON_LABEL) == Some("unreachable")
    });
    addon.assert_state(State("Available", "Unknown", UNKNOWN.2));

    it.network.restore();
    addon.delete();
    it.managed.until("is back", |it| {
        shows(it, AVAILABLE) && taints(it).is_empty() && it.label(ADDON_LABEL).is_none()
    });
}

#[test]
fn a_server_that_answers_but_fails_its_own_health_check_is_unavailable() {
    let turn = FLEET.shared();
    let (it, front) =
        (turn.join("a", east()), Front::start(east().authority(), east().client().clone()).unwrap());
    front.fail("/livez", 500, "[+]ping ok\n[-]etcd failed: reason withheld\nlivez check failed");
    use_kubeconfig(&it, &east().admin().via(front.address()));
    it.managed.until_message(UNAVAILABLE, "/livez: etcd failed");

    front.fail("/livez", 403, "not for you");
    it.managed.until_state(AVAILABLE);
}

#[test]
fn a_credential_that_may_read_too_little_keeps_the_known_facts_and_says_what_it_lacks() {
    let turn = FLEET.shared();
    let it = turn.join("a", east());
    let before = it.managed.until_state(AVAILABLE);
    use_kubeconfig(&it, &east().user("nobody", None).unwrap());
    let after = it.managed.until_message(AVAILABLE, "cannot read its nodes");
    assert_eq!(after["status"]["clusterClaims"], before["status"]["clusterClaims"]);
}

#[test]
fn the_lease_is_renewed_until_a_klusterlet_has_joined() {
    let turn = FLEET.shared();
    let it = turn.join("a", east());
    let (lease, available) = (lease(&turn, &it.name), it.managed.until_state(AVAILABLE));
    it.managed.edit(json!({"spec": {"leaseDurationSeconds": 1}}));
    // More periods than a Lease lasts.
    for _ in 0..6 {
        let before = lease.get();
        lease.until("is renewed", |it| it["spec"]["renewTime"] != before["spec"]["renewTime"]);
    }
    assert!(it.managed.history_since(&available).iter().all(|state| shows(state, AVAILABLE)));

    report(&turn, &it.managed, JOINED);
    eventually("the hub hangs up", || it.network.open_connections() == 0);
    let last = lease.get();
    it.managed.until_state(UNKNOWN);
    assert_eq!(lease.get(), last);
}

#[test]
fn a_cluster_is_not_looked_at_until_it_is_accepted_nor_after_that_is_taken_back() {
    let turn = FLEET.shared();
    let name = turn.name("a");
    let managed = turn.create(&managed_cluster(&name).with_spec(json!({"hubAcceptsClient": false})));
    let waiting = managed.until("is tainted", |it| taints(it) == ["unreachable"]);
    assert!(waiting.finalizers().is_empty() && waiting["status"].is_null(), "{waiting}");
    assert!(!turn.live(&cluster_object("v1", "Namespace", &name)).exists());

    let it = turn.join("b", east());
    it.managed.until_state(AVAILABLE);
    it.managed.edit(json!({"spec": {"hubAcceptsClient": false}}));
    it.managed.until_state(State(ACCEPTED.0, "False", "HubClusterAdminDenied"));
    eventually("the hub hangs up", || it.network.open_connections() == 0);
}

#[test]
fn a_rival_that_keeps_undoing_a_label_is_named_and_not_fought() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    it.cluster.label("env", "prod");
    let rival = Live::new(&turn.hub.client().as_field_manager("rival"), &managed_cluster(&it.name));
    let uid = rival.until("has the Cluster's label", |it| it.label("env").is_some()).uid().to_owned();
    let message = eventually("the fight is reported", || {
        rival.label("env", "other");
        event(&turn, &uid, "Contested")
    });
    assert_mentions(&message, &["rival"]);
}
