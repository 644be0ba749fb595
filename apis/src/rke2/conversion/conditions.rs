//! A control plane's old conditions, from those of v1beta2.

use serde_json::{Value, json};

use crate::rke2::fields::{items, put, text};

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum State {
    True,
    Unknown,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy)]
struct Old<'a> {
    name: &'a str,
    state: State,
    reason: &'a str,
    message: &'a str,
    since: &'a str,
}

/// Ready comes first and the others by name, as Cluster API orders them.
pub(super) fn derive(conditions: &Value) -> Vec<Value> {
    let mut all: Vec<_> = items(conditions).filter_map(translate).chain(resized(conditions)).collect();
    all.sort_by_key(|old| old.name);
    let summarised = ["Available", "MachinesReady", "MachinesSpecUpToDate", "Resized"];
    let ready = worst("Ready", all.iter().copied().filter(|old| summarised.contains(&old.name)));
    ready.into_iter().chain(all).map(write).collect()
}

/// A False one is a warning, unless the caller says otherwise.
fn read(condition: &Value) -> Old<'_> {
    let state = match text(condition, "status") {
        "True" => State::True,
        "False" => State::Warning,
        _ => State::Unknown,
    };
    let [name, reason, message, since] =
        ["type", "reason", "message", "lastTransitionTime"].map(|field| text(condition, field));
    Old { name, state, reason, message, since }
}

fn translate(condition: &Value) -> Option<Old<'_>> {
    let new = read(condition);
    let health = |[unhealthy, unknown, inspection_failed]: [&'static str; 3]| match new.state {
        State::Warning => (State::Error, unhealthy),
        state => (state, if new.reason == "InspectionFailed" { inspection_failed } else { unknown }),
    };
    let (name, (state, reason)) = match (new.name, new.state) {
        ("Available", State::Warning) if new.reason == "WaitingForRKE2Server" => {
            (new.name, (State::Info, new.reason))
        }
        ("Available" | "MachinesReady", _) | ("CertificatesAvailable", State::True) => return Some(new),
        ("CertificatesAvailable", _) => (new.name, (State::Warning, "CertificateGenerationFailed")),
        ("MachinesUpToDate", State::Warning) => {
            ("MachinesSpecUpToDate", (new.state, "RollingUpdateInProgress"))
        }
        ("MachinesUpToDate", _) => ("MachinesSpecUpToDate", (new.state, new.reason)),
        ("ControlPlaneComponentsHealthy", _) => (
            new.name,
            health([
                "ControlPlaneComponentsUnhealthy",
                "ControlPlaneComponentsUnknown",
                "ControlPlaneComponentsInspectionFailed",
            ]),
        ),
        ("EtcdClusterHealthy", _) => (
            "EtcdClusterHealthyCondition",
            health(["EtcdClusterUnhealthy", "EtcdClusterUnknown", "EtcdClusterInspectionFailed"]),
        ),
        _ => return None,
    };
    Some(Old { name, state, reason, ..new })
}

/// The opposite of ScalingUp, ScalingDown and Deleting.
fn resized(conditions: &Value) -> Option<Old<'_>> {
    let all = || items(conditions).map(read);
    if let Some(deleting) = all().find(|new| (new.name, new.state) == ("Deleting", State::True)) {
        return Some(Old { name: "Resized", state: State::Info, reason: "Deleting", ..deleting });
    }
    let scaling =
        all().filter(|new| ["ScalingUp", "ScalingDown"].contains(&new.name)).map(|new| match new.state {
            State::True => Old { state: State::Warning, reason: new.name, ..new },
            State::Unknown => new,
            _ => Old { state: State::True, ..new },
        });
    worst("Resized", scaling)
}

/// Among equals the latest, so that a summary has been True since the last of its parts turned so.
fn worst<'a>(name: &'a str, parts: impl Iterator<Item = Old<'a>>) -> Option<Old<'a>> {
    parts.max_by_key(|part| (part.state, part.since)).map(|part| Old { name, ..part })
}

fn write(old: Old) -> Value {
    let (status, severity) = match old.state {
        State::True => ("True", ""),
        State::Unknown => ("Unknown", ""),
        State::Info => ("False", "Info"),
        State::Warning => ("False", "Warning"),
        State::Error => ("False", "Error"),
    };
    let (reason, message) = if old.state == State::True { ("", "") } else { (old.reason, old.message) };
    let mut condition = json!({"type": old.name, "status": status});
    for (field, value) in
        [("severity", severity), ("reason", reason), ("message", message), ("lastTransitionTime", old.since)]
    {
        put(&mut condition, field, Some(value).filter(|value| !value.is_empty()));
    }
    condition
}
