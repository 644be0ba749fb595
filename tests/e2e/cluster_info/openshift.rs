//! What is collected from OpenShift.

use super::harness::*;

fn operator_condition(kind: &str, status: &str) -> Value {
    json!({"type": kind, "status": status, "lastTransitionTime": "2024-01-01T00:00:00Z"})
}

fn client_config(ca: &str) -> Value {
    ocp(json!({"managedClusterClientConfig": {"url": API_URL, "caBundle": base64(ca)}}))
}

fn history(info: &Value) -> Vec<&str> {
    let entries = items(&info["status"]["distributionInfo"]["ocp"]["versionHistory"]);
    entries.iter().filter_map(|entry| entry["version"].as_str()).collect()
}

#[test]
fn openshift_fills_every_field_and_labels_its_cluster_without_claims() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let detailed =
        |version| release(version).with(json!({"url": "https://errata.example.com", "channels": ["fast"]}));
    let status = json!({
        "desired": detailed("4.10.3"),
        "availableUpdates": [detailed("4.11.0"), {"image": "nameless"}, release("4.10.9")],
        "history": [update("4.9.1", Some(2022)), update("4.10.3", Some(2023))],
    });
    remote.report(&cluster_version(), status);
    remote.add(&node("a").in_role("master").with_cores("8"));
    remote.add(&node("b").in_role("master").in_role("worker"));
    remote.add(&node("c").with_cores("2"));
    remote.add(&node("d").in_role("infra").with_cores("16"));
    let cluster = hub.collected(&remote);
    cluster.managed.label("vendor", "auto-detect");
    cluster.set_conditions(&[AVAILABLE]);

    let done = |version| release(version).with(json!({"state": "Completed", "verified": false}));
    cluster.until_status(ocp(json!({
        "version": "4.10.3",
        "channel": "stable-4.9",
        "desiredVersion": "4.10.3",
        "desired": detailed("4.10.3"),
        "availableUpdates": ["4.10.9", "4.11.0"],
        "versionAvailableUpdates": [release("4.10.9"), detailed("4.11.0")],
        "versionHistory": [done("4.10.3"), done("4.9.1")],
        "lastAppliedAPIServerURL": API_URL,
    })));
    cluster.until_status(client_config(ROOT_CA).with(json!({
        "kubeVendor": "OpenShift",
        "cloudVendor": "Amazon",
        "clusterID": CLUSTER_ID,
        "consoleURL": CONSOLE_URL,
        "distributionInfo": {"type": "OCP"},
    })));
    cluster.until_labels(json!({
        "vendor": "OpenShift",
        "clusterID": CLUSTER_ID,
        "openshiftVersion": "4.10.3",
        "openshiftVersion-major": "4",
        "openshiftVersion-major-minor": "4.10",
    }));
    cluster.until_managed(json!({
        "spec": {"managedClusterClientConfigs": [{"url": API_URL, "caBundle": base64(ROOT_CA)}]},
        "status": {"capacity": {"core_worker": "6", "socket_worker": "0"}},
    }));

    let named = remote.requests().into_iter().filter(|request| !["", "nodes"].contains(&&*request.resource));
    assert_eq!(
        named.filter(|request| request.name.is_empty()).map(|request| request.uri).collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(remote.network.total_connections(), 1);
}

#[test]
fn an_upgrade_has_failed_only_while_another_version_is_desired() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let cluster = hub.collected(&remote);
    let failing = json!({
        "desired": release("4.10.0"),
        "history": [update("4.10.0", None), update("4.9.1", Some(2022))],
        "conditions": [operator_condition("Failing", "True")],
    });
    remote.report(&cluster_version(), failing);
    cluster.until_status(ocp(json!({"version": "4.9.1", "desiredVersion": "4.10.0", "upgradeFailed": true})));

    remote.report(&cluster_version(), json!({"desired": release("4.9.1")}));
    let info = cluster.until_status(ocp(json!({"version": "4.9.1", "desiredVersion": "4.9.1"})));
    assert_ne!(info["status"]["distributionInfo"]["ocp"]["upgradeFailed"], true);
}

#[test]
fn upgradeable_is_mirrored_even_without_a_reason_and_goes_when_absent() {
    const BLOCKED: State = State("Upgradeable", "False", "AdminAckRequired");
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let cluster = hub.collected(&remote);
    let blocked =
        operator_condition("Upgradeable", "False").with(json!({"reason": BLOCKED.2, "message": "Ack"}));
    remote.report(&cluster_version(), json!({"conditions": [blocked]}));
    assert_eq!(message(&cluster.until_state(BLOCKED), BLOCKED), "Ack");
    let info = cluster.set_conditions(&[AVAILABLE]);
    assert!(shows(&info, BLOCKED) && shows(&info, SYNCED));

    for (status, reason) in [("True", Value::Null), ("Unknown", json!("two words"))] {
        let odd = operator_condition("Upgradeable", status).with(json!({"reason": reason}));
        remote.report(&cluster_version(), json!({"conditions": [odd]}));
        cluster.info.until("follows", |info| condition(info, BLOCKED)["status"] == status);
    }
    remote.report(&cluster_version(), json!({"conditions": []}));
    cluster.info.until("loses it", |info| condition(info, BLOCKED).is_null());
}

#[test]
fn a_console_that_goes_takes_its_url_along_and_is_no_failure() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let cluster = hub.collected(&remote);
    cluster.until_status(json!({"consoleURL": CONSOLE_URL}));
    remote.live(&console_config()).delete();
    assert!(shows(&cluster.until_status(json!({"consoleURL": null})), SYNCED));
}

#[test]
fn openshift_without_a_cluster_version_is_version_three() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    remote.live(&cluster_version()).delete();
    let cluster = hub.collected(&remote);
    let info = cluster.until_status(json!({"distributionInfo": {"type": "OCP"}}));
    assert_eq!(info["status"]["distributionInfo"]["ocp"], json!({"version": "3"}));
    cluster.until_labels(json!({"openshiftVersion-major": "3", "openshiftVersion-major-minor": null}));
}

#[test]
fn history_is_sorted_as_text_unless_the_newest_is_wanted_first() {
    let hub = Hub::alone();
    let remote = Remote::openshift(&hub);
    let updates = [update("4.11.0", None), update("4.10.3", Some(2023)), update("4.9.1", Some(2022))];
    remote.report(&cluster_version(), json!({"history": updates}));
    let cluster = hub.collected(&remote);
    assert_eq!(history(&cluster.info.get()), ["4.10.3", "4.11.0", "4.9.1"]);
    hub.restart_manager(&["--cluster-info-history-order=newest-first"]);
    cluster.info.until("is reordered", |info| history(info) == ["4.11.0", "4.10.3", "4.9.1"]);
}

#[test]
fn an_unreadable_cluster_version_keeps_its_values_and_blocks_no_other_field() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let cluster = hub.collected(&remote);
    let good = cluster.until_status(ocp(json!({"lastAppliedAPIServerURL": API_URL})));
    let limited = remote.user_without(&["clusterversions"]);
    cluster.connect(&limited);
    cluster.until_failure(&["clusterversion"]);

    remote.add(&node("n1"));
    remote.live(&console_config()).delete();
    remote.report(&cluster_version(), json!({"desired": release("4.10.0")}));
    let info = cluster.until_status(json!({"nodeCount": 1, "consoleURL": null}));
    assert!(shows(&info, NOT_SYNCED) && shows(&info, ALL_LISTED), "{info}");
    assert_eq!(info["status"]["distributionInfo"], good["status"]["distributionInfo"]);
    assert_eq!(info["status"]["clusterID"], CLUSTER_ID);

    remote.allow(&limited, "config.openshift.io", "clusterversions", "version");
    cluster.until_status(ocp(json!({"desiredVersion": "4.10.0"})));
    cluster.until_state(SYNCED);
}

#[test]
fn failed_discovery_is_reported_and_does_not_mean_that_openshift_is_gone() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let cluster = hub.collected(&remote);
    let good = cluster.until_status(ocp(json!({"lastAppliedAPIServerURL": API_URL})));
    let (front, access) = remote.front();
    front.fail("/apis", 503, "discovery is down");
    cluster.connect(&access);
    cluster.until_failure(&["discovery is down", "503"]);
    front.restore();
    cluster.until_state(SYNCED);
    assert!(cluster.info.history_since(&good).iter().all(|info| values(info) == values(&good)));
}

#[test]
fn a_certificate_named_for_the_api_host_comes_before_the_root_ca() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    let tls = secret("openshift-config", "api-tls", "tls.crt", "the named certificate");
    let tls =
        remote.add(&tls.with(json!({"type": "kubernetes.io/tls", "data": {"tls.key": base64("private")}})));
    let naming = |host: &str| {
        let named = json!([{"names": [host], "servingCertificate": {"name": "api-tls"}}]);
        json!({"spec": {"servingCerts": {"namedCertificates": named}}})
    };
    let server =
        remote.add(&cluster_object(CONFIG_API, "APIServer", "cluster").with(naming("*.shop.example.com")));
    let (cluster, user) = (hub.cluster("a"), remote.user_without(&[]));
    cluster.connect(&user);
    cluster.until_state(SYNCED);
    cluster.until_status(client_config(ROOT_CA));

    server.edit(naming("API.Shop.example.com"));
    assert!(has(&cluster.until_failure(&["api-tls"])["status"], &client_config(ROOT_CA)));
    remote.allow(&user, "", "secrets", "api-tls");
    cluster.until_status(client_config("the named certificate"));

    tls.edit(json!({"data": {"tls.crt": base64("renewed")}}));
    let configs = json!([{"url": API_URL, "caBundle": base64("renewed")}]);
    cluster.until_managed(json!({"spec": {"managedClusterClientConfigs": configs}}));
}

#[test]
fn without_a_root_ca_a_token_secret_gives_the_ca_and_without_that_there_is_no_client_config() {
    let hub = Hub::shared();
    let remote = Remote::openshift(&hub);
    remote.live(&root_ca()).delete();
    let (cluster, user) = (hub.cluster("a"), remote.user_without(&[]));
    remote.allow(&user, "", "serviceaccounts", "default");
    remote.allow(&user, "", "secrets", "default-token");
    cluster.connect(&user);
    let info = cluster.until_state(SYNCED);
    let url = &info["status"]["distributionInfo"]["ocp"]["managedClusterClientConfig"]["url"];
    assert_eq!(url.as_str().unwrap_or_default(), "");

    let token = secret("kube-system", "default-token", "ca.crt", "the token's CA")
        .annotated("kubernetes.io/service-account.name", "default");
    remote.add(&token.with(json!({"type": "kubernetes.io/service-account-token"})));
    let account = cluster_object("v1", "ServiceAccount", "default").in_namespace("kube-system");
    remote.add(&account.with(json!({"secrets": [{"name": "default-token"}]})));
    cluster.until_status(client_config("the token's CA"));
}
