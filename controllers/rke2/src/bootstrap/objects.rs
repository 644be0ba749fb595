//! What is kept of the watched objects.

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{client::RawObject, links::digest, metrics::ConditionLabels};
use serde_json::Value;

use super::status;
use crate::{
    capi::{self, Meta, Reference},
    datastore, kinds,
};

/// An RKE2Config.
#[derive(PartialEq)]
pub(super) struct Config {
    /// `None` once nothing is left to do.
    pub(super) json: Option<Box<str>>,
    /// A digest of all that a pass acts on, except the status.
    pub(super) orders: u64,
    pub(super) conditions: [ConditionLabels; 2],
}

impl Config {
    pub(super) fn read(raw: &RawObject) -> Option<Self> {
        let mut object: Value = raw.parse().ok()?;
        json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
        let metadata = ["uid", "generation", "labels", "annotations", "ownerReferences"]
            .map(|it| &object["metadata"][it]);
        let is_done = status::is_settled(&object) || !object["metadata"]["deletionTimestamp"].is_null();
        Some(Self {
            json: (!is_done).then(|| object.to_string().as_str().into()),
            orders: digest(metadata),
            conditions: status::labels(&object),
        })
    }
}

/// A Machine or a MachinePool.
#[derive(Clone, PartialEq)]
pub(super) struct Owner {
    pub(super) uid: Box<str>,
    pub(super) cluster: Box<str>,
    /// Empty if it has none, like the one below.
    pub(super) version: Box<str>,
    pub(super) data_secret: Box<str>,
    pub(super) is_deleted: bool,
    pub(super) server: Option<Box<Server>>,
}

/// What makes a Machine a server.
#[derive(Clone, PartialEq)]
pub(super) struct Server {
    pub(super) control_plane: String,
    pub(super) config: Option<String>,
    pub(super) has_external_datastore: Option<bool>,
}

impl Owner {
    pub(super) fn of_machine(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let (spec, meta, kind) = (&object["spec"], Meta::of(&object), kinds::control_planes());
        let server = meta.owner(kind.group(), kind.kind()).map(|owner| Server {
            control_plane: owner.name.clone(),
            config: Reference::of(&spec["bootstrap"]["configRef"]).map(|config| config.name),
            has_external_datastore: datastore::was_external(&meta),
        });
        Some(Self { server: server.map(Box::new), ..Self::new(&object, spec) })
    }

    pub(super) fn of_pool(object: &Value) -> Self {
        Self::new(object, &object["spec"]["template"]["spec"])
    }

    fn new(object: &Value, machine_spec: &Value) -> Self {
        Self {
            uid: text(&object["metadata"]["uid"]).into(),
            cluster: text(&object["spec"]["clusterName"]).into(),
            version: text(&machine_spec["version"]).into(),
            data_secret: text(&machine_spec["bootstrap"]["dataSecretName"]).into(),
            is_deleted: !object["metadata"]["deletionTimestamp"].is_null(),
            server: None,
        }
    }
}

/// The ConfigMap by which a Cluster's servers agree on the first.
#[derive(PartialEq)]
pub(super) struct Lock {
    pub(super) uid: String,
    pub(super) version: String,
    pub(super) cluster: String,
    pub(super) cluster_uid: String,
}

impl Lock {
    pub(super) fn name(cluster: &str) -> String {
        format!("{cluster}-lock")
    }

    pub(super) fn read(raw: &RawObject) -> Option<Self> {
        let meta = Meta::of(&raw.parse().ok()?);
        let owner = meta.owner(capi::GROUP, "Cluster").filter(|it| Self::name(&it.name) == meta.name)?;
        let (cluster, cluster_uid) = (owner.name.clone(), owner.uid.clone());
        Some(Self { uid: meta.uid, version: meta.version.0, cluster, cluster_uid })
    }
}
