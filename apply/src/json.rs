//! Reading and editing objects of any shape. Nothing here fails on an unexpected one.

use std::collections::HashMap;

pub use fleetwright_json::{REFUSAL, RESERVED_KEY, from_slice, from_str, from_yaml};
use serde_json::{Map, Value};

/// The string at `value`, or the empty string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

/// The items of a list, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The first item of each `name` in a list.
pub fn by_name(list: &Value) -> HashMap<&Value, &Value> {
    items(list).iter().rev().map(|item| (&item["name"], item)).collect()
}

/// The entries of a map, or none.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// One annotation of an object, or the empty string.
pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

/// One label of an object, or the empty string.
pub fn label<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["labels"][key])
}

/// An object's owner references.
pub fn owners(object: &Value) -> &[Value] {
    items(&object["metadata"]["ownerReferences"])
}

/// An object's finalizers.
pub fn finalizers(object: &Value) -> Vec<&str> {
    items(&object["metadata"]["finalizers"]).iter().map(text).collect()
}

/// The value at `path`, or null.
pub fn at<'a>(value: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(value, |value, key| &value[key])
}

/// The value at `path`, if there is one.
pub fn at_mut<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, key| value.get_mut(key))
}

/// The items of the list at `path`, or none.
pub fn items_mut<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut [Value] {
    at_mut(value, path).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// The map at `path`, made if it is absent. `None` if something other than a map is in the way.
pub fn map_at<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Map<String, Value>> {
    if value.is_null() {
        *value = Value::Object(Map::new());
    }
    let map = value.as_object_mut()?;
    match path.split_first() {
        None => Some(map),
        Some((key, rest)) => map_at(map.entry(*key).or_insert(Value::Null), rest),
    }
}

/// Makes `path` in `value` hold `new`. Null removes it.
pub fn set(value: &mut Value, path: &[&str], new: &Value) {
    let Some((key, parents)) = path.split_last() else { return };
    if new.is_null() {
        at_mut(value, parents).and_then(Value::as_object_mut).map(|map| map.remove(*key));
    } else if let Some(map) = map_at(value, parents) {
        map.insert((*key).to_owned(), new.clone());
    }
}
