//! What each kind's conditions mean.

use super::*;
use crate::item::State::{Deleting, Failing, Healthy, Paused, Progressing, Stale, Unknown, Unreadable};

#[track_caller]
fn check(kind: Kind, cases: &[(&str, State, &str)]) {
    for (said, state, reason) in cases {
        assert_eq!(verdict(&item(kind, &object("n/a", said))), (*state, *reason), "{said}");
    }
}

#[test]
fn silence_is_never_health() {
    use Kind::{Bundle, Cluster, ControlPlane, Install, Placement, Provider, Work};
    for kind in [Provider, ControlPlane, Cluster, Install, Placement, Work, Bundle] {
        check(kind, &[("", Stale, "NotReported"), ("Unrelated=True", Stale, "NotReported")]);
    }
    assert_eq!(verdict(&item(Kind::Addon, &addon("a", ""))), (Stale, "NotReported"));
}

#[test]
fn a_provider_fails_for_its_first_unmet_step_unless_that_is_a_wait() {
    const WAIT: &str = "WaitingForCoreProviderReady";
    check(
        Kind::Provider,
        &[
            ("Ready=True", Healthy, ""),
            ("Ready=True; CheckLatestVersionTime=False/UpdateAvailable", Healthy, "UpdateAvailable"),
            ("Ready=False/Down; ProviderInstalled=False/InstallFailed", Failing, "InstallFailed"),
            ("Ready=True; ProviderUpgraded=False/Refused", Failing, "Refused"),
            (&format!("PreflightCheckPassed=False/{WAIT}"), Progressing, WAIT),
            ("PreflightCheckPassed=True", Progressing, "Provisioning"),
            ("Ready=Unknown", Unknown, "Ready"),
        ],
    );
}

#[test]
fn a_control_plane_may_have_an_unhealthy_server_only_while_it_changes() {
    check(
        Kind::ControlPlane,
        &[
            ("Available=True; ScalingUp=False/NotScalingUp", Healthy, ""),
            ("Available=True; EtcdClusterHealthy=False/NotHealthy", Failing, "NotHealthy"),
            ("Available=True; EtcdClusterHealthy=False; RollingOut=True", Progressing, "RollingOut"),
            ("Available=False/NotAvailable; RollingOut=True", Failing, "NotAvailable"),
            ("Available=False; Initialized=False/NotInitialized", Progressing, "NotInitialized"),
            ("Initialized=False; ScalingUp=False/NotScalingUp: no template", Failing, "NotScalingUp"),
            ("Available=True; Remediating=True; ScalingUp=True", Failing, "Remediating"),
            ("Available=True; EtcdClusterHealthy=Unknown/HealthUnknown", Unknown, "HealthUnknown"),
            ("EtcdClusterHealthy=Unknown/InspectionFailed; RollingOut=True", Unknown, "InspectionFailed"),
            ("Available=False; Paused=True", Paused, "Paused"),
        ],
    );
}

#[test]
fn a_cluster_is_as_healthy_as_it_is_available() {
    check(
        Kind::Cluster,
        &[
            ("ManagedClusterConditionAvailable=True", Healthy, ""),
            ("ManagedClusterConditionAvailable=False/Down", Failing, "Down"),
            ("ManagedClusterConditionAvailable=True; Imported=False/NoToken", Failing, "NoToken"),
            ("ManagedClusterConditionAvailable=Unknown/Silent", Unknown, "Silent"),
        ],
    );
    let refused = json!({"metadata": {"name": "a"}, "spec": {"hubAcceptsClient": false}});
    assert_eq!(verdict(&item(Kind::Cluster, &refused)), (Paused, "NotAccepted"));
}

#[test]
fn an_install_need_not_be_available_until_it_is_complete() {
    check(
        Kind::Install,
        &[
            ("Progressing=False/Completed; Available=True", Healthy, ""),
            ("Available=True", Healthy, ""),
            ("Progressing=True/Progressing; Available=False", Progressing, "Progressing"),
            ("Progressing=False/Completed; Available=False/ProbeUnavailable", Failing, "ProbeUnavailable"),
            ("Progressing=False/Completed; Available=Unknown/NoProbeResult", Progressing, "NoProbeResult"),
            ("Progressing=False/Completed; Available=Unknown/LeaseNotFound", Unknown, "LeaseNotFound"),
            ("Progressing=True/WaitingForCanary; Available=True", Progressing, "WaitingForCanary"),
            ("Progressing=True/WaitingForCanary; Available=False/Down", Failing, "Down"),
            ("Progressing=False/Failed; Available=True", Failing, "Failed"),
            ("Available=True; Degraded=True", Failing, "Degraded"),
        ],
    );
}

#[test]
fn a_rollout_is_read_from_its_counts() {
    let going = |selected, share, failed| {
        format!(
            "Progressing=True/Progressing: selected clusters {selected}. configured addons {share} \
            progressing..., {failed} failed 0 timeout."
        )
    };
    for (said, state, reason) in [
        (going("12", "5/12", 0), Progressing, "RollingOut"),
        (going("12", "5/12", 1), Failing, "RolloutFailing"),
        (going("0", "0/0", 0), Healthy, ""),
        (going("3", "0/0", 0), Healthy, ""),
        (going("99999999999999999999", "0/0", 0), Progressing, "Progressing"),
        ("Progressing=False/Completed".into(), Healthy, ""),
        ("Progressing=False/PlacementNotFound".into(), Failing, "PlacementNotFound"),
        ("Progressing=False/Completed; Configured=False/ConfigNotFound".into(), Failing, "ConfigNotFound"),
    ] {
        assert_eq!(verdict(&item(Kind::Addon, &addon("a", &said))), (state, reason), "{said}");
    }
}

#[test]
fn placements_works_and_bundles_fail_for_their_own_reasons() {
    check(
        Kind::Placement,
        &[
            ("PlacementSatisfied=True; PlacementMisconfigured=False", Healthy, ""),
            ("PlacementSatisfied=True; PlacementMisconfigured=True/Misconfigured", Failing, "Misconfigured"),
            ("PlacementSatisfied=False/NoManagedClusterMatched", Progressing, "NoManagedClusterMatched"),
        ],
    );
    check(
        Kind::Work,
        &[("Applied=True", Healthy, ""), ("Applied=True; Available=False/Gone", Failing, "Gone")],
    );
    check(
        Kind::Bundle,
        &[
            ("ResourcesApplied=True; ResourcesHealthy=True; ResourcesProgressing=False", Healthy, ""),
            ("ResourcesHealthy=False/Sick; ResourcesApplied=False/ApplyFailed", Failing, "ApplyFailed"),
            ("ResourcesApplied=True; ResourcesHealthy=False/Sick", Failing, "Sick"),
            ("ResourcesApplied=True; ResourcesHealthy=Unknown/ChecksPending", Progressing, "ChecksPending"),
        ],
    );
}

#[test]
fn metadata_overrides_a_healthy_status() {
    let with = |pointer: &str, key: &str, value: Value| {
        let mut bundle = object("n/a", "ResourcesApplied=True");
        bundle[pointer][key] = value;
        item(Kind::Bundle, &bundle)
    };
    assert_eq!(verdict(&with("status", "observedGeneration", json!(2))), (Healthy, ""));
    assert_eq!(verdict(&with("status", "observedGeneration", json!(1))), (Stale, "NotObserved"));
    assert_eq!(verdict(&with("metadata", "deletionTimestamp", json!(NOW))), (Deleting, "Deleting"));
    let ignored = json!({"resources.gardener.cloud/ignore": "true"});
    assert_eq!(verdict(&with("metadata", "annotations", ignored)), (Paused, "Ignored"));
    assert_eq!(verdict(&with("status", "resources", json!("many"))), (Unreadable, "Undecodable"));
}
