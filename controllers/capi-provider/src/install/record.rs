//! What a provider has applied, kept on the CAPIProvider itself.
//!
//! Its status would drop the field under another project's CRD, and an object beside it would be
//! deleted first when the namespace is.

use std::collections::{BTreeMap, HashSet};

use fleetwright_apply::{ObjectRef, json};
use fleetwright_runtime::client::Resource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CLUSTERCTL_LABEL, OWNER, PROVIDER_LABEL};

pub(crate) const RECORD: &str = "fleetwright.dev/applied";
/// All of an object's annotations share 256 KiB.
const MOST_BYTES: usize = 192 << 10;
/// A longer value is not recorded, and so stays if the release drops its key.
const LONGEST_VALUE: usize = 128;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Record {
    /// Which provider the objects are of, as in `infrastructure-aws`.
    pub(crate) label: String,
    /// The checksum of the snapshot that they were made from, if they all were.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) snapshot: String,
    /// Of the manifests, once all of them are applied.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) checksum: String,
    pub(crate) objects: Vec<Entry>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// The release's own, so that one which it drops can be told from somebody else's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) annotations: BTreeMap<String, String>,
    /// For a workload, the checksum of the Secrets that it used when it was first applied.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) first_secrets: String,
}

impl Entry {
    /// Names `object`, without its labels or annotations.
    pub(super) fn naming(object: &Value) -> Self {
        let text = |path| json::text(json::at(object, path)).to_owned();
        let [api_version, kind, namespace, name] =
            [&["apiVersion"][..], &["kind"], &["metadata", "namespace"], &["metadata", "name"]].map(text);
        Self { api_version, kind, namespace, name, ..Self::default() }
    }

    pub(super) fn of(object: &Value) -> Self {
        let keys = |field| {
            let all = json::entries(&object["metadata"][field])
                .map(|(key, value)| (key.clone(), json::text(value).to_owned()));
            all.filter(|(key, value)| {
                ![CLUSTERCTL_LABEL, PROVIDER_LABEL, OWNER].contains(&&**key) && value.len() <= LONGEST_VALUE
            })
            .collect()
        };
        Self { labels: keys("labels"), annotations: keys("annotations"), ..Self::naming(object) }
    }

    pub(crate) fn reference(&self) -> ObjectRef<'_> {
        ObjectRef {
            api_version: &self.api_version,
            kind: &self.kind,
            namespace: &self.namespace,
            name: &self.name,
        }
    }

    pub(crate) fn is(&self, resource: &Resource) -> bool {
        (self.reference().group(), &*self.kind) == (resource.group(), resource.kind())
    }
}

impl Record {
    /// One that cannot be read lists nothing, so nothing is pruned by it.
    pub(crate) fn of(provider: &Value) -> Self {
        serde_json::from_str(json::annotation(provider, RECORD)).unwrap_or_default()
    }

    pub(super) fn find(&self, object: &ObjectRef<'_>) -> Option<&Entry> {
        self.objects
            .iter()
            .find(|entry| entry.name == object.name && entry.reference().topic() == object.topic())
    }

    pub(super) fn without(&self, entries: &[Entry]) -> Vec<Entry> {
        let listed = HashSet::<_>::from_iter(entries.iter().map(|entry| entry.reference().topic()));
        self.objects.iter().filter(|entry| !listed.contains(&entry.reference().topic())).cloned().collect()
    }

    /// What to store before `entries` are applied: everything that may then exist, and no checksum.
    pub(super) fn intending(&self, entries: &[Entry]) -> Self {
        let new = Self { objects: entries.to_vec(), ..Self::default() }.without(&self.objects);
        Self { objects: [&self.objects[..], &new].concat(), label: self.label.clone(), ..Self::default() }
    }

    pub(super) fn to_text(&self) -> String {
        let text = serde_json::json!(self).to_string();
        if text.len() <= MOST_BYTES {
            return text;
        }
        let bare =
            |entry: &Entry| Entry { labels: BTreeMap::new(), annotations: BTreeMap::new(), ..entry.clone() };
        serde_json::json!(Self { objects: self.objects.iter().map(bare).collect(), ..self.clone() })
            .to_string()
    }
}
