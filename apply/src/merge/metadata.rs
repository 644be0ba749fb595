//! Metadata stays live, except for labels, annotations and the owners that a manifest names.

use serde_json::{Map, Value};

use super::{KeyRules, Rules};
use crate::json;

/// Removing one of these would start a fight with a controller of Kubernetes or of the cloud.
const MAINTAINED_BY_OTHERS: [&str; 8] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.template.generation",
    "kubernetes.io/metadata.name",
    "kubernetes.io/service-account.uid",
    "loadbalancer.openstack.org",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
];

pub(super) fn is_maintained_by_others(key: &str) -> bool {
    MAINTAINED_BY_OTHERS.iter().any(|prefix| key.starts_with(prefix))
}

pub(super) fn merge(wanted: &Value, live: &Value, rules: &Rules<'_>) -> Value {
    // A write without managedFields keeps the stored ones.
    let kept = json::entries(live).filter(|(field, _)| *field != "managedFields");
    let mut merged = Value::Object(kept.map(|(field, value)| (field.clone(), value.clone())).collect());
    for (field, rules) in [("labels", &rules.labels), ("annotations", &rules.annotations)] {
        json::set(&mut merged, &[field], &merge_keys(&wanted[field], &live[field], rules));
    }
    if !json::items(&wanted["ownerReferences"]).is_empty() {
        json::set(&mut merged, &["ownerReferences"], &wanted["ownerReferences"]);
    }
    merged
}

fn merge_keys(wanted: &Value, live: &Value, rules: &KeyRules<'_>) -> Value {
    let still_as_applied = |key: &str, value: &Value| {
        rules.applied.and_then(|keys| keys.get(key)).is_some_and(|was| value == was)
    };
    let kept =
        json::entries(live).filter(|(key, value)| rules.tolerates(key) && !still_as_applied(key, value));
    let merged: Map<String, Value> =
        kept.chain(json::entries(wanted)).map(|(k, v)| (k.clone(), v.clone())).collect();
    if merged.is_empty() { Value::Null } else { Value::Object(merged) }
}
