//! A ManagedCluster's labels, annotations, finalizer and spec.

use fleetwright_apply::selector::check_label;
use fleetwright_runtime::{Key, client::Resource};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::put;
use crate::{
    names::*,
    objects::{Addon, Candidate, Labels, Managed},
};

const LABELS: &[&str] = &["metadata", "labels"];
const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
const UNREACHABLE: &str = "cluster.open-cluster-management.io/unreachable";
const UNAVAILABLE: &str = "cluster.open-cluster-management.io/unavailable";
/// With these, the tool that applied the Cluster would take the ManagedCluster for its own, and prune it.
const TRACKING: [&str; 3] =
    ["app.kubernetes.io/instance", "applyset.kubernetes.io/part-of", "argocd.argoproj.io/instance"];
/// A value that `cluster-info` replaces.
const PLACEHOLDER: &str = "auto-detect";

/// What is `None` is unknown or not ours, and what follows from it stays as it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs<'a> {
    pub(crate) cluster: Option<&'a Candidate>,
    pub(crate) url: Option<&'a str>,
    pub(crate) addons: Option<&'a [(Key, Addon)]>,
    pub(crate) is_standalone: bool,
    /// The labels then stay, since placements would uninstall add-ons just ahead of the detach.
    pub(crate) is_leaving: bool,
    pub(crate) now: Timestamp,
}

/// The ManagedCluster for a Cluster. It is tainted from the start, so that no placement selects it too early.
pub(crate) fn new(key: &Key, inputs: Inputs<'_>) -> Value {
    let (mut object, resource) = (patch(&Managed::default(), inputs), Resource::managed_clusters());
    put(&mut object, &[], "apiVersion", resource.api_version());
    put(&mut object, &[], "kind", resource.kind());
    put(&mut object, &["metadata"], "name", key.name());
    put(&mut object, &["metadata"], "finalizers", [FINALIZER]);
    put(&mut object, ANNOTATIONS, IMPORTED_FROM, key.to_string());
    put(&mut object, &["spec"], "hubAcceptsClient", true);
    object
}

pub(crate) fn patch(managed: &Managed, inputs: Inputs<'_>) -> Value {
    let mut patch = Value::Null;
    let is_accepted = managed.spec.hub_accepts_client;
    let holds = managed.origin().is_some() || (inputs.is_standalone && (is_accepted || managed.is_held()));
    if holds != managed.is_held() {
        let finalizers = managed.other_finalizers().into_iter().chain(holds.then_some(FINALIZER));
        put(&mut patch, &["metadata"], "finalizers", Vec::from_iter(finalizers));
    }
    if let Some(cluster) = inputs.cluster {
        copy_on_detach(&mut patch, managed, cluster);
    }
    if let Some(cluster) = inputs.cluster.filter(|_| !inputs.is_leaving) {
        let copied = copy_labels(&mut patch, managed, &cluster.metadata.labels);
        annotate(&mut patch, managed, IMPORTED_LABELS, &json!(copied).to_string());
        annotate(&mut patch, managed, IMPORTED_UID, &cluster.metadata.uid);
    }
    if let Some(url) = inputs.url.filter(|url| !url.is_empty()) {
        set_url(&mut patch, managed, url);
    }
    if inputs.is_standalone {
        let taints = taints(managed, inputs.now);
        if taints != managed.spec.taints {
            put(&mut patch, &["spec"], "taints", Some(taints).filter(|taints| !taints.is_empty()));
        }
        if let Some(addons) = inputs.addons {
            label_addons(&mut patch, managed, addons);
        }
    }
    patch
}

/// Leaves a ManagedCluster as if it had never been imported, but for its labels.
pub(crate) fn release(managed: &Managed) -> Value {
    let mut patch = Value::Null;
    for key in [IMPORTED_FROM, IMPORTED_UID, IMPORTED_LABELS, IMPORTED_URL, IMPORTED_ON_DETACH, ON_DETACH] {
        annotate(&mut patch, managed, key, "");
    }
    put(&mut patch, &["metadata"], "finalizers", managed.other_finalizers());
    patch
}

/// During a detach, the Cluster can call off the deletion of the workloads, but no longer ask for it.
pub(crate) fn spare_workloads(managed: &Managed, cluster: &Candidate) -> Value {
    let mut patch = Value::Null;
    if managed.metadata.annotation(ON_DETACH) == DELETE {
        copy_on_detach(&mut patch, managed, cluster);
    }
    patch
}

/// The empty value removes it.
fn annotate(patch: &mut Value, managed: &Managed, key: &str, value: &str) {
    if managed.metadata.annotation(key) != value {
        put(patch, ANNOTATIONS, key, Some(value).filter(|value| !value.is_empty()));
    }
}

/// The Cluster's annotation wins. Without one, the ManagedCluster may have its own.
fn copy_on_detach(patch: &mut Value, managed: &Managed, cluster: &Candidate) {
    let (given, stored) = (cluster.metadata.annotation(ON_DETACH), &managed.metadata);
    let is_own = given.is_empty() && stored.annotation(IMPORTED_ON_DETACH).is_empty();
    // A Cluster is paused while it is moved to another hub, which ends with its deletion here.
    let value = match (if is_own { stored.annotation(ON_DETACH) } else { given }, cluster.is_paused) {
        (DELETE, true) => DELETE_PAUSED,
        (DELETE_PAUSED, false) if is_own => DELETE,
        (value, _) => value,
    };
    annotate(patch, managed, ON_DETACH, value);
    annotate(patch, managed, IMPORTED_ON_DETACH, given);
}

/// Returns the labels that are ours afterwards.
fn copy_labels(patch: &mut Value, managed: &Managed, given: &Labels) -> Labels {
    let before: Labels =
        serde_json::from_str(managed.metadata.annotation(IMPORTED_LABELS)).unwrap_or_default();
    let stored = &managed.metadata.labels;
    let mut copied = given.clone();
    copied.retain(|key, _| key != IMPORT && !key.starts_with(ADDON_FEATURE) && !TRACKING.contains(&&**key));
    for (key, value) in &copied {
        let is_answered = value == PLACEHOLDER && before.get(key) == Some(value) && stored.contains_key(key);
        if stored.get(key) != Some(value) && !is_answered {
            put(patch, LABELS, key, value.as_str());
        }
    }
    for key in before.keys().filter(|key| !copied.contains_key(*key) && stored.contains_key(*key)) {
        put(patch, LABELS, key, Value::Null);
    }
    copied
}

fn set_url(patch: &mut Value, managed: &Managed, url: &str) {
    let mut configs = managed.spec.managed_cluster_client_configs.clone();
    if configs.iter().all(|config| config["url"] != url) {
        configs.retain(|config| config["url"] != managed.metadata.annotation(IMPORTED_URL));
        configs.insert(0, json!({"url": url}));
        put(patch, &["spec"], "managedClusterClientConfigs", configs);
    }
    annotate(patch, managed, IMPORTED_URL, url);
}

fn taints(managed: &Managed, now: Timestamp) -> Vec<Value> {
    let due = match managed.condition(AVAILABLE).map(|condition| condition.status.as_str()) {
        Some("True") => None,
        Some("False") => Some(UNAVAILABLE),
        _ => Some(UNREACHABLE),
    };
    let mut taints = managed.spec.taints.clone();
    let is_outdated =
        |it: &mut Value| [UNAVAILABLE, UNREACHABLE].iter().any(|key| it["key"] == *key && due != Some(key));
    let outdated = taints.extract_if(.., is_outdated).last().unwrap_or_default();
    if let Some(key) = due.filter(|key| taints.iter().all(|taint| taint["key"] != *key)) {
        // It is the same outage. With a new time, a toleration that has ended would select the cluster again.
        taints.push(json!({"key": key, "effect": "NoSelect", "timeAdded": outdated["timeAdded"]}));
    }
    for taint in taints.iter_mut().filter(|taint| taint["timeAdded"].is_null()) {
        put(taint, &[], "timeAdded", format!("{now:.0}"));
    }
    taints
}

fn label_addons(patch: &mut Value, managed: &Managed, addons: &[(Key, Addon)]) {
    let label = |(key, addon): &(Key, Addon)| {
        let value = match addon.available {
            Some("True") => "available",
            Some("False") => "unhealthy",
            _ => "unreachable",
        };
        let key = [ADDON_FEATURE, key.name()].concat();
        (!addon.is_deleted && check_label(&key, &[]).is_ok()).then(|| (key, value.to_owned()))
    };
    let (wanted, stored) = (Labels::from_iter(addons.iter().filter_map(label)), &managed.metadata.labels);
    for key in stored.keys().filter(|key| key.starts_with(ADDON_FEATURE)).chain(wanted.keys()) {
        if stored.get(key) != wanted.get(key) {
            put(patch, LABELS, key, wanted.get(key).cloned());
        }
    }
}
