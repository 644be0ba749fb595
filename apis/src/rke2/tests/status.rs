//! The old status, derived or kept.

use super::*;

const EARLY: &str = "2026-01-01T00:00:00Z";

/// From `Type Status Reason`.
fn condition(text: &str) -> Value {
    let [name, status, reason] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    json!({"type": name, "status": status, "reason": reason, "message": "why", "lastTransitionTime": EARLY})
}

fn shown(version: Version, status: Value) -> Value {
    to(version, &with(&control_plane(), "status", status))["status"].take()
}

/// Each as `Type Status Reason Severity`.
fn old_conditions(new: &[&str]) -> Vec<String> {
    let status = json!({"conditions": new.iter().copied().map(condition).collect::<Vec<_>>()});
    let old = shown(V1Beta1, status.clone())["conditions"].take();
    assert_eq!(shown(V1Alpha1, status)["conditions"], old);
    let line = |old: &Value| {
        assert_eq!(old["lastTransitionTime"], EARLY);
        assert_eq!(old["message"] == "why", old["status"] != "True");
        let words = ["type", "status", "reason", "severity"].map(|field| old[field].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    items(&old).map(line).collect()
}

#[test]
fn each_old_condition_follows_from_its_successor() {
    for (new, old) in [
        ("Available True Available", "Available True"),
        ("Available False WaitingForRKE2Server", "Available False WaitingForRKE2Server Info"),
        ("Available False NotAvailable", "Available False NotAvailable Warning"),
        ("CertificatesAvailable True Available", "CertificatesAvailable True"),
        (
            "CertificatesAvailable False InternalError",
            "CertificatesAvailable False CertificateGenerationFailed Warning",
        ),
        (
            "CertificatesAvailable Unknown InternalError",
            "CertificatesAvailable False CertificateGenerationFailed Warning",
        ),
        ("MachinesReady True NoReplicas", "MachinesReady True"),
        ("MachinesReady False NotReady", "MachinesReady False NotReady Warning"),
        ("MachinesReady Unknown ReadyUnknown", "MachinesReady Unknown ReadyUnknown"),
        ("MachinesUpToDate True UpToDate", "MachinesSpecUpToDate True"),
        ("MachinesUpToDate False NotUpToDate", "MachinesSpecUpToDate False RollingUpdateInProgress Warning"),
        ("MachinesUpToDate Unknown UpToDateUnknown", "MachinesSpecUpToDate Unknown UpToDateUnknown"),
        ("ScalingUp False NotScalingUp", "Resized True"),
        ("ScalingUp True ScalingUp", "Resized False ScalingUp Warning"),
        ("ScalingUp Unknown WaitingForReplicasSet", "Resized Unknown WaitingForReplicasSet"),
        ("ScalingDown True ScalingDown", "Resized False ScalingDown Warning"),
        ("Deleting True WaitingForMachineDeletion", "Resized False Deleting Info"),
        ("ControlPlaneComponentsHealthy True Healthy", "ControlPlaneComponentsHealthy True"),
        (
            "ControlPlaneComponentsHealthy False NotHealthy",
            "ControlPlaneComponentsHealthy False ControlPlaneComponentsUnhealthy Error",
        ),
        (
            "ControlPlaneComponentsHealthy Unknown HealthUnknown",
            "ControlPlaneComponentsHealthy Unknown ControlPlaneComponentsUnknown",
        ),
        (
            "ControlPlaneComponentsHealthy Unknown InspectionFailed",
            "ControlPlaneComponentsHealthy Unknown ControlPlaneComponentsInspectionFailed",
        ),
        ("EtcdClusterHealthy True Healthy", "EtcdClusterHealthyCondition True"),
        (
            "EtcdClusterHealthy False NotHealthy",
            "EtcdClusterHealthyCondition False EtcdClusterUnhealthy Error",
        ),
        (
            "EtcdClusterHealthy Unknown HealthUnknown",
            "EtcdClusterHealthyCondition Unknown EtcdClusterUnknown",
        ),
        (
            "EtcdClusterHealthy Unknown InspectionFailed",
            "EtcdClusterHealthyCondition Unknown EtcdClusterInspectionFailed",
        ),
    ] {
        let mut all = old_conditions(&[new]);
        all.retain(|line| !line.starts_with("Ready "));
        assert_eq!(all, [old]);
    }
    let newer = [
        "Initialized True X",
        "RollingOut True X",
        "Remediating True X",
        "Paused True X",
        "Deleting False X",
    ];
    assert_eq!(old_conditions(&newer), [""; 0]);
}

#[test]
fn ready_is_the_worst_of_four_old_conditions() {
    let calm = ["Available True X", "MachinesReady True X", "MachinesUpToDate True X", "ScalingDown False X"];
    for (others, ready) in [
        (&["EtcdClusterHealthy False NotHealthy", "CertificatesAvailable False X"][..], "Ready True"),
        (&["MachinesReady Unknown ReadyUnknown"], "Ready Unknown ReadyUnknown"),
        (&["Available False WaitingForRKE2Server"], "Ready False WaitingForRKE2Server Info"),
        (
            &["Available False WaitingForRKE2Server", "ScalingUp True ScalingUp"],
            "Ready False ScalingUp Warning",
        ),
        (&["MachinesUpToDate False NotUpToDate"], "Ready False RollingUpdateInProgress Warning"),
        (&["ScalingDown True ScalingDown", "Deleting True DeletionCompleted"], "Ready False Deleting Info"),
    ] {
        let is_replaced = |calm: &str| others.iter().any(|it| it.split(' ').next() == calm.split(' ').next());
        let all: Vec<_> = calm.iter().filter(|it| !is_replaced(it)).chain(others).copied().collect();
        assert_eq!(old_conditions(&all)[0], ready);
    }
}

#[test]
fn the_old_counts_and_flags_follow_from_the_new() {
    let counts = json!({"readyReplicas": 2, "availableReplicas": 1, "upToDateReplicas": 3});
    let common =
        json!({"replicas": 4, "selector": "a=b", "observedGeneration": 7, "availableServerIPs": ["::1"]});
    let joined = |parts: [&Value; 2]| {
        Value::from_iter(parts.into_iter().flat_map(entries).map(|(k, v)| (k, v.clone())))
    };
    let new = with(&joined([&counts, &common]), "initialization.controlPlaneInitialized", true);
    let new = with(&new, "version", RELEASE);
    let derived = json!({"initialized": true, "ready": true, "readyReplicas": 2, "updatedReplicas": 3, "unavailableReplicas": 2});
    let alpha = joined([&derived, &common]);
    assert_eq!(shown(V1Alpha1, new.clone()), alpha);
    assert_eq!(shown(V1Beta1, new.clone()), with(&with(&alpha, "v1beta2", counts), "version", RELEASE));
    assert_eq!(shown(V1Beta1, with(&new, "readyReplicas", 0))["ready"], false);
    assert_eq!(shown(V1Beta1, with(&new, "initialization", Value::Null))["ready"], false);
}

#[test]
fn an_old_providers_status_stays_whole_until_the_controller_removes_what_is_deprecated() {
    let status = json!({
        "initialized": true, "ready": true, "replicas": 3, "readyReplicas": 3, "failureMessage": "once",
        "conditions": [{"type": "Resized", "status": "True", "lastTransitionTime": EARLY}],
    });
    let new = to(V1Beta2, &with(&object(Kind::ControlPlane, V1Alpha1, json!({})), "status", status.clone()));
    assert_eq!(new["status"]["initialization"]["controlPlaneInitialized"], true);
    assert_eq!(new["status"]["conditions"], Value::Null, "old conditions would not pass the new schema");
    assert_eq!(to(V1Beta1, &new)["status"], status);
    assert_eq!(
        to(V1Beta1, &with(&new, "status.deprecated", Value::Null))["status"]["failureMessage"],
        Value::Null
    );
}

#[test]
fn an_edit_of_a_derived_status_keeps_all_of_it() {
    let new =
        json!({"replicas": 3, "readyReplicas": 3, "conditions": [condition("Available True Available")]});
    let edited =
        with(&to(V1Alpha1, &with(&control_plane(), "status", new.clone())), "status.failureReason", "Broken");
    let back = to(V1Beta2, &edited);
    assert_eq!(with(&back["status"], "deprecated", Value::Null), new);
    assert_eq!(to(V1Alpha1, &back)["status"], edited["status"]);
}

#[test]
fn a_config_shows_its_deprecated_conditions_in_the_old_versions() {
    let (new, old) = ([condition("Ready False NotReady")], [condition("DataSecretAvailable False Waiting")]);
    let status = json!({
        "initialization": {"dataSecretCreated": true},
        "dataSecretName": "data",
        "conditions": new,
        "deprecated": {"v1beta1": {"conditions": old}},
    });
    let config = with(&object(Kind::Config, V1Beta2, json!({})), "status", status);
    let alpha = json!({"ready": true, "dataSecretName": "data", "conditions": old});
    assert_eq!(to(V1Alpha1, &config)["status"], alpha);
    assert_eq!(to(V1Beta1, &config)["status"], with(&alpha, "v1beta2.conditions", new));
}
