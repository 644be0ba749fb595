//! What is cached of a ManifestWork.

use std::collections::BTreeMap;

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::{
    FIELD_MANAGER, Key, client::RawObject, links::digest, text::one_line, watch::Aside,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    feedback::{self, Outcome},
    manifest::Identity,
    meaning,
    names::{ADDON_LABEL, CLUSTER_LABEL, HASHES, Role},
};

const MESSAGE_LIMIT: usize = 500;

#[derive(Debug, PartialEq)]
pub(super) struct Work {
    pub(super) key: Key,
    pub(super) uid: Box<str>,
    pub(super) version: Aside<Box<str>>,
    /// Its ManagedClusterAddOn, by its labels.
    pub(super) addon: Key,
    pub(super) role: Role,
    /// A digest of the UID of the ManagedClusterAddOn that owns it.
    pub(super) owner: Option<u64>,
    pub(super) is_terminating: bool,
    /// Another program wrote its manifests.
    pub(super) is_foreign: bool,
    /// A digest of the map in its hash annotation.
    pub(super) hashes: u64,
    pub(super) meaning: u64,
    /// A digest of the identity of each manifest.
    pub(super) objects: Box<[u64]>,
    pub(super) applied: Option<Report>,
    pub(super) available: Option<Report>,
    /// Of its hooks if it is a hook work, and else of its workloads.
    pub(super) outcome: Outcome,
}

/// One of the agent's conditions.
#[derive(Debug, PartialEq)]
pub(super) struct Report {
    /// `None` for Unknown.
    pub(super) holds: Option<bool>,
    /// It is about the work's present generation.
    pub(super) is_current: bool,
    /// Empty unless it is False.
    pub(super) message: Box<str>,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    generation: i64,
    deletion_timestamp: Option<IgnoredAny>,
    labels: Value,
    annotations: Value,
    owner_references: Value,
    managed_fields: Vec<Writer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Writer {
    manager: String,
    #[serde(rename = "fieldsV1")]
    fields: Written,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "f:spec")]
    spec: Value,
}

impl Writer {
    fn is_foreign_author(&self) -> bool {
        self.manager != FIELD_MANAGER && !self.fields.spec["f:workload"]["f:manifests"].is_null()
    }
}

impl Work {
    /// `None` if it belongs to no add-on.
    pub(super) fn project(object: &RawObject) -> Option<Self> {
        let Object { metadata, spec, status } = object.parse().ok()?;
        let key = object.key();
        let cluster = metadata.labels[CLUSTER_LABEL].as_str().unwrap_or(key.namespace());
        let addon = Key::new(cluster, metadata.labels[ADDON_LABEL].as_str()?);
        let role = Role::of(&addon, key.name());
        let hashes: BTreeMap<String, String> =
            fleetwright_apply::json::from_str(text(&metadata.annotations[HASHES])).unwrap_or_default();
        let owner = items(&metadata.owner_references).iter().find(|owner| is_addon(owner));
        let report = |kind: &str| {
            let condition =
                items(&status["conditions"]).iter().find(|condition| condition["type"] == kind)?;
            let holds = (condition["status"] != "Unknown").then(|| condition["status"] == "True");
            let message = if holds == Some(false) { text(&condition["message"]) } else { "" };
            let is_current = condition["observedGeneration"] == metadata.generation;
            Some(Report { holds, is_current, message: one_line(message, MESSAGE_LIMIT).into() })
        };
        let manifests = items(&spec["workload"]["manifests"]);
        Some(Self {
            uid: object.uid().into(),
            version: Aside(object.version().into()),
            owner: owner.map(|owner| digest(text(&owner["uid"]))),
            is_terminating: metadata.deletion_timestamp.is_some(),
            is_foreign: metadata.managed_fields.iter().any(Writer::is_foreign_author),
            hashes: digest(&hashes),
            meaning: meaning::of_spec(&spec),
            objects: manifests.iter().map(|manifest| Identity::of(manifest).digest()).collect(),
            applied: report("Applied"),
            available: report("Available"),
            outcome: match role {
                Role::Hook(_) => feedback::of_hooks(&spec, &status),
                _ => feedback::of_agents(&spec, &status),
            },
            key,
            addon,
            role,
        })
    }

    /// Why the agent could not apply its present generation.
    pub(super) fn failure(&self) -> Option<String> {
        let report =
            self.applied.as_ref().filter(|report| report.is_current && report.holds == Some(false))?;
        Some(format!("ManifestWork {} is not applied: {}", self.key, report.message))
    }
}

pub(super) fn is_addon(owner_reference: &Value) -> bool {
    owner_reference["kind"] == "ManagedClusterAddOn"
}
