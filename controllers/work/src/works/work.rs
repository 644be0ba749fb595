//! A ManifestWork, as it is cached and as a pass reads it.

use fleetwright_apply::{
    ObjectRef,
    json::{self, annotation, items, label, text},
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
const HOSTED_LABELS: [&str; 2] =
    ["open-cluster-management.io/addon-namespace", "open-cluster-management.io/addon-name"];

#[derive(PartialEq)]
pub(super) struct Cached {
    /// A digest of all that calls for a pass. The status is no part of it, so we never fight over one.
    pub(super) orders: u64,
    /// A digest of all that matters to other works.
    pub(super) wishes: u64,
    /// The [`claim`] of each manifest, and its cluster's [`tenancy`], sorted. A deleted work has none.
    pub(super) claims: Box<[Topic]>,
    pub(super) created: Box<str>,
    pub(super) conditions: Box<[ConditionLabels]>,
    json: Aside<Box<str>>,
}

/// Stands for a manifest among the works of a cluster. It has no namespace, since the scope is not known yet.
pub(super) fn claim(cluster: &str, object: &ObjectRef<'_>) -> Topic {
    Topic::of(("claim", cluster, object.group(), object.kind, object.name))
}

/// Stands for all the works of a cluster.
pub(super) fn tenancy(cluster: &str) -> Topic {
    Topic::of(("tenancy", cluster))
}

/// What the works of one add-on on one cluster have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kin<'a> {
    Owned {
        name: &'a str,
        uid: &'a str,
    },
    /// The add-on is another cluster's, and no owner reference reaches that far.
    Hosted {
        cluster: &'a str,
        name: &'a str,
    },
}

impl Cached {
    pub(super) fn of(raw: &RawObject) -> Option<Self> {
        let (work, key) = (Work::of(raw)?, raw.key());
        let manifests = if work.is_deleted() { &[] } else { items(&work.0["spec"]["workload"]["manifests"]) };
        let claims = manifests.iter().map(|it| claim(key.namespace(), &as_written(it)));
        let mut claims: Box<[_]> =
            claims.chain((!work.is_deleted()).then(|| tenancy(key.namespace()))).collect();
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

    pub(super) fn name(&self) -> &str {
        text(&self.0["metadata"]["name"])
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

    pub(super) fn kin(&self) -> Option<Kin<'_>> {
        let owners = json::owners(&self.0);
        if let Some(owner) = owners.iter().find(|owner| owner["kind"] == "ManagedClusterAddOn") {
            return Some(Kin::Owned { name: text(&owner["name"]), uid: text(&owner["uid"]) });
        }
        let [cluster, name] = HOSTED_LABELS.map(|key| label(&self.0, key));
        (!cluster.is_empty() && !name.is_empty()).then_some(Kin::Hosted { cluster, name })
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
