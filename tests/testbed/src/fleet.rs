//! Stands in for Open Cluster Management's registration and placement controllers, and for their CRDs.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client::Client;
use crate::control_plane::ControlPlane;
use crate::tools::parse_yaml;
use crate::wait::{PATIENCE, wait_until};

pub const ADDON_API: &str = "addon.open-cluster-management.io/v1beta1";
pub const CLUSTER_API: &str = "cluster.open-cluster-management.io/v1";
pub const PLACEMENT_API: &str = "cluster.open-cluster-management.io/v1beta1";
pub const WORK_API: &str = "work.open-cluster-management.io/v1";
/// Where add-ons' agents run unless they say otherwise.
pub const AGENT_NAMESPACE: &str = "open-cluster-management-agent-addon";

const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";
const CLUSTERS_PER_DECISION: usize = 100;

const KINDS: [(&str, &str, &str); 4] = [
    (CLUSTER_API, "ManagedCluster", "Cluster"),
    (PLACEMENT_API, "Placement", "Namespaced"),
    (PLACEMENT_API, "PlacementDecision", "Namespaced"),
    (WORK_API, "ManifestWork", "Namespaced"),
];

/// Installs ManagedCluster, Placement, PlacementDecision and ManifestWork: from the folder `real` of
/// `*_<plural>.crd.yaml` files if it exists, else with schemas that accept any field.
pub fn install_fleet_crds(hub: &ControlPlane, real: Option<&Path>) -> Result<()> {
    let files = real.and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let files: Vec<_> = files.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    for (api_version, kind, scope) in KINDS {
        let plural = format!("{}s", kind.to_lowercase());
        match files.iter().find(|file| file.to_string_lossy().ends_with(&format!("_{plural}.crd.yaml"))) {
            Some(file) => hub.install_crds(file)?,
            None => hub.install_crd(&open_crd(api_version, kind, &plural, scope))?,
        }
    }
    Ok(())
}

pub(crate) fn open_crd(api_version: &str, kind: &str, plural: &str, scope: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                "subresources": {"status": {}},
            }],
        },
    })
}

/// Creates an accepted ManagedCluster and its namespace.
pub fn create_cluster(client: &Client, name: &str) -> Result<Value> {
    client.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))?;
    Ok(client.create(&json!({
        "apiVersion": CLUSTER_API,
        "kind": "ManagedCluster",
        "metadata": {"name": name},
        "spec": {"hubAcceptsClient": true},
    }))?)
}

/// Clusters that a Placement selects. Its index is its position among the groups.
pub struct DecisionGroup {
    /// May be empty.
    pub name: String,
    pub clusters: Vec<String>,
}

/// Writes the decisions of an existing Placement, each group sorted and split by hundreds, then its status.
pub fn decide(client: &Client, namespace: &str, name: &str, groups: &[DecisionGroup]) -> Result<()> {
    let placements = client.resource(PLACEMENT_API, "Placement").within(namespace);
    let decisions = client.resource(PLACEMENT_API, "PlacementDecision").within(namespace);
    let owner = json!({
        "apiVersion": PLACEMENT_API,
        "kind": "Placement",
        "name": name,
        "uid": placements.get(name)?["metadata"]["uid"],
        "controller": true,
    });
    let mut written = Vec::new();
    let mut summaries = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let mut selected = group.clusters.clone();
        selected.sort();
        let selected: Vec<_> =
            selected.iter().map(|name| json!({"clusterName": name, "reason": ""})).collect();
        let first = written.len();
        // An empty group has one empty decision.
        for part in selected.chunks(CLUSTERS_PER_DECISION).chain(selected.is_empty().then_some(&[][..])) {
            let decision = format!("{name}-decision-{}", written.len() + 1);
            let labels = json!({
                PLACEMENT_LABEL: name,
                "cluster.open-cluster-management.io/decision-group-index": index.to_string(),
                "cluster.open-cluster-management.io/decision-group-name": group.name,
            });
            decisions.apply(&json!({
                "apiVersion": PLACEMENT_API,
                "kind": "PlacementDecision",
                "metadata": {"name": decision, "labels": labels, "ownerReferences": [owner]},
            }))?;
            decisions.patch_status(&decision, &json!({"decisions": part}))?;
            written.push(decision);
        }
        summaries.push(json!({
            "decisionGroupIndex": index,
            "decisionGroupName": group.name,
            "decisions": written[first..],
            "clusterCount": selected.len(),
        }));
    }
    for decision in decisions.clone().labelled(&format!("{PLACEMENT_LABEL}={name}")).list()? {
        let decision = decision["metadata"]["name"].as_str().unwrap_or_default();
        if !written.iter().any(|kept| kept == decision) {
            decisions.delete(decision)?;
        }
    }
    let total: usize = groups.iter().map(|group| group.clusters.len()).sum();
    placements
        .patch_status(name, &json!({"numberOfSelectedClusters": total, "decisionGroups": summaries}))?;
    Ok(())
}

/// Writes ConfigMap `kube-public/cluster-info`, as kubeadm would.
pub fn publish_address(hub: &ControlPlane) -> Result<()> {
    let clusters = parse_yaml(&hub.admin().kubeconfig_text())?.remove(0)["clusters"].take();
    let kubeconfig = json!({"apiVersion": "v1", "kind": "Config", "clusters": clusters});
    let info = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": "kube-public", "name": "cluster-info"},
        "data": {"kubeconfig": kubeconfig.to_string()},
    });
    // The API server makes that namespace a moment after it is ready.
    wait_until("the address is published", PATIENCE, || hub.client().apply(&info)).map(drop)
}

/// Reports the one pod of this generation of a Deployment as ready, as controllers and a kubelet would.
pub fn report_ready(client: &Client, deployment: &Value) -> Result<Value> {
    let status = json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": 1,
        "availableReplicas": 1,
    });
    let name = deployment["metadata"]["name"].as_str().unwrap_or_default();
    Ok(client.resource_of(deployment).patch_status(name, &status)?)
}

/// Runs kubectl as a pod would that has mounted an add-on's hub kubeconfig.
pub fn as_agent(hub: &ControlPlane, secret: &Value, arguments: &[&str]) -> Result<String> {
    let volume = tempfile::tempdir()?;
    for (key, value) in secret["data"].as_object().into_iter().flatten() {
        std::fs::write(volume.path().join(key), BASE64_STANDARD.decode(value.as_str().unwrap_or_default())?)?;
    }
    let kubeconfig = format!("--kubeconfig={}", volume.path().join("kubeconfig").display());
    hub.kubectl().run([kubeconfig.as_str()].iter().chain(arguments))
}
