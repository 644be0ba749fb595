//! ResourcesHealthy and ResourcesProgressing. For each, the first failing inventory entry decides.

use fleetwright_apis::resources::ManagedResourceStatus;
use fleetwright_apply::{ObjectRef, target::Checked};

use super::{
    conditions::{self, HEALTHY, PROGRESSING, State},
    inventory::reference,
    pass::Pass,
};

impl Pass<'_> {
    /// For a bundle that is applied in full.
    pub(super) async fn check_health(&mut self, status: &ManagedResourceStatus) -> Vec<State> {
        let (mut unhealthy, mut progressing, mut is_complete) = (None, None, true);
        for object in status.resources.iter().map(reference) {
            let Some(managed) = self.memory.objects.get_mut(&object.topic()) else { continue };
            let kind = object.kind;
            match self.bundles.target.check(managed, &|topic| self.interests.add(topic)).await {
                Ok(Checked::Missing) => unhealthy = unhealthy.or_else(|| Some(missing(&object))),
                Ok(Checked::Present(findings)) => {
                    let state = |condition, status, word: &str, cause| {
                        State::new(
                            condition,
                            status,
                            format!("{kind}{word}"),
                            &format!("{object} is {}: {cause}", word.to_lowercase()),
                        )
                    };
                    unhealthy =
                        unhealthy.or_else(|| Some(state(HEALTHY, "False", "Unhealthy", findings.unhealthy?)));
                    progressing = progressing
                        .or_else(|| Some(state(PROGRESSING, "True", "Progressing", findings.progressing?)));
                }
                Err(error) => {
                    let message = format!("Cannot check {object}: {error}");
                    unhealthy = unhealthy
                        .or_else(|| Some(State::new(HEALTHY, "False", "HealthCheckError", &message)));
                    self.outcome.transient.get_or_insert(message);
                    is_complete = false;
                }
            }
        }
        // A rollout that could not be checked is not known to be complete.
        let progressing = progressing.or_else(|| is_complete.then(State::rolled_out));
        [unhealthy.unwrap_or_else(State::healthy)].into_iter().chain(progressing).collect()
    }

    /// A bundle that is not applied is not checked, but it must not stay healthy once an object has gone.
    pub(super) fn find_missing(&self, status: &ManagedResourceStatus) -> Option<State> {
        let has_vanished = |object: &ObjectRef<'_>| {
            self.memory
                .objects
                .get(&object.topic())
                .is_some_and(|managed| self.bundles.target.has_vanished(managed))
        };
        let was_checked = conditions::is_undisturbed(&self.bundle.status.conditions);
        status
            .resources
            .iter()
            .filter(|_| was_checked)
            .map(reference)
            .find(has_vanished)
            .map(|object| missing(&object))
    }
}

fn missing(&ObjectRef { kind, name, namespace, .. }: &ObjectRef<'_>) -> State {
    State::new(
        HEALTHY,
        "False",
        format!("{kind}Missing"),
        &format!("Required {kind} {name:?} in namespace {namespace:?} is missing"),
    )
}
