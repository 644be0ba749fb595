//! Keeps the labels and annotations of `machineTemplate.metadata` on a Machine and its two objects.
//!
//! Which keys are ours to remove is recorded by server-side apply, under the field managers that the
//! provider before us used.

use std::collections::BTreeMap;

use fleetwright_apply::json::{self, entries, items};
use fleetwright_runtime::{
    FIELD_MANAGER, Key,
    client::{ApiError, RawObject, Resource, Rest},
};
use serde_json::{Value, json};

use super::{
    names,
    spec::{MARK_FIELDS, Marks},
};
use crate::kinds::SERVER_CONFIG;

/// Applied with the marks, but never the template's to change or remove.
const NOT_PROPAGATED: [&str; 6] = [
    SERVER_CONFIG,
    names::REMEDIATION_FOR,
    names::TERMINATION_HOOK,
    names::DRAIN_HOOK,
    names::CLONED_FROM_NAME,
    names::CLONED_FROM_KIND,
];

/// What a control plane wants on an object.
pub(super) struct Wanted {
    pub(super) all: Marks,
    /// Those of `all` that the user may drop again, and that must therefore be recorded as ours.
    pub(super) recorded: Marks,
}

impl Wanted {
    pub(super) fn new(mut all: Marks, mut recorded: Marks) -> Self {
        for annotations in [&mut all[1], &mut recorded[1]] {
            annotations.retain(|key, _| !NOT_PROPAGATED.contains(&key.as_str()));
        }
        Self { all, recorded }
    }

    pub(super) fn is_met(&self, found: [&BTreeMap<String, String>; 2], applied: &[Vec<String>; 2]) -> bool {
        (0..2).all(|at| {
            self.all[at].iter().all(|(key, value)| found[at].get(key) == Some(value))
                && self.recorded[at].keys().all(|key| applied[at].contains(key))
                && applied[at].iter().all(|key| !self.is_dropped(at, key))
        })
    }

    fn is_dropped(&self, at: usize, applied_key: &str) -> bool {
        !self.all[at].contains_key(applied_key) && !NOT_PROPAGATED.contains(&applied_key)
    }

    /// `None` if the object is gone or going.
    pub(super) async fn write(
        &self,
        rest: &Rest,
        resource: &Resource,
        key: &Key,
        manager: &str,
    ) -> Result<Option<RawObject>, ApiError> {
        let Some(live) = rest.get(resource, key).await? else { return Ok(None) };
        let mut live: Value = live.parse()?;
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return Ok(None);
        }
        if let Some(patch) = self.removal(&live, manager) {
            live = rest.patch(resource, key, &patch).await?.parse()?;
        }
        rest.apply(resource, key, manager, &self.intent(&live, manager)).await.map(Some)
    }

    /// An apply would leave a dropped key that the request which created the object also owns.
    fn removal(&self, live: &Value, manager: &str) -> Option<Value> {
        let ours = [manager, names::MACHINE_MANAGER, FIELD_MANAGER, "before-first-apply"];
        let others = || {
            items(&live["metadata"]["managedFields"])
                .iter()
                .filter(|it| !ours.contains(&json::text(&it["manager"])))
        };
        let mut metadata = json!({});
        for (at, (field, applied)) in MARK_FIELDS.into_iter().zip(applied_keys(live, manager)).enumerate() {
            let is_shared = |key: &str| others().any(|entry| owned(entry, field).any(|it| it == key));
            for key in applied.into_iter().filter(|key| self.is_dropped(at, key) && !is_shared(key)) {
                metadata[field][key] = Value::Null;
            }
        }
        entries(&metadata).next()?;
        metadata["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        Some(json!({"metadata": metadata}))
    }

    /// An apply removes what its manager has applied before and now omits, so all else of that is repeated.
    fn intent(&self, live: &Value, manager: &str) -> Value {
        let mut intent = json!({"apiVersion": live["apiVersion"], "kind": live["kind"]});
        let applied = apply_entry(live, manager);
        let mut repeat = |path: &[&str]| json::set(&mut intent, path, json::at(live, path));
        for field in ["name", "namespace", "uid", "resourceVersion"] {
            repeat(&["metadata", field]);
        }
        for part in ["metadata", "spec"] {
            let fields = field_names(&applied["fieldsV1"][format!("f:{part}")]);
            fields.filter(|field| !MARK_FIELDS.contains(field)).for_each(|field| repeat(&[part, field]));
        }
        for key in owned(applied, "annotations").filter(|key| NOT_PROPAGATED.contains(key)) {
            repeat(&["metadata", "annotations", key]);
        }
        for (field, marks) in MARK_FIELDS.into_iter().zip(&self.all) {
            for (key, value) in marks {
                json::set(&mut intent, &["metadata", field, key], &value.as_str().into());
            }
        }
        intent
    }
}

/// The keys of the labels, and of the annotations, that `manager` has applied.
pub(super) fn applied_keys(object: &Value, manager: &str) -> [Vec<String>; 2] {
    MARK_FIELDS.map(|field| owned(apply_entry(object, manager), field).map(str::to_owned).collect())
}

fn apply_entry<'a>(object: &'a Value, manager: &str) -> &'a Value {
    let is_its =
        |it: &&Value| it["manager"] == manager && it["operation"] == "Apply" && it["subresource"].is_null();
    items(&object["metadata"]["managedFields"]).iter().find(is_its).unwrap_or(&Value::Null)
}

fn owned<'a>(entry: &'a Value, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    field_names(&entry["fieldsV1"]["f:metadata"][format!("f:{field}")])
}

fn field_names(set: &Value) -> impl Iterator<Item = &str> {
    entries(set).filter_map(|(key, _)| key.strip_prefix("f:"))
}
