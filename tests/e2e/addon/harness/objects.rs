//! Manifests of the add-on API, spelled out here rather than taken from the product.

use fleetwright_testbed::fleet::{ADDON_API, PLACEMENT_API};

use super::*;

pub const GROUP: &str = "addon.open-cluster-management.io";
pub const CONFIGS: &str = "addondeploymentconfigs";
pub const TEMPLATES: &str = "addontemplates";
/// Where an AddOnDeploymentConfig installs unless it says otherwise.
pub const DEFAULT_NAMESPACE: &str = "open-cluster-management-agent-addon";
/// The namespace that the manifests here name.
pub const TEMPLATE_NAMESPACE: &str = "from-template";

/// The object that `manifest` names. It need not exist.
pub fn live(manifest: &Value) -> Live {
    Live::new(hub().client(), manifest)
}

#[track_caller]
pub fn create(manifest: &Value) -> Live {
    hub().client().create(manifest).unwrap();
    live(manifest)
}

/// Merges `status` into that of `object`, as another controller would.
#[track_caller]
pub fn set_status(object: &Value, status: Value) -> Value {
    hub().client().resource_of(object).patch_status(object.name(), &status).unwrap()
}

pub fn config_map(name: &str, value: &str) -> Value {
    cluster_object("v1", "ConfigMap", name).in_namespace(TEMPLATE_NAMESPACE).holding(value)
}

/// A Deployment, DaemonSet or Job with one container, `main`.
pub fn workload(kind: &str, name: &str) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "q.io/a/x:1"}]}});
    cluster_object(if kind == "Job" { "batch/v1" } else { "apps/v1" }, kind, name)
        .in_namespace(TEMPLATE_NAMESPACE)
        .with_spec(json!({"selector": {"matchLabels": labels}, "template": pod}))
}

/// ConfigMap `settings`, which holds the variable `VALUE`, and Deployment `agent`.
pub fn usual_manifests() -> [Value; 2] {
    [config_map("settings", "{{VALUE}}"), workload("Deployment", "agent")]
}

/// The `spec` of an AddOnDeploymentConfig that sets `VALUE`.
pub fn setting(value: &str) -> Value {
    json!({"customizedVariables": [{"name": "VALUE", "value": value}]})
}

impl Addon {
    pub fn template(&self, manifests: &[Value]) -> Value {
        cluster_object(&format!("{GROUP}/v1alpha1"), "AddOnTemplate", &self.name)
            .with_spec(json!({"addonName": self.name, "agentSpec": {"workload": {"manifests": manifests}}}))
    }

    /// An AddOnDeploymentConfig that sets `VALUE`.
    pub fn config(&self, name: &str, value: &str) -> Value {
        cluster_object(ADDON_API, "AddOnDeploymentConfig", name)
            .in_namespace(&self.name)
            .with_spec(setting(value))
    }

    pub fn template_reference(&self) -> Value {
        json!({"group": GROUP, "resource": TEMPLATES, "name": self.name})
    }

    pub fn config_reference(&self, name: &str) -> Value {
        json!({"group": GROUP, "resource": CONFIGS, "namespace": self.name, "name": name})
    }

    pub fn placement(&self, name: &str) -> Value {
        cluster_object(PLACEMENT_API, "Placement", name).in_namespace(&self.name).with_spec(json!({}))
    }

    /// An entry of `installStrategy.placements`.
    pub fn placement_entry(&self, name: &str) -> Value {
        json!({"namespace": self.name, "name": name})
    }

    /// The ClusterManagementAddOn: its template and config `default`, for the clusters of Placement `all`.
    pub fn definition(&self) -> Value {
        cluster_object(ADDON_API, "ClusterManagementAddOn", &self.name).with_spec(json!({
            "defaultConfigs": [self.template_reference(), self.config_reference("default")],
            "installStrategy": {"type": "Placements", "placements": [self.placement_entry("all")]},
        }))
    }

    /// A ManagedClusterAddOn with an empty spec.
    pub fn by_hand(&self, cluster: &str) -> Value {
        cluster_object(ADDON_API, "ManagedClusterAddOn", &self.name)
            .in_namespace(&self.cluster(cluster))
            .with_spec(json!({}))
    }
}
