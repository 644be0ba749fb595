//! What the status says when a workload cluster is in trouble.

use fleetwright_testbed::Launch;

use super::*;
use crate::support::BINARY;

/// Waits until `fleetwright status` has a row for the control plane with that sign and ending.
#[track_caller]
fn until_row(tenant: &Tenant, sign: char, ending: &str) {
    let kubeconfig = format!("--kubeconfig={}", tenant.plane().kubeconfig().display());
    let launch = Launch::bare(BINARY).args(["status", "--namespace", &tenant.namespace, &kubeconfig]);
    let start = format!("  {sign} {}/{NAME} ", tenant.namespace);
    eventually("the status shows it", || {
        let mut status = launch.spawn().unwrap();
        status.wait().unwrap();
        let screen = status.log();
        let is_shown = screen.lines().any(|row| row.starts_with(&start) && row.ends_with(ending));
        if is_shown { Ok(()) } else { Err(screen) }
    });
}

#[test]
fn an_alarm_makes_a_member_unhealthy_and_keeps_the_control_plane_from_growing() {
    let tenant = Tenant::new();
    let (servers, [only]) = tenant.servers(json!({}));
    until_row(&tenant, '✓', "1/1 ready");
    servers.sim.with_site(|site| site.raise_alarm(&only)).unwrap();
    servers.machine(&only).until_message(MEMBER_UNHEALTHY, "NOSPACE");
    servers.until_state(ETCD_UNHEALTHY);
    until_row(&tenant, '✗', "");
    servers.change(json!({"replicas": 2}));
    servers.until_message(SCALING_UP, &only);
    tenant.settle();
    assert_eq!(tenant.census(), [1; 3]);
}

#[test]
fn an_unreachable_cluster_is_named_and_loses_no_machine_until_it_answers_again() {
    let tenant = Tenant::new();
    let (servers, _) = tenant.servers::<2>(json!({}));
    servers.sim.set_reachable(false);
    for kind in ["EtcdClusterHealthy", "ControlPlaneComponentsHealthy"] {
        servers
            .until_message(State(kind, "Unknown", "InspectionFailed"), &servers.sim.endpoint().to_string());
    }
    servers.change(json!({"replicas": 1}));
    assert_ne!(servers.until_said(SCALING_DOWN), "");
    tenant.settle();
    servers.assert_none_deleted();
    servers.assert_state(State("Initialized", "True", "Initialized"));

    servers.sim.set_reachable(true);
    servers.until_state(ETCD_HEALTHY);
    servers.until_settled(1);
    servers.assert_etcd_was_spared();
}
