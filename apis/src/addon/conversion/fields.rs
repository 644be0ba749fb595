//! Moving fields about in JSON of any shape.

use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

pub(super) fn child<'a>(parent: &'a mut Object, field: &str) -> Option<&'a mut Object> {
    parent.get_mut(field)?.as_object_mut()
}

/// Creates the child if it is absent. `None` if something else is in its place.
pub(super) fn child_or_new<'a>(parent: &'a mut Object, field: &str) -> Option<&'a mut Object> {
    parent.entry(field).or_insert_with(|| Object::new().into()).as_object_mut()
}

/// The objects in a list.
pub(super) fn entries<'a>(
    parent: &'a mut Object,
    field: &str,
) -> impl Iterator<Item = &'a mut Object> + use<'a> {
    parent.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

pub(super) fn text<'a>(parent: &'a Object, field: &str) -> &'a str {
    parent.get(field).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn rename(parent: &mut Object, from: &str, to: &str) {
    if let Some(value) = parent.remove(from) {
        parent.insert(to.to_owned(), value);
    }
}

/// Removes those of `fields` that exist, and returns them.
pub(super) fn take(parent: &mut Object, fields: &[&str]) -> Object {
    fields.iter().filter_map(|field| parent.remove_entry(*field)).collect()
}

/// Like [`take`] on a child, which goes too unless it has other fields.
pub(super) fn take_from(parent: &mut Object, field: &str, fields: &[&str]) -> Object {
    let Some(child) = child(parent, field) else { return Object::new() };
    let taken = take(child, fields);
    if child.is_empty() {
        parent.remove(field);
    }
    taken
}

/// Moves fields down into a child.
pub(super) fn nest(parent: &mut Object, field: &str, fields: &[&str]) {
    let taken = take(parent, fields);
    match child_or_new(parent, field) {
        Some(child) => child.extend(taken),
        None => parent.extend(taken),
    }
}

/// Undoes [`nest`].
pub(super) fn lift(parent: &mut Object, field: &str, fields: &[&str]) {
    let taken = take_from(parent, field, fields);
    parent.extend(taken);
}

pub(super) fn annotate(object: &mut Object, key: &str, value: String) {
    if let Some(all) = child_or_new(object, "metadata").and_then(|meta| child_or_new(meta, "annotations")) {
        all.insert(key.to_owned(), value.into());
    }
}

pub(super) fn take_annotation(object: &mut Object, key: &str) -> Option<String> {
    let metadata = child(object, "metadata")?;
    let value = metadata.get("annotations")?.get(key)?.as_str()?.to_owned();
    take_from(metadata, "annotations", &[key]);
    Some(value)
}
