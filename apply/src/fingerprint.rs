//! An object's content as hashes, so that a cache can vouch for it without holding it.

use fleetwright_runtime::links::digest;
use serde_json::Value;

use crate::json;

/// A larger object keeps only its digest, and is read when there is a question.
const MOST_LEAVES: usize = 512;

/// The parts of an object that a manifest decides: the body, then these of its metadata.
pub(crate) const DECIDED_METADATA: [&str; 3] = ["labels", "annotations", "ownerReferences"];

pub(crate) fn is_body(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

#[derive(Debug, PartialEq)]
pub(crate) struct Fingerprint {
    /// Of all the content.
    pub(crate) digest: u64,
    /// One hash per scalar or empty container, of its path and value. Sorted.
    leaves: Option<Box<[u64]>>,
}

impl Fingerprint {
    pub(crate) fn of(object: &Value) -> Self {
        let mut leaves = leaves(object);
        leaves.sort_unstable();
        Self { digest: digest(&leaves), leaves: (leaves.len() <= MOST_LEAVES).then(|| leaves.into()) }
    }

    /// Whether the object is known to have every value of `manifest`, each in its place.
    pub(crate) fn has_all_of(&self, manifest: &Value) -> bool {
        self.leaves
            .as_ref()
            .is_some_and(|have| leaves(manifest).iter().all(|leaf| have.binary_search(leaf).is_ok()))
    }
}

fn leaves(object: &Value) -> Vec<u64> {
    let mut found = Vec::new();
    for (field, value) in json::entries(object).filter(|(field, _)| is_body(field)) {
        collect(value, digest(field), &mut found);
    }
    for field in DECIDED_METADATA {
        collect(&object["metadata"][field], digest(("metadata", field)), &mut found);
    }
    found
}

fn collect(value: &Value, path: u64, found: &mut Vec<u64>) {
    match value {
        Value::Null => {}
        Value::Object(map) if !map.is_empty() => {
            map.iter().for_each(|(key, value)| collect(value, digest((path, key)), found))
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().enumerate().for_each(|(index, item)| collect(item, digest((path, index)), found));
        }
        leaf => found.push(digest((path, leaf))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn status_and_bookkeeping_are_not_content() {
        let plain = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"x": 1}});
        let served = json!({
            "kind": "K", "metadata": {"labels": {"a": "b"}, "resourceVersion": "7", "managedFields": [{}]},
            "spec": {"x": 1, "y": null}, "status": {"z": 1},
        });
        assert_eq!(Fingerprint::of(&plain), Fingerprint::of(&served));
    }

    #[test]
    fn it_vouches_only_for_values_in_their_places() {
        let live = Fingerprint::of(&json!({"spec": {"a": [1, 2], "b": {}, "c": "1", "defaulted": true}}));
        assert!(live.has_all_of(&json!({"spec": {"a": [1, 2], "b": {}, "c": "1"}})));
        for other in [
            json!({"a": [2, 1]}),
            json!({"b": []}),
            json!({"c": 1}),
            json!({"d": ""}),
            json!({"b": {"c": "1"}}),
        ] {
            assert!(!live.has_all_of(&json!({"spec": other})), "{other}");
        }
    }
}
