//! The two points at which core waits for us while it deletes a Machine.

use super::*;

const EXCLUSION: &str = "rke2.controlplane.cluster.x-k8s.io/load-balancer-exclusion";
const EXCLUSION_HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/rke2-lb-exclusion";
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

#[test]
fn the_cleanup_hook_is_put_back_and_the_exclusion_hook_follows_the_annotation() {
    let tenant = Tenant::new();
    let servers = tenant.imagine(NAME).create(json!({}));
    let machine = servers.machine(&servers.until_ready());
    assert_eq!(machine.annotate(CLEANUP_HOOK, Value::Null).annotation(EXCLUSION_HOOK), None);
    machine.until("has the hook again", |it| it.annotation(CLEANUP_HOOK).is_some());

    servers.annotate(EXCLUSION, "true");
    machine.until("has the exclusion hook", |it| it.annotation(EXCLUSION_HOOK).is_some());
    servers.annotate(EXCLUSION, "false");
    machine.until("has lost it", |it| it.annotation(EXCLUSION_HOOK).is_none());
}

#[test]
fn a_node_leaves_the_load_balancers_before_its_drain_and_etcd_after_all_other_hooks() {
    let tenant = Tenant::new();
    let (servers, [kept, name]) = tenant.servers(json!({}));
    let (machine, node) = (servers.machine(&name), servers.node(&name));
    servers.annotate(EXCLUSION, "true");
    machine.until("has the exclusion hook", |it| it.annotation(EXCLUSION_HOOK).is_some());
    machine.annotate(FOREIGN_HOOK, "");
    machine.annotate(DELETE_MACHINE, "");
    tenant.settle();
    assert_eq!(node.get().label(EXCLUDED), None);
    servers.sim.hold_drain(true);
    servers.change(json!({"replicas": 1}));

    machine.until("may be drained", |it| it.is_terminating() && it.annotation(EXCLUSION_HOOK).is_none());
    assert_eq!(node.get().label(EXCLUDED), Some("true"));
    assert_eq!(servers.node(&kept).get().label(EXCLUDED), None);

    // A new timeout still reaches a Machine that is being drained.
    servers.change(json!({"machineTemplate": {"spec": {"deletion": {"nodeDrainTimeoutSeconds": 600}}}}));
    machine.until("has the timeout", |it| it["spec"]["deletion"]["nodeDrainTimeoutSeconds"] == 600);
    servers.sim.hold_drain(false);
    machine.until_state(AT_PRE_TERMINATE);
    tenant.settle();
    assert_eq!(node.get().annotation(REMOVE_MEMBER), None);
    assert_eq!(servers.members(), sorted([&kept, &name]));

    let before = machine.annotate(FOREIGN_HOOK, Value::Null);
    servers.until_settled(1);
    let states = machine.history_since(&before);
    let released = states.iter().find(|state| state.annotation(CLEANUP_HOOK).is_none()).unwrap();
    for skipped in ["exclude-node-draining", "exclude-wait-for-node-volume-detach"] {
        assert_eq!(released.annotation(&format!("machine.cluster.x-k8s.io/{skipped}")), Some("true"));
    }
    servers.assert_etcd_was_spared();
}

#[test]
fn two_machines_that_are_deleted_together_leave_etcd_one_after_the_other() {
    let tenant = Tenant::new();
    let (servers, [first, second, kept]) = tenant.servers(json!({}));
    servers.cluster.edit(json!({"spec": {"paused": true}}));
    servers.until_state(State("Paused", "True", "Paused"));
    servers.change(json!({"replicas": 1}));
    for machine in [&first, &second] {
        servers.machine(machine).delete();
    }
    tenant.settle();
    servers.cluster.edit(json!({"spec": {"paused": false}}));

    assert_eq!(names(&servers.until_settled(1)), [kept]);
    let history = servers.sim.history();
    let mut order = [first, second];
    order.sort_by_key(|machine| history.position(&Event::MemberRemoved(machine.clone())));
    let [sooner, later] = order;
    servers.assert_in_order(&[Event::Gone(sooner), Event::MemberRemoved(later)]);
    servers.assert_etcd_was_spared();
}
