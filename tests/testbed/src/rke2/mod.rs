//! Simulated machines for the RKE2 providers, on loopback.
//!
//! A [`Sim`] plays Cluster API's core, an infrastructure provider and RKE2. It reads bootstrap data and
//! never runs it. The workload cluster's API server and each server's etcd member are the real programs,
//! which a [`Site`] also offers without a hub.

mod api;
mod authorities;
mod cluster;
mod core;
mod etcd;
mod farm;
mod history;
mod kubelet;
mod pool;
mod sim;
mod site;
mod status;
#[cfg(test)]
mod tests;
mod userdata;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

pub use api::{
    BOOTSTRAP_API, CONTROL_PLANE_API, Contract, INFRASTRUCTURE_API, control_plane, install_crds,
    machine_template,
};
pub use authorities::Authorities;
pub use cluster::{ClusterOptions, SimCluster};
pub use etcd::Member;
pub use farm::{Boot, HostPlan, Hosts};
pub use history::{Event, History};
pub use pool::Pool;
pub use sim::Sim;
pub use site::Site;

/// A test that panics must not fail those that share a value with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn is_server(machine: &Value) -> bool {
    machine["metadata"]["labels"].get("cluster.x-k8s.io/control-plane").is_some()
}

fn is_true(object: &Value, condition: &str) -> bool {
    items(&object["status"]["conditions"]).iter().any(|it| it["type"] == condition && it["status"] == "True")
}
