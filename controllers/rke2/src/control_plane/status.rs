//! A control plane's status, in version v1beta2. Conversion derives the older ones from it.

use std::collections::BTreeMap;

use fleetwright_apply::json::{self, entries, items, text};
use fleetwright_runtime::verdict::Verdict;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    conditions::{AVAILABLE, PAUSED},
    machines::Roster,
    plan::{IMPOSSIBLE, Plan, Situation, Wait},
    registration,
    spec::ControlPlane,
};
use crate::capi::{self, Cluster, Condition, Contract};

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

/// Orders `v1.30.8+rke2r1` before `v1.30.10+rke2r1`.
fn numbers_in(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
