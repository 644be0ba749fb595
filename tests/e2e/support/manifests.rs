//! Small valid manifests, and ways to vary and read them.

use serde_json::{Value, json};

use super::Site;

pub trait Manifest: Sized {
    /// A copy with a JSON merge patch applied.
    fn with(&self, patch: Value) -> Value;

    fn name(&self) -> &str;
    fn uid(&self) -> &str;
    fn version(&self) -> &str;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn finalizers(&self) -> Vec<&str>;
    fn is_terminating(&self) -> bool;

    /// The first container of the pod template.
    fn container(&self) -> &Value;

    fn labelled(&self, key: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"labels": {key: value}}}))
    }

    fn annotated(&self, key: &str, value: &str) -> Value {
        self.with(json!({"metadata": {"annotations": {key: value}}}))
    }

    fn in_namespace(&self, namespace: &str) -> Value {
        self.with(json!({"metadata": {"namespace": namespace}}))
    }

    /// Sets the `value` key of a ConfigMap.
    fn holding(&self, value: &str) -> Value {
        self.with(json!({"data": {"value": value}}))
    }

    fn with_spec(&self, patch: Value) -> Value {
        self.with(json!({"spec": patch}))
    }

    fn with_pod_spec(&self, patch: Value) -> Value {
        self.with_spec(json!({"template": {"spec": patch}}))
    }

    fn with_container(&self, patch: Value) -> Value {
        self.with_pod_spec(json!({"containers": [self.container().with(patch)]}))
    }
}

impl Manifest for Value {
    fn with(&self, patch: Value) -> Value {
        let Value::Object(patch) = patch else { return patch };
        let mut merged = self.as_object().cloned().unwrap_or_default();
        for (key, value) in patch {
            let old = merged.remove(&key).unwrap_or_default();
            if !value.is_null() {
                merged.insert(key, old.with(value));
            }
        }
        merged.into()
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap()
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].as_str().unwrap()
    }

    fn version(&self) -> &str {
        self["metadata"]["resourceVersion"].as_str().unwrap()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn finalizers(&self) -> Vec<&str> {
        items(&self["metadata"]["finalizers"]).iter().filter_map(Value::as_str).collect()
    }

    fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    fn container(&self) -> &Value {
        &self["spec"]["template"]["spec"]["containers"][0]
    }
}

/// The items of a list that may be absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A YAML stream with a two-line document for each manifest.
pub fn stream(manifests: &[&Value]) -> String {
    manifests.iter().map(|manifest| format!("---\n{manifest}\n")).collect()
}

pub fn brotli(data: &[u8]) -> Vec<u8> {
    let parameters = brotli::enc::BrotliEncoderParams { quality: 1, ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut &*data, &mut compressed, &parameters).unwrap();
    compressed
}

pub fn cluster_object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

/// A namespaced CRD that accepts any fields. The first version is the stored one.
pub fn open_crd(group: &str, kind: &str, plural: &str, versions: &[&str]) -> Value {
    let version = |name: &&str| {
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let storage = *name == versions[0];
        json!({"name": name, "served": true, "storage": storage, "schema": schema, "subresources": {"status": {}}})
    };
    cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"))
        .annotated("api-approved.kubernetes.io", "unapproved, for tests")
        .with_spec(json!({
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions.iter().map(version).collect::<Vec<_>>(),
        }))
}

pub fn claim_spec(size: &str) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}})
}

fn pod_template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}})
}

fn job_spec(name: &str) -> Value {
    json!({"template": pod_template(name).with_spec(json!({"restartPolicy": "Never"}))})
}

/// Manifests in the site's namespace.
impl Site {
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Value {
        cluster_object(api_version, kind, name).in_namespace(&self.namespace)
    }

    pub fn config_map(&self, name: &str) -> Value {
        self.object("v1", "ConfigMap", name).holding("original")
    }

    pub fn secret(&self, name: &str) -> Value {
        self.object("v1", "Secret", name).with(json!({"data": {"value": "b3JpZ2luYWw="}}))
    }

    pub fn service(&self, name: &str) -> Value {
        let ports = json!([{"name": "http", "port": 80}]);
        self.object("v1", "Service", name).with_spec(json!({"selector": {"app": name}, "ports": ports}))
    }

    pub fn claim(&self, name: &str) -> Value {
        self.object("v1", "PersistentVolumeClaim", name).with_spec(claim_spec("1Gi"))
    }

    pub fn pod(&self, name: &str, app: &str) -> Value {
        self.object("v1", "Pod", name).with(pod_template(app))
    }

    /// A Deployment, StatefulSet, DaemonSet or ReplicaSet.
    pub fn workload(&self, kind: &str, name: &str) -> Value {
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
        self.object("apps/v1", kind, name).with_spec(spec)
    }

    pub fn deployment(&self, name: &str) -> Value {
        self.workload("Deployment", name).with_spec(json!({"replicas": 1}))
    }

    /// With one claim template, `data`.
    pub fn stateful_set(&self, name: &str) -> Value {
        let claims = json!([{"metadata": {"name": "data"}, "spec": claim_spec("1Gi")}]);
        let spec = json!({"replicas": 1, "serviceName": name, "volumeClaimTemplates": claims});
        self.workload("StatefulSet", name).with_spec(spec)
    }

    pub fn job(&self, name: &str) -> Value {
        self.object("batch/v1", "Job", name).with_spec(job_spec(name))
    }

    pub fn cron_job(&self, name: &str) -> Value {
        let spec = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": job_spec(name)}});
        self.object("batch/v1", "CronJob", name).with_spec(spec)
    }

    pub fn autoscaler(&self, api_version: &str, kind: &str, name: &str) -> Value {
        let target = json!({"apiVersion": api_version, "kind": kind, "name": name});
        self.object("autoscaling/v2", "HorizontalPodAutoscaler", name)
            .with_spec(json!({"scaleTargetRef": target, "maxReplicas": 9}))
    }

    /// Named like the namespace, since it is cluster-scoped.
    pub fn cluster_role(&self) -> Value {
        cluster_object("rbac.authorization.k8s.io/v1", "ClusterRole", &self.namespace)
    }

    /// The CRD of [`Self::widget`], in an API group of this site's own.
    pub fn widget_crd(&self) -> Value {
        open_crd(&format!("{}.example.com", self.namespace), "Widget", "widgets", &["v1", "v2"])
    }

    pub fn widget(&self, name: &str) -> Value {
        self.object(&format!("{}.example.com/v1", self.namespace), "Widget", name)
            .with_spec(json!({"size": 1}))
    }

    /// What a small application consists of.
    pub fn ten_objects(&self) -> Vec<Value> {
        let rbac = |kind| self.object("rbac.authorization.k8s.io/v1", kind, "web");
        let mut objects = Vec::from(["one", "two", "three", "four"].map(|name| self.config_map(name)));
        objects.extend([
            self.deployment("web"),
            self.secret("web"),
            self.object("v1", "ServiceAccount", "web"),
            self.service("web"),
            rbac("Role")
                .with(json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]})),
            rbac("RoleBinding").with(json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "web"},
                "subjects": [{"kind": "ServiceAccount", "name": "web", "namespace": self.namespace}],
            })),
        ]);
        objects
    }
}
