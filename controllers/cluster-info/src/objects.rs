//! ManagedClusters and ManagedClusterInfos, as they are cached. Whatever is large is kept as a digest.

use std::{any::type_name, collections::BTreeMap, marker::PhantomData};

use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::{client::RawObject, links::digest, packed::Packed, verdict, watch::Aside};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use fleetwright_apply::quantity;

use crate::fields::PATHS;

pub(crate) const FINALIZER: &str = "managedclusterinfo.finalizers.open-cluster-management.io";
pub(crate) const AVAILABLE: &str = "ManagedClusterConditionAvailable";
pub(crate) const SYNCED: &str = "ManagedClusterInfoSynced";
pub(crate) const NODE_LIST_COMPLETE: &str = "NodeListComplete";
pub(crate) const UPGRADEABLE: &str = "Upgradeable";
/// Annotation on an Info: the types of condition that came from its ManagedCluster, beyond the usual ones.
pub(crate) const MIRRORED: &str = "fleetwright.dev/mirrored-conditions";
pub(crate) const ROLE: &str = "node-role.kubernetes.io/";

pub(crate) type Labels = BTreeMap<String, String>;

/// An object as packed JSON, which takes a fraction of the memory.
#[derive(PartialEq)]
pub(crate) struct Cached<T> {
    json: Packed,
    version: Aside<Box<str>>,
    /// For the metrics.
    pub(crate) synced: &'static str,
    unpacked: PhantomData<T>,
}

/// An object at a resource version.
pub(crate) struct Versioned<T> {
    pub(crate) object: T,
    pub(crate) version: Box<str>,
}

pub(crate) trait Slim: Serialize + DeserializeOwned {
    fn of(object: &Value) -> Self;

    fn read(raw: &RawObject) -> Versioned<Self> {
        Versioned { object: Self::of(&raw.parse().unwrap_or_default()), version: raw.version().into() }
    }

    fn synced(&self) -> &'static str {
        "Unknown"
    }
}

impl<T: Slim> Cached<T> {
    pub(crate) fn new(raw: &RawObject) -> Option<Self> {
        let Versioned { object, version } = T::read(raw);
        let json = Packed::new(type_name::<T>(), &serde_json::to_string(&object).ok()?);
        Some(Self { json, version: Aside(version), synced: object.synced(), unpacked: PhantomData })
    }

    pub(crate) fn unpack(&self) -> Option<Versioned<T>> {
        Some(Versioned {
            object: serde_json::from_str(&self.json.unpack()?).ok()?,
            version: self.version.0.clone(),
        })
    }
}

/// A URL, and a digest of its CA, which is zero if it has none.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct ClientConfig(pub(crate) String, pub(crate) u64);

impl ClientConfig {
    pub(crate) fn of(config: &Value) -> Self {
        let ca = text(&config["caBundle"]);
        Self(text(&config["url"]).to_owned(), if ca.is_empty() { 0 } else { digest(ca) })
    }
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct ManagedCluster {
    pub(crate) uid: String,
    pub(crate) is_deleted: bool,
    pub(crate) finalizers: Vec<String>,
    pub(crate) labels: Labels,
    pub(crate) configs: Vec<ClientConfig>,
    pub(crate) conditions: Vec<Condition>,
    /// The claims of these versions.
    pub(crate) openshift: String,
    pub(crate) microshift: String,
    /// From its capacity, in thousandths.
    pub(crate) cpu: Option<i64>,
    pub(crate) workers: [Option<i64>; 2],
}

impl Slim for ManagedCluster {
    fn of(object: &Value) -> Self {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let claim = |name: &str| {
            let claim = items(&status["clusterClaims"]).iter().find(|claim| claim["name"] == name);
            claim.map_or("", |claim| text(&claim["value"])).to_owned()
        };
        let capacity = |name: &str| quantity::millis(&status["capacity"][name]);
        Self {
            uid: owned(&metadata["uid"]),
            is_deleted: !metadata["deletionTimestamp"].is_null(),
            finalizers: items(&metadata["finalizers"]).iter().map(owned).collect(),
            labels: labels(object),
            configs: items(&object["spec"]["managedClusterClientConfigs"])
                .iter()
                .map(ClientConfig::of)
                .collect(),
            conditions: conditions(object),
            openshift: claim("version.openshift.io"),
            microshift: claim("version.microshift.io"),
            cpu: capacity("cpu"),
            workers: ["core_worker", "socket_worker"].map(capacity),
        }
    }
}

impl ManagedCluster {
    pub(crate) fn is_offline(&self) -> bool {
        verdict::find(&self.conditions, AVAILABLE).is_some_and(|it| it.status == "Unknown")
    }
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Info {
    pub(crate) uid: String,
    pub(crate) is_deleted: bool,
    pub(crate) labels: Labels,
    pub(crate) mirrored: String,
    pub(crate) endpoint: String,
    pub(crate) logging_ca: u64,
    pub(crate) conditions: Vec<Condition>,
    /// In the order of [`PATHS`].
    pub(crate) digests: [u64; PATHS.len()],
    pub(crate) vendor: String,
    pub(crate) cloud: String,
    pub(crate) cluster_id: String,
    pub(crate) is_ocp: bool,
    pub(crate) ocp_version: String,
    pub(crate) config: ClientConfig,
    pub(crate) last_applied_url: String,
    pub(crate) node_count: Option<u64>,
    pub(crate) listed: u64,
    /// The cores and sockets of the listed workers, in thousandths.
    pub(crate) workers: [i64; 2],
}

impl Slim for Info {
    fn of(object: &Value) -> Self {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let (ocp, nodes) = (&status["distributionInfo"]["ocp"], items(&status["nodeList"]));
        let sum = |name: &str| {
            let workers = nodes.iter().filter(|node| is_worker(&node["labels"]));
            workers.filter_map(|node| quantity::millis(&node["capacity"][name])).fold(0, i64::saturating_add)
        };
        Self {
            uid: owned(&metadata["uid"]),
            is_deleted: !metadata["deletionTimestamp"].is_null(),
            labels: labels(object),
            mirrored: json::annotation(object, MIRRORED).to_owned(),
            endpoint: owned(&object["spec"]["masterEndpoint"]),
            logging_ca: digest(text(&object["spec"]["loggingCA"])),
            conditions: conditions(object),
            digests: PATHS.map(|(field, path)| field.digest(json::at(status, path))),
            vendor: owned(&status["kubeVendor"]),
            cloud: owned(&status["cloudVendor"]),
            cluster_id: owned(&status["clusterID"]),
            is_ocp: status["distributionInfo"]["type"] == "OCP",
            ocp_version: owned(&ocp["version"]),
            config: ClientConfig::of(&ocp["managedClusterClientConfig"]),
            last_applied_url: owned(&ocp["lastAppliedAPIServerURL"]),
            node_count: status["nodeCount"].as_u64(),
            listed: nodes.len() as u64,
            workers: ["cpu", "socket"].map(sum),
        }
    }

    fn synced(&self) -> &'static str {
        let status = verdict::find(&self.conditions, SYNCED).map(|it| it.status.as_str());
        ["True", "False"].into_iter().find(|known| status == Some(known)).unwrap_or("Unknown")
    }
}

pub(crate) fn is_worker(labels: &Value) -> bool {
    has_role(labels, &["worker"]) || !has_role(labels, &["master", "control-plane", "infra"])
}

pub(crate) fn has_role(labels: &Value, roles: &[&str]) -> bool {
    entries(labels).any(|(key, _)| key.strip_prefix(ROLE).is_some_and(|role| roles.contains(&role)))
}

fn owned(value: &Value) -> String {
    text(value).to_owned()
}

fn labels(object: &Value) -> Labels {
    entries(&object["metadata"]["labels"]).map(|(key, value)| (key.clone(), owned(value))).collect()
}

fn conditions(object: &Value) -> Vec<Condition> {
    items(&object["status"]["conditions"]).iter().filter_map(|it| Condition::deserialize(it).ok()).collect()
}
