//! Stands in for Open Cluster Management's work agent. It applies nothing, and only reports a status.

use serde_json::{Value, json};

use crate::client::{ApiError, Client};

/// What became of a ManifestWork's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// Workloads are ready, and Jobs and Pods have succeeded.
    Healthy,
    /// Like [`Self::Unready`], but each Deployment still has its old pods, which are ready.
    Updating,
    /// The objects exist, but no replica is ready, and Jobs and Pods still run.
    Unready,
    /// Like [`Self::Unready`], but Pods have failed.
    Crashed,
    /// The cluster refused the objects.
    Refused,
}

impl Report {
    /// Writes this as the status of `work`, for the generation that `work` has.
    pub fn send(self, client: &Client, work: &Value) -> Result<Value, ApiError> {
        let name = work["metadata"]["name"].as_str().unwrap_or_default();
        client.resource_of(work).patch_status(name, &self.status(work))
    }

    pub fn status(self, work: &Value) -> Value {
        let applied = self != Self::Refused;
        let condition = |kind: &str, [if_applied, if_refused]: [&str; 2]| {
            json!({
                "type": kind,
                "status": if applied { "True" } else { "False" },
                "reason": if applied { if_applied } else { if_refused },
                "message": "reported by a stand-in for the work agent",
                "observedGeneration": work["metadata"]["generation"],
                // A fixed time, so that repeating a report changes nothing.
                "lastTransitionTime": work["metadata"]["creationTimestamp"],
            })
        };
        let manifest_status = |(ordinal, manifest): (usize, &Value)| {
            let identity = identify(manifest, ordinal);
            let is_probed = applied && asks_for_feedback(work, &identity);
            json!({
                "conditions": [
                    condition("Applied", ["AppliedManifestComplete", "AppliedManifestFailed"]),
                    condition("Available", ["ResourceAvailable", "ResourceNotAvailable"]),
                ],
                "statusFeedback": if is_probed { json!({"values": self.feedback(manifest)}) } else { json!({}) },
                "resourceMeta": identity,
            })
        };
        let manifests = items(&work["spec"]["workload"]["manifests"]).enumerate().map(manifest_status);
        json!({
            "conditions": [
                condition("Applied", ["AppliedManifestWorkComplete", "AppliedManifestWorkFailed"]),
                condition("Available", ["ResourcesAvailable", "ResourcesNotAvailable"]),
            ],
            "resourceStatus": {"manifests": manifests.collect::<Vec<_>>()},
        })
    }

    /// The well-known values. As in a real status, a count of zero ready replicas is absent.
    fn feedback(self, manifest: &Value) -> Vec<Value> {
        let number =
            |name, value: i64| json!({"name": name, "fieldValue": {"type": "Integer", "integer": value}});
        let text = |name, value| json!({"name": name, "fieldValue": {"type": "String", "string": value}});
        let replicas = manifest["spec"]["replicas"].as_i64().unwrap_or(1);
        match (manifest["kind"].as_str().unwrap_or_default(), self) {
            ("Deployment", Self::Healthy) => {
                ["ReadyReplicas", "Replicas", "AvailableReplicas"].map(|name| number(name, replicas)).into()
            }
            ("Deployment", Self::Updating) => {
                vec![number("ReadyReplicas", replicas), number("Replicas", replicas + 1)]
            }
            ("Deployment", _) => vec![number("Replicas", replicas)],
            ("DaemonSet", Self::Healthy) => ["NumberReady", "DesiredNumberScheduled", "NumberAvailable"]
                .map(|name| number(name, 3))
                .into(),
            ("DaemonSet", _) => vec![number("NumberReady", 0), number("DesiredNumberScheduled", 3)],
            ("Job", Self::Healthy) => vec![text("JobComplete", "True"), number("JobSucceeded", 1)],
            ("Pod", Self::Healthy) => vec![text("PodPhase", "Succeeded")],
            ("Pod", Self::Crashed) => vec![text("PodPhase", "Failed")],
            ("Pod", _) => vec![text("PodPhase", "Running")],
            _ => Vec::new(),
        }
    }
}

fn identify(manifest: &Value, ordinal: usize) -> Value {
    let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (group, version) = text("/apiVersion").split_once('/').unwrap_or(("", text("/apiVersion")));
    json!({
        "ordinal": ordinal,
        "group": group,
        "version": version,
        "kind": text("/kind"),
        "resource": format!("{}s", text("/kind").to_lowercase()),
        "namespace": text("/metadata/namespace"),
        "name": text("/metadata/name"),
    })
}

fn asks_for_feedback(work: &Value, identity: &Value) -> bool {
    items(&work["spec"]["manifestConfigs"]).any(|config| {
        let names = |key| identity[key] == config["resourceIdentifier"][key].as_str().unwrap_or_default();
        ["group", "resource", "namespace", "name"].into_iter().all(names)
            && items(&config["feedbackRules"]).any(|rule| rule["type"] == "WellKnownStatus")
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
