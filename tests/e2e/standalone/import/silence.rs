//! Restarts, rest, narrowed watches, and clusters that hang.

use super::*;

#[test]
fn a_restart_writes_nothing_and_at_rest_the_hub_is_not_even_read() {
    let turn = FLEET.alone();
    let (imported, down) = (Provisioned::imported(&turn, "up"), turn.join("down", east()));
    down.managed.until_state(AVAILABLE);
    down.network.cut();
    down.managed.until("is tainted", |it| taints(it) == ["unavailable"]);
    settle(&turn);

    let (mark, remote_mark) = (turn.hub.audit().mark(), east().audit().mark());
    turn.restart(CONTROLLER, &[]);
    // Longer than a cluster may fail before that is reported.
    (0..3).for_each(|_| imported.outlast_probes());
    settle(&turn);
    let sent = [turn.own_requests(mark), imported.requests(remote_mark)].concat();
    let writes = Vec::from_iter(sent.iter().filter(|it| it.is_write()).map(ToString::to_string));
    assert_eq!(writes, [""; 0]);
    let reads = Vec::from_iter(turn.own_requests(mark).into_iter().filter(AuditedRequest::is_read));
    assert!(reads.is_empty(), "{reads:?}");
}

#[test]
fn what_changed_while_the_manager_was_down_is_caught_up_with() {
    let turn = FLEET.alone();
    let [leaving, replaced] = ["leaving", "replaced"].map(|short| Provisioned::imported(&turn, short));
    let (managed, secret) = (replaced.managed.get(), replaced.secret.get());
    turn.stop(CONTROLLER);
    leaving.cluster.delete();
    // As after a restore from a backup.
    replaced.cluster.delete();
    let admin = east().admin().via(replaced.network.address());
    capi::create_available(turn.hub.client(), &replaced.manifest.labelled(IMPORT, "true"), &admin).unwrap();

    turn.restart(CONTROLLER, &[]);
    leaving.managed.until_gone();
    assert!(!leaving.binding.exists());
    replaced.secret.until("has another token", |it| it["data"] != secret["data"]);
    assert_eq!(replaced.until_ready().uid(), managed.uid());
}

#[test]
fn clusters_that_hang_hold_up_no_other_even_with_one_worker() {
    let turn = FLEET.alone();
    turn.restart(CONTROLLER, &["--cluster-import-concurrency=1", "--remote-timeout=1h"]);
    let [observed, leaving] = ["observed", "leaving"].map(|short| Provisioned::imported(&turn, short));
    let arriving = Provisioned::new(&turn, "arriving");
    [&observed, &leaving, &arriving].iter().for_each(|it| it.network.freeze());
    arriving.cluster.label(IMPORT, "true");
    leaving.cluster.label(IMPORT, Value::Null);
    eventually("the import has begun", || arriving.network.total_connections() > 0);
    leaving.managed.until("is deleted", |it| it.is_terminating());

    Provisioned::imported(&turn, "healthy");
    [&observed, &leaving, &arriving].iter().for_each(|it| it.network.restore());
    arriving.until_ready();
    leaving.managed.until_gone();
}

#[test]
fn a_cluster_that_the_watched_namespaces_leave_out_is_neither_detached_nor_imported() {
    let turn = FLEET.alone();
    let (hidden, unserved) = (Provisioned::imported(&turn, "hidden"), Provisioned::new(&turn, "unserved"));
    let served = Provisioned::new(&turn, "served");
    let watched =
        [&*hidden.name, unserved.home.get().name(), served.home.get().name(), &served.name].join(",");
    turn.restart(CONTROLLER, &[&format!("--watch-namespaces={watched}")]);
    [&unserved, &served].iter().for_each(|it| drop(it.cluster.label(IMPORT, "true")));

    hidden.managed.until_warning("--watch-namespaces leaves it out");
    unserved.cluster.until_warning("NamespaceNotWatched");
    served.until_ready();
    assert!(!hidden.managed.get().is_terminating() && !unserved.managed.exists());
}
