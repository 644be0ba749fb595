//! What each of a control plane's conditions says.

use fleetwright_runtime::{metrics::ConditionLabels, verdict::Verdict};
use serde_json::Value;

use super::{
    plan::{Datastore, INSPECTION_FAILED, Server, Situation},
    status::Facts,
};
use crate::capi::Condition;

pub(super) const AVAILABLE: &str = "Available";
const COMPONENTS_HEALTHY: &str = "ControlPlaneComponentsHealthy";
const ETCD_HEALTHY: &str = "EtcdClusterHealthy";
const MACHINES_UP_TO_DATE: &str = "MachinesUpToDate";
pub(super) const PAUSED: &str = "Paused";
pub(super) const DELETING: &str = "Deleting";

/// The conditions by which control planes are counted in the metrics.
pub(super) const COUNTED: [&str; 4] = [AVAILABLE, COMPONENTS_HEALTHY, ETCD_HEALTHY, MACHINES_UP_TO_DATE];

impl Facts<'_> {
    pub(super) fn verdicts(&self) -> Vec<Verdict> {
        let situation = self.situation;
        let initialized = match situation.is_initialized {
            true => Verdict::new("Initialized", "True", "Initialized", ""),
            false => Verdict::new("Initialized", "False", "NotInitialized", self.not_started()),
        };
        let deleting =
            self.deletion.clone().unwrap_or_else(|| Verdict::new(DELETING, "False", "NotDeleting", ""));
        let mut verdicts = vec![self.available(), initialized];
        verdicts.extend(self.certificates.clone());
        verdicts.extend([
            self.health(COMPONENTS_HEALTHY, Situation::agent_health),
            self.etcd_health(),
            self.machines_ready(),
            self.machines_up_to_date(),
        ]);
        verdicts.extend(self.activities());
        verdicts.extend([deleting, Verdict::new(PAUSED, "False", "NotPaused", "")]);
        verdicts
    }

    fn not_started(&self) -> String {
        let fault = self.situation.bootstrap_fault().map(|wait| wait.message);
        fault.unwrap_or_else(|| "RKE2 has not started on the first server".to_owned())
    }

    fn available(&self) -> Verdict {
        let situation = self.situation;
        let is_up = |server| situation.agent_health(server).status == "True";
        let lack = match (&situation.unreachable, &situation.datastore) {
            _ if !situation.is_initialized => {
                return Verdict::new(AVAILABLE, "False", "WaitingForRKE2Server", self.not_started());
            }
            _ if situation.servers.is_empty() => "it has no Machine".to_owned(),
            (Some(why), _) => format!("the workload cluster cannot be read: {why}"),
            (_, Datastore::Silent(why)) => format!("etcd's quorum is unknown: {why}"),
            // A member is healthy only while it has a leader, which takes a quorum.
            (_, Datastore::Open(etcd)) if etcd.members.iter().all(|it| it.trouble.is_some()) => {
                "no etcd member is healthy, so etcd accepts no write".to_owned()
            }
            _ if !situation.servers.iter().any(is_up) => "no server has a Node that is Ready".to_owned(),
            _ => return Verdict::new(AVAILABLE, "True", AVAILABLE, ""),
        };
        Verdict::new(AVAILABLE, "False", "NotAvailable", lack)
    }

    fn health(&self, kind: &'static str, of: fn(&Situation, &Server) -> Verdict) -> Verdict {
        let situation = self.situation;
        let unknown = |reason, message: &str| Verdict::new(kind, "Unknown", reason, message);
        match &situation.unreachable {
            _ if situation.servers.is_empty() => return unknown(INSPECTION_FAILED, "it has no Machine"),
            Some(_) if !situation.is_initialized => {
                return unknown(INSPECTION_FAILED, "the cluster is not up yet");
            }
            Some(why) => {
                return unknown(INSPECTION_FAILED, &format!("the workload cluster cannot be read: {why}"));
            }
            None => {}
        }
        let with = |status: &str| -> Vec<String> {
            let verdicts = situation.servers.iter().map(|server| (&server.name, of(situation, server)));
            let matching = verdicts.filter(|(_, verdict)| verdict.status == status);
            matching.map(|(name, verdict)| format!("Machine {name}: {}", verdict.message)).collect()
        };
        let mut faults = with("False");
        if situation.servers.iter().all(|server| server.node_name().is_some()) {
            let is_stray = |name: &&String| !situation.servers.iter().any(|it| it.node_name() == Some(name));
            faults.extend(
                situation.nodes.iter().filter(is_stray).map(|name| format!("Node {name} has no Machine")),
            );
            if let (ETCD_HEALTHY, Datastore::Open(etcd)) = (kind, &situation.datastore) {
                let strays = etcd
                    .members
                    .iter()
                    .filter(|it| is_stray(&&it.node) && !situation.nodes.contains(&it.node));
                faults.extend(strays.map(|member| format!("member {:x} has no Machine", member.id)));
            }
        }
        match (faults, with("Unknown")) {
            (faults, _) if !faults.is_empty() => Verdict::new(kind, "False", "NotHealthy", faults.join("; ")),
            (_, doubts) if !doubts.is_empty() => unknown("HealthUnknown", &doubts.join("; ")),
            _ => Verdict::new(kind, "True", "Healthy", ""),
        }
    }

    fn etcd_health(&self) -> Verdict {
        let situation = self.situation;
        match &situation.datastore {
            Datastore::External => Verdict::remove(ETCD_HEALTHY),
            Datastore::Silent(why) if situation.unreachable.is_none() => {
                Verdict::new(ETCD_HEALTHY, "Unknown", INSPECTION_FAILED, why)
            }
            _ => self.health(ETCD_HEALTHY, Situation::member_health),
        }
    }

    fn machines_ready(&self) -> Verdict {
        let says = |status, reason, message: &str| Verdict::new("MachinesReady", status, reason, message);
        let with = |ready| {
            let machines = self.roster.machines().filter(|machine| machine.is("Ready") == ready);
            Vec::from_iter(machines.map(|machine| machine.meta.name.as_str())).join(", ")
        };
        match (with(Some(false)), with(None)) {
            _ if self.roster.owned.is_empty() => says("True", "NoReplicas", ""),
            (not, _) if !not.is_empty() => says("False", "NotReady", &format!("not Ready: {not}")),
            (_, unknown) if !unknown.is_empty() => {
                says("Unknown", "ReadyUnknown", &format!("unknown: {unknown}"))
            }
            _ => says("True", "Ready", ""),
        }
    }

    fn machines_up_to_date(&self) -> Verdict {
        let servers = &self.situation.servers;
        let outdated = servers.iter().filter(|server| server.is_outdated());
        let each: Vec<_> =
            outdated.map(|it| format!("Machine {} differs in {}", it.name, it.outdated.join(", "))).collect();
        match (servers.len(), each.len()) {
            (0, _) => Verdict::new(MACHINES_UP_TO_DATE, "True", "NoReplicas", ""),
            (_, 0) => Verdict::new(MACHINES_UP_TO_DATE, "True", "UpToDate", ""),
            _ => Verdict::new(MACHINES_UP_TO_DATE, "False", "NotUpToDate", each.join("; ")),
        }
    }

    /// Each activity that is under way says what it waits for.
    fn activities(&self) -> [Verdict; 4] {
        let (situation, is_deleted) = (self.situation, self.deletion.is_some());
        let (have, want) = (situation.servers.len(), if is_deleted { 0 } else { situation.replicas });
        let is_rolling = situation.is_rolling() && !is_deleted;
        let wait = self.plan.wait.as_ref().map(|wait| wait.message.clone());
        let says = |kind, idle, progress: Option<String>, aside: Option<String>| match progress {
            Some(progress) => Verdict::new(kind, "True", kind, wait.clone().unwrap_or(progress)),
            None => Verdict::new(kind, "False", idle, aside.unwrap_or_default()),
        };
        let resizing = |is_on: bool| is_on.then(|| format!("going from {have} to {want} Machines"));
        let outdated = situation.servers.iter().filter(|server| server.is_outdated()).count();
        let cannot_create =
            situation.cannot_create.as_ref().filter(|_| !is_deleted).map(|it| it.message.clone());
        // With no activity to carry it, a wait is about a Machine that somebody else deleted, or is a halt.
        let unclaimed = wait.clone().filter(|_| have == want && !is_rolling);
        let remediating = match (&self.plan.refusal, &situation.remediation) {
            (Some(_), _) | (_, Some(_)) => {
                Verdict::new("Remediating", "True", "Remediating", self.remediation_message())
            }
            _ => Verdict::new("Remediating", "False", "NotRemediating", ""),
        };
        [
            says(
                "RollingOut",
                "NotRollingOut",
                is_rolling.then(|| format!("{outdated} of {have} Machines are outdated")),
                None,
            ),
            says("ScalingUp", "NotScalingUp", resizing(have < want), cannot_create),
            says("ScalingDown", "NotScalingDown", resizing(have > want), unclaimed),
            remediating,
        ]
    }

    pub(super) fn remediation_message(&self) -> String {
        match (&self.plan.refusal, &self.situation.remediation) {
            (Some(it), _) => {
                format!("Machine {} is unhealthy, but is not replaced: {}", it.machine, it.message)
            }
            (None, Some(it)) => format!("Machine {} is being replaced", it.machine),
            (None, None) => String::new(),
        }
    }
}

pub(super) fn certificates(fault: Option<&str>) -> Verdict {
    let (status, reason) = if fault.is_some() { ("False", "InternalError") } else { ("True", AVAILABLE) };
    Verdict::new("CertificatesAvailable", status, reason, fault.unwrap_or(""))
}

pub(super) fn labels(status: &Value) -> [ConditionLabels; COUNTED.len()] {
    COUNTED.map(|kind| {
        let found = Condition::all(&status["conditions"]).find(|condition| &*condition.kind == kind);
        (kind, found.and_then(|it| it.status).map_or("Unknown", |it| if it { "True" } else { "False" }))
    })
}
