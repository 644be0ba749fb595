//! Writes to the bundle itself, and the Events that go with a change of its conditions.

use fleetwright_apis::resources::ManagedResourceStatus;
use fleetwright_runtime::{client::ApiError, runner::Failure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    bundle::Bundle,
    conditions::{self, APPLIED, HEALTHY, PROGRESSING, State},
    pass::Pass,
};

impl Pass<'_> {
    /// Every write carries the version that was read, so nothing is decided on a stale bundle.
    pub(super) async fn patch_metadata(&mut self, metadata: Value) -> Result<(), Failure> {
        let (version, patch) = (&self.bundle.metadata.resource_version, json!({"metadata": metadata}));
        let written = self.bundles.cache.patch(self.key, version, patch).await;
        self.bundle = written.map_err(|error| self.unwritable(error))?.parse()?;
        Ok(())
    }

    /// Writes `status` with `states` set in it, if that differs from what is stored.
    pub(super) async fn write_status(
        &mut self,
        status: ManagedResourceStatus,
        states: &[State],
    ) -> Result<(), Failure> {
        self.try_write_status(status, states).await.map_err(|error| self.unwritable(error))
    }

    pub(super) async fn try_write_status(
        &mut self,
        mut status: ManagedResourceStatus,
        states: &[State],
    ) -> Result<(), ApiError> {
        let (stored, now) = (&self.bundle.status, format!("{:.0}", Timestamp::now()));
        status.conditions.clone_from(&stored.conditions);
        let changed: Vec<&State> =
            states.iter().filter(|state| state.set(&mut status.conditions, &now)).collect();
        if status == *stored {
            return Ok(());
        }
        let mut fields = json!({
            "conditions": status.conditions,
            "observedGeneration": status.observed_generation,
            "secretsDataChecksum": status.secrets_data_checksum,
        });
        if status.resources != stored.resources {
            fields["resources"] =
                if status.resources.is_empty() { Value::Null } else { json!(status.resources) };
        }
        let version = &self.bundle.metadata.resource_version;
        let written = self.bundles.cache.patch_status(self.key, version, fields).await?;
        tell(self, &changed);
        self.bundle = written.parse::<Bundle>()?;
        Ok(())
    }

    /// When the bundle cannot be written to, an Event is the only place left to say so.
    fn unwritable(&self, error: ApiError) -> Failure {
        let failure = Failure::from(error);
        if let Failure::Transient(cause) = &failure {
            let subject = self.bundles.subject(self.key, &self.bundle.metadata.uid);
            self.bundles.hub.events.warning(
                &subject,
                "CannotUpdate",
                &format!("The ManagedResource cannot be updated: {cause}"),
            );
        }
        failure
    }
}

/// One Event per write, for the first condition that has something to say. `pass` still has the old status.
fn tell(pass: &Pass<'_>, changed: &[&State]) {
    let (events, subject) =
        (&pass.bundles.hub.events, pass.bundles.subject(pass.key, &pass.bundle.metadata.uid));
    let was = |kind, status| conditions::has_status(&pass.bundle.status.conditions, kind, status);
    let is_leaving = |state: &State| state.kind != APPLIED && state.reason == "DeletionPending";
    let is_failure =
        |state: &&&State| state.status == "False" && state.kind != PROGRESSING && !is_leaving(state);
    let is_notable = |state: &&&State| match (state.kind, state.status) {
        (APPLIED, "Progressing") => state.reason == "DeletionPending",
        (PROGRESSING, "True") => !is_leaving(state),
        // The end of a rollout is what everybody expects.
        (HEALTHY, "True") if was(PROGRESSING, "True") => false,
        (kind @ (APPLIED | HEALTHY), "True") => {
            was(kind, "False") || state.reason == "ManagedResourceIgnored"
        }
        _ => false,
    };
    if let Some(state) = changed.iter().find(is_failure) {
        events.warning(&subject, &state.reason, &state.message);
    } else if let Some(state) = changed.iter().find(is_notable) {
        events.normal(&subject, &state.reason, &state.message);
    }
}
