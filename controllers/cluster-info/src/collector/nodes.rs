//! What is kept of a node, and the list that is made of those. A heartbeat changes neither.

use fleetwright_apply::json::entries;
use fleetwright_apply::quantity;
use fleetwright_runtime::client::RawObject;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::objects::{ROLE, has_role, is_worker};

const LISTED_LABELS: [&str; 7] = [
    "beta.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/role",
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

#[derive(PartialEq)]
pub(super) struct Node {
    /// Its entry in `nodeList`, as JSON.
    entry: Box<str>,
    worker_cores: i64,
    runs_control_plane: bool,
    /// Its cloud's controller has yet to give it a `providerID`.
    awaits_cloud: bool,
    architecture: Box<str>,
    /// Its `providerID`, up to the first colon.
    provider: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    labels: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(rename = "providerID")]
    provider_id: String,
    taints: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: Value,
    conditions: Vec<Condition>,
    node_info: NodeInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeInfo {
    architecture: String,
}

impl Node {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let Object { metadata, spec, status } = raw.parse().ok()?;
        let mut ready = json!({"type": "Ready"});
        if let Some(condition) =
            status.conditions.iter().find(|it| it.r#type == "Ready" && !it.status.is_empty())
        {
            ready["status"] = condition.status.as_str().into();
        }
        let mut entry = json!({"name": metadata.name, "conditions": [ready]});
        let mut keep = |field: &str, from: &Value, is_kept: fn(&str) -> bool| {
            let kept: Map<_, _> = entries(from)
                .filter(|(key, _)| is_kept(key))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect();
            if !kept.is_empty() {
                entry[field] = kept.into();
            }
        };
        keep("labels", &metadata.labels, |key| key.starts_with(ROLE) || LISTED_LABELS.contains(&key));
        keep("capacity", &status.capacity, |key| matches!(key, "cpu" | "memory"));
        Some(Self {
            entry: entry.to_string().as_str().into(),
            worker_cores: quantity::millis(&status.capacity["cpu"])
                .filter(|_| is_worker(&metadata.labels))
                .unwrap_or(0),
            runs_control_plane: has_role(&metadata.labels, &["master", "control-plane"]),
            awaits_cloud: spec
                .taints
                .iter()
                .any(|taint| taint["key"] == "node.cloudprovider.kubernetes.io/uninitialized"),
            architecture: status.node_info.architecture.into(),
            provider: spec.provider_id.split(':').next().unwrap_or("").into(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct NodeCount {
    pub(crate) total: u64,
    pub(crate) listed: u64,
    /// Of all nodes, in thousandths.
    pub(crate) worker_cores: i64,
    /// Some node has all that its cloud will give it.
    pub(crate) any_initialized: bool,
}

/// A cluster's nodes, taken in the order of their names.
#[derive(Default)]
pub(super) struct Nodes {
    pub(super) count: NodeCount,
    /// Of the first node.
    pub(super) architecture: String,
    /// Of the first node that has one.
    pub(super) provider: String,
    pub(super) run_control_plane: bool,
    pub(super) list: Vec<Value>,
    /// The bytes that the list may still take.
    room: usize,
}

impl Nodes {
    pub(super) fn within(bytes: usize) -> Self {
        // A bracket; each entry brings a comma or the other one.
        Self { room: bytes.saturating_sub(1), ..Self::default() }
    }

    pub(super) fn add(&mut self, node: &Node) {
        if self.count.total == 0 {
            self.architecture = node.architecture.to_string();
        }
        if self.provider.is_empty() {
            self.provider = node.provider.to_string();
        }
        self.run_control_plane |= node.runs_control_plane;
        // After one that does not fit none is listed, so the list is always a prefix.
        if self.count.listed == self.count.total && node.entry.len() < self.room {
            self.room -= node.entry.len() + 1;
            self.list.extend(serde_json::from_str(&node.entry).ok());
            self.count.listed += 1;
        }
        self.count.total += 1;
        self.count.any_initialized |= !node.awaits_cloud;
        self.count.worker_cores = self.count.worker_cores.saturating_add(node.worker_cores);
    }
}
