//! Two replicas and one Lease.

use std::sync::{Mutex, mpsc};

use fleetwright_testbed::{Proxy, Signal, Verdict};
use serde_json::json;

use super::*;

/// Longer than any test waits, so that nothing here passes because a Lease ran out or was polled.
const NEVER: [&str; 3] = [
    "--leader-elect-lease-duration=3h",
    "--leader-elect-renew-deadline=2h",
    "--leader-elect-retry-period=1h",
];
const BRIEF: [&str; 3] = [
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=250ms",
];

fn lease(site: &Site) -> Live {
    site.live(&site.object("coordination.k8s.io/v1", "Lease", "fleetwright"))
}

fn start_as(launch: Launch, timing: [&str; 3], role: &str) -> Manager {
    let manager = launch.args(timing).start().unwrap();
    until_controller(&manager, role);
    manager
}

fn leads(manager: &Manager) -> Option<f64> {
    manager.metrics().unwrap().sum("leader_election_master_status", &[("name", "fleetwright")])
}

#[test]
fn a_standby_keeps_warm_writes_nothing_and_takes_over_as_soon_as_the_leader_stops() {
    let site = Site::new();
    let map = site.config_map("a");
    let mut leader = start_as(replica(&site, "a").0, NEVER, "running");
    site.deploy(&[&map]);
    let ((launch, second), began) = (replica(&site, "b"), site.mark());
    let standby = start_as(launch, NEVER, "standby");
    let requests = |since| site.cluster.audit().requests(&second.user, since).unwrap();
    eventually("the standby watches the applied kind", || {
        requests(began).iter().any(|request| request.verb == "watch" && request.resource == "configmaps")
    });
    site.live(&map).set_value("edited");
    site.live(&map).until_value("original");
    assert!(requests(began).iter().all(|request| matches!(request.verb.as_str(), "get" | "list" | "watch")));
    assert_eq!((leads(&leader), leads(&standby)), (Some(1.0), Some(0.0)));

    let handover = site.mark();
    assert!(leader.stop().unwrap().success());

    site.live(&map).set_value("edited");
    site.live(&map).until_value("original");
    assert_eq!(
        (leads(&standby), lease(&site).get()["spec"]["leaseTransitions"].take()),
        (Some(1.0), json!(1))
    );
    assert!(requests(handover).iter().all(|request| request.verb != "list"), "{:#?}", requests(handover));
}

#[test]
fn a_standby_takes_over_from_a_leader_that_was_killed() {
    let site = Site::new();
    let mut leader = start_as(replica(&site, "a").0, BRIEF, "running");
    let _standby = replica(&site, "b").0.args(BRIEF).start().unwrap();

    leader.signal(Signal::SIGKILL).unwrap();

    site.deploy(&[&site.config_map("a")]);
}

#[test]
fn a_leader_that_cannot_renew_stands_by_before_its_lease_can_expire_and_later_leads_again() {
    let site = Site::new();
    let (_, access) = replica(&site, "a");
    let proxy = Proxy::start(access.server).unwrap();
    let timing = [NEVER[0], BRIEF[1], BRIEF[2]];
    let manager = start_as(launch_as(&site, &access.via(proxy.address())), timing, "running");

    proxy.freeze();
    until_controller(&manager, "standby");
    assert_eq!((leads(&manager), manager.probe("/healthz").unwrap().0), (Some(0.0), 200));
    let bundle = site.bundle("app").create(&[&site.config_map("a")]);
    proxy.restore();

    bundle.until_applied();
}

#[test]
fn a_leader_that_was_paused_past_its_lease_writes_nothing_when_it_wakes() {
    let site = Site::new();
    let ((launch, first), map) = (replica(&site, "a"), site.config_map("a"));
    let mut paused = start_as(launch, BRIEF, "running");
    let bundle = site.deploy(&[&map]);
    paused.signal(Signal::SIGSTOP).unwrap();
    let mut successor = start_as(replica(&site, "b").0, NEVER, "running");
    // With the successor out of the way too, only the old leader could do this work.
    successor.signal(Signal::SIGKILL).unwrap();
    successor.wait().unwrap();
    bundle.write(&[&map.holding("new")]);
    let mark = site.mark();

    paused.signal(Signal::SIGCONT).unwrap();

    eventually("it has seen the work, and stands by", || {
        let waiting = paused.metrics().unwrap().sum("workqueue_depth", &[("controller", "managed-resource")]);
        waiting == Some(1.0) && leads(&paused) == Some(0.0)
    });
    let requests = site.cluster.audit().requests(&first.user, mark).unwrap();
    assert!(!requests.iter().any(|request| request.is_write()), "{requests:#?}");
    assert_eq!(site.live(&map).value(), "original");
}

#[test]
fn a_leader_stands_by_when_it_sees_another_holder_and_leaves_that_lease_alone() {
    let site = Site::new();
    let mut manager = start_as(replica(&site, "a").0, NEVER, "running");

    lease(&site)
        .edit(json!({"spec": {"holderIdentity": "other", "renewTime": "2001-01-01T00:00:00.000000Z"}}));

    until_controller(&manager, "standby");
    assert!(manager.stop().unwrap().success());
    assert_eq!(lease(&site).get()["spec"]["holderIdentity"], "other");
}

#[test]
fn a_deleted_lease_is_made_again_by_its_holder() {
    let site = Site::new();
    let _leader = start_as(replica(&site, "a").0, [NEVER[0], NEVER[1], BRIEF[2]], "running");
    let _standby = start_as(replica(&site, "b").0, NEVER, "standby");
    let before = lease(&site).get();

    lease(&site).delete();

    let after = lease(&site).until("is new", |lease| lease["metadata"]["uid"] != before["metadata"]["uid"]);
    assert_eq!(after["spec"]["holderIdentity"], before["spec"]["holderIdentity"]);
}

/// Sends SIGTERM while the creation of a Service hangs in admission, which the sender ends.
fn stop_during_a_pass(site: &Site, timeout: &str) -> (Manager, Bundle, (mpsc::Sender<()>, impl Sized)) {
    let mut manager =
        start_as(replica(site, "a").0.args([format!("--shutdown-timeout={timeout}")]), NEVER, "running");
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let slow = site.intercept(&["CREATE"], &["services"], move |_| {
        let _ = released.lock().unwrap().recv();
        Verdict::Allow
    });
    let bundle = site.bundle("app").create(&[&site.service("slow")]);
    slow.first_request_for("slow");
    manager.signal(Signal::SIGTERM).unwrap();
    (manager, bundle, (release, slow))
}

#[test]
fn a_leader_finishes_its_pass_before_it_releases_the_lease() {
    let site = Site::new();
    let (mut manager, bundle, (release, _slow)) = stop_during_a_pass(&site, "1h");
    eventually("it is no longer ready", || {
        manager.probe("/readyz").unwrap().1.contains("[-]shutdown failed")
    });
    assert_ne!(lease(&site).get()["spec"]["holderIdentity"], "");

    drop(release);

    assert!(manager.wait().unwrap().success());
    bundle.assert_state(APPLIED);
    assert_eq!(lease(&site).get()["spec"]["holderIdentity"], "");
}

#[test]
fn a_pass_that_outlasts_the_shutdown_timeout_is_cancelled() {
    let site = Site::new();
    let (mut manager, _, _hanging) = stop_during_a_pass(&site, "0s");

    assert!(manager.wait().unwrap().success());
    assert!(manager.log().contains("cancelling"));
    assert_eq!(lease(&site).get()["spec"]["holderIdentity"], "");
}

#[test]
fn without_election_there_is_no_lease() {
    let site = Site::new();
    let _manager = replica(&site, "a").0.args(["--leader-elect=false"]).start().unwrap();

    site.deploy(&[&site.config_map("a")]);

    assert!(!lease(&site).exists());
}
