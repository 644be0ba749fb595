//! The configurations over the life of a release.

use super::*;

#[test]
fn an_upgrade_leaves_the_webhooks_alone_and_an_uninstall_leaves_none() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.uncharted();
    let helm = |arguments: &[&str]| {
        hub.plane.helm().run([arguments, &["--namespace", &instance.namespace]].concat()).unwrap()
    };
    let chart = repository("charts/fleetwright");
    let controllers = format!("--set-json=controllers={}", only_controllers(&[BOOTSTRAP]));
    let deploy =
        |verb| helm(&[verb, "east", chart.to_str().unwrap(), "--set=crds.install=false", &controllers]);
    deploy("install");
    assert!(instance.webhooks().is_empty());
    // As in the pod, with no URL. It has the right to create, as it does beside `managed-resource`.
    let launch = Launch::run(BINARY, hub.plane.kubeconfig()).args([
        "--controllers=rke2-bootstrap",
        "--instance=east",
        &format!("--namespace={}", instance.namespace),
        "--webhook-create-configurations=false",
    ]);

    // The manager is stopped, so that it cannot hide a change by repairing it.
    launch.start().unwrap().stop().unwrap();
    let registered = instance.webhooks();
    let path = "/mutate-bootstrap-cluster-x-k8s-io-v1beta2-rke2config";
    let service = json!({"namespace": instance.namespace, "name": "east-webhook", "path": path, "port": 443});
    assert_eq!(registered[0]["clientConfig"]["service"], service);
    deploy("upgrade");
    helm(&["rollback", "east", "1"]);
    assert_eq!(instance.webhooks(), registered);

    let manager = launch.start().unwrap();
    helm(&["uninstall", "east"]);
    until(&manager, "is missing");
    instance.configurations().iter().for_each(Live::until_gone);
}
