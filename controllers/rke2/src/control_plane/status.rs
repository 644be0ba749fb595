//! A control plane's status, in version v1beta2. Conversion derives the older ones from it.

use std::collections::BTreeMap;

use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::{metrics::ConditionLabels, verdict::Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    machines::Roster,
    plan::{Datastore, IMPOSSIBLE, INSPECTION_FAILED, Plan, Server, Situation, Wait},
    registration,
    spec::ControlPlane,
};
use crate::capi::{self, Cluster, Condition, Contract};

const AVAILABLE: &str = "Available";
const COMPONENTS_HEALTHY: &str = "ControlPlaneComponentsHealthy";
const ETCD_HEALTHY: &str = "EtcdClusterHealthy";
const MACHINES_UP_TO_DATE: &str = "MachinesUpToDate";
const PAUSED: &str = "Paused";
pub(super) const DELETING: &str = "Deleting";

/// The conditions by which control planes are counted in the metrics.
pub(super) const COUNTED: [&str; 4] = [AVAILABLE, COMPONENTS_HEALTHY, ETCD_HEALTHY, MACHINES_UP_TO_DATE];

pub(super) struct Facts<'a> {
    pub(super) control_plane: &'a ControlPlane,
    pub(super) cluster: &'a Cluster,
    pub(super) roster: &'a Roster,
    pub(super) contract: Contract,
    pub(super) situation: &'a Situation,
    pub(super) plan: &'a Plan,
    /// `None` if the pass did not get as far.
    pub(super) certificates: Option<Verdict>,
    pub(super) deletion: Option<Verdict>,
}

impl Facts<'_> {
    pub(super) fn status(&self) -> Value {
        let Self { control_plane, situation, roster, .. } = *self;
        let count = |kind| roster.machines().filter(|machine| machine.is(kind) == Some(true)).count();
        let mut versions = BTreeMap::new();
        for machine in roster.machines().filter(|machine| !machine.version.is_empty()) {
            *versions.entry((numbers_in(&machine.version), &machine.version)).or_insert(0) += 1;
        }
        let listed =
            versions.iter().map(|((_, version), replicas)| json!({"version": version, "replicas": replicas}));
        let host = self.cluster.endpoint.as_ref().map_or("", |(host, _)| host);
        let addresses = registration::addresses(&control_plane.spec, host, roster.machines());
        let replaced = situation.servers.iter().flat_map(|server| &server.replaces);
        let remediation =
            replaced.chain(&situation.remediation).max_by_key(|it| (it.timestamp, it.retry_count));
        let remembered =
            text(&control_plane.status["lastRemediation"]["timestamp"]).parse().unwrap_or(Timestamp::MIN);

        let mut status = json!({});
        for (field, value) in [
            ("observedGeneration", json!(control_plane.meta.generation)),
            ("replicas", json!(roster.owned.len())),
            ("readyReplicas", json!(count("Ready"))),
            (
                "availableReplicas",
                json!(count(if self.contract == Contract::V1Beta1 { "Ready" } else { AVAILABLE })),
            ),
            ("upToDateReplicas", json!(situation.servers.iter().filter(|it| !it.is_outdated()).count())),
            (
                "selector",
                json!(format!(
                    "{}={},{}",
                    capi::CLUSTER_NAME,
                    control_plane.cluster_name(),
                    capi::CONTROL_PLANE
                )),
            ),
            (
                "initialization",
                json!(situation.is_initialized.then(|| json!({"controlPlaneInitialized": true}))),
            ),
            // Core takes a version for the end of provisioning.
            ("version", json!(versions.keys().next().filter(|_| situation.is_initialized).map(|it| it.1))),
            ("versions", json!((!versions.is_empty()).then(|| Vec::from_iter(listed)))),
            ("availableServerIPs", json!((!addresses.is_empty()).then_some(addresses))),
            ("conditions", with_conditions(control_plane, self.verdicts(), situation.now)),
            (
                "lastRemediation",
                match remediation.filter(|it| it.timestamp >= remembered) {
                    Some(remediation) => remediation.to_json(),
                    None => control_plane.status["lastRemediation"].clone(),
                },
            ),
        ] {
            json::set(&mut status, &[field], &value);
        }
        status
    }

    /// The waits that the stored status does not tell of yet.
    pub(super) fn news(&self) -> Vec<Wait> {
        let refusal = self.plan.refusal.as_ref().map(|refusal| Wait {
            warning: (refusal.reason == IMPOSSIBLE).then_some(IMPOSSIBLE),
            message: self.remediation_message(),
        });
        let deletion =
            self.deletion.iter().filter(|it| !it.message.is_empty()).map(|it| Wait::routine(&it.message));
        let is_told = |wait: &Wait| {
            let message = Verdict::new("", "", "", &wait.message).message;
            items(&self.control_plane.status["conditions"]).iter().any(|it| it["message"] == *message)
        };
        self.plan
            .wait
            .clone()
            .into_iter()
            .chain(refusal)
            .chain(deletion)
            .filter(|wait| !is_told(wait))
            .collect()
    }

    fn verdicts(&self) -> Vec<Verdict> {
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

    fn remediation_message(&self) -> String {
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

/// The stored status, with the one condition that a paused control plane gets.
pub(super) fn paused(control_plane: &ControlPlane, by_cluster: bool, now: Timestamp) -> Value {
    let why = if by_cluster {
        "its Cluster has spec.paused"
    } else {
        "it has the annotation cluster.x-k8s.io/paused"
    };
    let mut status = control_plane.status.clone();
    let conditions = with_conditions(control_plane, [Verdict::new(PAUSED, "True", PAUSED, why)], now);
    json::set(&mut status, &["conditions"], &conditions);
    status
}

fn with_conditions(
    control_plane: &ControlPlane,
    verdicts: impl IntoIterator<Item = Verdict>,
    now: Timestamp,
) -> Value {
    let mut conditions = control_plane.status["conditions"].clone();
    for verdict in verdicts {
        Condition::set(&mut conditions, &verdict, control_plane.meta.generation, now);
    }
    conditions
}

/// The merge patch from one status to another, if they differ.
pub(super) fn patch(stored: &Value, wanted: Value) -> Option<Value> {
    let dropped = entries(stored)
        .filter(|(field, _)| wanted.get(field).is_none())
        .map(|(field, _)| (field, &Value::Null));
    let changed = entries(&wanted).filter(|(field, value)| stored[field] != **value);
    let patch: Value = dropped.chain(changed).map(|(field, value)| (field, value.clone())).collect();
    entries(&patch).next().is_some().then_some(patch.clone())
}

pub(super) fn labels(status: &Value) -> [ConditionLabels; COUNTED.len()] {
    COUNTED.map(|kind| {
        let found = Condition::all(&status["conditions"]).find(|condition| &*condition.kind == kind);
        (kind, found.and_then(|it| it.status).map_or("Unknown", |it| if it { "True" } else { "False" }))
    })
}

/// Orders `v1.30.8+rke2r1` before `v1.30.10+rke2r1`.
fn numbers_in(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
