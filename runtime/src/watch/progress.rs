//! Whether a watch can be believed.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::watch;

use super::{Source, stream::Change};
use crate::client::ApiError;

#[derive(Clone)]
enum Phase {
    Listing,
    Synced,
    /// Stays through the retries, until a list succeeds.
    Failed(ApiError),
}

/// The state of each namespace of a cache or tracker. Cheap to clone.
#[derive(Clone)]
pub struct Progress {
    resource: Arc<str>,
    phases: watch::Sender<HashMap<String, Phase>>,
}

impl Progress {
    pub(super) fn new(source: &Source<'_>) -> Self {
        let phases = source.scopes().into_iter().map(|scope| (scope, Phase::Listing)).collect();
        Self { resource: source.resource.to_string().into(), phases: watch::Sender::new(phases) }
    }

    pub(super) fn advance(&self, scope: &str, change: &Change<'_>) {
        let next = match change {
            Change::Present(_) | Change::Deleted(_) => return,
            Change::ListStarted => Phase::Listing,
            Change::ListDone => Phase::Synced,
            Change::Failed(error) => Phase::Failed((*error).clone()),
        };
        self.phases.send_modify(|phases| match (phases.get_mut(scope), next) {
            (Some(Phase::Failed(_)), Phase::Listing) | (None, _) => {}
            (Some(phase), next) => *phase = next,
        });
    }

    /// The watched kind, as RBAC names it.
    pub fn resource(&self) -> &str {
        &self.resource
    }

    /// Waits for a running list of `namespace` to end, and says whether that namespace is watched.
    /// The empty name asks about all of them.
    pub async fn settled(&self, namespace: &str) -> Result<(), ApiError> {
        let mut updates = self.phases.subscribe();
        loop {
            if let Some(outcome) = outcome(&updates.borrow_and_update(), namespace) {
                return outcome;
            }
            // Cannot fail: `self` is a sender.
            let _ = updates.changed().await;
        }
    }

    /// What [`Self::settled`] would answer, or `None` if it would wait.
    pub fn now(&self, namespace: &str) -> Option<Result<(), ApiError>> {
        outcome(&self.phases.borrow(), namespace)
    }

    /// Completes at the next change of state.
    pub fn changed(&self) -> impl Future<Output = ()> + use<> {
        let mut updates = self.phases.subscribe();
        async move {
            let _ = updates.changed().await;
        }
    }
}

fn outcome(phases: &HashMap<String, Phase>, namespace: &str) -> Option<Result<(), ApiError>> {
    let of = |phase: &Phase| match phase {
        Phase::Listing => None,
        Phase::Synced => Some(Ok(())),
        Phase::Failed(error) => Some(Err(error.clone())),
    };
    if namespace.is_empty() {
        return phases.values().map(of).collect::<Option<Vec<_>>>().map(|all| all.into_iter().collect());
    }
    match phases.get(namespace).or_else(|| phases.get("")) {
        Some(phase) => of(phase),
        None => Some(Err(ApiError::Invalid(format!("namespace {namespace:?} is not watched")))),
    }
}
