//! What Cluster API's core writes into a status, under either contract.

use serde_json::{Value, json};

use super::api::Contract;
use super::farm::Host;
use super::{is_deleting, items};

/// Where a Machine's deletion waits.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Stage {
    PreDrainHook,
    Drain,
    PreTerminateHook,
}

impl Contract {
    /// Leaves other conditions alone, and this one too if it is the same.
    pub(super) fn set_condition(self, object: &mut Value, kind: &str, is_true: bool, reason: &str) {
        let status = if is_true { "True" } else { "False" };
        let mut entry = match self {
            Self::V1Beta1 if is_true => json!({}),
            Self::V1Beta1 => json!({"reason": reason, "severity": "Warning"}),
            Self::V1Beta2 => json!({"reason": reason, "message": ""}),
        };
        let mut conditions = items(&object["status"]["conditions"]).to_vec();
        let at = conditions.iter().position(|it| it["type"] == kind);
        if at.is_some_and(|at| {
            conditions[at]["status"] == status && conditions[at]["reason"] == entry["reason"]
        }) {
            return;
        }
        entry["type"] = kind.into();
        entry["status"] = status.into();
        entry["lastTransitionTime"] = format!("{:.0}", jiff::Timestamp::now()).into();
        match at {
            Some(at) => conditions[at] = entry,
            None => conditions.push(entry),
        }
        object["status"]["conditions"] = conditions.into();
    }

    pub(super) fn describe_infrastructure(self, cluster: &mut Value, domains: &[String]) {
        let status = &mut cluster["status"];
        let domains = match self {
            Self::V1Beta1 => {
                status["infrastructureReady"] = true.into();
                domains.iter().map(|name| (name.clone(), json!({"controlPlane": true}))).collect::<Value>()
            }
            Self::V1Beta2 => {
                status["initialization"]["infrastructureProvisioned"] = true.into();
                domains.iter().map(|name| json!({"name": name, "controlPlane": true})).collect()
            }
        };
        if domains != json!([]) && domains != json!({}) {
            status["failureDomains"] = domains;
        }
        status["phase"] = "Provisioned".into();
    }

    pub(super) fn describe_initialized(self, cluster: &mut Value) {
        if self == Self::V1Beta2 {
            cluster["status"]["initialization"]["controlPlaneInitialized"] = true.into();
        }
        self.set_condition(cluster, "ControlPlaneInitialized", true, "Initialized");
    }

    pub(super) fn describe_machine(self, machine: &mut Value, host: &Host) {
        let is_deleting = is_deleting(machine);
        let status = &mut machine["status"];
        let phase = if host.has_booted { "Running" } else { "Provisioning" };
        status["phase"] = if is_deleting { "Deleting" } else { phase }.into();
        if host.has_booted {
            let node = &host.node;
            status["nodeRef"] =
                self.pick(json!({"apiVersion": "v1", "kind": "Node", "name": node}), json!({"name": node}));
            status["addresses"] = host
                .addresses
                .iter()
                .map(|(kind, address)| json!({"type": kind, "address": address}))
                .collect();
        }
        let failed = |it: &Value| it["type"] == "HealthCheckSucceeded" && it["status"] == "False";
        let is_sound = host.has_booted && !items(&status["conditions"]).iter().any(failed);
        let has_node = host.has_booted && host.is_node_ready;
        // The older core leaves the Node and the deletion out of its summary.
        let is_ready = is_sound && self.pick(true, has_node && !is_deleting);
        let mut set = |kind, is_true, name: &str| {
            self.set_condition(
                machine,
                kind,
                is_true,
                &format!("{}{name}", if is_true { "" } else { "Not" }),
            );
        };
        set("Ready", is_ready, "Ready");
        set("NodeHealthy", has_node, "Healthy");
        if self == Self::V1Beta2 {
            set("Available", is_ready, "Available");
        }
    }

    pub(super) fn describe_deletion(self, machine: &mut Value, stage: Stage) {
        const HOOK: &str = "WaitingExternalHook";
        let stages = [
            (Stage::PreDrainHook, "PreDrainDeleteHookSucceeded", HOOK, "WaitingForPreDrainHook"),
            (Stage::Drain, "DrainingSucceeded", "Draining", "DrainingNode"),
            (Stage::PreTerminateHook, "PreTerminateDeleteHookSucceeded", HOOK, "WaitingForPreTerminateHook"),
        ];
        for (reached, old_kind, old_reason, reason) in stages.into_iter().filter(|it| it.0 <= stage) {
            match self {
                Self::V1Beta1 => self.set_condition(machine, old_kind, reached < stage, old_reason),
                Self::V1Beta2 if reached == stage => self.set_condition(machine, "Deleting", true, reason),
                Self::V1Beta2 => {}
            }
        }
    }
}
