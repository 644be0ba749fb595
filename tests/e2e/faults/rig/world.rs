//! The clusters of one scenario, and the proxy before them.

use std::net::SocketAddr;

use fleetwright_testbed::faults::FaultProxy;
use fleetwright_testbed::{ControlPlane, Options};
use serde_json::{Value, json};

use super::script::Script;
use crate::support::release::only_controllers;
use crate::support::repository;

/// Of the manager, and of its Lease.
pub const NAMESPACE: &str = "fleetwright-system";

pub struct World {
    pub hub: &'static ControlPlane,
    /// The chart's.
    pub values: Value,
    /// Added to those that the chart renders.
    pub flags: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub proxy: FaultProxy,
    pub(super) remotes: Vec<(&'static str, &'static ControlPlane)>,
    pub(super) script: Script,
}

impl World {
    pub(super) fn start(controllers: &[&str], crds: &[&str]) -> Self {
        let hub = &*Box::leak(Box::new(ControlPlane::start(&Options::default()).unwrap()));
        hub.create_namespace(NAMESPACE).unwrap();
        crds.iter().for_each(|crd| install_crd(hub, crd));
        let values = json!({
            "crds": {"install": false},
            "webhook": {"shutdownDelay": "0s"},
            "controllers": only_controllers(controllers),
        });
        let script = Script::default();
        let judging = script.clone();
        let proxy = FaultProxy::start(move |call| judging.judge(call)).unwrap();
        Self { hub, values, flags: Vec::new(), environment: Vec::new(), proxy, remotes: Vec::new(), script }
    }

    /// Starts another cluster, whose objects are compared as the hub's are. At the address, which takes only
    /// tokens, the manager's requests to it meet the same faults.
    pub fn remote(&mut self, name: &'static str, options: &Options) -> (&'static ControlPlane, SocketAddr) {
        let cluster = &*Box::leak(Box::new(ControlPlane::start(options).unwrap()));
        self.remotes.push((name, cluster));
        (cluster, self.proxy.entrance(name, cluster).unwrap())
    }
}

pub(super) fn install_crd(hub: &ControlPlane, name: &str) {
    let (plural, group) = name.split_once('.').unwrap();
    let folder = group.split('.').next().unwrap();
    hub.install_crds(&repository(&format!("crds/{folder}/{group}_{plural}.yaml"))).unwrap();
}
