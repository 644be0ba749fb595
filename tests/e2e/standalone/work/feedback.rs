//! Values and conditions that rules ask for.

use super::*;

const SYNC_FAILED: State = State("StatusFeedbackSynced", "False", "StatusFeedbackSyncFailed");
const COMPLETE: State = State("Complete", "True", "ConditionRuleEvaluated");

#[test]
fn feedback_follows_the_cluster_and_the_rules() {
    let scene = Scene::start();
    let app = scene.deployment("app");
    let work = scene.deliver(
        "app",
        &[&app],
        configs(&[(&app, json!({"feedbackRules": [{"type": "WellKnownStatus"}]}))]),
    );
    for ready in [1, 2] {
        scene.live(&app).report(json!({"replicas": 2, "readyReplicas": ready}));
        let expected = json!({"type": "Integer", "integer": ready});
        work.until("has the count", |work| feedback(work, 0, "ReadyReplicas") == expected);
    }

    work.edit(json!({"spec": configs(&[(&app, asking_for("Own", ".status.conditions[?(@.type==\"Own\")].reason"))])}));
    assert_eq!(feedback(&work.until_current(APPLIED), 0, "ReadyReplicas"), Value::Null);
    scene.live(&app).report(json!({"conditions": [{"type": "Own", "status": "True", "reason": "Because"}]}));
    work.until("has the reason", |work| feedback(work, 0, "Own")["string"] == "Because");
}

#[test]
fn a_rule_that_cannot_be_followed_is_reported_and_stops_nothing() {
    let scene = Scene::start();
    let (secret, map) = (scene.object("v1", "Secret", "s").holding("aHVudGVyMg=="), scene.config_map("m"));
    let rules =
        json!({"conditionRules": [{"type": "CEL", "condition": "Ready", "celExpressions": ["true"]}]});
    let options = configs(&[
        (&secret, asking_for("Value", ".data.value")),
        (&map, asking_for("All", "..value").with(rules)),
    ]);
    let work = scene.deliver("app", &[&secret, &map], options).get();

    assert_mentions(message(&entry(&work, 0), SYNC_FAILED), &["could reveal a Secret"]);
    assert!(!work["status"].to_string().contains("aHVudGVyMg"));
    assert!(shows(&entry(&work, 1), SYNC_FAILED));
    let invalid = State("Ready", "Unknown", "ConditionRuleInvalid");
    assert!(shows(&work, invalid) && message(&work, invalid).contains("CEL are not supported"));
}

#[test]
fn a_complete_object_is_not_run_again_and_its_work_expires() {
    let scene = Scene::start();
    let pod = scene
        .object("v1", "Pod", "once")
        .with_spec(json!({"containers": [{"name": "main", "image": "app:1"}]}));
    let account = scene.object("v1", "ServiceAccount", "default");
    let config = json!({
        "feedbackRules": [{"type": "WellKnownStatus"}],
        "conditionRules": [{"type": "WellKnownConditions", "condition": "Complete"}],
    });
    let work = scene.deliver("once", &[&pod, &account], configs(&[(&pod, config)]));
    work.assert_state(State("Complete", "False", "ConditionRuleEvaluated"));

    scene.live(&pod).report(json!({"phase": "Succeeded"}));
    work.until_current(COMPLETE);
    scene.live(&pod).delete();
    let after = work.until_current(NOT_AVAILABLE);
    assert!(shows(&after, COMPLETE) && !scene.live(&pod).exists());
    assert_eq!(feedback(&after, 0, "PodPhase")["string"], "Succeeded");

    let expiring_after = |seconds| json!({"deleteOption": {"ttlSecondsAfterFinished": seconds}});
    let mistyped = pod.with(json!({"apiVersion": "v2"}));
    let unplaced = pod.with(json!({"metadata": {"name": "next", "namespace": null}}));
    work.edit(listing(&[&mistyped, &unplaced, &account]).with_spec(expiring_after(0)));
    assert!(shows(&work.until_current(NOT_APPLIED), COMPLETE));
    work.edit(listing(&[&pod, &account]).with_spec(expiring_after(3600)));
    assert!(!work.until_current(COMPLETE).is_terminating() && !scene.live(&pod).exists());
    work.edit(json!({"spec": expiring_after(2)}));
    work.until_gone();
    assert!(!scene.live(&account).exists());
}
