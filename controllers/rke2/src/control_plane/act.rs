//! Takes the step of a plan.

use std::sync::Arc;

use fleetwright_runtime::{
    client::ApiError,
    runner::{Failure, Priority},
    verdict,
};
use serde_json::{Value, json};

use super::{
    machines::termination_allowed,
    names,
    observe::Seen,
    pass::{Pass, pace},
    plan::{Plan, Step, Wait},
};
use crate::{capi::Meta, workload::Node};

const NOT_CONNECTED: &str = "the workload cluster is not connected";

impl Pass<'_> {
    /// A step that fails becomes what the plan waits for.
    pub(super) async fn act(&mut self, seen: &Seen, plan: &mut Plan) -> Result<(), Failure> {
        let Some(step) = plan.step.clone() else { return Ok(()) };
        let (doing, done, failed) = self.describe(&step, seen);
        // Machines have a back-off of their own, and one is made like another.
        if !matches!(step, Step::Create { .. })
            && let Err(pause) = pace(&mut self.memory.repeated, step.clone())
        {
            self.wake_after(pause);
            return Ok(());
        }
        match self.take(&step, seen).await {
            Ok(object) => {
                tracing::info!("{doing}{object}");
                self.tell(false, done, &format!("{doing}{object}"));
                // The watch reports a deletion, but not a write that the caches have already recorded.
                if !matches!(step, Step::Delete { .. } | Step::Remediate(_)) {
                    self.all.triggers.queue.add(&self.key, Priority::Fresh);
                }
            }
            Err(Failure::Stale) => return Err(Failure::Stale),
            Err(cause) => {
                let wait = Wait::warning(failed, format!("{doing} has failed: {cause}"));
                self.fail(Failure::Transient(wait.message.clone()));
                if let (Step::Create { .. }, Some(template)) = (&step, &seen.template) {
                    self.remember_refusal(template, wait.clone());
                }
                plan.wait = Some(wait);
            }
        }
        Ok(())
    }

    /// What is being done, and the reasons of the Events for success and for failure.
    fn describe(&self, step: &Step, seen: &Seen) -> (String, &'static str, &'static str) {
        const LEAVING: &str = "FailedScaleDown";
        match step {
            Step::Create { .. } if seen.situation.servers.is_empty() => {
                ("making the first Machine".to_owned(), "MachineCreated", "FailedInitialization")
            }
            Step::Create { .. } => ("making a Machine".to_owned(), "MachineCreated", "FailedScaleUp"),
            Step::Delete { machine } => (format!("deleting Machine {machine}"), "MachineDeleted", LEAVING),
            Step::Remediate(it) => (
                format!("deleting Machine {}, which is unhealthy", it.machine),
                "MachineRemediated",
                "FailedDelete",
            ),
            Step::ForgetRemediation => {
                ("closing the last remediation".to_owned(), "RemediationEnded", "FailedUpdate")
            }
            Step::MoveLeader { machine, .. } => {
                (format!("making Machine {machine} etcd's leader"), "EtcdLeaderMoved", LEAVING)
            }
            Step::ExcludeNode(node) => {
                (format!("taking Node {} out of load balancers", node.name), "NodeExcluded", LEAVING)
            }
            Step::AllowDrain { machine } => {
                (format!("letting Machine {machine} be drained"), "HookReleased", LEAVING)
            }
            Step::AskForRemoval(node) => (
                format!("asking RKE2 to remove the etcd member of Node {}", node.name),
                "EtcdMemberLeaving",
                LEAVING,
            ),
            Step::RemoveMember { id, node } => {
                (format!("removing etcd member {id:x} of Node {node:?}"), "EtcdMemberRemoved", LEAVING)
            }
            Step::AllowTermination { machine } => {
                (format!("letting Machine {machine} be terminated"), "HookReleased", LEAVING)
            }
        }
    }

    /// Gives what its description could not know.
    async fn take(&mut self, step: &Step, seen: &Seen) -> Result<String, Failure> {
        let remote = |result: Result<(), Arc<str>>| result.map_err(|why| Failure::Transient(why.to_string()));
        let workload = || Failure::Transient(NOT_CONNECTED.to_owned());
        match step {
            Step::Create { domain } => {
                let template = seen.template.as_ref().ok_or(Failure::Stale)?;
                return Ok(format!(": {}", self.create(template, domain.as_deref()).await?));
            }
            Step::Delete { machine } => self.delete_machine(self.meta_of(machine)?).await?,
            Step::Remediate(record) => {
                let record_text = record.to_json().to_string();
                self.patch_metadata(json!({"annotations": {names::REMEDIATION_IN_PROGRESS: record_text}}))
                    .await?;
                self.delete_machine(self.meta_of(&record.machine)?).await?;
            }
            Step::ForgetRemediation => {
                self.patch_metadata(json!({"annotations": {names::REMEDIATION_IN_PROGRESS: null}})).await?;
            }
            Step::MoveLeader { to, .. } => {
                remote(self.workload().ok_or_else(workload)?.move_leader(*to).await)?
            }
            Step::RemoveMember { id, .. } => {
                remote(self.workload().ok_or_else(workload)?.remove_member(*id).await)?
            }
            Step::ExcludeNode(node) => {
                remote(self.patch_node(node, json!({"labels": {names::NOT_BALANCED: "true"}})).await)?;
            }
            Step::AskForRemoval(node) => {
                let asked = json!({names::REMOVE_MEMBER: "true", names::REMOVAL_ASKED_AT: verdict::now().to_string()});
                remote(self.patch_node(node, json!({"annotations": asked})).await)?;
            }
            Step::AllowDrain { machine } => {
                self.annotate_machine(self.meta_of(machine)?, json!({names::DRAIN_HOOK: null})).await?;
            }
            Step::AllowTermination { machine } => {
                self.annotate_machine(self.meta_of(machine)?, termination_allowed()).await?;
            }
        }
        Ok(String::new())
    }

    fn meta_of(&self, machine: &str) -> Result<&Meta, Failure> {
        self.roster.get(machine).map(|machine| &machine.meta).ok_or(Failure::Stale)
    }

    pub(super) async fn delete_machine(&self, machine: &Meta) -> Result<(), ApiError> {
        self.all.hub.cluster.rest().delete(&self.all.contract.machines(), &machine.identity(), None).await
    }

    /// Gives the Machine as it then is.
    pub(super) async fn annotate_machine(
        &self,
        machine: &Meta,
        annotations: Value,
    ) -> Result<Meta, ApiError> {
        let patch = json!({"metadata": {"annotations": annotations}});
        Ok(Meta::of(&self.all.machines.patch(&machine.key(), &machine.version.0, patch).await?.parse()?))
    }

    pub(super) async fn patch_node(&self, node: &Node, metadata: Value) -> Result<(), Arc<str>> {
        self.workload().ok_or(NOT_CONNECTED)?.patch_node(node, metadata).await
    }
}
