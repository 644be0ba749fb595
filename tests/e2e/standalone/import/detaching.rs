//! The end of an import.

use std::sync::atomic::{AtomicBool, Ordering};

use fleetwright_testbed::faults::{FaultProxy, Treatment};

use super::*;

const DETACHING: State = State("Detaching", "True", "Detaching");

/// A work that stays until the test lets it go, as under the `work` controller.
fn held_work(turn: &Turn, cluster: &str) -> Live {
    let work = cluster_object(WORK_API, "ManifestWork", "app").in_namespace(cluster).with_spec(json!({}));
    turn.create(&work.with(json!({"metadata": {"finalizers": ["fleetwright.dev/work"]}})))
}

#[test]
fn removing_the_label_clears_the_hub_without_hooks_revokes_the_account_and_keeps_the_namespace() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let hook = json!({"metadata": {"finalizers": ["addon.open-cluster-management.io/addon-pre-delete"]}});
    let (addon, work) = (turn.create(&addon(&it.name, "hooked").with(hook)), held_work(&turn, &it.name));
    let (installed, bystander) =
        (addon.get(), turn.create(&cluster_object("v1", "ConfigMap", "notes").in_namespace(&it.name)));

    it.cluster.label("env", "prod");
    it.managed.until("has the label", |it| it.label("env").is_some());

    let cluster = it.cluster.edit(json!({"metadata": {"labels": null}}));
    let leaving = it.managed.until_message(DETACHING, "which is held by fleetwright.dev/work");
    assert_eq!(leaving.label("env"), Some("prod"), "a placement could uninstall add-ons");
    assert!(work.get().is_terminating() && !addon.exists());
    let history = addon.history_since(&installed);
    assert!(history.iter().all(|state| state.finalizers().is_empty()), "a hook could start: {history:?}");
    it.secret.assert_exists();

    work.let_go();
    it.managed.until_gone();
    assert!(!it.secret.exists() && !it.binding.exists());
    let account = cluster_object("v1", "ServiceAccount", &format!("fleetwright-hub-{}", it.name));
    Live::new(east().client(), &account.in_namespace("kube-system")).until_gone();
    lease(&turn, &it.name).until_gone();
    until_event(&turn, cluster.uid(), "Detached");
    bystander.assert_exists();
    assert!(!turn.live(&cluster_object("v1", "Namespace", &it.name)).get().is_terminating());
    eventually("the hub hangs up", || it.network.open_connections() == 0);
}

#[test]
fn a_deleted_cluster_that_is_already_unreachable_is_detached_and_what_is_left_there_is_named() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let managed = it.managed.get();
    it.network.cut();
    it.admin_secret.delete();
    it.cluster.delete();

    it.managed.until_gone();
    assert!(!it.secret.exists());
    let message = until_event(&turn, managed.uid(), "CredentialNotRevoked");
    assert_mentions(&message, &["ClusterRoleBinding", it.binding.get().name()]);
}

#[test]
fn a_revocation_that_fails_once_is_tried_again() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let (is_struck, name) = (AtomicBool::new(false), it.binding.get().name().to_owned());
    let proxy = FaultProxy::start(move |call| {
        let strikes =
            call.method == "DELETE" && call.path.ends_with(&name) && !is_struck.swap(true, Ordering::Relaxed);
        if strikes { Treatment::Refuse(500) } else { Treatment::Pass }
    })
    .unwrap();
    it.network.redirect(proxy.entrance("east", east()).unwrap());
    it.cluster.delete();
    it.managed.until_gone();
    assert_eq!(proxy.calls(0).iter().filter(|call| call.method == "DELETE").count(), 2);
    assert!(!it.binding.exists());
}

#[test]
fn a_detach_that_deletes_the_workloads_waits_for_them_only_while_the_cluster_answers() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let work = held_work(&turn, &it.name);
    it.managed.annotate(ON_DETACH, "delete");
    it.cluster.label(IMPORT, Value::Null);
    it.managed.until_message(DETACHING, "remove annotation");
    // Longer than the timeout.
    (0..4).for_each(|_| it.outlast_probes());
    assert_eq!(it.managed.get().annotation(ON_DETACH), Some("delete"));
    it.secret.assert_exists();

    it.network.cut();
    it.managed.until_warning("WorkloadsAbandoned");
    assert!(it.managed.get().annotation(ON_DETACH).is_none() && !it.secret.exists());
    work.let_go();
    it.managed.until_gone();
}

#[test]
fn a_work_that_is_made_again_during_a_detach_is_deleted_last_rather_than_fought_over() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let work = held_work(&turn, &it.name);
    work.edit(json!({"metadata": {"finalizers": ["fleetwright.dev/work", "example.com/hold"]}}));
    it.cluster.label(IMPORT, Value::Null);
    it.managed.until_state(DETACHING);
    let again = cluster_object(WORK_API, "ManifestWork", "again").in_namespace(&it.name);
    let again = turn.create(&again.with_spec(json!({})));
    work.hold();
    it.managed.until_message(DETACHING, "held by example.com/hold");
    again.assert_exists();

    work.let_go();
    it.managed.until_gone();
    assert!(!again.exists());
}

#[test]
fn a_cluster_that_is_moved_to_another_hub_keeps_its_workloads_and_the_account_that_is_now_that_hubs() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let work = held_work(&turn, &it.name);
    it.cluster.annotate(ON_DETACH, "delete");
    it.managed.until("has the annotation", |it| it.annotation(ON_DETACH) == Some("delete"));

    it.cluster.edit(json!({"spec": {"paused": true}}));
    it.managed.until("no longer asks for deletion", |it| it.annotation(ON_DETACH) == Some("delete-paused"));
    it.binding.annotate("fleetwright.dev/imported-uid", "of-the-cluster-on-the-other-hub");
    it.cluster.delete();
    assert_eq!(it.managed.until_state(DETACHING).annotation(ON_DETACH), Some("delete-paused"));
    work.let_go();
    it.managed.until_gone();
    it.binding.assert_exists();
}

#[test]
fn a_cluster_that_has_gained_a_klusterlet_is_released_rather_than_deleted() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let (before, work) = (it.managed.get(), held_work(&turn, &it.name));
    report(&turn, &it.managed, JOINED);
    eventually("the hub hangs up", || it.network.open_connections() == 0);

    it.cluster.label(IMPORT, Value::Null);
    let after =
        it.managed.until("is released", |it| it.annotation("fleetwright.dev/imported-from").is_none());
    assert!(after.uid() == before.uid() && !after.is_terminating() && !work.get().is_terminating());
    assert!(condition(&after, IMPORTED).is_null() && !it.secret.exists() && !it.binding.exists());
}

#[test]
fn a_cluster_that_was_joined_by_hand_loses_its_works_but_keeps_its_secret() {
    let turn = FLEET.shared();
    let it = turn.join("a", east());
    it.managed.until_state(AVAILABLE);
    let work = held_work(&turn, &it.name);
    it.managed.delete();
    work.until("is deleted", |it| it.is_terminating());
    work.let_go();
    it.managed.until_gone();
    it.secret.assert_exists();
}
