//! The part of an object's metadata that we act on.

use std::collections::BTreeMap;

use fleetwright_runtime::{
    Key,
    client::{RawObject, Resource, split_api_version},
    names::LAST_APPLIED,
    watch::Aside,
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Meta {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) version: Aside<String>,
    pub(crate) generation: i64,
    pub(crate) created: Timestamp,
    pub(crate) deleted: Option<Timestamp>,
    pub(crate) labels: BTreeMap<String, String>,
    /// Without the two that hold a whole copy of the object.
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) owners: Vec<Owner>,
    pub(crate) finalizers: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Owner {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) controller: bool,
}

impl Meta {
    pub(crate) fn of(object: &Value) -> Self {
        fn read<'a, T: Default + Deserialize<'a>>(value: &'a Value) -> T {
            T::deserialize(value).unwrap_or_default()
        }
        let meta = &object["metadata"];
        let time = |field: &str| meta[field].as_str().and_then(|text| text.parse().ok());
        let mut annotations: BTreeMap<String, String> = read(&meta["annotations"]);
        annotations.remove(LAST_APPLIED);
        annotations.remove("cluster.x-k8s.io/conversion-data");
        Self {
            namespace: read(&meta["namespace"]),
            name: read(&meta["name"]),
            uid: read(&meta["uid"]),
            version: Aside(read(&meta["resourceVersion"])),
            generation: read(&meta["generation"]),
            created: time("creationTimestamp").unwrap_or_default(),
            deleted: time("deletionTimestamp"),
            labels: read(&meta["labels"]),
            owners: read(&meta["ownerReferences"]),
            finalizers: read(&meta["finalizers"]),
            annotations,
        }
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Another object in its namespace.
    pub(crate) fn beside(&self, name: &str) -> Key {
        Key::new(&self.namespace, name)
    }

    /// Its owner of that kind, in whichever version the reference was written.
    pub(crate) fn owner(&self, group: &str, kind: &str) -> Option<&Owner> {
        self.owners.iter().find(|it| it.kind == kind && split_api_version(&it.api_version).0 == group)
    }

    pub(crate) fn controller(&self) -> Option<&Owner> {
        self.owners.iter().find(|owner| owner.controller)
    }

    /// Enough to delete exactly this version of it.
    pub(crate) fn identity(&self) -> RawObject {
        RawObject::identified(&self.key(), &self.uid, &self.version.0)
    }
}

/// An entry of `ownerReferences`.
pub(crate) fn owner_reference(resource: &Resource, owner: &Meta, is_controller: bool) -> Value {
    let reference = if is_controller { Resource::controller_reference } else { Resource::owner_reference };
    reference(resource, &owner.name, &owner.uid)
}
