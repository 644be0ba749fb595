//! What is kept of the hub's objects.

use std::{collections::BTreeMap, time::Duration};

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::{Key, client::RawObject, metrics::ConditionLabels, verdict, watch::Aside};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::names::*;

pub(crate) type Labels = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) creation_timestamp: String,
    pub(crate) deletion_timestamp: Option<String>,
    pub(crate) finalizers: Vec<String>,
    pub(crate) labels: Labels,
    pub(crate) annotations: Labels,
}

impl Metadata {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        #[derive(Deserialize)]
        struct Whole {
            metadata: Metadata,
        }
        Some(raw.parse::<Whole>().ok()?.metadata)
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub(crate) fn annotation(&self, key: &str) -> &str {
        self.annotations.get(key).map_or("", String::as_str)
    }

    /// Only a Cluster of the same name counts.
    fn origin(&self, cluster: &str) -> Option<Origin> {
        let (namespace, name) = self.annotation(IMPORTED_FROM).split_once('/')?;
        let uid = self.annotation(IMPORTED_UID).to_owned();
        (name == cluster && !namespace.is_empty()).then(|| Origin { cluster: Key::new(namespace, name), uid })
    }
}

/// The Cluster for which something was made.
#[derive(Clone, Debug, Hash, PartialEq)]
pub(crate) struct Origin {
    pub(crate) cluster: Key,
    pub(crate) uid: String,
}

/// A ManagedCluster.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Managed {
    pub(crate) metadata: Metadata,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
    #[serde(skip)]
    pub(crate) version: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub(crate) hub_accepts_client: bool,
    lease_duration_seconds: i64,
    pub(crate) managed_cluster_client_configs: Vec<Value>,
    pub(crate) taints: Vec<Value>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) conditions: Vec<Condition>,
    pub(crate) version: Value,
    pub(crate) capacity: Map<String, Value>,
    pub(crate) allocatable: Map<String, Value>,
    pub(crate) cluster_claims: Vec<Value>,
}

impl Managed {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let mut managed = Self { version: raw.version().to_owned(), ..raw.parse().ok()? };
        managed.metadata.annotations.retain(|key, _| key.starts_with("fleetwright.dev/"));
        Some(managed)
    }

    pub(crate) fn origin(&self) -> Option<Origin> {
        self.metadata.origin(&self.metadata.name)
    }

    pub(crate) fn condition(&self, kind: &str) -> Option<&Condition> {
        verdict::find(&self.status.conditions, kind)
    }

    /// A klusterlet speaks for it.
    pub(crate) fn is_joined(&self) -> bool {
        verdict::is_true(&self.status.conditions, JOINED)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.metadata.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    /// Its finalizers, but for ours.
    pub(crate) fn other_finalizers(&self) -> Vec<&str> {
        self.metadata.finalizers.iter().map(String::as_str).filter(|it| *it != FINALIZER).collect()
    }

    pub(crate) fn lease_period(&self) -> Duration {
        let seconds = u32::try_from(self.spec.lease_duration_seconds).ok().filter(|seconds| *seconds > 0);
        Duration::from_secs(seconds.unwrap_or(60).into())
    }
}

/// A [`Managed`] as compact JSON, which takes a fraction of the memory.
#[derive(PartialEq)]
pub(crate) struct Packed {
    json: Box<str>,
    version: Aside<Box<str>>,
    /// For the metrics.
    pub(crate) counted: [ConditionLabels; 2],
}

impl Packed {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let managed = Managed::of(raw)?;
        Some(Self {
            json: serde_json::to_string(&managed).ok()?.as_str().into(),
            version: Aside(raw.version().into()),
            counted: [AVAILABLE, IMPORTED]
                .map(|kind| (kind, known_status(managed.condition(kind).map_or("", |it| &it.status)))),
        })
    }

    pub(crate) fn unpack(&self) -> Option<Managed> {
        Some(Managed { version: self.version.0.to_string(), ..serde_json::from_str(&self.json).ok()? })
    }
}

/// A Cluster of Cluster API.
#[derive(Default, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) metadata: Metadata,
    pub(crate) is_paused: bool,
    /// Its control plane is.
    pub(crate) is_available: bool,
}

impl Candidate {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let (mut metadata, object): (_, Value) = (Metadata::of(raw)?, raw.parse().ok()?);
        let is_paused =
            object["spec"]["paused"] == true || metadata.annotations.contains_key("cluster.x-k8s.io/paused");
        metadata.annotations.retain(|key, _| key == ON_DETACH);
        metadata.finalizers = Vec::new();
        let status = &object["status"];
        let newest = [status, &status["v1beta2"]].map(|status| status_of(status, "ControlPlaneAvailable"));
        let is_available = match newest.into_iter().find(|it| !it.is_empty()) {
            Some(found) => found == "True",
            None => status["controlPlaneReady"] == true || status_of(status, "ControlPlaneReady") == "True",
        };
        Some(Self { metadata, is_paused, is_available })
    }
}

/// A Namespace.
#[derive(Default, PartialEq)]
pub(crate) struct Space {
    /// Its label for the Clusters in it.
    pub(crate) import: Option<String>,
    /// It is labelled as that of the ManagedCluster of its name.
    pub(crate) is_for_cluster: bool,
    pub(crate) is_deleted: bool,
}

impl Space {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let mut metadata = Metadata::of(raw)?;
        Some(Self {
            is_for_cluster: metadata.labels.get(CLUSTER_NAME) == Some(&metadata.name),
            is_deleted: metadata.is_deleted(),
            import: metadata.labels.remove(IMPORT),
        })
    }
}

/// The Secret through which the hub reaches a cluster, without its data.
#[derive(Default, PartialEq)]
pub(crate) struct Credential {
    pub(crate) uid: String,
    pub(crate) version: String,
    /// `None` if somebody else made it.
    pub(crate) origin: Option<Origin>,
    pub(crate) url: String,
    pub(crate) renew_at: Timestamp,
    pub(crate) delivers: bool,
}

impl Credential {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let metadata = Metadata::of(raw)?;
        Some(Self {
            version: raw.version().to_owned(),
            origin: metadata.origin(raw.key().namespace()),
            url: metadata.annotation(IMPORTED_URL).to_owned(),
            renew_at: metadata.annotation(RENEW_AT).parse().unwrap_or_default(),
            delivers: metadata.labels.get(DELIVER).is_some_and(|value| value == "true"),
            uid: metadata.uid,
        })
    }

    pub(crate) fn is_for(&self, cluster: &Key) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.cluster == *cluster)
    }
}

/// A cluster's Lease. A renewal is no news, since a timer looks at it when it matters.
#[derive(PartialEq)]
pub(crate) struct Lease {
    pub(crate) version: Aside<Box<str>>,
    pub(crate) renewed: Aside<Timestamp>,
}

impl Lease {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let renewed = text(&raw.parse::<Value>().ok()?["spec"]["renewTime"]).parse().unwrap_or_default();
        Some(Self { version: Aside(raw.version().into()), renewed: Aside(renewed) })
    }
}

/// A ManagedClusterAddOn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Addon {
    pub(crate) is_deleted: bool,
    /// `None` if it has no such condition.
    pub(crate) available: Option<&'static str>,
}

impl Addon {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let available = Some(status_of(&object["status"], ADDON_AVAILABLE)).filter(|it| !it.is_empty());
        let is_deleted = !object["metadata"]["deletionTimestamp"].is_null();
        Some(Self { is_deleted, available: available.map(known_status) })
    }
}

/// Empty if there is no such condition.
fn status_of<'a>(status: &'a Value, kind: &str) -> &'a str {
    items(&status["conditions"]).iter().find(|it| it["type"] == kind).map_or("", |it| text(&it["status"]))
}

fn known_status(status: &str) -> &'static str {
    ["True", "False"].into_iter().find(|known| *known == status).unwrap_or("Unknown")
}
