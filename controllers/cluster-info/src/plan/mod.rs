//! What to write, as merge patches. Pure. Each function gives `None` if nothing differs.

mod cluster;
mod info;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(crate) use cluster::{capacity, client_configs, cluster_metadata, lacks_client_config};
use fleetwright_apply::json;
use fleetwright_runtime::verdict;
pub(crate) use info::{info_spec, status};
use serde_json::Value;

use crate::{
    collector::Report,
    objects::{Info, NODE_LIST_COMPLETE, SYNCED},
};

const NO_SECRET: &str = "Secret fleetwright-kubeconfig is gone, so these are the last values that were collected; \
                         create it again, or install the work-manager add-on";

/// Who reports on a cluster.
pub(crate) enum Feed {
    /// There is no kubeconfig, so an agent, if anybody.
    Nothing,
    /// There is or was a kubeconfig, but an agent too.
    Agent,
    /// We would, but the ManagedCluster is offline.
    Offline,
    /// `None` while it has nothing to say.
    Collector(Option<Arc<Report>>),
}

impl Feed {
    fn report(&self) -> Option<&Report> {
        match self {
            Self::Collector(report) => report.as_deref(),
            Self::Nothing | Self::Agent | Self::Offline => None,
        }
    }
}

/// Whether the stored `nodeList` can stand for the whole cluster.
fn lists_all_nodes(info: &Info) -> bool {
    match verdict::find(&info.conditions, NODE_LIST_COMPLETE) {
        Some(condition) => condition.status == "True",
        None => !is_abandoned(info),
    }
}

/// Whether its values are the last that we collected, and nobody has reported since.
fn is_abandoned(info: &Info) -> bool {
    verdict::find(&info.conditions, SYNCED).is_some_and(|it| it.message == NO_SECRET)
}

/// A merge patch in the making.
#[derive(Default)]
struct Patch(Value);

impl Patch {
    /// Null removes the field.
    fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        if let Some((name, parents)) = path.split_last()
            && let Some(parent) = json::map_at(&mut self.0, parents)
        {
            parent.insert((*name).to_owned(), value.into());
        }
    }

    fn finish(self) -> Option<Value> {
        Some(self.0).filter(|patch| !patch.is_null())
    }
}
