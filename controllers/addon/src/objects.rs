//! ClusterManagementAddOns (here *add-ons*) and ManagedClusterAddOns (*installs*), as they are read and cached.

use std::collections::BTreeMap;

use fleetwright_apis::addon::v1beta1::{
    ClusterManagementAddOnSpec, ClusterManagementAddOnStatus, ManagedClusterAddOnSpec,
    ManagedClusterAddOnStatus,
};
use fleetwright_runtime::{client::RawObject, metrics::ConditionLabels, names::LAST_APPLIED, packed::Packed};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::{Deserialize, Serialize};

use crate::{
    configs::{self, ConfigId, Mark},
    counting,
    kinds::TEMPLATES,
    progressing,
    rollout::State,
};

pub(crate) const LIFECYCLE: &str = "addon.open-cluster-management.io/lifecycle";
pub(crate) const OPT_OUT: &str = "addon.open-cluster-management.io/disable-automatic-installation";

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) uid: String,
    pub(crate) resource_version: String,
    pub(crate) annotations: BTreeMap<String, String>,
    pub(crate) owner_references: Vec<OwnerReference>,
    pub(crate) finalizers: Vec<String>,
    pub(crate) deletion_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Object<Spec, Status> {
    pub(crate) metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

/// An object whose spec and status may have been absent or null.
#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct Read<Spec, Status> {
    pub(crate) metadata: Metadata,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
}

impl<'de, Spec: Default + Deserialize<'de>, Status: Default + Deserialize<'de>> Deserialize<'de>
    for Read<Spec, Status>
{
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Object { mut metadata, spec, status } = Object::<Spec, Status>::deserialize(from)?;
        metadata.annotations.remove(LAST_APPLIED);
        Ok(Self { metadata, spec: spec.unwrap_or_default(), status: status.unwrap_or_default() })
    }
}

impl<Spec, Status> Read<Spec, Status> {
    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }
}

pub(crate) type Addon = Read<ClusterManagementAddOnSpec, ClusterManagementAddOnStatus>;
pub(crate) type Install = Read<ManagedClusterAddOnSpec, ManagedClusterAddOnStatus>;

impl Addon {
    /// Whether we install and configure it, rather than its own controller.
    pub(crate) fn is_managed(&self) -> bool {
        !self.is_deleted() && self.annotation(LIFECYCLE).is_none_or(|value| value == "addon-manager")
    }

    /// A misspelt reference counts, or a typo would hand the add-on to a controller that does not exist.
    pub(crate) fn is_template(&self) -> bool {
        self.spec.default_configs.iter().any(|config| configs::resembles(&config.resource, TEMPLATES))
    }

    /// Whether any layer names this config. An install's status is no proof, since its cluster can write it.
    pub(crate) fn offers(&self, config: &ConfigId, install: &Install) -> bool {
        let placements = self.spec.install_strategy.placements.iter().map(|placement| &placement.configs);
        let mut layers = placements.chain([&self.spec.default_configs, &install.spec.configs]);
        layers.any(|layer| ConfigId::layer(layer).contains(config))
    }

    pub(crate) fn uses_placements(&self) -> bool {
        self.spec.install_strategy.type_ == "Placements"
    }
}

/// An install as packed JSON, and what a rollout needs to know of it.
#[derive(PartialEq)]
pub(crate) struct CachedInstall {
    /// `None` if it does not fit its schema.
    json: Option<Packed>,
    pub(crate) summary: Summary,
    pub(crate) conditions: Box<[ConditionLabels]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Summary {
    /// Its `spec.configs`.
    pub(crate) own: Box<[ConfigId]>,
    pub(crate) has: Box<[Mark]>,
    /// How far it is with the configs that it has.
    pub(crate) state: State,
    /// Deleted or undecodable, and so no part of a rollout.
    pub(crate) is_unavailable: bool,
    pub(crate) opts_out: bool,
}

impl CachedInstall {
    pub(crate) fn of(raw: &RawObject) -> Self {
        let decoded = raw.parse::<Install>().ok();
        let json = decoded.as_ref().and_then(|install| serde_json::to_string(install).ok());
        let install = decoded.unwrap_or_default();
        Self {
            summary: Summary {
                own: ConfigId::layer(&install.spec.configs).into(),
                has: configs::marks(&configs::stored(&install.status.config_references)).into(),
                state: progressing::state(&install.status),
                is_unavailable: json.is_none() || install.is_deleted(),
                opts_out: install.annotation(OPT_OUT).is_some_and(|value| value.eq_ignore_ascii_case("true")),
            },
            conditions: counting::of_install(&install).into(),
            json: json.map(|json| Packed::new(("install", &install.metadata.name), &json)),
        }
    }

    pub(crate) fn decode(&self) -> Option<Install> {
        serde_json::from_str(&self.json.as_ref()?.unpack()?).ok()
    }

    /// For a deletion, which names the UID and version that were cached.
    pub(crate) fn raw(&self) -> Option<RawObject> {
        RawObject::new(self.json.as_ref()?.unpack()?).ok()
    }
}
