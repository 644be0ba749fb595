//! Rules for the built-in kinds that run replicas.

use super::status::{Check, Status, describe};
use super::{ExpectedPods, Health};

pub(super) fn deployment(status: Status<'_>) -> Health {
    let mut health = Health::new(deployment_available(status), deployment_rolled_out(status));
    if health.progressing.is_none() {
        health.pods = ExpectedPods::of(status);
    }
    health
}

fn deployment_available(status: Status<'_>) -> Check {
    status.observed()?;
    status.require("Available", "True")?;
    status.if_present("Progressing", "True")?;
    status.if_present("ReplicaFailure", "False")
}

fn deployment_rolled_out(status: Status<'_>) -> Check {
    status.observed()?;
    let progress = status.reported("Progressing")?;
    if progress["status"] == "True" && progress["reason"] == "NewReplicaSetAvailable" {
        return Ok(());
    }
    Err(describe("Progressing", progress))
}

pub(super) fn stateful_set(status: Status<'_>) -> Health {
    let reached =
        |field, what| status.observed().and_then(|()| status.at_least(field, status.replicas(), what));
    Health::new(
        reached("readyReplicas", "replicas are ready"),
        reached("updatedReplicas", "replicas are updated"),
    )
}

pub(super) fn replica_set(status: Status<'_>) -> Health {
    let wanted = status.spec()["replicas"].as_i64().unwrap_or_default();
    Health::without_rollout(
        status.observed().and_then(|()| status.at_least("readyReplicas", wanted, "replicas are ready")),
    )
}

pub(super) fn daemon_set(status: Status<'_>) -> Health {
    let desired = status.count("desiredNumberScheduled");
    let updated = status.at_least("updatedNumberScheduled", desired, "pods are updated");
    let tolerated = if updated.is_ok() { 0 } else { max_unavailable(status, desired) };
    Health::new(daemons_available(status, desired, tolerated), status.observed().and(updated))
}

fn daemons_available(status: Status<'_>, desired: i64, tolerated: i64) -> Check {
    status.observed()?;
    status.at_least("currentNumberScheduled", desired, "pods are scheduled")?;
    let misscheduled = status.count("numberMisscheduled");
    if misscheduled > 0 {
        return Err(format!("it has pods on nodes where they do not belong ({misscheduled})"));
    }
    match status.count("numberUnavailable") {
        unavailable if unavailable <= tolerated => Ok(()),
        unavailable if tolerated == 0 => Err(format!("{unavailable} of {desired} pods are unavailable")),
        unavailable => {
            Err(format!("{unavailable} of {desired} pods are unavailable, and its update allows {tolerated}"))
        }
    }
}

fn max_unavailable(status: Status<'_>, desired: i64) -> i64 {
    let strategy = &status.spec()["updateStrategy"];
    if strategy["type"] != "RollingUpdate" {
        return 0;
    }
    let limit = &strategy["rollingUpdate"]["maxUnavailable"];
    let percent = || limit.as_str()?.strip_suffix('%')?.parse::<i64>().ok();
    limit.as_i64().or_else(|| Some(percent()?.saturating_mul(desired) / 100)).unwrap_or_default()
}
