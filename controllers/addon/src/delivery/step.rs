//! One write to one work.

use std::sync::Arc;

use fleetwright_apply::json::set;
use fleetwright_runtime::{Key, client::Resource, links::digest};
use serde_json::{Value, json};

use super::{
    meaning,
    names::{ADDON_LABEL, CLUSTER_LABEL, HASHES, Role, Side},
    work::Work,
};
use crate::subject::Installation;

pub(super) enum Step {
    Create(Wanted),
    Update(Wanted, Arc<Work>),
    Delete(Arc<Work>),
}

/// A work as we would create it.
pub(super) struct Wanted {
    pub(super) key: Key,
    pub(super) role: Role,
    pub(super) object: Value,
    pub(super) meaning: u64,
    pub(super) hashes: u64,
    pub(super) owner: Option<u64>,
}

impl Step {
    pub(super) fn key(&self) -> &Key {
        match self {
            Self::Create(wanted) | Self::Update(wanted, _) => &wanted.key,
            Self::Delete(work) => &work.key,
        }
    }

    pub(super) fn side(&self) -> Side {
        let role = match self {
            Self::Create(wanted) | Self::Update(wanted, _) => wanted.role,
            Self::Delete(work) => work.role,
        };
        role.side().unwrap_or(Side::Managed)
    }

    /// Equal for two attempts at the same thing.
    pub(super) fn digest(&self) -> u64 {
        match self {
            Self::Create(wanted) | Self::Update(wanted, _) => {
                digest((&wanted.key, wanted.meaning, wanted.hashes))
            }
            Self::Delete(work) => digest(&work.uid),
        }
    }
}

impl Wanted {
    pub(super) fn new(
        installation: &Installation<'_>,
        namespace: &str,
        role: Role,
        options: &Value,
        manifests: Vec<Value>,
    ) -> Self {
        let addon = installation.key;
        let key = Key::new(namespace, &role.name(addon));
        let mut metadata =
            json!({"namespace": namespace, "name": key.name(), "labels": {ADDON_LABEL: addon.name()}});
        // An owner cannot be in another namespace.
        let is_owned = role.side() == Some(Side::Managed);
        if is_owned {
            metadata["ownerReferences"] = json!([
                Resource::managed_cluster_addons().controller_reference(addon.name(), installation.uid)
            ]);
        } else {
            metadata["labels"][CLUSTER_LABEL] = json!(addon.namespace());
        }
        if matches!(role, Role::Deploy(..)) && !installation.hashes.is_empty() {
            set(&mut metadata, &["annotations", HASHES], &json!(json!(installation.hashes).to_string()));
        }
        let mut object = json!({
            "apiVersion": "work.open-cluster-management.io/v1",
            "kind": "ManifestWork",
            "metadata": metadata,
            "spec": options,
        });
        object["spec"]["workload"]["manifests"] = Value::Array(manifests);
        Self {
            key,
            role,
            meaning: meaning::of_spec(&object["spec"]),
            hashes: digest(installation.hashes),
            owner: is_owned.then(|| digest(installation.uid)),
            object,
        }
    }

    pub(super) fn is_owner_of(&self, work: &Work) -> bool {
        self.owner.is_none() || self.owner == work.owner
    }

    /// A merge patch that sets all that is ours, and leaves the rest.
    pub(super) fn patch(&self, uid: &str) -> Value {
        let (metadata, spec) = (&self.object["metadata"], &self.object["spec"]);
        let mut patch = json!({
            "metadata": {
                "uid": uid,
                "labels": {
                    ADDON_LABEL: metadata["labels"][ADDON_LABEL],
                    CLUSTER_LABEL: metadata["labels"][CLUSTER_LABEL],
                },
                "annotations": {HASHES: metadata["annotations"][HASHES]},
            },
            "spec": {
                "workload": spec["workload"],
                "manifestConfigs": spec["manifestConfigs"],
                "executor": spec["executor"],
                "deleteOption": null,
            },
        });
        if let Some(option) = spec.get("deleteOption") {
            patch["spec"]["deleteOption"] = json!({
                "propagationPolicy": option["propagationPolicy"],
                "selectivelyOrphans": option["selectivelyOrphans"],
                "ttlSecondsAfterFinished": null,
            });
        }
        patch
    }
}
