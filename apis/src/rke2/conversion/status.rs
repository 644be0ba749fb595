//! Status. What only the older versions have is kept in `deprecated.v1beta1`, or else derived.

use serde_json::{Map, Value, json};

use super::conditions;
use crate::rke2::{
    fields::{entries, get, put, shift, take},
    kind::Kind,
};

const DEPRECATED: &str = "deprecated.v1beta1";
/// v1beta1 has these under `v1beta2`.
const NEWER: [&str; 4] = ["conditions", "readyReplicas", "availableReplicas", "upToDateReplicas"];
const OLDER: [&str; 3] = ["conditions", "failureReason", "failureMessage"];
const OLDER_OF_CONTROL_PLANE: [&str; 5] =
    ["ready", "readyReplicas", "updatedReplicas", "unavailableReplicas", "dataSecretName"];

/// The old and the new path of the flag that Cluster API waits for.
fn milestone(kind: Kind) -> (&'static str, &'static str) {
    if kind.has_servers() {
        ("initialized", "initialization.controlPlaneInitialized")
    } else {
        ("ready", "initialization.dataSecretCreated")
    }
}

pub(super) fn raise(kind: Kind, status: &mut Value) {
    if kind.has_servers() && entries(status).next().is_some() {
        // Even empty, it says that nothing is to be derived.
        put(status, DEPRECATED, Map::new());
    }
    for field in OLDER.iter().chain(OLDER_OF_CONTROL_PLANE.iter().filter(|_| kind.has_servers())) {
        shift(status, field, &format!("{DEPRECATED}.{field}"));
    }
    for field in NEWER {
        shift(status, &format!("v1beta2.{field}"), field);
    }
    let (old, new) = milestone(kind);
    shift(status, old, new);
}

pub(super) fn lower(kind: Kind, status: &mut Value) {
    let mut older = take(status, DEPRECATED);
    if older.is_null() && kind.has_servers() && entries(status).next().is_some() {
        older = derive(status);
    }
    for field in NEWER {
        shift(status, field, &format!("v1beta2.{field}"));
    }
    for (field, value) in entries(&older) {
        put(status, field, value.clone());
    }
    let (old, new) = milestone(kind);
    shift(status, new, old);
}

fn derive(status: &Value) -> Value {
    let ready = status["readyReplicas"].as_i64().unwrap_or_default();
    let conditions = conditions::derive(&status["conditions"]);
    json!({
        "ready": get(status, "initialization.controlPlaneInitialized") == true && ready > 0,
        "readyReplicas": status["readyReplicas"],
        "updatedReplicas": status["upToDateReplicas"],
        "unavailableReplicas": status["replicas"].as_i64().map(|all| all.saturating_sub(ready).max(0)),
        "conditions": (!conditions.is_empty()).then_some(conditions),
    })
}
