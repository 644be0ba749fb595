//! What is cached of each kind. No object is left out, since its absence would shrink decisions.

mod cluster;
mod decision;
mod placement;
mod set;

pub(crate) use cluster::{Cluster, Effect, Taint, Traits};
pub(crate) use decision::{Decision, GroupLabels, Standing};
use fleetwright_apply::json;
use fleetwright_runtime::{client::Resource, verdict};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
pub(crate) use placement::{GroupStatus, Placement, Status};
use serde::Deserialize;
use serde_json::Value;
pub(crate) use set::{Binding, ClusterSet};

const SET_API: &str = "cluster.open-cluster-management.io/v1beta2";

pub(crate) fn sets() -> Resource {
    Resource::cluster_scoped(SET_API, "ManagedClusterSet", "managedclustersets")
}

pub(crate) fn bindings() -> Resource {
    Resource::namespaced(SET_API, "ManagedClusterSetBinding", "managedclustersetbindings")
}

fn conditions(object: &Value) -> Vec<Condition> {
    let read = |found| Condition::deserialize(found).unwrap_or_else(|_| verdict::conforming(found));
    json::items(&object["status"]["conditions"]).iter().map(read).collect()
}

fn is_deleted(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}
