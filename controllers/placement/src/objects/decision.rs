//! A PlacementDecision, and whose it is.

use fleetwright_apis::ocm::names::{GROUP_INDEX_LABEL, GROUP_NAME_LABEL, PLACEMENT_LABEL};
use fleetwright_apply::json::{self, items, label, text};
use fleetwright_runtime::{
    client::{RawObject, Resource},
    watch::Aside,
};
use serde_json::{Value, json};

use super::is_deleted;

const INFIX: &str = "-decision-";

#[derive(Debug, PartialEq)]
pub(crate) struct Decision {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) version: Aside<String>,
    pub(crate) is_deleted: bool,
    /// By its label, which is what consumers go by.
    pub(crate) placement: String,
    pub(crate) group: GroupLabels,
    pub(crate) clusters: Vec<String>,
    controller: Value,
    other_owners: Vec<Value>,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct GroupLabels {
    pub(crate) index: String,
    pub(crate) name: String,
}

/// What a decision is to a Placement of its namespace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// A Placement of that name is its controller.
    Own,
    /// Named and labelled like its own, but nobody's, as after a restore. Adopted if needed, never deleted.
    Orphan,
    Foreign,
}

impl Decision {
    pub(crate) fn read(raw: &RawObject) -> Self {
        let object: Value = raw.parse().unwrap_or_default();
        let mut other_owners = json::owners(&object).to_vec();
        let controller =
            other_owners.extract_if(.., |it| it["controller"] == true).next().unwrap_or_default();
        let listed = items(&object["status"]["decisions"]);
        Self {
            name: raw.key().name().to_owned(),
            uid: raw.uid().to_owned(),
            version: Aside(raw.version().to_owned()),
            is_deleted: is_deleted(&object),
            placement: label(&object, PLACEMENT_LABEL).to_owned(),
            group: GroupLabels {
                index: label(&object, GROUP_INDEX_LABEL).to_owned(),
                name: label(&object, GROUP_NAME_LABEL).to_owned(),
            },
            clusters: listed.iter().map(|it| text(&it["clusterName"]).to_owned()).collect(),
            controller,
            other_owners,
        }
    }

    /// The name of a Placement's decision. Numbers begin at 1.
    pub(crate) fn name_for(placement: &str, number: usize) -> String {
        format!("{placement}{INFIX}{number}")
    }

    /// The Placements that it may matter to: by owner, label and name.
    pub(crate) fn concerns(&self) -> impl Iterator<Item = &str> {
        let labelled = Some(self.placement.as_str()).filter(|it| !it.is_empty());
        [self.owner(), labelled, self.namesake()].into_iter().flatten()
    }

    pub(crate) fn standing(&self, placement: &str) -> Standing {
        if self.owner() == Some(placement) {
            Standing::Own
        } else if self.controller.is_null()
            && self.placement == placement
            && self.namesake() == Some(placement)
        {
            Standing::Orphan
        } else {
            Standing::Foreign
        }
    }

    /// Whether its label and owner both name exactly this Placement.
    pub(crate) fn is_marked(&self, placement: &str, uid: &str) -> bool {
        self.placement == placement && self.controller["uid"] == uid
    }

    /// The metadata that makes a decision part of a Placement's group. Other owners of `stored` stay.
    pub(crate) fn marks(placement: &str, uid: &str, group: &GroupLabels, stored: Option<&Self>) -> Value {
        let mut owners = vec![Resource::placements().controller_reference(placement, uid)];
        owners.extend(stored.iter().flat_map(|it| &it.other_owners).filter(|it| it["uid"] != uid).cloned());
        let labels =
            json!({PLACEMENT_LABEL: placement, GROUP_INDEX_LABEL: group.index, GROUP_NAME_LABEL: group.name});
        json!({"labels": labels, "ownerReferences": owners})
    }

    fn owner(&self) -> Option<&str> {
        let is_placement = self.controller["kind"] == "Placement"
            && text(&self.controller["apiVersion"]).starts_with("cluster.open-cluster-management.io/");
        is_placement.then(|| text(&self.controller["name"]))
    }

    fn namesake(&self) -> Option<&str> {
        let (placement, number) = self.name.rsplit_once(INFIX)?;
        number.parse::<usize>().is_ok().then_some(placement)
    }
}
