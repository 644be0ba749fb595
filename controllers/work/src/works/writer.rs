//! All that a pass writes to the hub: the work's status, its record and finalizers, and Events.

use fleetwright_apply::json::{entries, text};
use fleetwright_runtime::{
    client::{ApiError, RawObject},
    runner::Failure,
    text::differs_in_words,
};
use serde_json::{Value, json};

use super::{
    pass::Pass,
    record::{self, Entry},
    status::{self, APPLIED, AVAILABLE, DELETING, PRUNED, Said},
    work::{FINALIZER, Work},
};

impl Pass<'_> {
    pub(super) fn note(&self, reason: &str, message: &str) {
        tracing::info!("{message}");
        self.works.hub.events.normal(&self.works.subject(self.key, self.work.uid()), reason, message);
    }

    /// Applied keeps its verdict on this generation, if it has one: the objects still run.
    pub(super) async fn say_waiting(&mut self, reason: &'static str, why: &str) -> Result<(), Failure> {
        let conditions = &self.work.status()["conditions"];
        let is_current = |condition: &Value| condition["observedGeneration"] == self.work.generation();
        let mut said = Vec::new();
        if self.work.is_deleted() {
            said.push(deleting(format!("It waits for its cluster: {why}")));
        } else {
            let applied = status::find(conditions, APPLIED);
            if !is_current(applied) || applied["status"] == "Unknown" {
                said.push(Said::new(APPLIED, None, reason, why));
            }
            said.push(Said::availability_unknown(why));
        }
        // Some messages hold a time or a port, and would be news at every attempt.
        said.retain(|said| {
            let before = status::find(conditions, &said.kind);
            !is_current(before) || differs_in_words(text(&before["message"]), &said.message)
        });
        if said.is_empty() { Ok(()) } else { self.say(&said).await }
    }

    pub(super) async fn say(&mut self, said: &[Said]) -> Result<(), Failure> {
        let conditions = status::with(&self.work.status()["conditions"], said, self.moment());
        self.write_status(json!({"conditions": conditions})).await
    }

    /// Writes the fields of `status`, unless the work has them already.
    pub(super) async fn write_status(&mut self, status: Value) -> Result<(), Failure> {
        if entries(&status).all(|(field, value)| self.work.status()[field] == *value) {
            return Ok(());
        }
        let before = self.work.status()["conditions"].clone();
        self.take_in(&self.works.cache.patch_status(self.key, self.work.version(), status).await?)?;
        let is_bad = |condition: &&Value| match text(&condition["type"]) {
            APPLIED => condition["status"] == "False",
            PRUNED => condition["reason"] == "DeletionFailed",
            // An unreachable cluster shows in Available even when the work is applied.
            _ => condition["status"] == "Unknown",
        };
        let now = &self.work.status()["conditions"];
        for condition in
            [APPLIED, AVAILABLE, PRUNED].map(|kind| status::find(now, kind)).into_iter().filter(is_bad)
        {
            if status::find(&before, text(&condition["type"]))["message"] != condition["message"] {
                let subject = self.works.subject(self.key, self.work.uid());
                self.works.hub.events.warning(
                    &subject,
                    text(&condition["reason"]),
                    text(&condition["message"]),
                );
            }
        }
        Ok(())
    }

    /// Stores the record and our finalizer in one write, if either is missing.
    pub(super) async fn write_record(&mut self, entries: Vec<Entry>) -> Result<(), ApiError> {
        let (record, mut finalizers) = (record::write(entries), self.work.finalizers());
        if !self.work.holds(FINALIZER) {
            finalizers.push(FINALIZER);
        } else if record == self.work.record() {
            return Ok(());
        }
        let metadata = json!({"finalizers": finalizers, "annotations": {record::ANNOTATION: record}});
        self.patch_metadata(metadata).await
    }

    pub(super) async fn drop_finalizers(&mut self, names: &[&str]) -> Result<(), Failure> {
        let (dropped, kept): (Vec<_>, Vec<_>) =
            self.work.finalizers().into_iter().partition(|it| names.contains(it));
        if !dropped.is_empty() {
            let metadata = json!({"finalizers": kept});
            self.patch_metadata(metadata).await?;
        }
        Ok(())
    }

    async fn patch_metadata(&mut self, metadata: Value) -> Result<(), ApiError> {
        let written =
            self.works.cache.patch(self.key, self.work.version(), json!({"metadata": metadata})).await?;
        self.take_in(&written)
    }

    fn take_in(&mut self, written: &RawObject) -> Result<(), ApiError> {
        self.work = Work::of(written).ok_or(ApiError::Undecodable(0, 0))?;
        Ok(())
    }
}

pub(super) fn deleting(message: impl AsRef<str>) -> Said {
    Said::new(DELETING, Some(true), "WorkDeleting", message)
}
