//! The schema of each kind in each version.
//!
//! An object that any earlier provider stored must stay writable in every version, so the rules that
//! are not the same in all of those are left to validation, which spares a field that is left alone.

mod config;
mod control_plane;
mod server;
mod status;

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::kind::{Kind, Version};
use crate::shape::{Shape, integer, map, object, string};

/// What Go's parser takes.
pub(super) const DURATION: &str = r"^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$";
/// In the schema because admission does not see the object that `/scale` changes.
pub(super) const REPLICAS_RULE: &str = "self >= 1 || self == oldSelf";

/// Kept from its first use. All twelve would take 2 MiB.
pub(super) fn of(kind: Kind, version: Version) -> &'static Value {
    static ALL: [[OnceLock<Value>; 3]; 4] = [const { [const { OnceLock::new() }; 3] }; 4];
    ALL[kind as usize][version as usize].get_or_init(|| build(kind, version).0)
}

/// Removes what `schema` has no field for. A value of the wrong type stays: admission converts an object
/// before the API server checks it, and dropping the value would hide the mistake.
pub(super) fn prune(value: &mut Value, schema: &Value) {
    retain(value, schema, |_, _| true);
}

/// Removes the values of the wrong type too.
pub(super) fn conform(value: &mut Value, schema: &Value) {
    retain(value, schema, |value, schema| match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some(_) => value.is_i64(),
        None => value.is_i64() || value.is_string(),
    });
}

/// False if `value` itself is to go.
fn retain(value: &mut Value, schema: &Value, fits: fn(&Value, &Value) -> bool) -> bool {
    match (schema["type"].as_str(), &mut *value) {
        (Some("object"), Value::Object(fields)) => {
            let (named, others) = (&schema["properties"], &schema["additionalProperties"]);
            fields.retain(|name, field| retain(field, named.get(name).unwrap_or(others), fits));
        }
        (Some("array"), Value::Array(items)) => items.retain_mut(|item| retain(item, &schema["items"], fits)),
        _ => {}
    }
    !schema.is_null() && !value.is_null() && fits(value, schema)
}

pub(super) fn build(kind: Kind, version: Version) -> Shape {
    let (about, shape) = match kind {
        Kind::ControlPlane => (
            "The RKE2 servers of one cluster.",
            object([
                ("spec", control_plane::spec(kind, version), "The servers that are wanted."),
                ("status", status::control_plane(version), "The servers that there are."),
            ]),
        ),
        Kind::ControlPlaneTemplate => {
            ("What a ClusterClass makes its RKE2ControlPlanes from.", control_plane_template(version))
        }
        Kind::Config => (
            "How one machine installs RKE2 and joins its cluster.",
            object([
                ("spec", config::spec(version, true), "The machine's settings."),
                ("status", status::config(version), "Whether its bootstrap data exists."),
            ]),
        ),
        Kind::ConfigTemplate => {
            let template = object([("spec", config::spec(version, true), "The spec of each.")]);
            let spec =
                object([("template", template.with("required", ["spec"]), "The RKE2Configs to make.")]);
            (
                "What a MachineDeployment makes its RKE2Configs from.",
                object([("spec", spec.with("required", ["template"]), "Holds the template.")])
                    .with("required", ["spec"]),
            )
        }
    };
    let mut shape = shape.with("description", about);
    shape.0["properties"]["metadata"] = json!({"type": "object"});
    shape
}

fn control_plane_template(version: Version) -> Shape {
    if version == Version::V1Alpha1 {
        return object([
            ("spec", object([]), "Empty in this version. Use a newer one."),
            ("status", object([]), "Unused."),
        ]);
    }
    let template = object([
        ("metadata", metadata(), "The labels and annotations of each."),
        ("spec", control_plane::spec(Kind::ControlPlaneTemplate, version), "The spec of each."),
    ]);
    let spec = object([("template", template, "The RKE2ControlPlanes to make.")]);
    object([("spec", spec, "Holds the template.")])
        .and_if(version == Version::V1Beta1, object([("status", status::control_plane(version), "Unused.")]))
}

fn metadata() -> Shape {
    object([("labels", map(string()), "Labels."), ("annotations", map(string()), "Annotations.")])
}

fn reference() -> Shape {
    object([
        ("apiVersion", string(), "Its group and version."),
        ("kind", string(), "Its kind."),
        ("name", string(), "Its name."),
        ("namespace", string(), "Its namespace. Ours by default."),
        ("fieldPath", string(), "Unused."),
        ("resourceVersion", string(), "Unused."),
        ("uid", string(), "Unused."),
    ])
    .with("x-kubernetes-map-type", "atomic")
}

fn one_of<const N: usize>(values: [&str; N]) -> Shape {
    string().with("enum", values)
}

fn count() -> Shape {
    integer().with("format", "int32")
}

fn duration() -> Shape {
    string().with("pattern", DURATION)
}
