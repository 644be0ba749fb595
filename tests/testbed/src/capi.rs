//! Stands in for Cluster API where only its Clusters and their kubeconfigs matter.

use anyhow::Result;
use serde_json::{Value, json};

use crate::access::Access;
use crate::client::Client;
use crate::control_plane::ControlPlane;
use crate::fleet::open_crd;
pub use crate::rke2::Contract;

/// The label that has a Cluster, or all in a namespace, imported.
pub const IMPORT: &str = "fleetwright.dev/import";

/// Installs Cluster, with a schema that accepts any field.
pub fn install_cluster_crd(hub: &ControlPlane, contract: Contract) -> Result<()> {
    hub.install_crd(&open_crd(contract.api_version(), "Cluster", "clusters", "Namespaced"))
}

/// A Cluster without labels.
pub fn cluster(contract: Contract, namespace: &str, name: &str) -> Value {
    json!({
        "apiVersion": contract.api_version(),
        "kind": "Cluster",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"paused": false},
    })
}

/// The Secret in which Cluster API keeps the administrator's kubeconfig of `cluster`.
pub fn admin_secret(cluster: &Value, kubeconfig: &str) -> Value {
    let name = cluster["metadata"]["name"].as_str().unwrap_or_default();
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "namespace": cluster["metadata"]["namespace"],
            "name": format!("{name}-kubeconfig"),
            "labels": {"cluster.x-k8s.io/cluster-name": name},
        },
        "type": "cluster.x-k8s.io/secret",
        "stringData": {"value": kubeconfig},
    })
}

/// Says whether the control plane of an existing Cluster is available, as the Cluster's version would.
pub fn report_control_plane(client: &Client, cluster: &Value, is_available: bool) -> Result<Value> {
    let status = if cluster["apiVersion"] == Contract::V1Beta1.api_version() {
        json!({"controlPlaneReady": is_available})
    } else {
        let (status, reason) = if is_available { ("True", "Available") } else { ("False", "NotAvailable") };
        json!({"conditions": [{
            "type": "ControlPlaneAvailable",
            "status": status,
            "reason": reason,
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }]})
    };
    let name = cluster["metadata"]["name"].as_str().unwrap_or_default();
    Ok(client.resource_of(cluster).patch_status(name, &status)?)
}

/// Creates `cluster`, in a namespace that exists, as an available one that `admin` leads to.
pub fn create_available(client: &Client, cluster: &Value, admin: &Access) -> Result<Value> {
    client.apply(&admin_secret(cluster, &admin.kubeconfig_text()))?;
    client.create(cluster)?;
    report_control_plane(client, cluster, true)
}
