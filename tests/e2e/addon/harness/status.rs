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

pub trait Conditions {
    /// Waits for `state`, and returns the object.
    fn until_state(&self, state: State) -> Value;

    /// Waits for `state` with a message that contains `text`, and returns the object.
    fn until_message(&self, state: State, text: &str) -> Value;

    /// Waits for a Warning Event about this object whose reason or message contains `text`.
    fn until_warning(&self, text: &str);
}

impl Conditions for Live {
    #[track_caller]
    fn until_state(&self, state: State) -> Value {
        self.until_message(state, "")
    }

    #[track_caller]
    fn until_message(&self, state: State, text: &str) -> Value {
        self.until(&format!("shows {state:?} {text:?}"), |object| {
            shows(object, state) && message(object, state).contains(text)
        })
    }

    #[track_caller]
    fn until_warning(&self, text: &str) {
        let path =
            format!("/api/v1/events?fieldSelector=type=Warning,involvedObject.uid={}", self.get().uid());
        eventually(&format!("there is a Warning about {text:?}"), || {
            let events = hub().client().get(&path).unwrap();
            let line = |event: &Value| format!("{} {}\n", event["reason"], event["message"]);
            let said: String = items(&events["items"]).iter().map(line).collect();
            if said.contains(text) { Ok(()) } else { Err(said) }
        });
    }
}

pub fn message(object: &Value, state: State) -> &str {
    condition(object, state)["message"].as_str().unwrap_or_default()
}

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
