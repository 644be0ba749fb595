//! ManagedClusterSets, and their bindings to namespaces.

use fleetwright_apply::{json::text, selector::Selectors};
use fleetwright_runtime::{client::RawObject, watch::Aside};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use super::{Traits, conditions};

const SET_LABEL: &str = "cluster.open-cluster-management.io/clusterset";

#[derive(PartialEq)]
pub(crate) struct ClusterSet {
    pub(crate) version: Aside<String>,
    /// Which clusters belong to it, or why that is not known.
    pub(crate) members: Result<Selectors, String>,
    pub(crate) conditions: Vec<Condition>,
}

#[derive(PartialEq)]
pub(crate) struct Binding {
    pub(crate) version: Aside<String>,
    /// `spec.clusterSet`, if it is not the binding's name. Which set is meant is then in doubt.
    pub(crate) other_set: Option<String>,
    pub(crate) conditions: Vec<Condition>,
}

impl ClusterSet {
    pub(crate) fn read(raw: &RawObject) -> Self {
        let object: Value = raw.parse().unwrap_or_default();
        let selector = &object["spec"]["clusterSelector"];
        let (kind, labels) = (&selector["selectorType"], &selector["labelSelector"]);
        let members = match kind.as_str() {
            _ if object.is_null() => Err("it cannot be decoded".to_owned()),
            Some("LabelSelector") if labels.is_null() => Ok(Selectors::default()),
            Some("LabelSelector") => Selectors::read(&json!([labels]))
                .map_err(|why| format!("spec.clusterSelector.labelSelector: {why}")),
            None | Some("" | "ExclusiveClusterSetLabel") => {
                // No cluster has a label that is too long to be one.
                let by_name = json!([{"matchLabels": {SET_LABEL: raw.key().name()}}]);
                Ok(Selectors::read(&by_name).unwrap_or_default())
            }
            Some(_) => Err(format!("spec.clusterSelector.selectorType: {kind} is not supported")),
        };
        Self { version: Aside(raw.version().to_owned()), members, conditions: conditions(&object) }
    }

    /// False if that is not known.
    pub(crate) fn has(&self, cluster: &Traits) -> bool {
        !cluster.is_deleted && self.members.as_ref().is_ok_and(|it| it.any_matches(&cluster.labels))
    }
}

impl Binding {
    pub(crate) fn read(raw: &RawObject) -> Self {
        let object: Value = raw.parse().unwrap_or_default();
        let set = &object["spec"]["clusterSet"];
        let other_set = (!set.is_null() && *set != raw.key().name()).then(|| text(set).to_owned());
        Self { version: Aside(raw.version().to_owned()), other_set, conditions: conditions(&object) }
    }

    pub(crate) fn mistake(&self) -> Option<String> {
        let set = self.other_set.as_ref()?;
        Some(format!("spec.clusterSet is {set:?}, but a binding must be named like its set"))
    }
}
