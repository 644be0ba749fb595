//! What a server does to an object, as far as it can be done without one. All of it is pure.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

/// The metadata that a client cannot set.
const SERVER_FIELDS: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Null removes the field.
pub(super) fn set(object: &mut Value, field: &str, value: Value) {
    if let Some(fields) = object.as_object_mut() {
        if value.is_null() {
            fields.remove(field)
        } else {
            fields.insert(field.to_owned(), value)
        };
    }
}

pub(super) fn set_metadata(object: &mut Value, field: &str, value: Value) {
    if !object["metadata"].is_object() {
        set(object, "metadata", json!({}));
    }
    if let Some(metadata) = object.get_mut("metadata") {
        set(metadata, field, value);
    }
}

pub(super) fn with_field_of(mut object: Value, field: &str, source: &Value) -> Value {
    set(&mut object, field, source[field].clone());
    object
}

/// With null for `source`, they are removed.
pub(super) fn with_server_fields_of(mut object: Value, source: &Value) -> Value {
    for field in SERVER_FIELDS {
        set_metadata(&mut object, field, source["metadata"][field].clone());
    }
    object
}

pub(super) fn merged(object: &Value, patch: &Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, patch);
    object
}

/// The merge patch that turns `from` into `to`.
pub(super) fn difference(from: &Value, to: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (from, to) else { return to.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(*value));
    removed.chain(changed.map(|(key, value)| (key.clone(), difference(&from[key], value)))).collect()
}

/// What `object` has in the places that `shape` names.
pub(super) fn projected(object: &Value, shape: &Value) -> Value {
    match shape {
        Value::Object(fields) if object.is_object() => {
            fields.iter().map(|(key, shape)| (key.clone(), projected(&object[key], shape))).collect()
        }
        _ => object.clone(),
    }
}

/// Drops nulls, and gives a Secret the form in which it is read.
pub(super) fn normalised(object: &Value) -> Value {
    let mut object = merged(&json!({}), object);
    if object["apiVersion"] == "v1" && object["kind"] == "Secret" {
        let texts = object["stringData"].as_object().into_iter().flatten();
        let data: Map<_, _> = texts
            .map(|(key, text)| (key.clone(), BASE64_STANDARD.encode(text.as_str().unwrap_or("")).into()))
            .collect();
        let kind = object["type"].as_str().unwrap_or("Opaque");
        let mut patch = json!({"stringData": null, "type": kind});
        if !data.is_empty() {
            set(&mut patch, "data", data.into());
        }
        json_patch::merge(&mut object, &patch);
    }
    object
}

pub(super) fn now() -> Value {
    format!("{:.0}", Timestamp::now()).into()
}

/// As if it had just been stored.
pub(super) fn born(object: &Value, namespace: &str) -> Value {
    let mut object = with_server_fields_of(normalised(object), &Value::Null);
    let uid = format!("00000000-0000-4000-8000-{:012x}", fastrand::u64(..1 << 48));
    set_metadata(&mut object, "uid", uid.into());
    set_metadata(&mut object, "namespace", Some(namespace).filter(|it| !it.is_empty()).into());
    set_metadata(&mut object, "creationTimestamp", now());
    if object["apiVersion"] != "v1" {
        set_metadata(&mut object, "generation", 1.into());
    }
    object
}

/// The server does this a moment after it has stored a CRD.
pub(super) fn establish(crd: &mut Value) {
    let condition = |kind| json!({"type": kind, "status": "True", "lastTransitionTime": now()});
    let conditions = ["NamesAccepted", "Established"].map(condition);
    let status = json!({"conditions": conditions, "acceptedNames": crd["spec"]["names"]});
    json_patch::merge(crd, &json!({"status": status}));
}

pub(super) fn next_generation(object: &mut Value) {
    let next = object["metadata"]["generation"].as_u64().map(|generation| generation.saturating_add(1));
    set_metadata(object, "generation", next.into());
}

/// Whether they differ in what a generation counts.
pub(super) fn differs_in_body(one: &Value, other: &Value) -> bool {
    let changed = difference(one, other);
    let mut fields = changed.as_object().into_iter().flat_map(Map::keys);
    fields.any(|field| !matches!(field.as_str(), "apiVersion" | "metadata" | "status"))
}

/// Whether a server would find nothing to store.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    let timeless = |object: &Value| {
        let mut object = object.clone();
        let records = object.pointer_mut("/metadata/managedFields").and_then(Value::as_array_mut);
        if let Some(records) = records {
            records.iter_mut().for_each(|record| set(record, "time", Value::Null));
            records.sort_by_cached_key(Value::to_string);
        }
        object
    };
    timeless(one) == timeless(other)
}

/// The record in `managedFields` of a server-side apply. Each list counts as one field.
pub(super) fn apply_record(manager: &str, applied: &Value) -> Value {
    fn fields(value: &Value) -> Value {
        let entries = value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (format!("f:{key}"), fields(value))).collect()
    }
    let identity = json!({"apiVersion": null, "kind": null, "metadata": {"name": null, "namespace": null}});
    let owned = merged(&with_server_fields_of(applied.clone(), &Value::Null), &identity);
    json!({
        "manager": manager,
        "operation": "Apply",
        "apiVersion": applied["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields(&owned),
    })
}

/// Puts `record` in the place of its writer's earlier one.
pub(super) fn put_record(object: &mut Value, record: Value) {
    let is_other =
        |it: &Value| ["manager", "operation", "subresource"].iter().any(|key| it[key] != record[key]);
    let mut records = items(&object["metadata"]["managedFields"]).to_vec();
    records.retain(is_other);
    records.push(record);
    set_metadata(object, "managedFields", records.into());
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn objects() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![(0..3).prop_map(Value::from), Just(json!([1])), Just(json!({}))];
        let map = |inner| prop::collection::btree_map("[a-c]", inner, 0..3).prop_map(Value::from_iter);
        map(leaf.prop_recursive(3, 12, 3, map).boxed())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_difference_leads_from_one_object_to_the_other(from in objects(), to in objects()) {
            prop_assert_eq!(merged(&from, &difference(&from, &to)), to);
        }
    }

    #[test]
    fn a_secret_is_read_back_in_base64() {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "b"}, "data": {"c": "ZA=="}});
        let secret = born(&secret, "n");
        assert_eq!(secret["data"], json!({"a": "Yg==", "c": "ZA=="}));
        assert!(secret["stringData"].is_null() && secret["metadata"]["namespace"] == "n");
    }

    #[test]
    fn a_second_apply_replaces_only_its_own_record() {
        let mut object = json!({"metadata": {"managedFields": [{"manager": "a", "operation": "Update"}]}});
        for label in ["x", "y"] {
            put_record(
                &mut object,
                apply_record("a", &json!({"metadata": {"name": "n", "labels": {label: ""}}})),
            );
        }
        let records = items(&object["metadata"]["managedFields"]);
        assert_eq!(records.len(), 2);
        assert_eq!(records[1]["fieldsV1"], json!({"f:metadata": {"f:labels": {"f:y": {}}}}));
    }
}
