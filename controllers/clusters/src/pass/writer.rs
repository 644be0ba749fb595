//! Writes the ManagedCluster, unless somebody keeps undoing that, and says what happened.

use std::time::Duration;

use fleetwright_apply::{
    json::{entries, items},
    refusal,
};
use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Resource},
    events::Subject,
    fight::{self, Repairs},
    links::digest,
    runner::Failure,
    verdict::{self, Verdict},
};
use serde_json::Value;
use tokio::time::Instant;

use super::Pass;
use crate::{
    names::{ACCEPTED, DETACHING, IMPORTED},
    objects::Managed,
    observer::Facts,
    plan::status,
};

/// An Event expires after an hour, and what it says may hold for longer.
const REMINDER: Duration = Duration::from_mins(30);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Spec,
    Status,
    Addons,
}

/// The last write of each part. Having to send it again means that it was undone.
pub(super) type Repeats = [Option<(u64, Repairs)>; 3];

/// An Event about a state that no condition shows.
pub(super) struct Said {
    content: u64,
    at: Instant,
    still_holds: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Normal,
    Warning,
}

impl Pass<'_> {
    /// Replaces `managed` with the result. False if the patch must wait.
    pub(super) async fn patch(&mut self, managed: &mut Managed, patch: Value) -> Result<bool, Failure> {
        let content = digest_without_times(&patch);
        if patch.is_null() || self.is_contested(managed, Part::Spec, content).await? {
            return Ok(patch.is_null());
        }
        let written = self.registrar.caches.managed.patch(self.key, &managed.version, patch).await;
        let written = self.check(managed, "update the ManagedCluster", written)?;
        self.record(Part::Spec, content);
        *managed = read(&written)?;
        Ok(true)
    }

    /// Writes the verdicts so far, and has an Event for each that is news.
    pub(super) async fn write_status(
        &mut self,
        managed: &mut Managed,
        facts: Option<&Facts>,
    ) -> Result<(), Failure> {
        let (patch, news) = status::patch(managed, std::mem::take(&mut self.verdicts), facts, verdict::now());
        let content = digest_without_times(&patch);
        if patch.is_null() || self.is_contested(managed, Part::Status, content).await? {
            return Ok(());
        }
        let written = self.registrar.caches.managed.patch_status(self.key, &managed.version, patch).await;
        let written = self.check(managed, "update the ManagedCluster's status", written)?;
        self.record(Part::Status, content);
        *managed = read(&written)?;
        for Verdict { kind, status, reason, message } in news {
            let tone = match (kind, status) {
                (_, "") | (ACCEPTED, "True") => continue,
                (_, "True") => Tone::Normal,
                _ => Tone::Warning,
            };
            self.event(
                &Resource::managed_clusters(),
                self.key,
                &managed.metadata.uid,
                tone,
                reason,
                &message,
            );
            if [IMPORTED, DETACHING].contains(&kind) {
                self.tell_cluster(managed, tone, reason, &message);
            }
        }
        Ok(())
    }

    pub(super) fn check<T>(
        &mut self,
        managed: &Managed,
        action: &str,
        result: Result<T, ApiError>,
    ) -> Result<T, Failure> {
        result.map_err(|error| {
            let why = error.to_string();
            self.explain(managed, action, error, &why)
        })
    }

    /// For a write to the Secret, whose token an admission policy may quote.
    pub(super) fn check_secret<T>(
        &mut self,
        managed: &Managed,
        action: &str,
        result: Result<T, ApiError>,
    ) -> Result<T, Failure> {
        result.map_err(|error| {
            let why = refusal::describe(true, &error);
            self.explain(managed, action, error, &why)
        })
    }

    fn explain(&mut self, managed: &Managed, action: &str, error: ApiError, why: &str) -> Failure {
        if matches!(Failure::from(error), Failure::Stale) {
            return Failure::Stale;
        }
        let message = format!("Cannot {action}: {why}");
        self.warn(managed, "WriteFailed", &message);
        Failure::Transient(message)
    }

    pub(super) async fn is_contested(
        &mut self,
        managed: &Managed,
        part: Part,
        content: u64,
    ) -> Result<bool, Failure> {
        let last = self.memory.repeats[part as usize].as_ref().filter(|(last, _)| *last == content);
        let Some(pause) = last.and_then(|(_, repairs)| repairs.pause(Instant::now())) else {
            return Ok(false);
        };
        self.look_again(pause);
        let (what, rival) = match part {
            Part::Addons => ("the availability of its add-ons", String::new()),
            _ => {
                let raw =
                    self.registrar.hub.cluster.rest().get(&Resource::managed_clusters(), self.key).await?;
                let rival = fight::rival(&raw.ok_or(Failure::Stale)?.parse()?, part == Part::Status);
                (if part == Part::Status { "its status" } else { "its labels or spec" }, rival)
            }
        };
        let message = format!(
            "Our changes to {what} are undone again and again{rival}, so they are slowed down; stop that writer"
        );
        self.warn(managed, "Contested", &message);
        Ok(true)
    }

    pub(super) fn record(&mut self, part: Part, content: u64) {
        let (slot, now) = (&mut self.memory.repeats[part as usize], Instant::now());
        slot.take_if(|(last, _)| *last != content);
        slot.get_or_insert_with(|| (content, Repairs::new(now))).1.record(now);
    }

    /// On the ManagedCluster.
    pub(super) fn warn(&mut self, managed: &Managed, reason: &str, message: &str) {
        if self.is_unsaid(&managed.metadata.uid, message) {
            self.event(
                &Resource::managed_clusters(),
                self.key,
                &managed.metadata.uid,
                Tone::Warning,
                reason,
                message,
            );
        }
    }

    /// On the Cluster that it was imported from, while that exists.
    pub(super) fn tell_cluster(&self, managed: &Managed, tone: Tone, reason: &str, message: &str) {
        if let (Some(origin), Some(served)) = (managed.origin(), &self.candidates)
            && let Some(cluster) = served.cache.get(&origin.cluster)
        {
            self.event(&served.resource, &origin.cluster, &cluster.metadata.uid, tone, reason, message);
        }
    }

    pub(super) fn event(
        &self,
        resource: &Resource,
        key: &Key,
        uid: &str,
        tone: Tone,
        reason: &str,
        message: &str,
    ) {
        let (events, subject) = (&self.registrar.hub.events, Subject { resource, key, uid });
        match tone {
            Tone::Normal => events.normal(&subject, reason, message),
            Tone::Warning => events.warning(&subject, reason, message),
        }
    }

    /// Whether an Event is due about a state that each pass finds again.
    pub(super) fn is_unsaid(&mut self, uid: &str, message: &str) -> bool {
        let (content, said) = (digest((uid, message)), &mut self.memory.said);
        let last =
            said.extract_if(.., |it| it.content == content).next().filter(|it| it.at.elapsed() < REMINDER);
        let at = last.as_ref().map_or_else(Instant::now, |last| last.at);
        said.push(Said { content, at, still_holds: true });
        self.look_again(REMINDER.saturating_sub(at.elapsed()));
        last.is_none()
    }

    pub(super) fn forget_unsaid(&mut self) {
        self.memory.said.retain_mut(|said| std::mem::take(&mut said.still_holds));
    }
}

pub(super) fn read(written: &RawObject) -> Result<Managed, Failure> {
    Managed::of(written).ok_or_else(|| Failure::Terminal("it does not fit its schema".to_owned()))
}

/// A condition or taint that is put back gets a new time, but is the same repair.
fn digest_without_times(value: &Value) -> u64 {
    let fields =
        entries(value).filter(|(name, _)| !["lastTransitionTime", "timeAdded"].contains(&name.as_str()));
    let fields = Vec::from_iter(fields.map(|(name, value)| (name, digest_without_times(value))));
    digest((value.as_str(), fields, Vec::from_iter(items(value).iter().map(digest_without_times))))
}
