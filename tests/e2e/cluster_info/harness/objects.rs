//! Manifests of nodes and of what OpenShift keeps about itself.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::ControlPlane;

use super::*;

pub const CONFIG_API: &str = "config.openshift.io/v1";
pub const CLUSTER_ID: &str = "3f1c2b9e-6a54-4d0b-9c1e-7d2a8b5f4e60";
pub const API_URL: &str = "https://api.shop.example.com:6443";
pub const CONSOLE_URL: &str = "https://console.apps.shop.example.com";
pub const ROOT_CA: &str = "the root CA";

pub fn base64(data: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(data)
}

#[track_caller]
pub fn create(plane: &ControlPlane, manifest: &Value) -> Live {
    plane.client().create(manifest).unwrap();
    Live::new(plane.client(), manifest)
}

#[track_caller]
pub fn remove_crd(plane: &ControlPlane, name: &str) {
    let crd = cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name);
    let crd = Live::new(plane.client(), &crd);
    if crd.exists() {
        crd.delete();
        crd.until_gone();
    }
}

pub fn config_map(namespace: &str, name: &str, data: Value) -> Value {
    cluster_object("v1", "ConfigMap", name).in_namespace(namespace).with(json!({"data": data}))
}

pub fn secret(namespace: &str, name: &str, key: &str, value: &str) -> Value {
    cluster_object("v1", "Secret", name).in_namespace(namespace).with(json!({"data": {key: base64(value)}}))
}

/// Ready, with four cores.
pub fn node(name: &str) -> Value {
    cluster_object("v1", "Node", name).labelled("kubernetes.io/hostname", name).with(json!({"status": {
        "capacity": {"cpu": "4", "memory": "16Gi", "pods": "110"},
        "conditions": node_conditions("True", "2024-01-01T00:00:00Z"),
        "nodeInfo": {"architecture": "amd64"},
    }}))
}

pub fn node_conditions(ready: &str, heartbeat: &str) -> Value {
    json!([
        {"type": "MemoryPressure", "status": "False", "lastHeartbeatTime": heartbeat},
        {"type": "Ready", "status": ready, "reason": "Kubelet", "lastHeartbeatTime": heartbeat},
    ])
}

pub trait Node: Manifest {
    fn provided_by(&self, id: &str) -> Value {
        self.with_spec(json!({"providerID": id}))
    }

    fn in_role(&self, role: &str) -> Value {
        self.labelled(&format!("node-role.kubernetes.io/{role}"), "")
    }

    fn with_cores(&self, cpu: &str) -> Value {
        self.with(json!({"status": {"capacity": {"cpu": cpu}}}))
    }

    fn built_for(&self, architecture: &str) -> Value {
        self.with(json!({"status": {"nodeInfo": {"architecture": architecture}}}))
    }
}

impl Node for Value {}

pub fn release(version: &str) -> Value {
    json!({"version": version, "image": format!("registry.example.com/release:{version}")})
}

/// An entry of a ClusterVersion's history. It is `Completed` if it has a year.
pub fn update(version: &str, completed_in: Option<u16>) -> Value {
    let mut entry = release(version).with(json!({"startedTime": "2020-01-01T00:00:00Z", "verified": false}));
    entry["state"] = json!(if completed_in.is_some() { "Completed" } else { "Partial" });
    entry["completionTime"] = json!(completed_in.map(|year| format!("{year}-06-01T00:00:00Z")));
    entry
}

pub fn cluster_version() -> Value {
    let mut status = json!({
        "observedGeneration": 1,
        "versionHash": "hash",
        "desired": release("4.9.1"),
        "history": [update("4.9.1", Some(2022))],
    });
    status["availableUpdates"] = Value::Null;
    let mut object = cluster_object(CONFIG_API, "ClusterVersion", "version")
        .with_spec(json!({"clusterID": CLUSTER_ID, "channel": "stable-4.9"}));
    object["status"] = status;
    object
}

pub fn infrastructure() -> Value {
    let status = json!({"apiServerURL": API_URL, "platformStatus": {"type": "AWS"}});
    cluster_object(CONFIG_API, "Infrastructure", "cluster").with(json!({"spec": {}, "status": status}))
}

pub fn console_config() -> Value {
    let text = format!("kind: ConsoleConfig\nclusterInfo:\n  consoleBaseAddress: {CONSOLE_URL}\n");
    config_map("openshift-console", "console-config", json!({"console-config.yaml": text}))
}

pub fn root_ca() -> Value {
    config_map("kube-public", "kube-root-ca.crt", json!({"ca.crt": ROOT_CA}))
}

/// Fields of an Info's status.
pub fn ocp(fields: Value) -> Value {
    json!({"distributionInfo": {"ocp": fields}})
}
