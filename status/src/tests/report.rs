//! What is made of several objects together.

use super::*;
use crate::{
    item::{
        Details, Installs,
        State::{Failing, Healthy, Progressing, Unknown},
    },
    report::Topic,
};

fn release(key: &str, flags: &[&str], ready: u64) -> (Kind, Value) {
    let (mut deployment, arguments) = (object(key, ""), [&["run"], flags].concat());
    deployment["spec"] = json!({"replicas": 1, "template": {"spec": {"containers": [{"args": arguments}]}}});
    deployment["status"]["readyReplicas"] = ready.into();
    (Kind::Release, deployment)
}

fn held(key: &str) -> (Kind, Value) {
    (Kind::Lease, lease(key, "pod_1", NOW))
}

fn expired(key: &str) -> (Kind, Value) {
    (Kind::Lease, lease(key, "pod_1", "2026-01-01T11:59:44Z"))
}

#[test]
fn each_manager_is_judged_by_the_lease_that_its_flags_name() {
    let named = ["--instance=one", "--instance", "two", "--namespace=b"];
    let alone = ["--leader-elect=false"];
    for (objects, expected) in [
        (vec![], (Failing, "NoManager")),
        (vec![held("a/fleetwright")], (Healthy, "")),
        (vec![(Kind::Lease, lease("a/fleetwright", "pod_1", "2026-01-01T11:59:45Z"))], (Healthy, "")),
        (vec![expired("a/fleetwright")], (Failing, "LeaseExpired")),
        (vec![(Kind::Lease, lease("a/fleetwright", "", NOW))], (Failing, "NoLeader")),
        (vec![release("a/x", &named, 1), held("b/two")], (Healthy, "")),
        (vec![release("a/x", &named, 1), held("a/two"), held("b/one")], (Failing, "NoLease")),
        (
            vec![release("a/x", &["--leader-elect-resource-name=y", "--instance=z"], 1), held("a/y")],
            (Healthy, ""),
        ),
        (
            vec![release("a/x", &[], 1), held("a/fleetwright"), expired("uninstalled/fleetwright")],
            (Healthy, ""),
        ),
        (vec![release("a/x", &alone, 1)], (Healthy, "NoElection")),
        (vec![release("a/x", &alone, 0)], (Failing, "NotRunning")),
    ] {
        let report = report(&objects, &[]);
        let leaders: Vec<_> = report.sections[&Topic::Leaders].items.iter().map(verdict).collect();
        assert_eq!(leaders, [expected], "{objects:?}");
    }
}

#[test]
fn what_cannot_be_read_is_neither_healthy_nor_failing() {
    let objects = [release("a/x", &[], 1), held("a/fleetwright")];
    assert_eq!(report(&objects, &[]).exit_code(), 0);
    for kind in [Kind::Lease, Kind::Release, Kind::Bundle] {
        let report = report(&objects, &[(kind, ApiError::Timeout)]);
        assert_eq!((report.exit_code(), report.state, report.outage), (4, Unknown, None), "{kind:?}");
    }
    assert_eq!(report(&[expired("a/fleetwright")], &[(Kind::Bundle, ApiError::Timeout)]).exit_code(), 3);
}

#[test]
fn an_add_on_counts_its_installs_and_the_selected_clusters_that_have_none() {
    let going = "Progressing=True/Progressing: selected clusters 5. configured addons 2/5 progressing..., \
        0 failed 0 timeout.";
    let mut objects = vec![
        (Kind::Addon, addon("a", going)),
        (Kind::Install, object("one/a", "Available=True")),
        (Kind::Install, object("two/a", "Progressing=True/Progressing")),
        (Kind::Install, object("three/a", "Configured=False")),
    ];
    let summary = |objects: &[(Kind, Value)]| {
        let report = report(objects, &[]);
        let addon = &report.sections[&Topic::Addons].items[0];
        let Details::Addon { installs, .. } = addon.details else { panic!("{addon:?}") };
        (addon.health.state, installs)
    };
    let installs = Installs { total: 5, healthy: 1, unhealthy: 0, progressing: 1, waiting: 3 };
    assert_eq!(summary(&objects), (Progressing, installs));
    objects.push((Kind::Install, object("four/a", "Available=False")));
    assert_eq!(summary(&objects), (Failing, Installs { unhealthy: 1, waiting: 2, ..installs }));
}
