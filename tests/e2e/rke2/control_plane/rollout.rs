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
fn without_surge_no_server_goes_for_a_spec_that_its_successor_could_not_boot_from() {
    let tenant = Tenant::new();
    let (servers, [_, _]) = tenant.servers(surge(0));
    servers.change(json!({"serverConfig": {"externalDatastoreSecret": {"name": "datastore"}}}));
    servers.until_message(ROLLING_OUT, "cannot move between etcd and an external datastore");
    servers.assert_state(State("EtcdClusterHealthy", "True", "Healthy"));

    let file = json!({"path": "/etc/motd", "contentFrom": {"secret": {"name": "greeting", "key": "text"}}});
    servers.change(json!({"serverConfig": {"externalDatastoreSecret": null}, "files": [file]}));
    servers.until_message(ROLLING_OUT, "greeting");
    tenant.settle();
    servers.assert_none_deleted();

    servers.sim.hold_drain(true);
    tenant.create(&tenant.secret("greeting", json!({"text": "hello"})));
    eventually("one goes", || servers.machines().iter().any(Manifest::is_terminating));
}

#[test]
fn a_control_plane_says_why_its_first_server_gets_no_bootstrap_data() {
    let tenant = Tenant::new();
    let servers =
        tenant.imagine(NAME).create(json!({"serverConfig": {"auditPolicySecret": {"name": "belated"}}}));
    servers.until_message(State("Initialized", "False", "NotInitialized"), "belated");
    servers.until_warning("belated");
    tenant.create(&tenant.secret("belated", json!({"audit-policy.yaml": "kind: Policy"})));
    servers.until_ready();
}

#[test]
fn a_first_server_without_bootstrap_data_is_replaced_once_the_spec_is_corrected() {
    let tenant = Tenant::new();
    let file = json!({"path": "/etc/motd", "contentFrom": {"secret": {"name": "misspelt", "key": "text"}}});
    let servers = tenant.imagine(NAME).create(json!({"files": [file]}));
    servers.until_message(State("Initialized", "False", "NotInitialized"), "misspelt");
    servers.change(json!({"files": null}));
    assert_eq!(servers.until_ready(), servers.until_made(2));
    assert_eq!(servers.sim.history().machine_counts(), [1, 0, 1]);
}

#[test]
fn an_external_datastore_that_no_server_has_booted_with_can_be_taken_back() {
    let tenant = Tenant::new();
    let spec = json!({"serverConfig": {"externalDatastoreSecret": {"name": "unwanted"}}});
    let servers = tenant.imagine(NAME).create(spec);
    servers.until_message(State("Initialized", "False", "NotInitialized"), "unwanted");
    servers.change(json!({"serverConfig": {"externalDatastoreSecret": null}}));
    assert_eq!(servers.until_ready(), servers.until_made(2));
    assert_eq!(servers.sim.history().machine_counts(), [1, 0, 1]);
}

#[test]
fn a_serving_certificate_shows_that_rke2_has_started_but_only_once_a_server_has_its_data() {
    let tenant = Tenant::new();
    let servers = tenant.hosts();
    servers.sim.set_boot(Boot::Held);
    let serving = cluster_object("v1", "Secret", "rke2-serving").in_namespace("kube-system");
    servers.sim.workload().unwrap().create(&serving).unwrap();
    let servers = servers.create(json!({"serverConfig": {"auditPolicySecret": {"name": "belated"}}}));
    let seen = servers.until_state(State("ControlPlaneComponentsHealthy", "Unknown", "HealthUnknown"));
    assert!(shows(&seen, State("Initialized", "False", "NotInitialized")), "{}", seen["status"]);

    tenant.create(&tenant.secret("belated", json!({"audit-policy.yaml": "kind: Policy"})));
    assert_eq!(
        servers.until_state(State("Initialized", "True", "Initialized"))["status"]["readyReplicas"],
        0
    );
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
