//! What a workload cluster's API server says: asked once, or watched.

use std::{collections::BTreeMap, sync::Arc};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    watch::{Cache, Source},
};
use serde::Deserialize;
use tokio::sync::Notify;

use super::Node;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane=true";
const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
const SERVING: (&str, &str) = ("kube-system", "rke2-serving");

fn serving() -> Query {
    Query::all().named(SERVING.1).metadata_only()
}

#[derive(Clone, PartialEq)]
pub(super) struct Listing {
    /// By name.
    pub(super) nodes: Vec<Node>,
    pub(super) is_serving: bool,
}

impl Listing {
    pub(super) async fn ask(cluster: &Cluster) -> Result<Self, ApiError> {
        let (mut found, mut is_serving) = (Vec::new(), false);
        let (nodes, secrets) = (Resource::nodes(), Resource::secrets());
        let (labelled, named) = (Query::all().labels(CONTROL_PLANE), serving());
        tokio::try_join!(
            cluster.rest().list(&nodes, "", &labelled, |node| Node::read(&node).map(|it| found.push(it))),
            cluster.rest().list(&secrets, SERVING.0, &named, |_| {
                is_serving = true;
                Ok(())
            }),
        )?;
        found.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(Self { nodes: found, is_serving })
    }
}

pub(super) struct Watches {
    /// `None` for one that cannot be decoded, which must not look like one that is gone.
    nodes: Cache<Option<Node>>,
    serving: Cache<()>,
}

impl Watches {
    pub(super) fn start(cluster: &Cluster, changed: &Arc<Notify>) -> Self {
        let (namespaces, query) = (&Namespaces::only([SERVING.0]), Query::all().labels(CONTROL_PLANE));
        let (one, other) = (changed.clone(), changed.clone());
        Self {
            nodes: Cache::new(
                &Source { cluster, resource: &Resource::nodes(), namespaces, query },
                |node| Some(Node::read(node).ok()),
                move |_| one.notify_one(),
            ),
            serving: Cache::new(
                &Source { cluster, resource: &Resource::secrets(), namespaces, query: serving() },
                |_| Some(()),
                move |_| other.notify_one(),
            ),
        }
    }

    /// `None` while either is listing.
    pub(super) fn read(&self) -> Option<Result<Listing, ApiError>> {
        match (self.nodes.progress().now(""), self.serving.progress().now("")) {
            (Some(Err(error)), _) | (_, Some(Err(error))) => return Some(Err(error)),
            (None, _) | (_, None) => return None,
            _ => {}
        }
        let mut nodes = Vec::new();
        self.nodes.for_each("", |key, node| {
            nodes
                .push(node.clone().ok_or_else(|| ApiError::Invalid(format!("Node {key} cannot be decoded"))));
        });
        let is_serving = self.serving.get(&Key::new(SERVING.0, SERVING.1)).is_some();
        Some(nodes.into_iter().collect::<Result<_, _>>().map(|nodes| Listing { nodes, is_serving }))
    }

    /// Completes when either starts or ends a list, or fails.
    pub(super) fn progressed(&self) -> impl Future<Output = ()> + use<> {
        let (nodes, serving) = (self.nodes.progress().changed(), self.serving.progress().changed());
        async {
            tokio::select! {
                () = nodes => {}
                () = serving => {}
            }
        }
    }
}

impl Node {
    /// Takes no time and no version, so a heartbeat changes nothing.
    pub(super) fn read(raw: &RawObject) -> Result<Self, ApiError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Whole {
            metadata: Metadata,
            spec: Spec,
            status: Status,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Spec {
            taints: Vec<Taint>,
        }
        #[derive(Deserialize)]
        struct Taint {
            key: String,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Status {
            conditions: Vec<Condition>,
        }
        #[derive(Deserialize)]
        struct Condition {
            r#type: String,
            status: String,
        }
        let Whole { metadata, spec, status } = raw.parse()?;
        Ok(Self {
            name: raw.key().name().to_owned(),
            uid: raw.uid().to_owned(),
            is_ready: status.conditions.iter().any(|it| it.r#type == "Ready" && it.status == "True"),
            is_unreachable: spec.taints.iter().any(|taint| taint.key == UNREACHABLE),
            is_excluded: metadata.labels.contains_key(EXCLUDED),
            annotations: metadata.annotations,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn node(beat: u32, ready: &str) -> Node {
        let node = json!({
            "metadata": {"name": "a", "uid": "u", "resourceVersion": beat.to_string(), "labels": {EXCLUDED: ""}},
            "spec": {"taints": [{"key": UNREACHABLE, "effect": "NoExecute"}]},
            "status": {"conditions": [
                {"type": "DiskPressure", "status": "True"},
                {"type": "Ready", "status": ready, "lastHeartbeatTime": format!("2030-01-01T00:00:0{beat}Z")},
            ]},
        });
        Node::read(&RawObject::new(node.to_string()).unwrap()).unwrap()
    }

    #[test]
    fn a_heartbeat_is_no_news() {
        let first = node(1, "True");
        assert!(first.is_ready && first.is_unreachable && first.is_excluded);
        assert_eq!(node(2, "True"), first);
        assert_eq!(node(2, "Unknown"), Node { is_ready: false, ..first });
    }
}
