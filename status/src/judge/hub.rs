//! Providers, control planes and bundles.

use fleetwright_apis::resources::names;
use serde::Deserialize;

use super::{Judgement, Subject, Unused, unreported};
use crate::item::{
    Details,
    State::{Failing, Healthy, Paused, Progressing, Unknown},
};

pub(super) fn provider(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        r#type: String,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        installed_version: Option<String>,
    }
    const STEPS: [&str; 6] = [
        "PreflightCheckPassed",
        "RancherCredentialsSecretMapped",
        "ProviderInstalled",
        "ProviderUpgraded",
        "ConfigSecretSynced",
        "Ready",
    ];
    const WAITS: [&str; 2] = ["WaitingForCoreProviderReady", "NoDeploymentAvailableConditionReason"];
    let ((spec, status), conditions) = (subject.parts::<Spec, Status>()?, &subject.conditions);
    let unmet = || STEPS.iter().filter_map(|step| conditions.when(step, "False"));
    // A provider that is left to the operator shows the generation of the operator's object.
    let is_installed_by_us = subject.annotation("fleetwright.dev/applied").is_some();
    let health = (unmet().find(|it| !WAITS.contains(&&*it.reason)).map(|it| it.means(Failing)))
        .or_else(|| subject.staleness().filter(|_| is_installed_by_us))
        .or_else(|| unmet().next().map(|it| it.means(Progressing)))
        .or_else(|| conditions.any(&["Ready"], "Unknown", Unknown))
        .or_else(|| {
            let ready = conditions.confirm("Ready")?;
            Some(conditions.any(&["CheckLatestVersionTime"], "False", Healthy).unwrap_or(ready))
        })
        .or_else(|| conditions.get("PreflightCheckPassed").map(|_| Progressing.because("Provisioning", "")));
    let details = Details::Provider { r#type: spec.r#type, version: status.installed_version };
    Ok((health.unwrap_or_else(unreported), details))
}

pub(super) fn control_plane(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        replicas: Option<u64>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        version: Option<String>,
        ready_replicas: u64,
        up_to_date_replicas: u64,
    }
    const PAUSED: &str = "cluster.x-k8s.io/paused";
    const HEALTH: [&str; 3] = ["EtcdClusterHealthy", "ControlPlaneComponentsHealthy", "MachinesReady"];
    let ((spec, status), conditions) = (subject.parts::<Spec, Status>()?, &subject.conditions);
    // An activity that is not under way has a message only if something is in its way.
    let hindered = |kind, state| {
        conditions.when(kind, "False").filter(|it| !it.message.is_empty()).map(|it| it.means(state))
    };
    let health = (conditions.any(&["Paused"], "True", Paused))
        .or_else(|| {
            subject
                .annotation(PAUSED)
                .map(|_| Paused.because("Paused", format!("it has the annotation {PAUSED}")))
        })
        .or_else(|| conditions.any(&["CertificatesAvailable"], "False", Failing))
        .or_else(|| hindered("ScalingUp", Failing))
        .or_else(|| conditions.any(&["Initialized"], "False", Progressing))
        .or_else(|| conditions.any(&["Available"], "False", Failing))
        .or_else(|| conditions.any(&["Remediating"], "True", Failing))
        .or_else(|| {
            let unreached = conditions.get(HEALTH[0]).filter(|it| it.reason == "InspectionFailed");
            unreached.map(|it| it.means(Unknown))
        })
        // A server that is joining or leaving is unhealthy for a while.
        .or_else(|| conditions.any(&["RollingOut", "ScalingUp", "ScalingDown"], "True", Progressing))
        .or_else(|| conditions.any(&HEALTH, "False", Failing))
        .or_else(|| conditions.any(&HEALTH, "Unknown", Unknown))
        .or_else(|| subject.staleness())
        .or_else(|| hindered("ScalingDown", Progressing))
        .or_else(|| conditions.any(&["Available"], "Unknown", Unknown))
        .or_else(|| conditions.confirm("Available"));
    let Status { version, ready_replicas, up_to_date_replicas } = status;
    let details = Details::ControlPlane {
        version,
        replicas: spec.replicas.unwrap_or(1),
        ready_replicas,
        up_to_date_replicas,
    };
    Ok((health.unwrap_or_else(unreported), details))
}

pub(super) fn bundle(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        class: String,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        resources: Vec<Unused>,
    }
    const APPLIED: &str = "ResourcesApplied";
    const HEALTHY: &str = "ResourcesHealthy";
    let ((spec, status), conditions) = (subject.parts::<Spec, Status>()?, &subject.conditions);
    let paused = if subject.annotation(names::IGNORE).is_some_and(names::is_truthy) {
        Some(Paused.because("Ignored", format!("it has the annotation {}", names::IGNORE)))
    } else {
        let waits = subject.annotation(names::OPERATION) == Some("wait-for-state");
        waits.then(|| Paused.because("WaitForState", format!("it has the annotation {}", names::OPERATION)))
    };
    let health = (paused.or_else(|| conditions.any(&[APPLIED], "False", Failing)))
        .or_else(|| conditions.any(&[APPLIED], "Progressing", Progressing))
        .or_else(|| conditions.any(&[HEALTHY], "False", Failing))
        .or_else(|| subject.staleness())
        .or_else(|| conditions.any(&["ResourcesProgressing"], "True", Progressing))
        .or_else(|| conditions.any(&[HEALTHY], "Unknown", Progressing))
        .or_else(|| conditions.confirm(APPLIED));
    let class = if spec.class.is_empty() { names::DEFAULT_CLASS.to_owned() } else { spec.class };
    Ok((health.unwrap_or_else(unreported), Details::Bundle { class, objects: status.resources.len() }))
}
