use super::*;
use crate::delivery::{names::Side, status::failed};

#[test]
fn available_follows_the_feedback_of_every_workload() {
    let daemons = || workload("apps/v1", "DaemonSet", "s");
    let idle = patched(deployment("d"), json!({"spec": {"replicas": 0}}));
    for (manifest, feedback, expected) in [
        (deployment("d"), json!({"ReadyReplicas": 1, "Replicas": 3}), "True ProbeAvailable"),
        (deployment("d"), json!({"Replicas": 3}), "False ProbeUnavailable"),
        (deployment("d"), json!({}), "Unknown NoProbeResult"),
        (idle, json!({}), "True ProbeAvailable"),
        (daemons(), json!({"NumberReady": 2, "DesiredNumberScheduled": 3}), "False ProbeUnavailable"),
        (daemons(), json!({"NumberReady": 3, "DesiredNumberScheduled": 3}), "True ProbeAvailable"),
        (config_map("m", ""), json!({}), "True ProbeAvailable"),
    ] {
        let mut hub = Hub::new([manifest]);
        hub.pass();
        hub.report(DEPLOY, "True", feedback.clone());
        hub.pass();
        assert_eq!(hub.says("Available"), expected, "{feedback}");
    }
    let hub = Hub::new([deployment("d"), daemons()]).installed();
    assert_eq!(hub.says("Available"), "Unknown NoProbeResult");
}

#[test]
fn a_work_whose_objects_are_missing_makes_the_add_on_unavailable_unless_the_cluster_is_unreachable() {
    for (is_unreachable, expected) in [(false, "False WorkNotApplied"), (true, "True ProbeAvailable")] {
        let mut hub = Hub::new([deployment("d")]).installed();
        hub.cluster = Some(Cluster { is_unreachable, ..Cluster::default() });
        hub.works.get_mut(DEPLOY).unwrap()["status"]["conditions"][1]["status"] = json!("False");
        hub.pass();
        assert_eq!(hub.says("Available"), expected);
    }
}

#[test]
fn every_work_must_be_applied() {
    let large = |name| config_map(name, &"x".repeat(300 << 10));
    let mut hub = Hub::new([large("a"), large("b")]);
    hub.pass();
    hub.report("c1/addon-a-deploy-1", "True", json!({}));
    hub.pass();
    assert_eq!(hub.says("ManifestApplied"), "");
    hub.report(DEPLOY, "False", json!({}));
    hub.pass();
    assert_eq!(hub.says("ManifestApplied"), "False AddonManifestAppliedFailed");
    assert_eq!(
        hub.plan().works,
        Works::Failed(format!("ManifestWork {DEPLOY} is not applied: said the agent"))
    );
    hub.edit([large("a"), large("b"), config_map("fix", "")]);
    assert_eq!(hub.plan().works, Works::NotReady);
}

#[test]
fn no_condition_flaps_while_a_change_is_delivered() {
    let mut hub = Hub::new([deployment("d")]).installed();
    let before = hub.conditions.clone();
    hub.edit([deployment("d"), deployment("new"), config_map("large", &"x".repeat(400 << 10))]);
    for _ in 0..2 {
        assert_eq!(hub.plan().works, Works::NotReady);
        hub.pass();
        assert_eq!(hub.conditions, before);
    }
    let mut hub = hub.installed();
    assert_eq!(hub.plan().works, Works::Ready);
    assert_eq!(hub.conditions, before);
}

#[test]
fn a_new_hash_with_the_same_content_needs_no_answer_from_the_agent() {
    let mut hub = Hub::new([deployment("d")]).installed();
    hub.edit([deployment("d")]);
    assert_eq!(hub.plan().works, Works::Ready);
    assert_eq!(hub.pass(), ["update c1/addon-a-deploy-0"]);
    assert_eq!(hub.plan().works, Works::Ready);
}

#[test]
fn a_refusal_is_repeated_until_its_step_is_no_longer_wanted() {
    let mut hub = Hub::new([deployment("d")]);
    let verdict = failed(Side::Managed, "denied");
    hub.memory.refusal = Some(Box::new((hub.plan().steps[0].digest(), verdict.clone())));
    for _ in 0..2 {
        let plan = hub.plan();
        assert!(plan.has_steps() && plan.verdicts.contains(&verdict));
        assert_eq!(plan.works, Works::Failed("denied".to_owned()));
    }
    verdict.set(&mut hub.conditions, Timestamp::UNIX_EPOCH);
    hub.edit([deployment("fixed")]);
    assert_eq!(hub.plan().works, Works::NotReady);
    hub.pass();
    assert_eq!(hub.says("ManifestApplied"), "");
}

#[test]
fn the_works_of_an_add_on_with_its_own_controller_are_only_judged() {
    let mut hub = Hub { gate: Gate::Foreign, ..Hub::new([deployment("d")]).installed() };
    hub.change(DEPLOY, json!({"metadata": {"name": "any-name"}}));
    let plan = hub.plan();
    assert!(!plan.has_steps() && plan.verdicts.is_empty());
    assert_eq!(plan.works, Works::Ready);
    hub.edit([]);
    assert_eq!(hub.plan().works, Works::Mismatched);
    hub.change(DEPLOY, json!({"metadata": {"name": "addon-a-pre-delete"}}));
    assert_eq!(hub.plan().works, Works::None);
}
