//! A ManifestWork, as it is cached and as a pass reads it.

use fleetwright_apply::{
    ObjectRef,
    json::{self, annotation, items, text},
};
use fleetwright_runtime::{
    client::RawObject,
    links::{Topic, digest},
    metrics::ConditionLabels,
    names::LAST_APPLIED,
    watch::Aside,
};
use serde_json::Value;

use super::{
    record,
    spec::as_written,
    status::{self, APPLIED, AVAILABLE},
};

pub(super) const FINALIZER: &str = "fleetwright.dev/work";
pub(super) const KLUSTERLET_FINALIZER: &str = "cluster.open-cluster-management.io/manifest-work-cleanup";

#[derive(PartialEq)]
pub(super) struct Cached {
    /// A digest of all that calls for a pass. The status is no part of it, so we never fight over one.
    pub(super) orders: u64,
    /// A digest of all that matters to other works.
    pub(super) wishes: u64,
    /// The [`claim`] of each manifest, and its [`Work::kinship`], sorted. A deleted work has none.
    pub(super) claims: Box<[Topic]>,
    pub(super) created: Box<str>,
    pub(super) conditions: Box<[ConditionLabels]>,
    json: Aside<Box<str>>,
}

/// Stands for a manifest among the works of a cluster. It has no namespace, since the scope is not known yet.
pub(super) fn claim(cluster: &str, object: &ObjectRef<'_>) -> Topic {
    Topic::of(("claim", cluster, object.group(), object.kind, object.name))
}

impl Cached {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let (work, key) = (Work::of(raw)?, raw.key());
        let manifests = if work.is_deleted() { &[] } else { items(&work.0["spec"]["workload"]["manifests"]) };
        let claims = manifests.iter().map(|it| claim(key.namespace(), &as_written(it)));
        let mut claims: Box<[_]> = claims.chain(work.kinship().filter(|_| !work.is_deleted())).collect();
        claims.sort_unstable();
        let wishes = digest((work.uid(), work.generation(), work.is_deleted()));
        let labels = |kind| {
            let status = &status::find(&work.status()["conditions"], kind)["status"];
            (kind, ["True", "False"].into_iter().find(|it| status == it).unwrap_or("Unknown"))
        };
        Some(Self {
            orders: digest((wishes, work.finalizers(), work.record())),
            wishes,
            claims,
            created: work.created().into(),
            conditions: [APPLIED, AVAILABLE].map(labels).into(),
            json: Aside(work.0.to_string().into()),
        })
    }

    pub(super) fn decode(&self) -> Work {
        // Cannot fail: it was a value before.
        Work(self.json.0.parse().unwrap_or_default())
    }
}

pub(super) struct Work(Value);

impl Work {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let mut object: Value = raw.parse().ok()?;
        let copy = ["metadata", "annotations", LAST_APPLIED];
        json::set(&mut object, &copy, &Value::Null);
        json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
        Some(Self(object))
    }

    pub(super) fn uid(&self) -> &str {
        text(&self.0["metadata"]["uid"])
    }

    pub(super) fn version(&self) -> &str {
        text(&self.0["metadata"]["resourceVersion"])
    }

    pub(super) fn created(&self) -> &str {
        text(&self.0["metadata"]["creationTimestamp"])
    }

    pub(super) fn generation(&self) -> i64 {
        self.0["metadata"]["generation"].as_i64().unwrap_or_default()
    }

    pub(super) fn is_deleted(&self) -> bool {
        !self.0["metadata"]["deletionTimestamp"].is_null()
    }

    pub(super) fn finalizers(&self) -> Vec<&str> {
        json::finalizers(&self.0)
    }

    pub(super) fn holds(&self, finalizer: &str) -> bool {
        self.finalizers().contains(&finalizer)
    }

    /// The name and UID of the ManagedClusterAddOn that owns it.
    pub(super) fn addon(&self) -> Option<(&str, &str)> {
        let owners = json::owners(&self.0);
        let owner = owners.iter().find(|owner| owner["kind"] == "ManagedClusterAddOn")?;
        Some((text(&owner["name"]), text(&owner["uid"])))
    }

    /// What it shares with the other works of its add-on.
    pub(super) fn kinship(&self) -> Option<Topic> {
        self.addon().map(|addon| Topic::of(("add-on", addon)))
    }

    pub(super) fn record(&self) -> &str {
        annotation(&self.0, record::ANNOTATION)
    }

    pub(super) fn spec(&self) -> &Value {
        &self.0["spec"]
    }

    pub(super) fn status(&self) -> &Value {
        &self.0["status"]
    }
}
