//! Takes a deleted control plane down: after the workers, and with no regard for quorum.

use fleetwright_runtime::{client::ApiError, runner::Failure, verdict::Verdict};
use serde_json::{Value, json};

use super::{conditions::DELETING, machines::termination_allowed, names, pass::Pass, plan::Plan};
use crate::capi::Meta;

impl Pass<'_> {
    pub(super) async fn take_down(&mut self) -> Result<(), Failure> {
        let is_ours = |it: &String| [names::FINALIZER, names::MISSPELT_FINALIZER].contains(&it.as_str());
        let finalizers = self.control_plane.meta.finalizers.clone();
        // With `--cascade=orphan` the garbage collector first releases the Machines, which are to stay.
        if !finalizers.iter().any(is_ours) || finalizers.iter().any(|it| it == "orphan") {
            self.memory.workload = None;
            return Ok(());
        }
        if self.roster.owned.is_empty() || self.is_due() {
            self.confirm_hub().await?;
        }
        let others = self.roster.workers + self.roster.foreign.len();
        let (reason, message) = match self.roster.owned.len() {
            0 => ("DeletionCompleted", String::new()),
            _ if others > 0 => (
                "WaitingForWorkersDeletion",
                format!("the Cluster's other Machines go first, and {others} are left"),
            ),
            left => ("WaitingForMachineDeletion", format!("{left} of its Machines are left")),
        };
        if self.is_due() {
            for owned in self.roster.owned.clone() {
                if let Err(error) = self.let_go(&owned.machine.meta).await {
                    self.stumble(
                        "FailedDelete",
                        &format!("delete Machine {}", owned.machine.meta.name),
                        error,
                    );
                }
            }
        }
        self.follow_workload().await;
        if let Some(seen) = self.observe(None).await {
            let deletion = Verdict::new(DELETING, "True", reason, message);
            self.report(&seen.situation, &Plan::default(), Some(deletion)).await?;
        }
        if self.roster.owned.is_empty() {
            let kept =
                Vec::from_iter(self.control_plane.meta.finalizers.iter().filter(|it| !is_ours(it)).cloned());
            self.patch_metadata(json!({"finalizers": kept})).await?;
        }
        Ok(())
    }

    /// Whether its Machines may go, and one is not yet on its way.
    fn is_due(&self) -> bool {
        self.roster.workers == 0
            && self.roster.foreign.is_empty()
            && self.roster.machines().any(|machine| machine.meta.deleted.is_none() || is_held(&machine.meta))
    }

    async fn let_go(&self, machine: &Meta) -> Result<(), ApiError> {
        let mut machine = machine.clone();
        if is_held(&machine) {
            let mut annotations = termination_allowed();
            annotations[names::DRAIN_HOOK] = Value::Null;
            machine = self.annotate_machine(&machine, annotations).await?;
        }
        if machine.deleted.is_none() { self.delete_machine(&machine).await } else { Ok(()) }
    }
}

fn is_held(machine: &Meta) -> bool {
    let has = |key| machine.annotations.contains_key(key);
    has(names::TERMINATION_HOOK) || has(names::DRAIN_HOOK) || !has(names::SKIP_DRAIN)
}
