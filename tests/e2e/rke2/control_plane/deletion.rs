//! Deleting a control plane.

use super::*;

#[test]
fn servers_outlive_the_workers_and_then_go_at_once_with_no_step_in_etcd() {
    let tenant = Tenant::new();
    let (servers, all) = tenant.servers::<2>(json!({}));
    let worker = tenant.create(&tenant.machine(NAME, "worker"));
    tenant.settle();
    servers.delete();
    servers.until_state(State("Deleting", "True", "WaitingForWorkersDeletion"));
    tenant.settle();
    servers.assert_none_deleted();

    all.iter().for_each(|name| drop(servers.machine(name).annotate(FOREIGN_HOOK, "")));
    worker.delete();
    servers.until_state(State("Deleting", "True", "WaitingForMachineDeletion"));
    for name in &all {
        let released = servers
            .machine(name)
            .until("is released", |it| it.is_terminating() && it.annotation(CLEANUP_HOOK).is_none());
        assert_eq!(released.annotation("machine.cluster.x-k8s.io/exclude-node-draining"), Some("true"));
    }
    assert_eq!(servers.members(), sorted(&all));

    all.iter().for_each(|name| drop(servers.machine(name).annotate(FOREIGN_HOOK, Value::Null)));
    servers.until_gone();
    assert_eq!(tenant.machines(), [""; 0]);
}

#[test]
fn deletion_needs_no_kubeconfig_authority_or_template_and_drops_the_misspelt_finalizer_too() {
    let tenant = Tenant::new();
    let servers = tenant.imagine(NAME).create(json!({}));
    servers.until_ready();
    servers.annotate("cluster.x-k8s.io/paused", "");
    servers.until_state(State("Paused", "True", "Paused"));
    servers.edit(json!({"metadata": {"finalizers": [FINALIZER, "rke2.controleplane.cluster.x-k8s.io"]}}));
    for secret in ["kubeconfig", "ca", "etcd"] {
        tenant.object("v1", "Secret", &format!("{NAME}-{secret}")).delete();
    }
    tenant.object(INFRASTRUCTURE_API, TEMPLATE, NAME).delete();
    servers.delete();
    tenant.settle();
    servers.assert_none_deleted();

    servers.annotate("cluster.x-k8s.io/paused", Value::Null);
    servers.until_gone();
    eventually("nothing is left", || tenant.census() == [0; 3]);
}
