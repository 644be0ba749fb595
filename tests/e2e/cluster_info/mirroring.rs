//! What goes from a ManagedCluster to its Info, and back.

use super::harness::*;

const JOINED: State = State("ManagedClusterJoined", "True", "ManagedClusterJoined");
const UPGRADEABLE: State = State("Upgradeable", "False", "AdminAckRequired");

fn claim(cluster: &Cluster, openshift: &str, microshift: &str) {
    cluster.klusterlet_reports(json!({"clusterClaims": [
        {"name": "version.openshift.io", "value": openshift},
        {"name": "version.microshift.io", "value": microshift},
    ]}));
}

#[test]
fn an_info_has_exactly_its_clusters_labels_except_the_instance() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    let first = cluster.info.get();
    let until_labels =
        |labels: Value| cluster.info.until("follows", |info| info["metadata"]["labels"] == labels);
    let labels = json!({"tier": "gold", "example.com/empty": "", "app.kubernetes.io/instance": "argo"});
    cluster.managed.edit(json!({"metadata": {"labels": labels}}));
    until_labels(json!({"tier": "gold", "example.com/empty": ""}));
    cluster.managed.label("tier", Value::Null);
    until_labels(json!({"example.com/empty": ""}));
    cluster.info.label("stray", "yes");
    until_labels(json!({"example.com/empty": ""}));
    assert!(
        cluster
            .info
            .history_since(&first)
            .iter()
            .all(|info| info.label("app.kubernetes.io/instance").is_none())
    );
}

#[test]
fn the_endpoint_is_the_first_client_config_and_is_never_cleared() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    let configs = json!([{"url": "https://a.example.com"}, {"url": "https://b.example.com"}]);
    cluster.managed.edit(json!({"spec": {"managedClusterClientConfigs": configs}}));
    cluster.info.until("has the endpoint", |info| info["spec"]["masterEndpoint"] == "https://a.example.com");
    cluster.managed.edit(json!({"spec": {"managedClusterClientConfigs": null}}));
    hub.settle();
    assert_eq!(cluster.info.get()["spec"]["masterEndpoint"], "https://a.example.com");
}

#[test]
fn only_labels_that_ask_for_it_are_detected() {
    let hub = Hub::shared();
    let (asking, own) = (hub.cluster("asking"), hub.cluster("own"));
    let labels = |value: &str| json!({"metadata": {"labels": {"cloud": value, "vendor": value}}});
    asking.managed.edit(labels("auto-detect"));
    own.managed.edit(labels("mine"));
    hub.settle();
    assert!(has(&asking.managed.get(), &labels("auto-detect")));

    for cluster in [&asking, &own] {
        cluster
            .agent_reports(&[], json!({"cloudVendor": "Amazon", "kubeVendor": "EKS", "clusterID": "id-1"}));
    }
    let detected = json!({"cloud": "Amazon", "vendor": "EKS", "clusterID": "id-1", "managed-by": null});
    asking.until_labels(detected.clone());
    asking.info.until("has them too", |info| has(&info["metadata"]["labels"], &detected));
    own.until_labels(json!({"cloud": "mine", "vendor": "mine", "clusterID": "id-1"}));
}

#[test]
fn openshift_dedicated_is_labelled_as_openshift_managed_by_the_platform() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    cluster.managed.label("vendor", "auto-detect");
    cluster.agent_reports(&[], json!({"kubeVendor": "OpenShiftDedicated"}));
    cluster.until_labels(json!({"vendor": "OpenShift", "managed-by": "platform", "cloud": null}));
}

#[test]
fn version_claims_become_labels_that_are_never_removed() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    claim(&cluster, "3", "4.15.2");
    cluster.until_labels(json!({
        "openshiftVersion": "3",
        "openshiftVersion-major": "3",
        "openshiftVersion-major-minor": null,
        "microshiftVersion": "4.15.2",
    }));
    claim(&cluster, "4.14.0-rc.1", "4.15.2");
    let labelled = cluster.until_labels(json!({
        "openshiftVersion": "4.14.0-rc.1",
        "openshiftVersion-major": "4",
        "openshiftVersion-major-minor": "4.14",
    }));
    cluster.klusterlet_reports(json!({"clusterClaims": null}));
    hub.settle();
    assert_eq!(cluster.managed.get()["metadata"]["labels"], labelled["metadata"]["labels"]);
}

#[test]
fn a_claim_that_is_no_label_value_is_skipped_alone() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    claim(&cluster, "4.16.0+build 7", "4.15.2");
    cluster.until_labels(
        json!({"openshiftVersion": null, "openshiftVersion-major-minor": "4.16", "microshiftVersion": "4.15.2"}),
    );
}

#[test]
fn the_node_list_is_emptied_when_availability_is_unknown_but_not_when_it_is_false() {
    let hub = Hub::shared();
    let cluster = hub.cluster("a");
    cluster.agent_reports(&[SYNCED], json!({"version": "v1.30.0", "nodeList": [{"name": "n1"}]}));
    cluster.set_conditions(&[UNAVAILABLE]);
    hub.settle();
    assert_eq!(node_names(&cluster.info.get()), ["n1"]);
    cluster.set_conditions(&[OFFLINE]);
    assert_eq!(cluster.until_nodes(&[])["status"]["version"], "v1.30.0");
}

#[test]
fn conditions_come_and_go_with_the_clusters_and_those_of_others_stay() {
    const CUSTOM: State = State("example.com/Audited", "True", "Audited");
    const THIRD_PARTY: State = State("BackedUp", "True", "BackedUp");
    let hub = Hub::alone();
    let cluster = hub.cluster("a");
    // An earlier controller left `JOINED` behind.
    cluster.agent_reports(&[SYNCED, UPGRADEABLE, THIRD_PARTY, JOINED], json!({}));
    cluster.set_conditions(&[AVAILABLE, CUSTOM]);
    cluster.info.until("records what it mirrors", |info| {
        info.annotation("fleetwright.dev/mirrored-conditions").is_some_and(|types| types.contains(CUSTOM.0))
    });

    hub.stop_manager();
    cluster.klusterlet_reports(json!({"conditions": conditions(&[UNAVAILABLE])}));
    hub.restart_manager(&[]);
    cluster.info.until("has only the conditions that hold", |info| {
        items(&info["status"]["conditions"]).len() == 4
            && [SYNCED, UPGRADEABLE, THIRD_PARTY, UNAVAILABLE].iter().all(|state| shows(info, *state))
    });
}

#[test]
fn worker_capacity_is_summed_on_openshift_and_copied_elsewhere_while_available() {
    let hub = Hub::shared();
    let (openshift, other) = (hub.cluster("openshift"), hub.cluster("other"));
    let entry = |name: &str, cpu: &str, roles: &[&str]| {
        let labels = roles.iter().map(|role| (format!("node-role.kubernetes.io/{role}"), ""));
        json!({"name": name, "capacity": {"cpu": cpu, "socket": "1"}, "labels": Value::from_iter(labels)})
    };
    let nodes = json!([
        entry("a", "8", &["master"]),
        entry("b", "4", &["master", "worker"]),
        entry("c", "2", &[]),
        entry("d", "16", &["infra"]),
    ]);
    openshift.agent_reports(&[], json!({"distributionInfo": {"type": "OCP"}, "nodeList": nodes}));
    other.agent_reports(&[], json!({"nodeList": nodes}));
    let own = json!({"cpu": "30", "memory": "64Gi"});
    for cluster in [&openshift, &other] {
        cluster.klusterlet_reports(json!({"capacity": own, "conditions": conditions(&[UNAVAILABLE])}));
    }
    hub.settle();
    for (cluster, cores, sockets) in [(&openshift, "6", "2"), (&other, "30", "0")] {
        assert_eq!(cluster.managed.get()["status"]["capacity"], own);
        cluster.set_conditions(&[AVAILABLE]);
        let capacity = own.with(json!({"core_worker": cores, "socket_worker": sockets}));
        cluster.until_managed(json!({"status": {"capacity": capacity}}));
    }
}

#[test]
fn a_reported_client_config_replaces_the_last_applied_one_or_else_comes_first() {
    let hub = Hub::shared();
    let config = |host: &str| json!({"url": format!("https://{host}.example.com"), "caBundle": base64(host)});
    let [a, b, x] = ["a", "b", "x"].map(config);
    for (name, last_applied, expected) in
        [("moved", a["url"].clone(), json!([b, x])), ("new", Value::Null, json!([b, a, x]))]
    {
        let cluster = hub.cluster(name);
        cluster.managed.edit(json!({"spec": {"managedClusterClientConfigs": [a, x]}}));
        hub.settle();
        let reported = ocp(json!({"managedClusterClientConfig": b, "lastAppliedAPIServerURL": last_applied}));
        cluster.agent_reports(&[], reported.with(json!({"distributionInfo": {"type": "OCP"}})));
        cluster.until_managed(json!({"spec": {"managedClusterClientConfigs": expected}}));
        cluster.until_status(ocp(json!({"lastAppliedAPIServerURL": b["url"]})));
        cluster.info.until("has the endpoint", |info| info["spec"]["masterEndpoint"] == b["url"]);
    }
}

#[test]
fn an_info_in_another_clusters_namespace_changes_nothing() {
    let hub = Hub::shared();
    let (a, b) = (hub.cluster("a"), hub.cluster("b"));
    hub.settle();
    let mark = hub.mark();
    let stray = cluster_object(INFO_API, "ManagedClusterInfo", &a.name).in_namespace(&b.name);
    let live = create(plane(), &stray);
    let reported = ocp(json!({"managedClusterClientConfig": {"url": "https://b.example.com"}}));
    live.report(reported.with(json!({"clusterID": "stray", "distributionInfo": {"type": "OCP"}})));
    // A later change to an Info shows that the manager has seen the stray one.
    a.info.label("stray", "yes");
    a.info.until("is repaired", |info| info.label("stray").is_none());
    hub.settle();
    assert_eq!(hub.writes(mark).len(), 1, "{:#?}", hub.writes(mark));
    assert!(has(&a.managed.get(), &json!({"spec": {"managedClusterClientConfigs": null}})));
    live.delete();
}
