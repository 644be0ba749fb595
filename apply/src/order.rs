//! In which order objects are applied and deleted.

use serde_json::Value;

use crate::{ObjectRef, json};

/// What others depend on comes first. Kinds that are not listed follow, alphabetically.
const KINDS: [&str; 33] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

/// Sort by this to get the order of applying.
pub fn apply_rank<'a>(object: &ObjectRef<'a>) -> (usize, &'a str, &'a str) {
    (KINDS.iter().position(|kind| *kind == object.kind).unwrap_or(KINDS.len()), object.kind, object.name)
}

/// Where a kind that runs pods has its pod template. A Pod is its own.
pub(crate) fn pod_template_path(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    match (group, kind) {
        ("", "Pod") => Some(&[]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("", "ReplicationController")
        | ("batch", "Job")
        | ("apps" | "extensions", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet") => {
            Some(&["spec", "template"])
        }
        _ => None,
    }
}

/// Whether a kind runs pods, and so must be gone before what those pods use is deleted.
pub fn is_workload(object: &ObjectRef<'_>) -> bool {
    pod_template_path(object.group(), object.kind).is_some()
}

/// When an object is deleted, among others.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Stage {
    /// Resources whose CRD goes too. Their operator is likely among the workloads, and must finalize them.
    Operands,
    /// With them go other custom resources, and what makes the API server call their pods: left
    /// behind, that would block every other deletion.
    Workloads,
    Rest,
}

impl Stage {
    pub(crate) fn of(object: &ObjectRef<'_>, goes_with_its_crd: bool) -> Self {
        match (object.group(), object.kind) {
            _ if goes_with_its_crd => Self::Operands,
            ("apiregistration.k8s.io", "APIService")
            | (
                "admissionregistration.k8s.io",
                "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
            ) => Self::Workloads,
            (group, _) if is_workload(object) || (group.contains('.') && !group.ends_with(".k8s.io")) => {
                Self::Workloads
            }
            _ => Self::Rest,
        }
    }
}

/// Whether the pods of `manifest`, which is the workload `workload`, mount, read or run as `used`.
pub fn uses(workload: &ObjectRef<'_>, manifest: &Value, used: &ObjectRef<'_>) -> bool {
    let fields: &[(&str, &str)] = match (used.group(), used.kind) {
        ("", "ConfigMap") => &[("configMap", "name"), ("configMapRef", "name"), ("configMapKeyRef", "name")],
        ("", "Secret") => &[
            ("secret", "secretName"),
            ("secret", "name"),
            ("secretRef", "name"),
            ("secretKeyRef", "name"),
            ("imagePullSecrets", "name"),
        ],
        ("", "ServiceAccount") => &[("spec", "serviceAccountName")],
        ("", "PersistentVolumeClaim") => &[("persistentVolumeClaim", "claimName")],
        _ => return false,
    };
    let template = pod_template_path(workload.group(), workload.kind).map(|path| json::at(manifest, path));
    workload.namespace == used.namespace
        && template.is_some_and(|template| mentions(template, "", fields, used.name))
}

fn mentions(value: &Value, parent: &str, fields: &[(&str, &str)], name: &str) -> bool {
    json::items(value).iter().any(|item| mentions(item, parent, fields, name))
        || json::entries(value).any(|(key, value)| {
            (value == name && fields.contains(&(parent, key))) || mentions(value, key, fields, name)
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object<'a>(api_version: &'a str, kind: &'a str, name: &'a str) -> ObjectRef<'a> {
        ObjectRef { api_version, kind, namespace: "n", name }
    }

    #[test]
    fn known_kinds_come_in_their_order_then_the_rest_by_kind_and_name() {
        let expected = [
            ("Namespace", "z"),
            ("ConfigMap", "a"),
            ("ConfigMap", "b"),
            ("CustomResourceDefinition", "a"),
            ("Deployment", "a"),
            ("ValidatingWebhookConfiguration", "a"),
            ("Aardvark", "z"),
            ("Zebra", "a"),
        ];
        let mut sorted = expected;
        sorted.reverse();
        sorted.sort_by_key(|(kind, name)| apply_rank(&object("v1", kind, name)));
        assert_eq!(sorted, expected);
    }

    #[test]
    fn a_workload_uses_only_what_its_pods_refer_to() {
        let manifest = json!({"spec": {"template": {"spec": {
            "serviceAccountName": "account",
            "containers": [{"name": "app", "envFrom": [{"secretRef": {"name": "token"}}]}],
            "volumes": [{"name": "app", "projected": {"sources": [{"configMap": {"name": "settings"}}]}}],
        }}}});
        let uses =
            |kind, name| uses(&object("apps/v1", "Deployment", "app"), &manifest, &object("v1", kind, name));
        assert!(
            uses("ConfigMap", "settings") && uses("Secret", "token") && uses("ServiceAccount", "account")
        );
        assert!(!uses("ConfigMap", "app") && !uses("ConfigMap", "token") && !uses("Service", "app"));
    }
}
