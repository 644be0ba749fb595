//! What a bundle is made of.

use anyhow::Result;
use fleetwright_testbed::{Client, Resource};
use serde_json::{Value, json};

/// The namespace of the ManagedResources and their Secrets.
pub const SOURCE: &str = "bundles";
/// The namespace of the objects in them.
pub const TARGET: &str = "workloads";

const API: &str = "resources.gardener.cloud/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub fn name(bundle: usize) -> String {
    format!("bundle-{bundle:05}")
}

pub fn config_map_name(bundle: usize, number: usize) -> String {
    format!("{}-{number}", name(bundle))
}

pub fn managed_resources(client: &Client) -> Resource {
    client.resource(API, "ManagedResource").within(SOURCE)
}

pub fn managed_resource(bundle: usize) -> Value {
    json!({
        "apiVersion": API,
        "kind": "ManagedResource",
        "metadata": {"name": name(bundle), "namespace": SOURCE},
        "spec": {"secretRefs": [{"name": name(bundle)}]},
    })
}

/// Holds the manifests as one YAML stream.
pub fn secret(bundle: usize) -> Result<Value> {
    let documents = manifests(bundle).iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?;
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name(bundle), "namespace": SOURCE},
        "stringData": {"objects.yaml": documents.join("---\n")},
    }))
}

/// Four ConfigMaps of 2 KB, a Deployment, Secret, ServiceAccount, Service, Role and RoleBinding.
pub fn manifests(bundle: usize) -> Vec<Value> {
    let name = name(bundle);
    let object = |api_version: &str, kind: &str, own_name: &str, mut body: Value| {
        body["apiVersion"] = api_version.into();
        body["kind"] = kind.into();
        body["metadata"] = json!({"name": own_name, "namespace": TARGET, "labels": {"app": name}});
        body
    };
    let config_map = |number| {
        let name = config_map_name(bundle, number);
        object("v1", "ConfigMap", &name, json!({"data": {"settings": two_kilobytes(&name)}}))
    };
    let service =
        json!({"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]});
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "watch"]});
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": TARGET}],
    });
    let mut manifests: Vec<_> = (0..4).map(config_map).collect();
    manifests.extend([
        object("apps/v1", "Deployment", &name, json!({"spec": deployment_spec(bundle)})),
        object("v1", "Secret", &name, json!({"type": "Opaque", "data": {"token": "bm90IGEgc2VjcmV0"}})),
        object("v1", "ServiceAccount", &name, json!({})),
        object("v1", "Service", &name, json!({"spec": service})),
        object(RBAC, "Role", &name, json!({"rules": [rule]})),
        object(RBAC, "RoleBinding", &name, binding),
    ]);
    manifests
}

/// What Kubernetes' own controllers would report of a new Deployment.
pub fn available_status() -> Value {
    json!({
        "observedGeneration": 1,
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": 1,
        "availableReplicas": 1,
        "conditions": [
            {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ],
    })
}

fn deployment_spec(bundle: usize) -> Value {
    let name = name(bundle);
    let container = json!({
        "name": "app",
        "image": "example.invalid/app:1.0",
        "ports": [{"containerPort": 8080}],
        "envFrom": [{"secretRef": {"name": name}}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}},
        "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}],
    });
    let volume = json!({"name": "settings", "configMap": {"name": config_map_name(bundle, 0)}});
    json!({
        "replicas": 1,
        "selector": {"matchLabels": {"app": name}},
        "template": {
            "metadata": {"labels": {"app": name}},
            "spec": {"serviceAccountName": name, "containers": [container], "volumes": [volume]},
        },
    })
}

/// 32 lines of 64 bytes, different for each owner.
fn two_kilobytes(owner: &str) -> String {
    (0..32).map(|line| format!("{:x<63}\n", format!("{owner}.setting-{line:02}="))).collect()
}
