//! What an owner remembers of one object, and how that knowledge is kept current.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject, Resource, Rest},
    fight::Repairs,
    watch::{Tracked, Tracker, WriteTicket},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{Applied, ApplyError, KindWatch, Target, live::Live, reference};
use crate::{ObjectRef, json, merge::Scaled};

/// One object of one owner. It keeps that object watched.
pub struct Managed {
    pub(super) resource: Arc<Resource>,
    pub(super) key: Key,
    watch: KindWatch,
    /// Sends every request about it, in place of the target's own client.
    pub(super) deputy: Option<Arc<Rest>>,
    unlabelled: Option<Box<Unlabelled>>,
    pub(super) verified: Option<Verified>,
    pub(super) repairs: Option<Box<Repairs>>,
    /// False while every attempt of ours to create it is known to have been refused.
    pub(super) may_exist: bool,
}

/// The last state in which the object needed nothing.
#[derive(Clone, Copy)]
pub(super) struct Verified {
    /// Of the manifest and the rules. `None` once another may have been written.
    pub(super) wanted: Option<u64>,
    /// Of the object's content. `None` if any content will do.
    pub(super) content: Option<u64>,
    /// What was left to autoscalers, which holds only while they exist.
    pub(super) autoscaled: Scaled,
}

/// The last read of an object that the watch by label does not see.
struct Unlabelled {
    tracked: Tracked,
    tracker: Arc<Tracker>,
    read: Option<(String, Arc<Live>)>,
}

/// What is known of an object without asking the server.
pub(super) enum Known {
    Present(Arc<Live>),
    /// Absent, or at least without our label.
    Unseen,
    Nothing,
}

/// An object as just read or written.
pub(super) struct Current {
    pub(super) raw: RawObject,
    pub(super) live: Arc<Live>,
    pub(super) labelled: bool,
}

impl Managed {
    /// Which object.
    pub fn reference(&self) -> ObjectRef<'_> {
        reference(&self.resource, &self.key)
    }

    /// Reads, writes and deletes it through `deputy`, if there is one. Watches stay the target's.
    pub fn through(self, deputy: Option<Arc<Rest>>) -> Self {
        Self { deputy, ..self }
    }

    /// Whether we have had it in order at some time since this process began to lead.
    pub fn was_ours(&self) -> bool {
        self.verified.is_some()
    }

    /// Whether it has to be looked at again from time to time, because it cannot be watched.
    pub fn watch_failure(&self) -> Option<ApiError> {
        let progress = self.unlabelled.as_ref().map_or(self.watch.0.progress(), |it| it.tracker.progress());
        progress.now(self.key.namespace())?.err()
    }

    /// Refuses a repair that comes too soon after too many.
    pub(super) fn repair(&self, what: String) -> Result<Applied, ApplyError> {
        match self.repairs.as_ref().and_then(|repairs| repairs.pause(Instant::now())) {
            Some(pause) => Err(ApplyError::Contested { what, pause }),
            None => Ok(Applied::Repaired(what)),
        }
    }

    pub(super) fn count(&mut self, applied: &Applied) {
        let now = Instant::now();
        match applied {
            Applied::Repaired(_) => {
                self.repairs.get_or_insert_with(|| Box::new(Repairs::new(now))).record(now)
            }
            Applied::Created | Applied::Updated => self.repairs = None,
            Applied::Unchanged => {}
        }
    }

    /// Whether `wanted` is what it was last in order under. `recorded` answers if this process cannot.
    pub(super) fn was_applied(&mut self, wanted: u64, recorded: bool) -> bool {
        let applied_before = self.verified.map_or(recorded, |verified| verified.wanted == Some(wanted));
        if let Some(verified) = self.verified.as_mut().filter(|_| !applied_before) {
            verified.wanted = None;
        }
        applied_before
    }

    pub(super) async fn watch_started(&self) {
        // A failure shows as `Known::Nothing`.
        let _ = self.watch.0.progress().settled(self.key.namespace()).await;
    }

    pub(super) fn known(&self) -> Known {
        let live = match &self.unlabelled {
            Some(it) if it.tracked.is_at(it.read.as_ref().map(|(version, _)| version.as_str())) => {
                it.read.as_ref().map(|(_, live)| live.clone())
            }
            None if matches!(self.watch.0.progress().now(self.key.namespace()), Some(Ok(()))) => {
                self.watch.0.get(&self.key)
            }
            _ => return Known::Nothing,
        };
        live.map_or(Known::Unseen, Known::Present)
    }

    pub(super) fn before_request(&self) -> WriteTicket {
        self.watch.0.before_write(&self.key)
    }
}

/// Reading one label needs no value tree.
#[derive(serde::Deserialize)]
struct Head {
    metadata: Labels,
}

#[derive(serde::Deserialize)]
struct Labels {
    #[serde(default)]
    labels: Value,
}

impl Target {
    /// Starts to manage an object. `may_exist` is false if no earlier pass can have created it.
    pub fn manage(&self, resource: &Arc<Resource>, key: Key, may_exist: bool) -> Managed {
        let (resource, watch) = (resource.clone(), self.watch(resource));
        Managed {
            resource,
            key,
            watch,
            deputy: None,
            unlabelled: None,
            verified: None,
            repairs: None,
            may_exist,
        }
    }

    /// The client for every request about `object`.
    pub(super) fn rest_for(&self, object: &Managed) -> Rest {
        object.deputy.as_deref().unwrap_or(self.cluster.rest()).clone()
    }

    /// Whether the object is still as it was when it last needed nothing. Asks no server.
    pub fn is_settled(&self, object: &Managed) -> bool {
        let (Some(verified), Known::Present(live)) = (object.verified, object.known()) else { return false };
        verified.wanted.is_some()
            && verified.content.is_none_or(|content| content == live.content.digest)
            && self.autoscalers.still_scale(&object.reference(), verified.autoscaled)
    }

    /// Whether the object is known not to exist, although we once had it.
    pub fn has_vanished(&self, object: &Managed) -> bool {
        object.was_ours() && matches!(object.known(), Known::Unseen)
    }

    pub(super) async fn read(&self, object: &mut Managed) -> Result<Option<Current>, ApiError> {
        let ticket = object.before_request();
        match self.rest_for(object).get(&object.resource, &object.key).await? {
            Some(raw) => self.note(object, ticket, raw).map(Some),
            None => {
                object.unlabelled.iter_mut().for_each(|it| it.read = None);
                Ok(None)
            }
        }
    }

    /// Takes in an answer of the server, so that what is known is never older than that.
    pub(super) fn note(
        &self,
        object: &mut Managed,
        ticket: WriteTicket,
        raw: RawObject,
    ) -> Result<Current, ApiError> {
        let (key, value) = &self.marks.label;
        let labelled = json::text(&raw.parse::<Head>()?.metadata.labels[key]) == value;
        let live = match labelled.then(|| object.watch.0.written(ticket, &raw)).flatten() {
            Some(live) => live,
            None => Arc::new(Live::of(&object.resource, &raw.parse()?, &self.marks)),
        };
        match &mut object.unlabelled {
            Some(_) if labelled => object.unlabelled = None,
            Some(it) => it.read = Some((raw.version().to_owned(), live.clone())),
            None => {}
        }
        Ok(Current { raw, live, labelled })
    }

    /// Makes sure that the next change to `current` is announced, with or without our label.
    pub(super) async fn follow(&self, object: &mut Managed, current: &Current) -> Result<(), ApiError> {
        if current.labelled || object.unlabelled.is_some() {
            return Ok(());
        }
        let tracker = self.tracker(&object.resource);
        let _ = tracker.progress().settled(object.key.namespace()).await;
        // It is read once more, since it may have changed before it was tracked.
        object.unlabelled =
            Some(Box::new(Unlabelled { tracked: tracker.track(&object.key), tracker, read: None }));
        let again = self.read(object).await?;
        if again.is_none_or(|again| again.raw.version() != current.raw.version()) {
            (self.announce)(object.reference().topic(), fleetwright_runtime::runner::Priority::Fresh);
        }
        Ok(())
    }
}
