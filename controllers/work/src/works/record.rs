//! The objects that a work may have put on its cluster. Each is recorded on the hub before it is created.

use std::collections::BTreeSet;

use fleetwright_apply::{
    ObjectRef,
    json::{self, entries},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(super) const ANNOTATION: &str = "fleetwright.dev/inventory";
const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    pub(super) api_version: String,
    pub(super) kind: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) namespace: String,
    pub(super) name: String,
    /// A manifest and its orphaning rule may go in one edit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) orphan: bool,
    /// The keys that we may have set, and so remove when the manifest loses them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) labels: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) annotations: BTreeSet<String>,
}

impl Entry {
    pub(super) fn of(object: &ObjectRef<'_>, manifest: &Value, orphan: bool) -> Self {
        let keys = |field| entries(&manifest["metadata"][field]).map(|(key, _)| key.clone()).collect();
        Self {
            api_version: object.api_version.to_owned(),
            kind: object.kind.to_owned(),
            namespace: object.namespace.to_owned(),
            name: object.name.to_owned(),
            orphan,
            labels: keys("labels"),
            annotations: keys("annotations"),
        }
    }

    pub(super) fn object(&self) -> ObjectRef<'_> {
        ObjectRef {
            api_version: &self.api_version,
            kind: &self.kind,
            namespace: &self.namespace,
            name: &self.name,
        }
    }

    /// What stays on record until the new manifest has been applied.
    pub(super) fn following(mut self, before: Option<&Self>) -> Self {
        if let Some(before) = before {
            self.labels.extend(before.labels.iter().cloned());
            self.annotations.extend(before.annotations.iter().cloned());
        }
        self
    }
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>, String> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let record: Value = json::from_str(text).unwrap_or_default();
    let fix = "or remove the annotation, which leaves the objects that only it lists on the cluster";
    match (record["version"].as_u64(), Vec::deserialize(&record["objects"])) {
        (Some(VERSION), Ok(entries)) => Ok(entries),
        (Some(version), _) if version > VERSION => {
            Err(format!("annotation {ANNOTATION} has version {version}; upgrade fleetwright, {fix}"))
        }
        _ => Err(format!("annotation {ANNOTATION} is damaged; restore it, {fix}")),
    }
}

pub(super) fn write(mut entries: Vec<Entry>) -> String {
    entries.sort();
    entries.dedup();
    json!({"version": VERSION, "objects": entries}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_one_stays_readable_and_no_other_text_is_taken_for_a_record() {
        let text = r#"{"objects":[{"apiVersion":"v1","kind":"Namespace","labels":["a"],"name":"n","orphan":true}],"version":1}"#;
        let entries = read(text).unwrap();
        assert!(entries[0].orphan && entries[0].labels.contains("a"));
        assert_eq!(write(entries).parse::<Value>().unwrap(), text.parse::<Value>().unwrap());
        assert!(read(r#"{"version":2,"objects":[]}"#).unwrap_err().contains("upgrade"));
        for damaged in ["{", "[]", r#"{"version":1}"#, r#"{"version":1,"objects":[{"name":"n"}]}"#] {
            assert!(read(damaged).unwrap_err().contains("damaged"), "{damaged}");
        }
    }
}
