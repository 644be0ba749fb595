//! Reading and moving fields by dotted path, in JSON of any shape.

use serde_json::{Map, Value};

/// Null if it is absent.
pub(super) fn get<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, field| &value[field])
}

pub(super) fn text<'a>(value: &'a Value, path: &str) -> &'a str {
    get(value, path).as_str().unwrap_or_default()
}

pub(super) fn get_mut<'a>(value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    path.split('.').try_fold(value, |value, field| value.get_mut(field))
}

/// Creates the parents that are absent. Does nothing with null, or if a parent is no object.
pub(super) fn put(value: &mut Value, path: &str, new: impl Into<Value>) {
    let new = new.into();
    let (Some(fields), false) = (value.as_object_mut(), new.is_null()) else { return };
    match path.split_once('.') {
        Some((field, rest)) => put(fields.entry(field).or_insert_with(|| Map::new().into()), rest, new),
        None => drop(fields.insert(path.to_owned(), new)),
    }
}

/// Removes a field, and the parents that held nothing else. Null if it is absent.
pub(super) fn take(value: &mut Value, path: &str) -> Value {
    let Some(fields) = value.as_object_mut() else { return Value::Null };
    let Some((field, rest)) = path.split_once('.') else { return fields.remove(path).unwrap_or_default() };
    let Some(child) = fields.get_mut(field) else { return Value::Null };
    let taken = take(child, rest);
    if !taken.is_null() && child.as_object().is_some_and(Map::is_empty) {
        fields.remove(field);
    }
    taken
}

pub(super) fn shift(value: &mut Value, from: &str, to: &str) {
    let taken = take(value, from);
    put(value, to, taken);
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// Whether it says nothing: Go programs write such values where a field is not set.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}
