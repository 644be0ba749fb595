//! What an update sends: the manifest, plus the parts of the live object that are not ours to decide.

mod filled;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod metadata;
mod pointer;
mod service;
#[cfg(test)]
mod tests;
mod workload;

use std::collections::BTreeMap;

pub use pointer::{Pointer, PointerError};
use serde_json::{Value, json};

use crate::json;

/// How to treat the labels, or the annotations, of a live object.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyRules<'a> {
    /// Keep none that the manifest lacks, except those that Kubernetes itself maintains.
    pub force: bool,
    /// What we applied last time. One that the manifest has lost goes, unless somebody changed it.
    pub applied: Option<&'a BTreeMap<String, String>>,
    /// Keys with this prefix go whenever the manifest lacks them.
    pub exclusive_prefix: Option<&'static str>,
}

/// Parts of a workload that an autoscaler decides.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Scaled {
    /// `spec.replicas`.
    pub replicas: bool,
    /// The containers' CPU and memory.
    pub resources: bool,
}

impl std::ops::BitOr for Scaled {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { replicas: self.replicas || other.replicas, resources: self.resources || other.resources }
    }
}

/// The choices that a merge leaves open.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules<'a> {
    /// For labels.
    pub labels: KeyRules<'a>,
    /// For annotations.
    pub annotations: KeyRules<'a>,
    /// What stays live although the manifest sets it.
    pub scaled: Scaled,
    /// More fields that stay live.
    pub ignored: &'a [Pointer],
}

impl Rules<'_> {
    /// Whether `spec.replicas` stays live.
    pub(crate) fn keep_replicas(&self) -> bool {
        let [mut merged, live] = [0, 1].map(|replicas| json!({"spec": {"replicas": replicas}}));
        self.ignored.iter().for_each(|pointer| pointer.keep(&mut merged, &live));
        self.scaled.replicas || merged == live
    }
}

impl KeyRules<'_> {
    /// Whether a key that we never applied may stay.
    pub(crate) fn tolerates(&self, key: &str) -> bool {
        !self.exclusive_prefix.is_some_and(|prefix| key.starts_with(prefix))
            && (!self.force || metadata::is_maintained_by_others(key))
    }
}

pub(crate) fn merge(group: &str, kind: &str, manifest: &Value, live: &Value, rules: &Rules<'_>) -> Value {
    let mut merged = manifest.clone();
    json::set(&mut merged, &["metadata"], &metadata::merge(&manifest["metadata"], &live["metadata"], rules));
    // Without a status subresource, leaving it out would erase it.
    keep(&mut merged, live, &["status"]);
    match (group, kind) {
        ("", "Service") => service::keep_allocations(&mut merged, live),
        ("", "ServiceAccount") => {
            ["secrets", "imagePullSecrets"].into_iter().for_each(|field| keep(&mut merged, live, &[field]))
        }
        _ => workload::keep_live_parts(group, kind, &mut merged, live, rules.scaled),
    }
    filled::keep_filled_in(group, kind, &mut merged, live);
    for pointer in rules.ignored {
        pointer.keep(&mut merged, live);
    }
    merged
}

/// Takes `path` from the live object, whatever the manifest says.
fn keep(merged: &mut Value, live: &Value, path: &[&str]) {
    json::set(merged, path, json::at(live, path));
}

/// Takes `path` from the live object if the manifest leaves it open.
fn keep_if_unset(merged: &mut Value, live: &Value, path: &[&str]) {
    let (wanted, live) = (json::at(merged, path), json::at(live, path));
    if (wanted.is_null() || *wanted == "" || *wanted == 0) && !live.is_null() {
        json::set(merged, path, live);
    }
}

/// Calls `each` on every item of the list at `path` and the live item of the same name.
fn with_namesakes(merged: &mut Value, live: &Value, path: &[&str], each: impl Fn(&mut Value, &Value)) {
    let named = json::by_name(json::at(live, path));
    for item in json::items_mut(merged, path) {
        if let Some(live) = named.get(&item["name"]) {
            each(item, live);
        }
    }
}
