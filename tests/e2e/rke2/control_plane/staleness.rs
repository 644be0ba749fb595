//! A watch of Machines that has fallen behind.

use fleetwright_testbed::{Port, Proxy};

use super::*;

#[test]
fn a_cache_that_has_missed_a_machine_leads_to_no_second_one() {
    let tenant = Tenant::alone(Contract::V1Beta2);
    // Behind kubectl's proxy the requests are plain, so that a watch can be told from the rest.
    let (port, scratch) = (Port::claim().unwrap(), tenant.plane().scratch());
    let mut plain = tenant.plane().kubectl().command().unwrap();
    plain.args(["proxy", &format!("--port={}", port.address().port())]);
    let _plain = scratch.spawn(plain).unwrap();
    eventually("kubectl listens", || std::net::TcpStream::connect(port.address()));
    let network = Proxy::start(port.address()).unwrap();
    let kubeconfig = json!({
        "clusters": [{"name": "hub", "cluster": {"server": format!("http://{}", network.address())}}],
        "contexts": [{"name": "hub", "context": {"cluster": "hub"}}],
        "current-context": "hub",
    });
    let kubeconfig = scratch.write("kubeconfig", kubeconfig.to_string()).unwrap();
    tenant.restart(Provider::ControlPlane, &[&format!("--kubeconfig={}", kubeconfig.display())]);

    tenant.supply_authorities(NAME);
    tenant.create(&tenant.machine_template(NAME));
    let cluster = tenant.provisioned(json!({}));
    let begun = json!({"annotations": {"cluster.x-k8s.io/paused": ""}, "finalizers": ["rke2.controlplane.cluster.x-k8s.io"]});
    let control_plane = tenant.adopt(&tenant.control_plane(NAME).with(json!({"metadata": begun})), &cluster);
    control_plane.until_state(State("Paused", "True", "Paused"));

    // As if an earlier leader had just made it.
    network.lag("machines");
    let machine =
        tenant.machine(NAME, "earlier").with(json!({"metadata": {"labels": {CONTROL_PLANE_LABEL: ""}}}));
    tenant.create(&controlled_by(&machine, &control_plane.get()));
    let retries = || {
        let metrics = tenant.hub().manager(Provider::ControlPlane).as_ref().unwrap().metrics().unwrap();
        metrics.sum("workqueue_retries_total", &[]).unwrap_or(0.0)
    };
    let before = retries();
    control_plane.edit(json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": null}}}));
    eventually("it has doubted its cache twice", || retries() >= before + 2.0);
    assert_eq!(tenant.census().iter().sum::<usize>(), 1);

    // Nor does a Machine that it makes itself depend on the watch.
    let neighbour = tenant.neighbour();
    neighbour.supply_authorities(NAME);
    let other = neighbour.by_hand(NAME).control_plane;
    other.until("has its Machine", |it| it["status"]["replicas"] == 1);
    assert_eq!(neighbour.census(), [1; 3]);

    // What it learns from the answer to a write of its own is acted on, although the watch will call it old.
    let ready = json!({"type": "Ready", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let machines =
        tenant.client().resource(tenant.contract.api_version(), "Machine").within(&neighbour.namespace);
    machines.patch_status(neighbour.until_one_machine().name(), &json!({"conditions": [ready]})).unwrap();
    other.edit(json!({"spec": {"version": NEXT_VERSION}}));
    other.until("sees it Ready", |it| it["status"]["readyReplicas"] == 1);

    network.restore();
    control_plane.until("has its Machine", |it| it["status"]["replicas"] == 1);
    assert_eq!(tenant.until_one_machine().name(), "earlier");
    tenant.stop(Provider::ControlPlane);
}
