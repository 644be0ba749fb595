//! A Placement, with its spec already read.

use fleetwright_apply::json::{self, items};
use fleetwright_runtime::{client::RawObject, watch::Aside};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{conditions, is_deleted};
use crate::rules::Rules;

const OPT_OUT: &str = "cluster.open-cluster-management.io/experimental-scheduling-disable";

#[derive(PartialEq)]
pub(crate) struct Placement {
    pub(crate) uid: String,
    pub(crate) version: Aside<String>,
    /// It is being deleted, or another scheduler answers it.
    pub(crate) is_left_alone: bool,
    /// Or what is wrong with them.
    pub(crate) rules: Result<Rules, String>,
    pub(crate) status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) number_of_selected_clusters: usize,
    pub(crate) decision_groups: Vec<GroupStatus>,
    pub(crate) conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct GroupStatus {
    pub(crate) decision_group_index: usize,
    pub(crate) decision_group_name: String,
    pub(crate) decisions: Vec<String>,
    pub(crate) cluster_count: usize,
}

impl Placement {
    pub(crate) fn read(raw: &RawObject) -> Self {
        let object: Value = raw.parse().unwrap_or_default();
        let (status, group) = (&object["status"], |it| GroupStatus::deserialize(it).unwrap_or_default());
        let count = usize::deserialize(&status["numberOfSelectedClusters"]);
        Self {
            uid: raw.uid().to_owned(),
            version: Aside(raw.version().to_owned()),
            is_left_alone: is_deleted(&object) || json::annotation(&object, OPT_OUT) == "true",
            rules: if object.is_null() {
                Err("the Placement cannot be decoded".to_owned())
            } else {
                Rules::read(raw.key().name(), &object["spec"])
            },
            status: Status {
                number_of_selected_clusters: count.unwrap_or_default(),
                decision_groups: items(&status["decisionGroups"]).iter().map(group).collect(),
                conditions: conditions(&object),
            },
        }
    }

    /// `None` unless its decisions follow from them.
    pub(crate) fn rules_in_force(&self) -> Option<&Rules> {
        self.rules.as_ref().ok().filter(|_| !self.is_left_alone)
    }
}
