//! Editing a pod as JSON, whatever its shape.

use fleetwright_apply::json;
use serde_json::Value;

/// Init containers too. A new pod has no ephemeral ones.
pub(super) fn for_each_container(pod: &mut Value, mut each: impl FnMut(&mut Value)) {
    for list in ["initContainers", "containers"] {
        json::items_mut(pod, &["spec", list]).iter_mut().for_each(&mut each);
    }
}

/// Adds `item` to the `list` of the map at `path`, making both if they are absent.
pub(super) fn append(value: &mut Value, path: &[&str], list: &str, item: Value) {
    match json::map_at(value, path).map(|map| map.entry(list).or_insert(Value::Null)) {
        Some(Value::Array(items)) => items.push(item),
        Some(absent @ Value::Null) => *absent = Value::Array(vec![item]),
        _ => {}
    }
}
