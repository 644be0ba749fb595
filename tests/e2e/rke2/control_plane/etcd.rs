//! Taking members out of etcd.

use super::*;

#[test]
fn an_annotated_leader_goes_first_hands_over_and_keeps_its_member_until_drained() {
    let tenant = Tenant::new();
    let (servers, all) = tenant.servers::<3>(json!({}));
    let leader = servers.until_made(3);
    servers.sim.move_leader(&leader).unwrap();
    servers.machine(&leader).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.sim.hold_drain(true);
    lifecycle::scale(&tenant, 1);

    servers.machine(&leader).until("is deleting", Manifest::is_terminating);
    assert_ne!(servers.sim.leader().unwrap(), leader);
    servers.until_message(SCALING_DOWN, &leader);
    tenant.settle();
    assert_eq!(servers.sim.history().deleted(), [&*leader]);
    assert_eq!(servers.members(), sorted(all));
    assert_eq!(servers.node(&leader).get().annotation(REMOVE_MEMBER), None);

    // Leadership may return during a long drain.
    servers.sim.move_leader(&leader).unwrap();
    servers.sim.hold_drain(false);
    servers.until_settled(1);
    for gone in servers.sim.history().deleted() {
        let steps = [Event::Drained, Event::MemberRemoved, Event::Destroyed];
        servers.assert_in_order(&steps.map(|step| step(gone.clone())));
        servers.assert_in_order(&[Event::RemovalAnswered(gone)]);
    }
    servers.assert_etcd_was_spared();
}

#[test]
fn when_rke2_stays_silent_the_member_of_exactly_that_node_is_removed() {
    let tenant = Tenant::new();
    let servers = tenant.hosts();
    servers.sim.plan_hosts(["cp-10", "cp-1", "cp-1-b"].map(HostPlan::named));
    let (servers, _) = servers.settle::<3>(json!({}));
    let [ten, one, other] = [1, 2, 3].map(|nth| servers.until_made(nth));
    servers.sim.silence_rke2(true);
    servers.machine(&one).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.change(json!({"replicas": 2}));

    servers.until_settled(2);
    assert_eq!(servers.members(), sorted([&ten, &other]));
    for kept in [ten, other] {
        assert_eq!(servers.node(&kept).get().annotation(REMOVE_MEMBER), None);
    }
    servers.assert_in_order(&[Event::MemberRemoved(one.clone()), Event::Destroyed(one)]);
    servers.assert_etcd_was_spared();
}

#[test]
fn a_deleted_machine_whose_node_is_gone_loses_its_member_and_is_replaced() {
    let tenant = Tenant::new();
    let (servers, _) = tenant.servers::<3>(json!({}));
    let lost = servers.until_made(2);
    servers.sim.delete_node(&lost).unwrap();
    let is_failing = |it: &Value| condition(it, State("AgentHealthy", "", ""))["status"] == "False";
    servers.machine(&lost).until("has no healthy agent", is_failing);
    servers.machine(&lost).delete();
    servers.machine(&lost).until_gone();
    servers.assert_in_order(&[Event::MemberRemoved(lost.clone()), Event::Destroyed(lost)]);
    servers.until_settled(3);
    servers.assert_etcd_was_spared();
}

#[test]
fn while_one_member_is_down_behind_a_ready_node_no_other_is_deleted_or_removed() {
    let tenant = Tenant::new();
    let (servers, all) = tenant.servers::<3>(json!({}));
    let [_, victim, down] = [1, 2, 3].map(|nth| servers.until_made(nth));
    servers.sim.stop_member(&down).unwrap();
    let machine = servers.machine(&down).until_state(MEMBER_UNHEALTHY);
    assert!(shows(&machine, State("AgentHealthy", "True", "Healthy")));
    assert!(shows(&servers.until_message(ETCD_UNHEALTHY, &down), AVAILABLE));

    servers.machine(&victim).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.change(json!({"replicas": 2}));
    servers.until_message(SCALING_DOWN, &down);
    servers.until_warning("ControlPlaneUnhealthy");
    tenant.settle();
    servers.assert_none_deleted();

    // Whoever deletes it anyway meets the hook.
    servers.machine(&victim).delete();
    servers.machine(&victim).until_state(AT_PRE_TERMINATE);
    servers.until_message(SCALING_DOWN, "1 healthy of 2");
    tenant.settle();
    assert_eq!(servers.members(), sorted(all));
    assert_eq!(servers.node(&victim).get().annotation(REMOVE_MEMBER), None);
    assert_eq!(servers.machine(&victim).get().annotation(CLEANUP_HOOK), Some(""));
    servers.sim.write().unwrap();

    servers.sim.restart_member(&down).unwrap();
    servers.until_settled(2);
    assert_eq!(servers.sim.history().deleted(), [victim]);
    servers.assert_etcd_was_spared();
}

#[test]
fn a_member_without_a_machine_is_removed_only_once_its_node_is_gone_too() {
    let tenant = Tenant::new();
    let (servers, [first, second]) = tenant.servers(json!({}));
    // The member starts before the Node appears, and is an orphan until then.
    servers.annotate("cluster.x-k8s.io/paused", "");
    servers.until_state(State("Paused", "True", "Paused"));
    servers.sim.with_site(|site| site.boot_server("stray", "stray")).unwrap();
    servers.annotate("cluster.x-k8s.io/paused", Value::Null);
    servers.until_message(State("ControlPlaneComponentsHealthy", "False", "NotHealthy"), "stray");
    servers.until_message(ETCD_UNHEALTHY, "stray");
    tenant.settle();
    assert_eq!(servers.members(), sorted([&first, &second, "stray"]));

    // One that has yet to start has no name to go by, and may be a server that is joining.
    let learner = servers.sim.with_site(|site| site.add_unstarted_learner()).unwrap();
    servers.sim.with_site(|site| site.delete_node("stray")).unwrap();
    eventually("the stray member is gone", || !servers.members().contains(&"stray".into()));
    tenant.settle();
    let members = servers.sim.members().unwrap();
    assert!(members.len() == 3 && members.iter().any(|member| member.id == learner));
    servers.sim.write().unwrap();
}

#[test]
fn with_an_external_datastore_etcd_is_neither_asked_nor_changed() {
    let tenant = Tenant::new();
    tenant.create(&tenant.secret("datastore", json!({"endpoint": "postgres://db.example.com/rke2"})));
    let secret = json!({"name": "datastore", "namespace": tenant.namespace});
    let spec = json!({"replicas": 2, "serverConfig": {"externalDatastoreSecret": secret}});
    let servers = tenant.hosts().create(spec);
    servers.until("has two ready servers", |it| it["status"]["readyReplicas"] == 2 && shows(it, AVAILABLE));
    let first = servers.until_made(1);
    assert!(condition(&servers.get(), ETCD_HEALTHY).is_null());

    let node = servers.node(&first);
    let before = node.get();
    servers.machine(&first).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.change(json!({"replicas": 1}));
    servers.machine(&first).until_gone();
    assert!(node.history_since(&before).iter().all(|state| state.annotation(REMOVE_MEMBER).is_none()));
    servers.until("has one server", |it| it["status"]["replicas"] == 1 && shows(it, AVAILABLE));
}

#[test]
fn a_server_that_dies_during_anothers_drain_leaves_first_and_etcd_survives() {
    let tenant = Tenant::new();
    let (servers, [_, leaving, dead]) = tenant.servers(json!({}));
    servers.sim.hold_drain(true);
    servers.machine(&leaving).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.change(json!({"replicas": 1}));
    eventually("it is deleted", || servers.machine(&leaving).get().is_terminating());
    servers.sim.kill_host(&dead).unwrap();
    servers.sim.hold_drain(false);
    servers.until_message(
        State("ScalingDown", "True", "ScalingDown"),
        &format!("repair or delete Machine {dead}"),
    );

    servers.sim.fail_health_check(&dead).unwrap();
    servers.until_settled(1);
    servers.assert_etcd_was_spared();
}

#[test]
fn a_legacy_control_plane_shrinks_without_the_authorities_of_etcd() {
    let tenant = Tenant::new();
    let (servers, [.., last]) = tenant.servers::<3>(json!({}));
    servers.annotate("controlplane.cluster.x-k8s.io/legacy", "");
    tenant.settle();
    let secrets = ["etcd", "peer-etcd"].map(|it| tenant.object("v1", "Secret", &format!("{NAME}-{it}")));
    secrets.iter().for_each(Live::delete);

    servers.machine(&last).annotate(DELETE_MACHINE, "");
    tenant.settle();
    servers.change(json!({"replicas": 2}));
    servers.machine(&last).until_gone();
    servers.until("has two servers", |it| it["status"]["replicas"] == 2 && shows(it, AVAILABLE));
    servers.assert_state(State("CertificatesAvailable", "True", "Available"));
    assert!(!secrets.iter().any(Live::exists));
    servers.sim.write().unwrap();
}

#[test]
fn a_legacy_control_plane_whose_etcd_trusts_another_authority_has_rke2_remove_the_second_member() {
    let tenant = Tenant::new();
    let servers = tenant.hosts();
    let stranger = fleetwright_testbed::Authority::new().unwrap();
    let texts = json!({"stringData": {"tls.crt": stranger.pem(), "tls.key": stranger.key_pem()}});
    tenant.object("v1", "Secret", &format!("{NAME}-etcd")).edit(texts);
    let manifest = tenant.control_plane(NAME).with_spec(json!({"replicas": 2}));
    tenant.create(&manifest.annotated("controlplane.cluster.x-k8s.io/legacy", ""));
    servers.until_settled(2);

    servers.change(json!({"replicas": 1}));
    servers.until_settled(1);
    let gone = servers.sim.history().deleted().remove(0);
    servers.assert_in_order(&[Event::RemovalAnswered(gone.clone()), Event::Destroyed(gone)]);
    assert!(!servers.sim.history().lost_quorum());
}

#[test]
fn while_the_authority_of_etcd_is_lost_a_deleted_machine_keeps_running() {
    let tenant = Tenant::new();
    let (servers, [first, second]) = tenant.servers(json!({}));
    let secret = tenant.object("v1", "Secret", &format!("{NAME}-etcd"));
    let backup = secret.get().with(json!({"metadata": {"uid": null, "resourceVersion": null}}));
    secret.delete();
    servers.until_message(State("CertificatesAvailable", "False", "InternalError"), backup.name());
    servers.change(json!({"replicas": 1}));
    servers.machine(&second).delete();
    servers.machine(&second).until_state(AT_PRE_TERMINATE);
    tenant.settle();
    assert_eq!(servers.machine(&second).get().annotation(CLEANUP_HOOK), Some(""));
    servers.sim.write().unwrap();

    tenant.create(&backup);
    assert_eq!(names(&servers.until_settled(1)), [first]);
    servers.assert_etcd_was_spared();
}
