//! The conditions that a control plane puts on its Machines.

use fleetwright_apply::json;
use fleetwright_runtime::{client::ApiError, verdict::Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    observe::{Parts, Seen},
    pass::Pass,
    plan::{AGENT_HEALTHY, INSPECTION_FAILED, NodeState, Plan, Server, Situation},
};
use crate::capi::{Condition, Contract, Machine};

const NODE_METADATA: &str = "NodeMetadataUpToDate";
const REMEDIATED: &str = "OwnerRemediated";
const UP_TO_DATE: &str = "UpToDate";

impl Pass<'_> {
    pub(super) async fn report_on_machines(&mut self, seen: &Seen, plan: &Plan) {
        let (situation, contract) = (&seen.situation, self.all.contract);
        for ((owned, server), parts) in
            self.roster.owned.clone().iter().zip(&situation.servers).zip(&seen.parts)
        {
            let machine = &owned.machine;
            let verdicts = verdicts(situation, plan, machine, server, parts);
            let is_shown = |verdict: &Verdict| match (contract, old_style(verdict, server)) {
                (Contract::V1Beta2, _) => shows(machine, verdict, Some(machine.meta.generation)),
                (Contract::V1Beta1, old) => old.is_none_or(|(old, _)| shows(machine, &old, None)),
            };
            if !verdicts.iter().all(is_shown)
                && let Err(error) = self.write_conditions(machine, server, &verdicts, situation.now).await
            {
                self.stumble(
                    "FailedUpdate",
                    &format!("write the conditions of Machine {}", server.name),
                    error,
                );
            }
        }
    }

    /// Core writes the same lists, so they are read whole, and written only at that version.
    async fn write_conditions(
        &self,
        machine: &Machine,
        server: &Server,
        verdicts: &[Verdict],
        now: Timestamp,
    ) -> Result<(), ApiError> {
        let (key, contract) = (machine.meta.key(), self.all.contract);
        let live = self.all.hub.cluster.rest().get(&contract.machines(), &key).await?;
        let Some(live) = live.filter(|live| live.uid() == machine.meta.uid) else { return Ok(()) };
        let object: Value = live.parse()?;
        let (current, stored) = (Machine::of(&object), &object["status"]);
        // The health check owns OwnerRemediated too, and may just have changed its mind.
        let is_current = |it: &&Verdict| {
            it.kind != REMEDIATED
                || ["HealthCheckSucceeded", REMEDIATED].iter().all(|of| current.is(of) == machine.is(of))
        };
        let old_path: &[&str] = if contract == Contract::V1Beta1 {
            &["conditions"]
        } else {
            &["deprecated", "v1beta1", "conditions"]
        };
        let (mut new, mut old) = (stored["conditions"].clone(), json::at(stored, old_path).clone());
        for verdict in verdicts.iter().filter(is_current) {
            Condition::set(&mut new, verdict, current.meta.generation, now);
            if let Some((verdict, severity)) = old_style(verdict, server) {
                Condition::set_old(&mut old, &verdict, severity, now);
            }
        }
        let mut status = json!({"conditions": new});
        json::set(&mut status, old_path, &old);
        self.all.machines.patch_status(&key, live.version(), status).await.map(drop)
    }
}

fn verdicts(
    situation: &Situation,
    plan: &Plan,
    machine: &Machine,
    server: &Server,
    parts: &Parts,
) -> Vec<Verdict> {
    let up_to_date = match server.is_outdated() {
        true => Verdict::new(
            UP_TO_DATE,
            "False",
            "NotUpToDate",
            format!("it differs in {}", server.outdated.join(", ")),
        ),
        false => Verdict::new(UP_TO_DATE, "True", "UpToDate", ""),
    };
    let node = parts.node_annotated.as_ref().map(|result| match result {
        Ok(()) => Verdict::new(NODE_METADATA, "True", "UpToDate", ""),
        Err(why) => Verdict::new(NODE_METADATA, "Unknown", "NodePatchFailed", why),
    });
    let is_remediated =
        situation.remediation.as_ref().is_some_and(|it| it.machine == server.name && !server.is_live());
    let remediation = match plan.refusal.as_ref().filter(|refusal| refusal.machine == server.name) {
        _ if machine.is(REMEDIATED) != Some(false) => None,
        Some(refusal) => Some(Verdict::new(REMEDIATED, "False", refusal.reason, &refusal.message)),
        None if is_remediated => {
            Some(Verdict::new(REMEDIATED, "False", "MachineDeleting", "it is being deleted"))
        }
        None if server.is_live() && machine.is("HealthCheckSucceeded") == Some(true) => {
            Some(Verdict::remove(REMEDIATED))
        }
        None => None,
    };
    let always = [situation.agent_health(server), situation.member_health(server), up_to_date];
    always.into_iter().chain(node).chain(remediation).collect()
}

/// With its severity. `None` for one that v1beta1 does not have.
fn old_style(verdict: &Verdict, server: &Server) -> Option<(Verdict, &'static str)> {
    let (reason, severity) = match (verdict.kind, verdict.reason) {
        (UP_TO_DATE, _) => return None,
        (_, "Deleting") => ("Deleting", "Info"),
        (AGENT_HEALTHY, INSPECTION_FAILED) => ("PodInspectionFailed", ""),
        (_, INSPECTION_FAILED) => ("MemberInspectionFailed", ""),
        (AGENT_HEALTHY, _) if matches!(server.node, NodeState::Gone(_)) => ("PodMissing", "Error"),
        (REMEDIATED, reason) => (reason, "Warning"),
        (_, reason) => (reason, "Error"),
    };
    let old = match verdict.status {
        "True" => Verdict::new(verdict.kind, "True", "", ""),
        _ => Verdict { reason, ..verdict.clone() },
    };
    Some((old, severity))
}

fn shows(machine: &Machine, verdict: &Verdict, generation: Option<i64>) -> bool {
    machine.condition(verdict.kind).map_or(verdict.status.is_empty(), |shown| {
        let status = shown.status.map_or("Unknown", |it| if it { "True" } else { "False" });
        (status, &*shown.reason, &*shown.message, shown.generation)
            == (verdict.status, verdict.reason, &verdict.message, generation)
    })
}
