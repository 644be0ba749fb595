//! The Machines of all clusters, and the fields of theirs that differ between the contracts.

use std::sync::Arc;

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{Key, client::RawObject, duration};
use serde_json::{Value, json};

use super::{
    marks::applied_keys,
    names::{self, MACHINE_MANAGER},
    spec::ControlPlane,
};
use crate::{
    capi::{self, Contract, Machine},
    datastore,
};

/// The names under v1beta2 end in `Seconds`.
const TIMEOUTS: [&str; 3] = ["nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout"];
/// What core writes where a Machine has none.
const CORE_DEFAULTS: [Option<u64>; 3] = [None, None, Some(10)];

/// What is cached of any Machine.
#[derive(PartialEq)]
pub(super) struct Cached {
    pub(super) cluster: String,
    /// `None` for a worker.
    pub(super) server: Option<Arc<ServerMachine>>,
}

#[derive(PartialEq)]
pub(super) struct ServerMachine {
    pub(super) machine: Machine,
    /// The labels and annotations that came from its control plane.
    pub(super) applied: [Vec<String>; 2],
    timeouts: [Option<u64>; 3],
}

/// The Machines of one Cluster, as one control plane sees them.
#[derive(Default)]
pub(super) struct Roster {
    /// Oldest first.
    pub(super) owned: Vec<Arc<ServerMachine>>,
    /// The names of the servers that it does not own.
    pub(super) foreign: Vec<String>,
    pub(super) workers: usize,
}

impl Cached {
    pub(super) fn read(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let (machine, spec) = (Machine::of(&object), &object["spec"]);
        let is_server = machine.meta.labels.contains_key(capi::CONTROL_PLANE)
            || machine.meta.owner("controlplane.cluster.x-k8s.io", "RKE2ControlPlane").is_some();
        let timeout = |name: &str| {
            let old = || duration::parse(text(&spec[name])).ok().map(|it| it.as_secs());
            spec["deletion"][format!("{name}Seconds")].as_u64().or_else(old)
        };
        let cluster = machine.cluster.clone();
        let server = is_server.then(|| ServerMachine {
            applied: applied_keys(&object, MACHINE_MANAGER),
            timeouts: TIMEOUTS.map(timeout),
            machine,
        });
        Some(Self { cluster, server: server.map(Arc::new) })
    }
}

impl Roster {
    pub(super) fn of<'a>(
        control_plane: &ControlPlane,
        machines: impl IntoIterator<Item = &'a Cached>,
    ) -> Self {
        let mut roster = Self::default();
        for machine in machines {
            match &machine.server {
                None => roster.workers += 1,
                Some(it)
                    if it.machine.meta.controller().is_some_and(|by| by.uid == control_plane.meta.uid) =>
                {
                    roster.owned.push(it.clone());
                }
                Some(it) => roster.foreign.push(it.machine.meta.name.clone()),
            }
        }
        roster.owned.sort_by_cached_key(|it| (it.machine.meta.created, it.machine.meta.name.clone()));
        roster.foreign.sort();
        roster
    }

    /// Takes up what has been written to its Machines since.
    pub(super) fn refresh(&mut self, cached: impl Fn(&Key) -> Option<Arc<Cached>>) {
        for owned in &mut self.owned {
            let newer = cached(&owned.machine.meta.key()).and_then(|it| it.server.clone());
            if let Some(newer) = newer.filter(|it| it.machine.meta.uid == owned.machine.meta.uid) {
                *owned = newer;
            }
        }
    }

    pub(super) fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.owned.iter().map(|owned| &owned.machine)
    }

    /// Whether its servers were made for an external datastore, if the oldest that may have booted says.
    pub(super) fn has_external_datastore(&self) -> Option<bool> {
        datastore::was_external(
            &self.machines().find(|it| !it.data_secret.is_empty() || it.node.is_some())?.meta,
        )
    }

    pub(super) fn get(&self, name: &str) -> Option<&Machine> {
        self.machines().find(|machine| machine.meta.name == name)
    }
}

fn wanted_timeouts(control_plane: &ControlPlane) -> [Option<u64>; 3] {
    TIMEOUTS.map(|name| {
        control_plane.spec["machineTemplate"]["spec"]["deletion"][format!("{name}Seconds")].as_u64()
    })
}

/// A Machine's spec with the timeouts that are wanted, and null for each of the others.
pub(super) fn timeouts(contract: Contract, control_plane: &ControlPlane) -> Value {
    let wanted = TIMEOUTS.into_iter().zip(wanted_timeouts(control_plane));
    match contract {
        Contract::V1Beta1 => {
            wanted.map(|(name, it)| (name, it.map(|seconds| format!("{seconds}s")))).collect()
        }
        // The schema refuses an empty `deletion`.
        Contract::V1Beta2 if wanted.clone().all(|(_, seconds)| seconds.is_none()) => {
            json!({"deletion": null})
        }
        Contract::V1Beta2 => {
            json!({"deletion": Value::from_iter(wanted.map(|(name, it)| (format!("{name}Seconds"), it)))})
        }
    }
}

/// The annotations that let core terminate a Machine at once. Without its member it cannot be drained again.
pub(super) fn termination_allowed() -> Value {
    json!({names::TERMINATION_HOOK: null, names::SKIP_DRAIN: "true", names::SKIP_DETACH: "true"})
}

impl ServerMachine {
    /// The merge patch that gives it the timeouts and hooks that it should have.
    pub(super) fn upkeep(&self, contract: Contract, control_plane: &ControlPlane) -> Option<Value> {
        let (mut patch, meta) = (json!({}), &self.machine.meta);
        let mut pairs = wanted_timeouts(control_plane).into_iter().zip(CORE_DEFAULTS).zip(self.timeouts);
        if pairs.any(|((wanted, default), found)| wanted.or(default) != found.or(default)) {
            patch["spec"] = timeouts(contract, control_plane);
        }
        for (hook, is_wanted) in
            [(names::TERMINATION_HOOK, true), (names::DRAIN_HOOK, control_plane.excludes_from_balancers())]
        {
            let change = match (is_wanted, meta.annotations.contains_key(hook)) {
                (true, false) if meta.deleted.is_none() => "".into(),
                (false, true) => Value::Null,
                _ => continue,
            };
            json::map_at(&mut patch, &["metadata", "annotations"])?.insert(hook.to_owned(), change);
        }
        (patch != json!({})).then_some(patch)
    }
}
