//! `fleetwright plan` reads etcd, and changes nothing there.

use fleetwright_testbed::Launch;

use super::*;
use crate::support::{BINARY, Plan};

#[test]
fn a_plan_finds_settled_servers_in_order_and_only_reports_a_change_to_etcd() {
    let tenant = Tenant::alone(Contract::V1Beta2);
    let labels = |labels: Value| json!({"machineTemplate": {"metadata": {"labels": labels}}});
    let (servers, all) = tenant.servers::<3>(labels(json!({"tier": "gold"})));
    let leader = servers.sim.leader().unwrap();
    servers.machine(&leader).annotate(DELETE_MACHINE, "");
    tenant.settle();
    // It goes on serving its webhooks.
    tenant.restart(Provider::ControlPlane, &["--watch-namespaces=default"]);
    let planner = tenant.plane().user("planner", Some("system:masters")).unwrap();
    let launch = Launch::run(BINARY, &planner.kubeconfig().unwrap()).args([
        "--controllers=rke2-control-plane,rke2-bootstrap",
        &format!("--watch-namespaces={}", tenant.namespace),
    ]);
    let plan = || Plan::audited(&launch, tenant.plane(), &planner.user);
    plan().expect(0, &["Nothing to do."]);

    servers.change(labels(json!({"tier": null, "zone": "a"})));
    servers.change(json!({"replicas": 2}));
    let cluster = format!("In the cluster of Secret {}/{NAME}-kubeconfig at ", tenant.namespace);
    let plan = plan().expect(1, &[&cluster, "\nhand the leadership to etcd member "]);
    // A patch and then an apply.
    let config = plan.section(&format!("change RKE2Config {}/{leader}", tenant.namespace));
    assert_eq!(config, "  metadata:\n    labels:\n-     tier: gold\n+     zone: a");
    assert_eq!(servers.sim.leader().unwrap(), leader);
    assert_eq!(servers.members(), sorted(all));
}
