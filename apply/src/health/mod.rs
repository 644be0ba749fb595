//! Whether a live object is healthy, and whether it is still rolling out.

mod custom;
mod pods;
mod status;
mod workloads;

#[cfg(test)]
mod tests;

use serde_json::Value;

pub use pods::{ExpectedPods, pod_counts};
use status::{Check, Status};

/// With the value `true` on a live object, no rule applies to it.
const SKIP_ANNOTATION: &str = "resources.gardener.cloud/skip-health-check";

/// The verdict on one object. The default is healthy and rolled out.
///
/// The texts hold only the cause, and do not change while the object does not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// Why the object is not healthy.
    pub unhealthy: Option<String>,
    /// Why its rollout is not finished.
    pub progressing: Option<String>,
    /// For a Deployment that reports a finished rollout: the pods that would confirm it.
    pub pods: Option<ExpectedPods>,
}

impl Health {
    fn new(healthy: Check, rolled_out: Check) -> Self {
        Self { unhealthy: healthy.err(), progressing: rolled_out.err(), pods: None }
    }

    fn without_rollout(healthy: Check) -> Self {
        Self::new(healthy, Ok(()))
    }
}

/// Judges a live object by the rule for its kind. A kind without a rule only has to exist.
pub fn assess(group: &str, kind: &str, object: &Value) -> Health {
    if object["metadata"]["annotations"][SKIP_ANNOTATION] == "true" {
        return Health::default();
    }
    let status = Status::of(object);
    match (group, kind) {
        ("apps" | "extensions", "Deployment") => workloads::deployment(status),
        ("apps" | "extensions", "StatefulSet") => workloads::stateful_set(status),
        ("apps" | "extensions", "DaemonSet") => workloads::daemon_set(status),
        ("apps" | "extensions", "ReplicaSet") | ("", "ReplicationController") => {
            workloads::replica_set(status)
        }
        ("batch", "Job") => Health::without_rollout(status.if_present("Failed", "False")),
        ("", "Pod") => Health::without_rollout(pods::phase(status)),
        ("", "Service") => Health::without_rollout(service(status)),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Health::without_rollout(definition(status)),
        ("monitoring.coreos.com", "Prometheus" | "Alertmanager") => custom::monitoring(status),
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => {
            Health::without_rollout(status.if_present("ConfigUnsupported", "False"))
        }
        ("cert.gardener.cloud", "Certificate") => custom::certificate(status),
        ("cert.gardener.cloud", "Issuer") => custom::issuer(status),
        _ => Health::default(),
    }
}

fn service(status: Status<'_>) -> Check {
    let has_address = !status.field("loadBalancer")["ingress"][0].is_null();
    if status.spec()["type"] == "LoadBalancer" && !has_address {
        return Err("its load balancer has no address yet".into());
    }
    Ok(())
}

fn definition(status: Status<'_>) -> Check {
    status.require("NamesAccepted", "True")?;
    status.require("Established", "True")?;
    status.if_present("Terminating", "False")
}
