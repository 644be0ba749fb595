//! Applies `manifestPatches` and `patches`.

use std::{collections::HashMap, slice};

use fleetwright_apply::{
    decode::{self, MAX_DEPTH},
    json::{self, items, text},
};
use fleetwright_runtime::{client::split_api_version, selector::Selector};
use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::object::{CRD, DEPLOYMENT, Object};

/// The most memory, by estimate, that all patches together may add or move.
const MAX_WRITTEN_BYTES: usize = 32 << 20;
const NODE_BYTES: usize = 64;
/// A map takes a whole B-tree node for its first entry.
const MAP_BYTES: usize = 640;

enum Change {
    /// RFC 7396.
    Merge(Value),
    /// RFC 6902.
    Operations(Vec<PatchOperation>),
}

pub(super) fn patch(objects: &mut [Object], spec: &Value) -> Result<(), String> {
    let mut budget = Budget(MAX_WRITTEN_BYTES);
    for (index, written) in items(&spec["manifestPatches"]).iter().enumerate() {
        manifest_patch(objects, text(written), &mut budget)
            .map_err(|problem| format!("spec.manifestPatches[{index}] {problem}"))?;
    }
    for (index, entry) in items(&spec["patches"]).iter().enumerate() {
        targeted_patch(objects, entry, &mut budget)
            .map_err(|problem| format!("spec.patches[{index}] {problem}"))?;
    }
    let mut seen = HashMap::new();
    for object in objects.iter() {
        if let Some(other) = seen.insert(object.identity(), object) {
            return Err(format!("the patches give {other} and {object} the same name; narrow their targets"));
        }
    }
    Ok(())
}

/// A merge patch that says itself what it is for.
fn manifest_patch(objects: &mut [Object], written: &str, budget: &mut Budget) -> Result<(), String> {
    let mut patch = read(written)?;
    if text(&patch["kind"]).is_empty() {
        return Err("must be a mapping with the kind of the objects to patch".to_owned());
    }
    let paths: [&[&str]; 4] = [&["apiVersion"], &["kind"], &["metadata", "namespace"], &["metadata", "name"]];
    let mut filters = Vec::new();
    for path in paths {
        let wanted = json::at(&patch, path).clone();
        json::set(&mut patch, path, &Value::Null);
        if !wanted.is_null() && wanted != "" {
            filters.push((path, wanted));
        }
    }
    let selects =
        |object: &Object| filters.iter().all(|(path, wanted)| json::at(&object.value, path) == wanted);
    if apply(objects, selects, &Change::Merge(patch), budget)? {
        return Ok(());
    }
    let filters: Vec<_> =
        filters.iter().map(|(path, wanted)| format!("{} {wanted}", path.join("."))).collect();
    Err(format!("matches nothing: no object has {}; correct or remove it", filters.join(", ")))
}

fn targeted_patch(objects: &mut [Object], entry: &Value, budget: &mut Budget) -> Result<(), String> {
    let change = match read(text(&entry["patch"]))? {
        patch @ Value::Object(_) => Change::Merge(patch),
        Value::Array(list) => {
            let operation = |(index, item)| {
                serde_json::from_value(item).map_err(|_| {
                    format!("has an invalid operation {index}: it needs op, a path that starts with /, and value or from")
                })
            };
            Change::Operations(list.into_iter().enumerate().map(operation).collect::<Result<_, _>>()?)
        }
        _ => return Err("must be a mapping to merge, or a list of JSON patch operations".to_owned()),
    };
    let target = &entry["target"];
    let selector = Selector::parse(text(&target["labelSelector"]))
        .ok_or("has an invalid target.labelSelector; write it as for kubectl --selector")?;
    let selects = |object: &Object| {
        let (group, version) = split_api_version(text(&object.value["apiVersion"]));
        let parts = [
            ("group", group),
            ("version", version),
            ("kind", object.kind().1),
            ("namespace", object.namespace()),
            ("name", object.name()),
        ];
        parts.iter().all(|(part, actual)| ["", actual].contains(&text(&target[part])))
            && selector.matches(&object.value["metadata"]["labels"])
    };
    if apply(objects, selects, &change, budget)? {
        return Ok(());
    }
    Err(format!("matches nothing: no object fits the target {target}; correct or remove it"))
}

fn read(written: &str) -> Result<Value, String> {
    let documents = decode::values(written).map_err(|error| format!("cannot be read: {error}"))?;
    let [patch] = documents.try_into().map_err(|_| "must hold exactly one YAML document")?;
    Ok(patch)
}

/// False if it selects nothing.
fn apply(
    objects: &mut [Object],
    selects: impl Fn(&Object) -> bool,
    change: &Change,
    budget: &mut Budget,
) -> Result<bool, String> {
    let mut matched = false;
    for object in objects.iter_mut().filter(|object| selects(object)) {
        matched = true;
        let place = object.to_string();
        change_one(object, change, budget).map_err(|problem| format!("fails on {place}: {problem}"))?;
    }
    Ok(matched)
}

fn change_one(object: &mut Object, change: &Change, budget: &mut Budget) -> Result<(), String> {
    let before = placement(object);
    let is_namespaced = !object.namespace().is_empty();
    match change {
        Change::Merge(patch) => {
            budget.spend(patch, 0)?;
            json_patch::merge(&mut object.value, patch);
        }
        Change::Operations(operations) => {
            add_implied_parents(object);
            for (index, operation) in operations.iter().enumerate() {
                operate(&mut object.value, operation, budget).map_err(|problem| {
                    format!("operation {index}, at {:?}: {problem}", operation.path().as_str())
                })?;
            }
        }
    }
    if !is_namespaced {
        object.set(&["metadata", "namespace"], Value::Null);
    }
    if placement(object) != before {
        return Err("a patch cannot change an object's type or namespace, nor a CRD's group, kind or scope"
            .to_owned());
    }
    if object.name().is_empty() {
        return Err("metadata.name must remain a string that is not empty".to_owned());
    }
    for field in ["labels", "annotations"] {
        let map = &object.value["metadata"][field];
        if !map.is_null() && !map.as_object().is_some_and(|map| map.values().all(Value::is_string)) {
            return Err(format!("metadata.{field} must map to strings; quote the values"));
        }
    }
    Ok(())
}

/// What has decided where the object goes, or where others do.
fn placement(object: &Object) -> Value {
    let (value, spec) = (&object.value, &object.value["spec"]);
    let defined = object.is(CRD).then(|| [&spec["group"], &spec["names"]["kind"], &spec["scope"]]);
    json!([value["apiVersion"], value["kind"], value["metadata"]["namespace"], defined])
}

/// The operator writes these into every Deployment before it patches, so patches made for it count on them.
fn add_implied_parents(object: &mut Object) {
    if object.is(DEPLOYMENT) {
        json::map_at(&mut object.value, &["spec", "strategy"]);
        for list in ["containers", "initContainers"] {
            for container in object.containers(list) {
                json::map_at(container, &["resources"]);
            }
        }
    }
}

fn operate(object: &mut Value, operation: &PatchOperation, budget: &mut Budget) -> Result<(), String> {
    if operation.path().tokens().any(|token| token.encoded() == json::RESERVED_KEY) {
        return Err(json::REFUSAL.to_owned());
    }
    let written = match operation {
        PatchOperation::Add(add) => Some(&add.value),
        PatchOperation::Replace(replace) => Some(&replace.value),
        PatchOperation::Test(test) => Some(&test.value),
        PatchOperation::Copy(copy) => object.pointer(copy.from.as_str()),
        PatchOperation::Move(moved) => object.pointer(moved.from.as_str()),
        PatchOperation::Remove(_) => None,
    };
    budget.spend(written.unwrap_or(&Value::Null), operation.path().count())?;
    // "Unsafe" only in that it keeps no copy to roll back to. Its kinds of error are fixed phrases.
    json_patch::patch_unsafe(object, slice::from_ref(operation)).map_err(|error| error.kind.to_string())
}

/// What is left to write. Each `copy` could otherwise double an object.
struct Budget(usize);

impl Budget {
    /// For `value`, written inside `depth` maps and lists.
    fn spend(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        let own = match value {
            Value::Object(map) => MAP_BYTES + map.keys().map(String::len).sum::<usize>(),
            other => text(other).len(),
        };
        self.0 = self.0.checked_sub(NODE_BYTES + own).ok_or_else(|| {
            format!("the patches write more than {} MiB; narrow their targets", MAX_WRITTEN_BYTES >> 20)
        })?;
        if depth > MAX_DEPTH {
            return Err(format!("mappings and lists would be nested more than {MAX_DEPTH} deep"));
        }
        let mut children = items(value).iter().chain(json::entries(value).map(|(_, child)| child));
        children.try_for_each(|child| self.spend(child, depth + 1))
    }
}
