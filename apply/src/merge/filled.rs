//! Fields that a manifest leaves open for Kubernetes or an injector to fill in.

use serde_json::Value;

use super::{keep, keep_if_unset, with_namesakes};
use crate::json;

/// A line break in base64, which manifests put where a CA is to be injected.
const CA_PLACEHOLDER: &str = "Cg==";
/// Admission mounts the ServiceAccount's token under this name and a random suffix.
const TOKEN_VOLUME: &str = "kube-api-access-";
const POD_FIELDS: [&str; 8] = [
    "ephemeralContainers",
    "imagePullSecrets",
    "nodeName",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "serviceAccountName",
];

pub(super) fn keep_filled_in(group: &str, kind: &str, merged: &mut Value, live: &Value) {
    match (group, kind) {
        (
            "admissionregistration.k8s.io",
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
        ) => {
            with_namesakes(merged, live, &["webhooks"], |webhook, live| {
                keep_ca(webhook, live, &["clientConfig"])
            });
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            keep_ca(merged, live, &["spec", "conversion", "webhook", "clientConfig"]);
        }
        ("apiregistration.k8s.io", "APIService")
            if merged["spec"]["insecureSkipTLSVerify"] != true && !merged["spec"]["service"].is_null() =>
        {
            keep_ca(merged, live, &["spec"]);
        }
        ("rbac.authorization.k8s.io", "ClusterRole") if !merged["aggregationRule"].is_null() => {
            keep(merged, live, &["rules"])
        }
        ("", "PersistentVolumeClaim") => {
            keep_if_unset(merged, live, &["spec", "volumeName"]);
            keep_if_unset(merged, live, &["spec", "storageClassName"]);
        }
        ("", "PersistentVolume") => {
            let (wanted, bound) = (&merged["spec"]["claimRef"], &live["spec"]["claimRef"]);
            if json::entries(wanted).all(|(field, value)| bound[field] == *value) {
                keep(merged, live, &["spec", "claimRef"]);
            }
        }
        ("", "Secret") if merged["type"] == "kubernetes.io/service-account-token" => {
            ["ca.crt", "namespace", "token"]
                .into_iter()
                .for_each(|key| keep_if_unset(merged, live, &["data", key]));
        }
        ("", "Secret") if json::label(merged, "resources.gardener.cloud/purpose") == "token-requestor" => {
            ["token", "bundle.crt"].into_iter().for_each(|key| keep_if_unset(merged, live, &["data", key]));
        }
        ("", "Namespace") => keep(merged, live, &["spec", "finalizers"]),
        ("", "Pod") => keep_admitted(merged, live),
        _ => {}
    }
}

fn keep_ca(merged: &mut Value, live: &Value, path: &[&str]) {
    let Some(config) = json::at_mut(merged, path).filter(|config| config.is_object()) else { return };
    let injected = &json::at(live, path)["caBundle"];
    if matches!(json::text(&config["caBundle"]), "" | CA_PLACEHOLDER) && !injected.is_null() {
        json::set(config, &["caBundle"], injected);
    }
}

/// A Pod's spec is all but immutable, so an update must repeat what was added when it was created.
fn keep_admitted(merged: &mut Value, live: &Value) {
    POD_FIELDS.into_iter().for_each(|field| keep_if_unset(merged, live, &["spec", field]));
    let is_token = |item: &Value| json::text(&item["name"]).starts_with(TOKEN_VOLUME);
    append_missing(merged, live, &["spec", "volumes"], is_token);
    append_missing(merged, live, &["spec", "tolerations"], |_| true);
    for list in ["containers", "initContainers"] {
        with_namesakes(merged, live, &["spec", list], |container, live| {
            append_missing(container, live, &["volumeMounts"], is_token);
        });
    }
}

fn append_missing(merged: &mut Value, live: &Value, path: &[&str], chosen: impl Fn(&Value) -> bool) {
    let wanted = json::items(json::at(merged, path));
    let is_wanted = |item: &Value| {
        wanted.contains(item) || wanted.iter().any(|w| !w["name"].is_null() && w["name"] == item["name"])
    };
    let missing = json::items(json::at(live, path)).iter().filter(|item| chosen(item) && !is_wanted(item));
    let all: Vec<Value> = wanted.iter().chain(missing).cloned().collect();
    if all.len() > wanted.len() {
        json::set(merged, path, &Value::Array(all));
    }
}
