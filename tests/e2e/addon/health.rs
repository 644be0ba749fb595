//! The Available condition, from the feedback in an add-on's works.

use super::harness::*;

const UNAVAILABLE: State = State("Available", "False", "ProbeUnavailable");

/// Reports a healthy work, but with these values for the named workloads.
fn report_feedback(addon: &Addon, workloads: &[(&str, &[(&str, i64)])]) {
    let work = addon.work("c1").until_present();
    let mut status = Report::Healthy.status(&work);
    for manifest in status["resourceStatus"]["manifests"].as_array_mut().unwrap() {
        if let Some((_, values)) =
            workloads.iter().find(|(name, _)| manifest["resourceMeta"]["name"] == *name)
        {
            let value = |(name, value): &(&str, i64)| json!({"name": name, "fieldValue": {"type": "Integer", "integer": value}});
            manifest["statusFeedback"] = json!({"values": values.iter().map(value).collect::<Vec<_>>()});
        }
    }
    set_status(&work, status);
}

fn offer_workloads(addon: &Addon) {
    let deployment = |name, replicas| workload("Deployment", name).with_spec(json!({"replicas": replicas}));
    let manifests = [deployment("deployment", 3), deployment("idle", 0), workload("DaemonSet", "daemons")];
    addon.offer(&["c1"], &addon.template(&manifests), json!({}));
}

#[test]
fn a_deployment_needs_one_ready_replica_and_a_daemon_set_all() {
    let addon = Addon::new();
    offer_workloads(&addon);
    report_feedback(&addon, &[("deployment", &[("ReadyReplicas", 1), ("Replicas", 3)]), ("idle", &[])]);
    addon.on("c1").until_state(AVAILABLE);
    report_feedback(&addon, &[("daemons", &[("NumberReady", 2), ("DesiredNumberScheduled", 3)])]);
    addon.on("c1").until_message(UNAVAILABLE, "Probe addon unavailable with err");
    report_feedback(&addon, &[]);
    addon.on("c1").until_state(AVAILABLE);
    report_feedback(&addon, &[("deployment", &[("Replicas", 3)])]);
    addon.on("c1").until_state(UNAVAILABLE);
}

#[test]
fn every_workload_must_have_been_probed() {
    let addon = Addon::new();
    offer_workloads(&addon);
    report_feedback(&addon, &[("deployment", &[]), ("idle", &[]), ("daemons", &[])]);
    addon
        .on("c1")
        .until_message(State("Available", "Unknown", "NoProbeResult"), "Probe results are not returned");
    report_feedback(&addon, &[("daemons", &[])]);
    addon.settle();
    assert_ne!(condition(&addon.on("c1").get(), AVAILABLE)["status"], "True");
}

#[test]
fn a_work_whose_objects_are_missing_is_not_available() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.report("c1", Report::Refused);
    addon
        .on("c1")
        .until_message(State("Available", "False", "WorkNotApplied"), "a stand-in for the work agent");
}

#[test]
fn probing_pauses_while_the_cluster_is_unreachable() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.on("c1").until_state(AVAILABLE);
    let cluster = addon.managed_cluster("c1").get();
    let reachable = |status| {
        let condition = json!({
            "type": "ManagedClusterConditionAvailable",
            "status": status,
            "reason": "Lease",
            "message": "",
            "lastTransitionTime": cluster["metadata"]["creationTimestamp"],
        });
        set_status(&cluster, json!({"conditions": [condition]}));
    };
    reachable("Unknown");
    addon.settle();
    addon.report("c1", Report::Unready);
    addon.settle();
    assert!(shows(&addon.on("c1").get(), AVAILABLE));
    reachable("True");
    addon.on("c1").until_state(UNAVAILABLE);
}
