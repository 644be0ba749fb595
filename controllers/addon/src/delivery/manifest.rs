//! What delivery reads from one manifest.

use fleetwright_apply::json::text;
use fleetwright_runtime::{client::split_api_version, links::digest};
use serde_json::{Value, json};

/// Names an object, whatever its API version.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(super) struct Identity<'a> {
    pub(super) group: &'a str,
    pub(super) kind: &'a str,
    pub(super) namespace: &'a str,
    pub(super) name: &'a str,
}

impl<'a> Identity<'a> {
    pub(super) fn of(manifest: &'a Value) -> Self {
        Self {
            group: split_api_version(text(&manifest["apiVersion"])).0,
            kind: text(&manifest["kind"]),
            namespace: text(&manifest["metadata"]["namespace"]),
            name: text(&manifest["metadata"]["name"]),
        }
    }

    pub(super) fn digest(self) -> u64 {
        digest(self)
    }

    /// A Deployment or DaemonSet: these are configured and probed.
    pub(super) fn is_agent(self) -> bool {
        matches!((self.group, self.kind), ("apps", "Deployment" | "DaemonSet"))
    }

    pub(super) fn can_be_hook(self) -> bool {
        matches!((self.group, self.kind), ("batch", "Job") | ("", "Pod"))
    }

    /// A guess, because the hub cannot ask the cluster.
    pub(super) fn resource(self) -> String {
        let kind = self.kind.to_lowercase();
        match kind.strip_suffix('y') {
            _ if kind.ends_with("endpoints") => kind,
            _ if kind.ends_with('s') => kind + "es",
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ => kind + "s",
        }
    }

    /// As a work's options refer to it.
    pub(super) fn reference(self) -> Value {
        json!({"group": self.group, "resource": self.resource(), "namespace": self.namespace, "name": self.name})
    }
}

impl std::fmt::Display for Identity<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.namespace {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// The annotation `key`, or else the label.
pub(super) fn mark<'a>(manifest: &'a Value, key: &str) -> Option<&'a str> {
    ["annotations", "labels"].iter().find_map(|map| manifest["metadata"][map].get(key)).map(text)
}
