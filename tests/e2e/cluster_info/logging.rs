//! The logging CA, endpoint and port of the 2021 API.

use super::harness::*;

#[test]
fn the_logging_ca_follows_its_secret_and_outlasts_it() {
    let hub = Hub::alone();
    let cluster = hub.cluster("a");
    let until_ca =
        |ca: &str| cluster.info.until("has the CA", |info| info["spec"]["loggingCA"] == base64(ca));
    let usual =
        create(plane(), &secret(MANAGER_NAMESPACE, "ocm-klusterlet-self-signed-secrets", "ca.crt", "first"));
    until_ca("first");
    usual.edit(json!({"data": {"ca.crt": base64("second")}}));
    until_ca("second");
    usual.edit(json!({"data": {"ca.crt": null}}));
    usual.delete();

    let elsewhere = format!("{}/logging", cluster.name);
    hub.reinstall(json!({"controllers": {"cluster-info": {"loggingCaSecret": elsewhere}}}));
    hub.settle();
    assert_eq!(cluster.info.get()["spec"]["loggingCA"], base64("second"));
    create(plane(), &secret(&cluster.name, "logging", "ca.crt", "third"));
    until_ca("third");
}

#[test]
fn the_logging_endpoint_comes_from_an_ingress_else_a_service_else_a_route() {
    let hub = Hub::alone();
    let remote = Remote::openshift(&hub);
    let cluster = hub.cluster("a");
    let foreign = json!({"loggingEndpoint": {"ip": "192.0.2.9"}, "loggingPort": {"port": 9}});
    cluster.agent_reports(&[], foreign.clone());
    let user = remote.user_without(&[]);
    for (group, resource) in
        [("networking.k8s.io", "ingresses"), ("", "services"), ("route.openshift.io", "routes")]
    {
        remote.allow(&user, group, resource, "logs");
    }
    cluster.connect(&user);
    assert!(has(&cluster.until_state(SYNCED)["status"], &foreign));

    hub.restart_manager(&[
        "--cluster-info-logging-ingress=default/logs",
        "--cluster-info-logging-service=default/logs",
        "--cluster-info-logging-route=default/logs",
        "--cluster-info-logging-port=8443",
    ]);
    remote.add(&node("n1"));
    assert!(shows(&cluster.until_nodes(&["n1"]), SYNCED));

    let object = |api_version, kind| cluster_object(api_version, kind, "logs").in_namespace("default");
    let balanced = |ip: &str| json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}});
    let port = json!({"name": "https", "protocol": "TCP", "port": 8443});
    remote.add(&object("route.openshift.io/v1", "Route").with_spec(json!({"host": "route.example.com"})));
    cluster.until_status(
        json!({"loggingEndpoint": {"ip": "", "hostname": "route.example.com"}, "loggingPort": port}),
    );

    let service =
        object("v1", "Service").with_spec(json!({"type": "LoadBalancer", "ports": [{"port": 7443}]}));
    remote.add(&service.with(balanced("192.0.2.1")));
    cluster.until_status(
        json!({"loggingEndpoint": {"ip": "192.0.2.1", "hostname": null}, "loggingPort": {"port": 7443}}),
    );

    let ingress =
        object("networking.k8s.io/v1", "Ingress").with_spec(json!({"rules": [{"host": "in.example.com"}]}));
    remote.add(&ingress.with(balanced("192.0.2.2")));
    cluster.until_status(
        json!({"loggingEndpoint": {"ip": "192.0.2.2", "hostname": "in.example.com"}, "loggingPort": port}),
    );
}
