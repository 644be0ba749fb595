use kube::core::SelectorExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Health, assess, pod_counts};

/// Group, kind and an object at generation 2 that is healthy and rolled out.
fn settled() -> Vec<(&'static str, &'static str, Value)> {
    let object = |spec, mut status: Value, conditions: &[(&str, &str)]| {
        status["observedGeneration"] = 2.into();
        status["conditions"] = conditions
            .iter()
            .map(|(name, reason)| json!({"type": name, "status": "True", "reason": reason, "observedGeneration": 2}))
            .collect();
        json!({"metadata": {"generation": 2}, "spec": spec, "status": status})
    };
    let three = json!({"replicas": 3, "selector": {"matchLabels": {"app": "a"}}});
    let counts = json!({"readyReplicas": 3, "updatedReplicas": 3, "availableReplicas": 3});
    let replicated = |conditions| object(three.clone(), counts.clone(), conditions);
    let daemons = object(
        json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%"}}}),
        json!({"desiredNumberScheduled": 10, "currentNumberScheduled": 10, "updatedNumberScheduled": 10}),
        &[],
    );
    let balanced = json!({"loadBalancer": {"ingress": [{"hostname": "a.example"}]}});
    let established = object(json!({}), json!({}), &[("NamesAccepted", ""), ("Established", "")]);
    vec![
        ("apps", "Deployment", replicated(&[("Available", ""), ("Progressing", "NewReplicaSetAvailable")])),
        ("apps", "StatefulSet", replicated(&[])),
        ("apps", "DaemonSet", daemons),
        ("apps", "ReplicaSet", replicated(&[])),
        ("", "ReplicationController", replicated(&[])),
        ("batch", "Job", object(json!({}), json!({}), &[])),
        ("", "Pod", object(json!({}), json!({"phase": "Running"}), &[])),
        ("", "Service", object(json!({"type": "LoadBalancer"}), balanced, &[])),
        ("apiextensions.k8s.io", "CustomResourceDefinition", established),
        ("monitoring.coreos.com", "Prometheus", replicated(&[("Available", ""), ("Reconciled", "")])),
        ("monitoring.coreos.com", "Alertmanager", replicated(&[("Available", ""), ("Reconciled", "")])),
        ("autoscaling.k8s.io", "VerticalPodAutoscaler", object(json!({}), json!({}), &[])),
        ("cert.gardener.cloud", "Certificate", object(json!({}), json!({"state": "Ready"}), &[])),
        ("cert.gardener.cloud", "Issuer", object(json!({}), json!({"state": "Ready"}), &[])),
    ]
}

/// Assesses a settled object after edits such as `spec.replicas=4` or, for a condition,
/// `Available.status=False`. `Available=null` removes the condition.
fn after(kind: &str, edits: &str) -> Health {
    let (group, _, mut object) = settled().into_iter().find(|(_, name, _)| *name == kind).unwrap();
    for (path, value) in edits.split_whitespace().map(|edit| edit.split_once('=').unwrap()) {
        let mut steps = path.split('.').peekable();
        let mut field = &mut object;
        if let Some(name) = steps.next_if(|step| step.starts_with(char::is_uppercase)) {
            let conditions = field["status"]["conditions"].as_array_mut().unwrap();
            conditions.push(json!({"type": name}));
            let index = conditions.iter().position(|condition| condition["type"] == name).unwrap();
            if index + 1 < conditions.len() {
                conditions.pop();
            }
            field = &mut conditions[index];
        }
        *steps.fold(field, |field, step| &mut field[step]) =
            serde_json::from_str(value).unwrap_or_else(|_| value.into());
    }
    assess(group, kind, &object)
}

/// Rows are edits, then the expected causes of "unhealthy" and "progressing"; empty for none.
#[track_caller]
fn assert_rules(kind: &str, rows: &[(&str, &str, &str)]) {
    for (edits, unhealthy, progressing) in [("", "", "")].iter().chain(rows) {
        let health = after(kind, edits);
        let causes = (health.unhealthy.as_deref(), health.progressing.as_deref());
        let expected = |cause: &'_ &str| (!cause.is_empty()).then(|| cause.to_string());
        assert_eq!(
            causes,
            (expected(unhealthy).as_deref(), expected(progressing).as_deref()),
            "{kind} {edits}"
        );
    }
}

const NEW_SPEC: &str = "metadata.generation=3";
const UNSEEN: &str = "its controller has not yet seen generation 3";

#[test]
fn a_deployment_is_judged_by_its_conditions() {
    let stuck = "Progressing is False (Deadline): late";
    assert_rules(
        "Deployment",
        &[
            (NEW_SPEC, UNSEEN, UNSEEN),
            ("Available=null", "it has no Available condition yet", ""),
            ("Available.status=False", "Available is False", ""),
            ("Progressing=null", "", "it has no Progressing condition yet"),
            ("Progressing.reason=ReplicaSetUpdated", "", "Progressing is True (ReplicaSetUpdated)"),
            ("Progressing.status=False Progressing.reason=Deadline Progressing.message=late", stuck, stuck),
            ("ReplicaFailure.status=True", "ReplicaFailure is True", ""),
            ("ReplicaFailure.status=False", "", ""),
        ],
    );
}

#[test]
fn a_rolled_out_deployment_names_the_pods_to_count() {
    let expression = r#"[{"key":"track","operator":"NotIn","values":["canary"]}]"#;
    let edits = format!("spec.selector.matchLabels.role=web spec.selector.matchExpressions={expression}");
    let pods = after("Deployment", &edits).pods.unwrap();
    assert_eq!((pods.replicas, pods.label), (3, Some(("role".into(), "web".into()))));
    let selects = |labels| pods.selector.matches(&serde_json::from_value(labels).unwrap());
    assert!(selects(json!({"app": "a", "role": "web"})));
    assert!(!selects(json!({"role": "web"})));
    assert!(!selects(json!({"app": "a", "role": "web", "track": "canary"})));

    let edits = format!(
        "spec.replicas=null spec.selector.matchLabels=null spec.selector.matchExpressions={expression}"
    );
    let pods = after("Deployment", &edits).pods.unwrap();
    assert_eq!((pods.replicas, pods.label), (1, None));
}

#[test]
fn no_pods_are_counted_during_a_rollout_or_without_a_selector() {
    for edits in [NEW_SPEC, "Progressing.reason=ReplicaSetUpdated", "spec.selector={}", "spec.selector=1"] {
        assert_eq!(after("Deployment", edits).pods, None, "{edits}");
    }
    assert_eq!(after("StatefulSet", "").pods, None);
}

#[test]
fn a_stateful_set_needs_its_replicas_ready_and_updated() {
    assert_rules(
        "StatefulSet",
        &[
            (NEW_SPEC, UNSEEN, UNSEEN),
            ("status.readyReplicas=2", "2 of 3 replicas are ready", ""),
            ("status.updatedReplicas=2", "", "2 of 3 replicas are updated"),
            ("spec.replicas=null status.readyReplicas=null", "0 of 1 replicas are ready", ""),
            ("spec.replicas=0 status.readyReplicas=null status.updatedReplicas=null", "", ""),
        ],
    );
}

#[test]
fn a_daemon_set_may_lack_pods_only_while_it_updates() {
    let updating = "9 of 10 pods are updated";
    let during_update = |edits| format!("status.updatedNumberScheduled=9 {edits}");
    assert_rules(
        "DaemonSet",
        &[
            (NEW_SPEC, UNSEEN, UNSEEN),
            ("status.currentNumberScheduled=9", "9 of 10 pods are scheduled", ""),
            ("status.numberMisscheduled=1", "it has pods on nodes where they do not belong (1)", ""),
            ("status.numberUnavailable=1", "1 of 10 pods are unavailable", ""),
            (&during_update("status.numberUnavailable=2"), "", updating),
            (
                &during_update("status.numberUnavailable=3"),
                "3 of 10 pods are unavailable, and its update allows 2",
                updating,
            ),
            (
                &during_update(
                    "status.numberUnavailable=3 spec.updateStrategy.rollingUpdate.maxUnavailable=3",
                ),
                "",
                updating,
            ),
            (
                &during_update("status.numberUnavailable=1 spec.updateStrategy.type=OnDelete"),
                "1 of 10 pods are unavailable",
                updating,
            ),
        ],
    );
}

#[test]
fn replica_sets_and_replication_controllers_never_progress() {
    for kind in ["ReplicaSet", "ReplicationController"] {
        assert_rules(
            kind,
            &[
                (NEW_SPEC, UNSEEN, ""),
                ("status.readyReplicas=2", "2 of 3 replicas are ready", ""),
                ("spec.replicas=null status.readyReplicas=0", "", ""),
            ],
        );
    }
}

#[test]
fn jobs_pods_services_and_crds_are_judged_whatever_their_generation() {
    assert_rules(
        "Job",
        &[(NEW_SPEC, "", ""), ("Failed.status=False", "", ""), ("Failed.status=True", "Failed is True", "")],
    );
    assert_rules(
        "Pod",
        &[
            (NEW_SPEC, "", ""),
            ("status.phase=Succeeded", "", ""),
            ("status.phase=Pending", "its phase is Pending", ""),
            ("status=null", "it has no phase yet", ""),
        ],
    );
    assert_rules(
        "Service",
        &[
            ("status.loadBalancer.ingress=[]", "its load balancer has no address yet", ""),
            ("status=null spec.type=NodePort", "", ""),
        ],
    );
    assert_rules(
        "CustomResourceDefinition",
        &[
            (NEW_SPEC, "", ""),
            ("NamesAccepted.status=False", "NamesAccepted is False", ""),
            ("Established=null", "it has no Established condition yet", ""),
            ("Terminating.status=True", "Terminating is True", ""),
            ("Terminating.status=False", "", ""),
        ],
    );
}

#[test]
fn prometheus_and_alertmanager_report_a_generation_in_each_condition() {
    for kind in ["Prometheus", "Alertmanager"] {
        assert_rules(
            kind,
            &[
                ("metadata.generation=3 Available.observedGeneration=3", "", UNSEEN),
                ("metadata.generation=3 Reconciled.observedGeneration=3", UNSEEN, ""),
                ("Available.status=Degraded", "Available is Degraded", ""),
                ("Reconciled=null", "", "it has no Reconciled condition yet"),
                ("Reconciled.status=False", "", "Reconciled is False"),
                ("spec.replicas=4", "3 of 4 replicas are available", "3 of 4 replicas are updated"),
            ],
        );
    }
}

#[test]
fn autoscalers_certificates_and_issuers_have_rules() {
    assert_rules(
        "VerticalPodAutoscaler",
        &[
            ("ConfigUnsupported.status=True", "ConfigUnsupported is True", ""),
            ("ConfigUnsupported.status=False", "", ""),
        ],
    );
    for (kind, not_ready) in [("Certificate", "Ready is False"), ("Issuer", "")] {
        assert_rules(
            kind,
            &[
                (NEW_SPEC, "", UNSEEN),
                ("status.state=Error", "its state is Error, not Ready", ""),
                ("status.state=null", "it has no state yet", ""),
                ("Ready.status=False", not_ready, ""),
            ],
        );
    }
}

#[test]
fn a_kind_of_the_same_name_in_another_group_has_no_rule() {
    for (_, kind, _) in settled() {
        assert_eq!(
            assess("cert-manager.io", kind, &json!({"metadata": {"generation": 1}})),
            Health::default()
        );
    }
}

#[test]
fn the_skip_annotation_turns_the_rules_off_only_when_it_is_exactly_true() {
    for (value, skipped) in [("true", true), ("True", false), ("1", false)] {
        let object =
            json!({"metadata": {"annotations": {"resources.gardener.cloud/skip-health-check": value}}});
        assert_eq!(assess("apps", "Deployment", &object) == Health::default(), skipped, "{value}");
    }
}

#[test]
fn dead_pods_do_not_count() {
    let condition =
        |name, status, reason| json!({"conditions": [{"type": name, "status": status, "reason": reason}]});
    for (status, counts) in [
        (json!(null), true),
        (json!({"phase": "Pending"}), true),
        (json!({"phase": "Running", "reason": "NotOutOfcpu"}), true),
        (condition("DisruptionTarget", "False", ""), true),
        (condition("Ready", "False", "ContainersNotReady"), true),
        (condition("Ready", "True", "PodCompleted"), true),
        (json!({"phase": "Succeeded"}), false),
        (json!({"phase": "Failed"}), false),
        (condition("DisruptionTarget", "True", ""), false),
        (condition("Ready", "False", "PodCompleted"), false),
        (json!({"reason": "OutOfcpu"}), false),
        (json!({"reason": "WasEvicted"}), false),
        (json!({"reason": "NodeAffinity"}), false),
        (json!({"reason": "NodeLost"}), false),
        (json!({"reason": "Preempting"}), false),
    ] {
        let terminating = json!({"deletionTimestamp": "2026-01-01T00:00:00Z"});
        assert_eq!(pod_counts(&json!({"metadata": terminating, "status": status})), counts, "{status}");
    }
}

fn pointers(value: &Value, path: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(entries) => entries.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, child)| (n.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(step, child)| pointers(child, format!("{path}/{step}")));
    below.chain([path.clone()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_malformed_object_still_gets_a_verdict_with_a_cause(
        (group, kind, mut object) in prop::sample::select(settled()),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..9_usize), 1..4),
    ) {
        let junk = json!([null, "", "9223372036854775807%", -1, i64::MAX, i64::MIN, 0.5, [1], {}]);
        for (place, choice) in damage {
            let pointer = place.get(&pointers(&object, String::new())).clone();
            *object.pointer_mut(&pointer).unwrap() = junk[choice].clone();
        }
        let health = assess(group, kind, &object);
        prop_assert!(health.unhealthy.iter().chain(&health.progressing).all(|cause| !cause.is_empty()));
        prop_assert!(health.pods.is_none() || health.progressing.is_none());
    }
}
