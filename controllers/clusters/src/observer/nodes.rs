//! What is kept of a node, and the sums over all of them. A heartbeat changes neither.

use std::collections::BTreeMap;

use fleetwright_apis::cluster_info::detect::NodeSigns;
use fleetwright_apply::quantity;
use fleetwright_runtime::client::RawObject;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

/// So that no cluster can make its ManagedCluster too large to store.
const MAX_RESOURCES: usize = 100;
const MAX_NAME: usize = 317;

/// In thousandths.
type Amounts = Box<[(Box<str>, i64)]>;

#[derive(PartialEq)]
pub(super) struct Node {
    capacity: Amounts,
    /// Zeros while it is cordoned.
    allocatable: Amounts,
    architecture: Box<str>,
    /// Its `providerID`, up to the first colon.
    provider: Box<str>,
    runs_control_plane: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    metadata: Metadata,
    spec: Value,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: BTreeMap<String, Value>,
    allocatable: BTreeMap<String, Value>,
    node_info: Value,
}

impl Node {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let Object { metadata, spec, status } = raw.parse().ok()?;
        let amounts = |given: &BTreeMap<String, Value>| -> Amounts {
            let named = given.iter().filter(|(name, _)| name.len() <= MAX_NAME);
            let read = named.filter_map(|(name, it)| Some((name.as_str().into(), quantity::millis(it)?)));
            read.take(MAX_RESOURCES).collect()
        };
        let has_role = |role| metadata.labels.contains_key(&format!("node-role.kubernetes.io/{role}"));
        let mut allocatable = amounts(&status.allocatable);
        if spec["unschedulable"] == true {
            allocatable.iter_mut().for_each(|(_, amount)| *amount = 0);
        }
        Some(Self {
            capacity: amounts(&status.capacity),
            allocatable,
            architecture: status.node_info["architecture"].as_str().unwrap_or("").into(),
            provider: spec["providerID"].as_str().and_then(|id| id.split(':').next()).unwrap_or("").into(),
            runs_control_plane: has_role("control-plane") || has_role("master"),
        })
    }
}

/// Quantities by the name of their resource.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Resources {
    pub(crate) capacity: BTreeMap<String, String>,
    pub(crate) allocatable: BTreeMap<String, String>,
}

/// A cluster's nodes, taken in the order of their names.
#[derive(Default)]
pub(super) struct Nodes {
    /// The disks of a large cluster, in thousandths of a byte, are more than 64 bits can count.
    sums: [BTreeMap<String, i128>; 2],
    architecture: Option<String>,
    provider: String,
    run_control_plane: bool,
}

impl Nodes {
    pub(super) fn add(&mut self, node: &Node) {
        for (sums, amounts) in self.sums.iter_mut().zip([&node.capacity, &node.allocatable]) {
            for (name, amount) in amounts {
                if let Some(sum) = sums.get_mut(&**name) {
                    *sum += i128::from(*amount);
                } else if sums.len() < MAX_RESOURCES {
                    sums.insert(name.to_string(), (*amount).into());
                }
            }
        }
        self.architecture.get_or_insert_with(|| node.architecture.to_string());
        if self.provider.is_empty() {
            self.provider = node.provider.to_string();
        }
        self.run_control_plane |= node.runs_control_plane;
    }

    pub(super) fn signs(&self) -> NodeSigns<'_> {
        let architecture = self.architecture.as_deref().unwrap_or("");
        NodeSigns { architecture, provider: &self.provider, run_control_plane: self.run_control_plane }
    }

    pub(super) fn resources(&self) -> Resources {
        let [capacity, allocatable] = (self.sums.each_ref())
            .map(|sums| sums.iter().map(|(name, sum)| (name.clone(), spelled(name, *sum))).collect());
        Resources { capacity, allocatable }
    }
}

fn spelled(resource: &str, millis: i128) -> String {
    if millis % 1000 != 0 {
        return format!("{millis}m");
    }
    let is_bytes = ["memory", "ephemeral-storage"].contains(&resource) || resource.starts_with("hugepages-");
    let (mut amount, mut unit) = (millis / 1000, "");
    for larger in ["Ki", "Mi", "Gi", "Ti", "Pi"] {
        if is_bytes && amount != 0 && amount % 1024 == 0 {
            (amount, unit) = (amount / 1024, larger);
        }
    }
    format!("{amount}{unit}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sum(all: impl IntoIterator<Item = Value>) -> Resources {
        let mut nodes = Nodes::default();
        for node in all {
            nodes.add(&Node::of(&RawObject::new(node.to_string()).unwrap()).unwrap());
        }
        nodes.resources()
    }

    #[test]
    fn sums_are_exact_for_the_largest_cluster_and_spelled_as_a_person_would() {
        let capacity = json!({"cpu": "1500m", "memory": "16Gi", "ephemeral-storage": "4Ti", "pods": "128"});
        let total = sum(vec![json!({"status": {"capacity": capacity}}); 5001]).capacity;
        assert_eq!(
            json!(total),
            json!({"cpu": "7501500m", "memory": "80016Gi", "ephemeral-storage": "20004Ti", "pods": "640128"})
        );
    }

    #[test]
    fn a_cluster_cannot_report_any_number_of_resources() {
        let node = |index| json!({"status": {"capacity": {"cpu": 1, format!("example.com/r{index}"): 1}}});
        let total = sum((0..500).map(node)).capacity;
        assert_eq!((total.len(), total["cpu"].as_str()), (MAX_RESOURCES, "500"));
    }
}
