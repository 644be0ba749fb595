//! An install's Progressing condition, which is also all the state that a rollout has. Pure.

use fleetwright_apis::addon::v1beta1::{AddOnConfig, ManagedClusterAddOnStatus};
use jiff::Timestamp;

use crate::{
    delivery::Works,
    rollout::State,
    verdict::{self, Verdict},
};

pub(crate) const PROGRESSING: &str = "Progressing";
pub(crate) const COMPLETED: &str = "Completed";
pub(crate) const WAITING_FOR_CANARY: &str = "WaitingForCanary";
pub(crate) const FAILED: &str = "Failed";
pub(crate) const UNSUPPORTED: &str = "ConfigurationUnsupported";

/// What the condition depends on, besides the status.
pub(crate) struct Facts<'a> {
    pub(crate) own: &'a [AddOnConfig],
    pub(crate) is_hosted: bool,
    pub(crate) works: &'a Works,
    pub(crate) require_available: bool,
}

pub(crate) fn judge(status: &ManagedClusterAddOnStatus, facts: &Facts<'_>) -> Verdict {
    let stopped = |reason, message: &str| Verdict::new(PROGRESSING, "False", reason, message);
    let moving = |detail| Verdict::new(PROGRESSING, "True", PROGRESSING, format!("progressing... {detail}"));
    let condition = |kind| verdict::find(&status.conditions, kind);
    let is_supported = |config: &&AddOnConfig| {
        status
            .supported_configs
            .iter()
            .any(|kind| kind.group == config.group && kind.resource == config.resource)
    };
    if let Some(AddOnConfig { group, resource, .. }) = facts.own.iter().find(|config| !is_supported(config)) {
        return stopped(
            UNSUPPORTED,
            &format!("Configuration with gvr {group}/{resource} is not supported for this addon"),
        );
    }
    let mut applied = ["ManifestApplied", "HostingManifestApplied"].into_iter().filter_map(condition);
    let unwritten = applied.find(|it| it.status == "False" && it.reason == "ManifestWorkApplyFailed");
    match (facts.works, unwritten) {
        (Works::Failed(cause), _) => stopped(FAILED, cause),
        (_, Some(unwritten)) => stopped(FAILED, &unwritten.message),
        _ if condition("ManifestApplied").is_none() => {
            stopped("WaitingForManifestApplied", "Waiting for ManagedClusterAddOn ManifestApplied condition")
        }
        _ if facts.is_hosted && condition("HostingManifestApplied").is_none() => stopped(
            "WaitingForHostingManifestApplied",
            "Waiting for ManagedClusterAddOn HostingManifestApplied condition",
        ),
        (Works::None, _) => moving("no addon works"),
        (Works::Mismatched, _) => moving("mca and work configs mismatch"),
        (Works::NotReady, _) => moving("work is not ready"),
        _ if facts.require_available && !verdict::is_true(&status.conditions, "Available") => {
            moving("addon is not available")
        }
        (Works::PartlyReady, _) if facts.require_available => moving("not every pod is ready"),
        (Works::Ready | Works::PartlyReady, _) => stopped(COMPLETED, "completed with no errors."),
    }
}

pub(crate) fn waiting_for_canary() -> Verdict {
    Verdict::new(
        PROGRESSING,
        "True",
        WAITING_FOR_CANARY,
        "Waiting for its turn, which comes after the mandatory decision groups",
    )
}

/// How far an install is with the configs that its status names.
pub(crate) fn state(status: &ManagedClusterAddOnStatus) -> State {
    let condition = verdict::find(&status.conditions, PROGRESSING);
    // Without a condition, no clock has started.
    let (since, reason) =
        condition.map_or((Timestamp::MAX, ""), |it| (it.last_transition_time.0, it.reason.as_str()));
    let failed = reason == FAILED;
    match reason {
        _ if status.config_references.iter().any(|it| it.last_applied_config != it.desired_config) => {
            State::InFlight { since, failed }
        }
        COMPLETED => State::Completed { since },
        _ => State::Relapsed { since, failed },
    }
}
