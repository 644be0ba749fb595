//! Conditions, and ways to read what the controller wrote.

use super::*;

pub const CONFIGURED: State = State("Configured", "True", "ConfigurationsConfigured");
pub const HELD_BACK: State = State("Configured", "False", "ConfigurationsNotConfigured");
pub const COMPLETED: State = State("Progressing", "False", "Completed");
pub const PROGRESSING: State = State("Progressing", "True", "Progressing");
pub const FAILED: State = State("Progressing", "False", "Failed");
pub const MANIFEST_APPLIED: State = State("ManifestApplied", "True", "AddonManifestApplied");
pub const NOT_DELIVERED: State = State("ManifestApplied", "False", "ManifestWorkApplyFailed");
pub const AVAILABLE: State = State("Available", "True", "ProbeAvailable");

/// An add-on's references to one kind of config.
pub fn references<'a>(add_on: &'a Value, resource: &str) -> Vec<&'a Value> {
    let all = items(&add_on["status"]["configReferences"]);
    all.iter().filter(|reference| reference["resource"] == resource).collect()
}

pub fn manifests(work: &Value) -> &[Value] {
    items(&work["spec"]["workload"]["manifests"])
}

#[track_caller]
pub fn manifest<'a>(work: &'a Value, kind: &str, name: &str) -> &'a Value {
    let found = manifests(work).iter().find(|manifest| manifest["kind"] == kind && manifest.name() == name);
    found.unwrap_or_else(|| panic!("no {kind} {name} in {}", work["spec"]))
}

/// What `VALUE` became in a work of the [`usual_manifests`].
#[track_caller]
pub fn value_in(work: &Value) -> &str {
    manifest(work, "ConfigMap", "settings")["data"]["value"].as_str().unwrap()
}

/// The map in a work's hash annotation.
#[track_caller]
pub fn hashes_in(work: &Value) -> Value {
    serde_json::from_str(work.annotation("open-cluster-management.io/config-spec-hash").unwrap()).unwrap()
}
