//! Replacing Machines that no longer match the spec.

use super::*;

#[test]
fn without_surge_an_upgrade_keeps_two_or_three_servers() {
    let tenant = Tenant::new();
    let (servers, old) = tenant.servers::<3>(surge(0));
    servers.change(json!({"version": NEXT_VERSION}));
    assert!(servers.until_settled(3).iter().all(|machine| machine["spec"]["version"] == NEXT_VERSION));
    let history = servers.sim.history();
    assert_eq!(history.machine_counts(), [1, 2, 3, 2, 3, 2, 3, 2, 3]);
    assert_eq!(sorted(history.deleted()), sorted(old));
    servers.assert_etcd_was_spared();
}

#[test]
fn the_only_server_is_not_replaced_without_surge_and_the_status_says_why() {
    let tenant = Tenant::new();
    let (servers, [old]) = tenant.servers(surge(0));
    servers.change(json!({"preRKE2Commands": ["echo before"]}));
    servers.until_message(ROLLING_OUT, "maxSurge");
    tenant.settle();
    servers.assert_none_deleted();
    assert_eq!(tenant.census(), [1; 3]);

    servers.change(surge(1));
    let new = servers.until_settled(1)[0].name().to_owned();
    servers.assert_in_order(&[Event::Ready(new.clone()), Event::Deleting(old)]);
    let config = tenant.object(BOOTSTRAP_API, "RKE2Config", &new).get();
    assert_eq!(config["spec"]["preRKE2Commands"], json!(["echo before"]));
    servers.assert_etcd_was_spared();
}

#[test]
fn a_change_of_version_config_server_settings_or_template_outdates_a_machine_until_it_is_undone() {
    let tenant = Tenant::new();
    tenant.create(&tenant.machine_template("other"));
    let servers = tenant.imagine(NAME).create(json!({}));
    let machine = servers.machine(&servers.until_ready());
    let spec = servers.get()["spec"].take();
    for change in [
        json!({"version": "v1.31.4+rke2r2"}),
        json!({"postRKE2Commands": ["echo after"]}),
        json!({"agentConfig": {"nodeAnnotations": {"rack": "7"}}}),
        json!({"serverConfig": {"tlsSan": ["edge.example.com"]}}),
        json!({"machineTemplate": {"spec": {"infrastructureRef": {"name": "other"}}}}),
    ] {
        servers.change(change);
        machine.until_state(State("UpToDate", "False", "NotUpToDate"));
        servers.until_state(State("MachinesUpToDate", "False", "NotUpToDate"));
        servers.until_state(ROLLING_OUT);

        servers.edit(json!([{"op": "replace", "path": "/spec", "value": spec}]));
        machine.until_state(State("UpToDate", "True", "UpToDate"));
        servers.until_state(NOT_ROLLING_OUT);
    }
    servers.assert_none_deleted();
}
