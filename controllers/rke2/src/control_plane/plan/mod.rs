//! Decides what a control plane does next. Pure, and never more than one step.

mod departure;
mod health;
mod placement;
mod quorum;
mod remediation;
mod situation;
#[cfg(test)]
mod tests;

pub(super) use health::{AGENT_HEALTHY, INSPECTION_FAILED};
use jiff::Timestamp;
pub(super) use remediation::{IMPOSSIBLE, Refusal, Remediation, Retries};
pub(super) use situation::{Datastore, NodeState, Server, Situation, Wait};

use crate::workload::Node;

const UNHEALTHY: &str = "ControlPlaneUnhealthy";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Create {
        domain: Option<String>,
    },
    Delete {
        machine: String,
    },
    /// Records it, then deletes its Machine.
    Remediate(Remediation),
    ForgetRemediation,
    MoveLeader {
        to: u64,
        machine: String,
    },
    /// Takes it out of load balancers.
    ExcludeNode(Node),
    AllowDrain {
        machine: String,
    },
    /// Asks RKE2 to remove that Node's member.
    AskForRemoval(Node),
    RemoveMember {
        id: u64,
        node: String,
    },
    AllowTermination {
        machine: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Plan {
    pub(super) step: Option<Step>,
    pub(super) wait: Option<Wait>,
    pub(super) refusal: Option<Refusal>,
    /// When the plan changes although nothing else has.
    pub(super) deadline: Option<Timestamp>,
}

impl Plan {
    fn step(step: Step) -> Self {
        Self { step: Some(step), ..Self::default() }
    }

    fn wait(wait: Wait) -> Self {
        Self { wait: Some(wait), ..Self::default() }
    }
}

impl Situation {
    pub(super) fn plan(&self) -> Plan {
        if let Some(step) = self.before_drain().or_else(|| self.orphan()) {
            return Plan::step(step);
        }
        let departure = self.before_termination();
        if let Some(halt) = &self.halt {
            return Plan { wait: Some(halt.clone()), ..departure.unwrap_or_default() };
        }
        if self.is_remediation_over() {
            return Plan::step(Step::ForgetRemediation);
        }
        let refusal = match self.remediate() {
            Some(Ok(step)) => return Plan::step(step),
            Some(Err(refusal)) => Some(refusal),
            None => None,
        };
        let plan = departure.unwrap_or_else(|| match self.resize() {
            Ok(Some(step)) => Plan::step(step),
            // That fault is the cause of whatever else is waited for.
            idle => Plan { wait: self.bootstrap_fault().or(idle.err()), ..Plan::default() },
        });
        let deadline = plan.deadline.into_iter().chain(refusal.as_ref().and_then(|it| it.until)).min();
        Plan { refusal, deadline, ..plan }
    }

    /// No Machine is being deleted.
    fn resize(&self) -> Result<Option<Step>, Wait> {
        // Its config keeps a mistake that the spec has since lost, and every other step would wait for it to boot.
        let is_stillborn = |it: &&Server| {
            it.is_outdated() && it.bootstrap_fault.is_some() && !it.has_data && it.node_name().is_none()
        };
        if let Some(server) = self.servers.iter().find(is_stillborn) {
            self.preflight(Some(server))?;
            return Ok(Some(Step::Delete { machine: server.name.clone() }));
        }
        if self.is_rolling() && !self.is_initialized {
            return Err(Wait::routine(
                "the first server has not started; if it cannot, delete its Machine to have a new one made",
            ));
        }
        if self.wants_more() {
            self.cannot_create.clone().map_or(Ok(()), Err)?;
            self.preflight(None)?;
            return Ok(Some(Step::Create { domain: self.next_domain() }));
        }
        let is_surplus = self.servers.len() > self.replicas;
        let Some(victim) = self.victim().filter(|_| is_surplus || self.is_rolling()) else { return Ok(None) };
        if self.servers.len() == 1 {
            return Err(Wait::warning(
                "FailedScaleDown",
                "with maxSurge 0 the only server would be deleted, and the cluster's data with it; set maxSurge to 1",
            ));
        }
        if !is_surplus {
            // Its successor comes only afterwards.
            self.cannot_create.clone().map_or(Ok(()), Err)?;
        }
        self.preflight(Some(victim))?;
        if !victim.has_termination_hook {
            return Err(Wait::routine(format!(
                "Machine {} does not have our pre-terminate hook yet",
                victim.name
            )));
        }
        let first = (self.survives(victim).and_then(|()| self.hand_over(victim))).map_err(|why| {
            Wait::warning(UNHEALTHY, format!("Machine {} stays, because {why}", victim.name))
        })?;
        Ok(first.or(Some(Step::Delete { machine: victim.name.clone() })))
    }

    fn preflight(&self, victim: Option<&Server>) -> Result<(), Wait> {
        let others = self.servers.iter().filter(|it| victim.is_none_or(|victim| victim.name != it.name));
        let ailing: Vec<_> = others.filter_map(|server| Some((server, self.ailment(server)?))).collect();
        if ailing.is_empty() {
            return Ok(());
        }
        if let Some(why) = self.unreachable.as_ref().filter(|_| self.is_initialized) {
            return Err(Wait::warning(UNHEALTHY, format!("the workload cluster cannot be read: {why}")));
        }
        let is_booting = ailing.iter().all(|(server, _)| server.node_name().is_none());
        let each =
            ailing.iter().map(|(server, what)| format!("Machine {} is not healthy: {what}", server.name));
        Err(Wait { warning: (!is_booting).then_some(UNHEALTHY), message: Vec::from_iter(each).join("; ") })
    }
}
