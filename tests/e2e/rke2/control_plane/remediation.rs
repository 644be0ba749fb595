//! Replacing Machines that core's health check has given up on.

use super::*;

const REFUSED: State = State("OwnerRemediated", "False", "CannotBeRemediated");
const DEFERRED: State = State("OwnerRemediated", "False", "RemediationDeferred");

#[test]
fn two_unhealthy_servers_of_three_are_left_alone_and_may_recover() {
    let tenant = Tenant::new();
    let (servers, [_, second, third]) = tenant.servers(json!({}));
    let failing = [second, third];
    failing.iter().for_each(|machine| servers.sim.stop_member(machine).unwrap());
    servers.until_state(State("Available", "False", "NotAvailable"));
    failing.iter().for_each(|machine| servers.sim.fail_health_check(machine).unwrap());
    eventually("one is refused", || failing.iter().any(|it| shows(&servers.machine(it).get(), REFUSED)));
    servers.until_message(State("Remediating", "True", "Remediating"), "quorum");
    tenant.settle();
    servers.assert_none_deleted();

    for machine in &failing {
        servers.sim.pass_health_check(machine).unwrap();
        servers.machine(machine).until("awaits no remedy", |it| condition(it, REFUSED).is_null());
    }
    failing.iter().for_each(|machine| servers.sim.restart_member(machine).unwrap());
    servers.until_state(AVAILABLE);
    servers.until_settled(3);
    servers.assert_none_deleted();
}

#[test]
fn the_only_server_is_never_remediated_nor_any_while_another_is_joining() {
    let tenant = Tenant::new();
    let (servers, [first]) = tenant.servers(json!({}));
    servers.sim.fail_health_check(&first).unwrap();
    servers.machine(&first).until_state(REFUSED);
    servers.sim.pass_health_check(&first).unwrap();

    let held = HostPlan { boot: Some(Boot::Held), ..HostPlan::default() };
    servers.sim.plan_hosts([HostPlan::default(), held]);
    servers.change(json!({"replicas": 3}));
    let joining = servers.until_made(3);
    servers.sim.fail_health_check(&first).unwrap();
    servers.machine(&first).until_state(DEFERRED);
    tenant.settle();
    servers.assert_none_deleted();

    servers.sim.release_boot(&joining);
    servers.machine(&first).until_gone();
    servers.until_settled(3);
    servers.assert_in_order(&[Event::Booted(joining), Event::Deleting(first)]);
    servers.assert_etcd_was_spared();
}

#[test]
fn replacements_that_keep_failing_are_retried_no_more_than_allowed() {
    let tenant = Tenant::new();
    let (servers, [.., original]) = tenant.servers::<3>(json!({"remediationStrategy": {"maxRetry": 1}}));
    servers.sim.set_boot(Boot::Failed);
    let mut failing = vec![original];
    for retries in [0, 1] {
        servers.sim.fail_health_check(&failing[retries]).unwrap();
        let replacement = servers.until_made(4 + retries);
        let record = noted(&servers.machine(&replacement).get(), REMEDIATION_FOR);
        assert_eq!(record["machine"], failing[retries]);
        assert_eq!(record["retryCount"], retries);
        servers.sim.write().unwrap();
        failing.push(replacement);
    }
    servers.sim.fail_health_check(&failing[2]).unwrap();
    servers.machine(&failing[2]).until_message(REFUSED, "maxRetry");
    tenant.settle();
    assert_eq!(servers.sim.history().deleted(), failing[..2]);
    assert_eq!(servers.get()["status"]["lastRemediation"]["retryCount"], 1);
    servers.assert_etcd_was_spared();
}

#[test]
fn a_first_server_that_never_starts_is_replaced_and_then_again_only_after_the_retry_period() {
    let tenant = Tenant::new();
    let servers = tenant.imagine(NAME);
    servers.sim.set_boot(Boot::Failed);
    let servers = servers.create(json!({"remediationStrategy": {"retryPeriod": "30m"}}));
    let first = servers.until_made(1);
    servers.sim.fail_health_check(&first).unwrap();
    let second = servers.until_made(2);
    servers.sim.fail_health_check(&second).unwrap();
    servers.machine(&second).until_message(REFUSED, "retryPeriod");
    tenant.settle();
    assert_eq!(servers.sim.history().deleted(), [&*first]);

    // No event follows this one: the end of the period alone must wake the controller.
    servers.sim.set_boot(Boot::Normal);
    servers.change(json!({"remediationStrategy": {"retryPeriod": "3s"}}));
    assert_eq!(servers.until_ready(), servers.until_made(3));
    assert_eq!(servers.sim.history().machine_counts(), [1, 0, 1, 0, 1]);
}
