//! Which clusters a Placement selects, and whether that can be believed.

use std::collections::BTreeMap;

use fleetwright_apis::ocm::names::{GROUP_INDEX_LABEL, GROUP_NAME_LABEL, PLACEMENT_LABEL};
use fleetwright_apply::json;
use fleetwright_runtime::client::RawObject;
use serde_json::Value;

/// What is cached of a Placement.
#[derive(Debug, PartialEq)]
pub(crate) struct Placement {
    /// `clustersPerDecisionGroup`, as written.
    pub(crate) group_size: Value,
    /// How many clusters its status says that it selects. `None` if the status cannot be relied on.
    selected: Option<u64>,
    /// What its controller finds wrong with it.
    pub(crate) misconfigured: Option<String>,
}

/// What is cached of a PlacementDecision.
#[derive(Debug, PartialEq)]
pub(crate) struct PlacementDecision {
    pub(crate) placement: String,
    /// `None` if the label is not a number.
    index: Option<i32>,
    group_name: String,
    clusters: Vec<String>,
}

impl Placement {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let status = &object["status"];
        let misconfigured = json::items(&status["conditions"])
            .iter()
            .find(|it| it["type"] == "PlacementMisconfigured" && it["status"] == "True")
            .map(|it| json::text(&it["message"]).to_owned());
        // While a Placement is deleted, its decisions go one by one.
        let is_reliable =
            !status.is_null() && misconfigured.is_none() && object["metadata"]["deletionTimestamp"].is_null();
        Some(Self {
            group_size: object["spec"]["decisionStrategy"]["groupStrategy"]["clustersPerDecisionGroup"]
                .clone(),
            selected: is_reliable.then(|| status["numberOfSelectedClusters"].as_u64().unwrap_or(0)),
            misconfigured,
        })
    }
}

impl PlacementDecision {
    pub(crate) fn of(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let names = json::items(&object["status"]["decisions"])
            .iter()
            .map(|decision| json::text(&decision["clusterName"]));
        Some(Self {
            placement: json::label(&object, PLACEMENT_LABEL).to_owned(),
            index: json::label(&object, GROUP_INDEX_LABEL).parse().ok(),
            group_name: json::label(&object, GROUP_NAME_LABEL).to_owned(),
            clusters: names.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
        })
    }
}

/// The decisions of one Placement, taken together.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// Each cluster's group. One that is in two, as while it moves, counts for the first.
    pub(crate) clusters: BTreeMap<String, i32>,
    pub(crate) group_names: BTreeMap<i32, String>,
    /// Why nothing can be rolled out by these groups.
    pub(crate) invalid: Option<String>,
}

impl Selection {
    pub(crate) fn add(&mut self, name: &str, decision: &PlacementDecision) {
        let index = decision.index.unwrap_or_else(|| {
            self.invalid =
                Some(format!("PlacementDecision {name:?} needs a whole number in label {GROUP_INDEX_LABEL}"));
            i32::MAX
        });
        self.group_names.insert(index, decision.group_name.clone());
        for cluster in &decision.clusters {
            self.clusters
                .entry(cluster.clone())
                .and_modify(|group| *group = index.min(*group))
                .or_insert(index);
        }
    }

    /// Whether a cluster that is not listed really is not selected.
    pub(crate) fn is_complete(&self, placement: &Placement) -> bool {
        placement.selected == Some(self.clusters.len() as u64)
    }

    /// Whether decisions are known to be missing, which may be the canaries'.
    pub(crate) fn is_partial(&self, placement: &Placement) -> bool {
        placement.selected > Some(self.clusters.len() as u64)
    }
}
