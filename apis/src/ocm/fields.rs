//! Shapes that several of these kinds share.

use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::shape::{Shape, integer, list, map, object, string};

pub const CLUSTER_GROUP: &str = "cluster.open-cluster-management.io";
pub const KEY_PREFIX: &str = r"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?";

pub fn shared(schema: fn(&mut SchemaGenerator) -> Schema) -> Shape {
    Shape(schema(&mut SchemaGenerator::default()).to_value())
}

pub fn int32() -> Shape {
    integer().with("format", "int32")
}

pub fn int64() -> Shape {
    integer().with("format", "int64")
}

pub fn time() -> Shape {
    string().with("format", "date-time")
}

pub fn one_of<const N: usize>(words: [&str; N]) -> Shape {
    string().with("enum", words)
}

pub fn text_up_to(length: u32) -> Shape {
    string().with("maxLength", length)
}

pub fn keyed<const N: usize>(item: Shape, keys: [&str; N]) -> Shape {
    list(item).with("x-kubernetes-list-type", "map").with("x-kubernetes-list-map-keys", keys)
}

pub fn taint_key() -> Shape {
    text_up_to(316).with("pattern", format!("^{KEY_PREFIX}(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"))
}

pub fn taint_effect() -> Shape {
    one_of(["NoSelect", "PreferNoSelect", "NoSelectIfNew"])
}

pub fn requirements() -> Shape {
    let values = list(string()).with("x-kubernetes-list-type", "atomic");
    let requirement = object([
        ("key", string(), "What is tested."),
        ("operator", string(), "In, NotIn, Exists or DoesNotExist."),
        ("values", values, "Needed for In and NotIn, and not allowed otherwise."),
    ]);
    list(requirement.with("required", ["key", "operator"]))
}

pub fn label_selector() -> Shape {
    let expressions = requirements().with("x-kubernetes-list-type", "atomic");
    object([
        ("matchLabels", map(string()), "Labels that must all be there."),
        ("matchExpressions", expressions, "Tests that must all pass."),
    ])
    .with("x-kubernetes-map-type", "atomic")
}

pub fn column(name: &str, path: &str) -> Value {
    json!({"name": name, "type": "string", "jsonPath": path})
}

pub fn condition_column(name: &str, condition: &str, field: &str) -> Value {
    column(name, &format!(".status.conditions[?(@.type==\"{condition}\")].{field}"))
}

pub fn age_column() -> Value {
    json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})
}
