//! One desired object.

use base64::{Engine, engine::general_purpose::STANDARD};
use fleetwright_runtime::links::digest;
use serde_json::Value;

use crate::json;

/// What a server sets, and an exported object still carries. The namespace goes in the URL.
const SERVER_SET: [&str; 9] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "namespace",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Annotations in which Kubernetes counts revisions. Setting one would start a fight.
const COUNTERS: [&str; 2] = ["deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"];

/// A manifest as compact JSON, which takes a tenth of the memory of a value tree.
pub struct Manifest {
    json: Box<str>,
    digest: u64,
}

impl Manifest {
    /// Drops the status and what servers set, and writes a Secret's `stringData` as the server stores it.
    pub fn new(mut object: Value) -> Self {
        json::set(&mut object, &["status"], &Value::Null);
        for field in SERVER_SET {
            json::set(&mut object, &["metadata", field], &Value::Null);
        }
        for counter in COUNTERS {
            json::set(&mut object, &["metadata", "annotations", counter], &Value::Null);
        }
        if object["apiVersion"] == "v1" && object["kind"] == "Secret" {
            encode_string_data(&mut object);
        }
        let json: Box<str> = object.to_string().into();
        Self { digest: digest(&json), json }
    }

    /// The object, decoded again.
    pub fn value(&self) -> Value {
        // Cannot fail: it was a value before, and the decoder limits nesting and keys.
        json::from_str(&self.json).unwrap_or_default()
    }

    /// The length of its JSON.
    pub fn size(&self) -> usize {
        self.json.len()
    }

    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }
}

fn encode_string_data(secret: &mut Value) {
    let encode = |(key, value): (&String, &Value)| {
        let text = if value.is_null() { "" } else { value.as_str()? };
        Some((key.clone(), Value::from(STANDARD.encode(text))))
    };
    // Anything but a map of strings is left for the server to refuse.
    let encoded: Option<Vec<_>> =
        secret["stringData"].as_object().and_then(|map| map.iter().map(encode).collect());
    if let Some(encoded) = encoded
        && let Some(data) = json::map_at(secret, &["data"])
    {
        data.extend(encoded);
        json::set(secret, &["stringData"], &Value::Null);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_exported_secret_becomes_what_a_create_may_send() {
        let exported = json!({
            "apiVersion": "v1", "kind": "Secret", "status": {},
            "metadata": {"name": "a", "namespace": "n", "uid": "1", "resourceVersion": "2", "finalizers": ["f/g"]},
            "data": {"kept": "eA==", "both": "eA=="}, "stringData": {"both": "y"},
        });
        let expected = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "finalizers": ["f/g"]},
            "data": {"kept": "eA==", "both": "eQ=="},
        });
        assert_eq!(Manifest::new(exported).value(), expected);
    }
}
