//! Pods: their own health, and which of them count towards a Deployment.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

use super::status::{Check, Status};

/// A Deployment has rolled out once exactly `replicas` pods in its namespace match `selector` and
/// pass [`pod_counts`]. Its own status leaves out old pods that are still shutting down.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedPods {
    /// The whole selector, expressions included.
    pub selector: Selector,
    /// How many pods there should be.
    pub replicas: usize,
    /// A label that every selected pod has, to look pods up by: the last of `matchLabels` by key.
    pub label: Option<(String, String)>,
}

impl ExpectedPods {
    /// `None` for a selector that the API server would have refused.
    pub(super) fn of(deployment: Status<'_>) -> Option<Self> {
        let selector = LabelSelector::deserialize(&deployment.spec()["selector"]).ok()?;
        let label = selector.match_labels.as_ref().and_then(|labels| labels.last_key_value());
        Some(Self {
            label: label.map(|(key, value)| (key.clone(), value.clone())),
            selector: Selector::try_from(selector).ok().filter(|selector| !selector.selects_all())?,
            replicas: deployment.replicas().try_into().ok()?,
        })
    }
}

/// False for a pod that has finished or been thrown off its node. Such a pod can linger for days.
pub fn pod_counts(pod: &Value) -> bool {
    let status = Status::of(pod);
    let finished = matches!(status.text("phase"), "Succeeded" | "Failed")
        || status.condition("Ready").is_some_and(|c| c["status"] == "False" && c["reason"] == "PodCompleted");
    let reason = status.text("reason");
    let thrown_off = status.condition("DisruptionTarget").is_some_and(|c| c["status"] == "True")
        || reason.starts_with("OutOf")
        || ["Evicted", "NodeAffinity", "NodeLost", "Preempting"].iter().any(|word| reason.contains(word));
    !finished && !thrown_off
}

pub(super) fn phase(status: Status<'_>) -> Check {
    match status.text("phase") {
        "Running" | "Succeeded" => Ok(()),
        "" => Err("it has no phase yet".into()),
        phase => Err(format!("its phase is {phase}")),
    }
}
