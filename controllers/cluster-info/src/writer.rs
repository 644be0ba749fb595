//! Sends one patch, unless somebody keeps undoing it.

use std::{collections::HashMap, time::Duration};

use fleetwright_apply::json::{entries, items};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    controller::Hub,
    events::Subject,
    fight::{self, Repairs},
    links::digest,
    watch::Cache,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::objects::{Cached, Slim, Versioned};

/// What one patch is about.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Part {
    ClusterMetadata,
    ClientConfigs,
    Capacity,
    InfoSpec,
    InfoStatus,
    LastAppliedUrl,
}

impl Part {
    fn is_status(self) -> bool {
        matches!(self, Self::Capacity | Self::InfoStatus | Self::LastAppliedUrl)
    }
}

/// The last patch of each part of each cluster. Having to send it again means that it was undone.
#[derive(Default)]
pub(crate) struct Repeats(Mutex<HashMap<Key, Vec<Repeat>>>);

struct Repeat {
    part: Part,
    patch: u64,
    repairs: Repairs,
    is_reported: bool,
}

impl Repeats {
    pub(crate) fn forget(&self, cluster: &Key) {
        self.0.lock().remove(cluster);
    }

    /// How long the patch must wait, and whether that has been said.
    fn pause(&self, cluster: &Key, part: Part, patch: u64) -> Option<(Duration, bool)> {
        let mut all = self.0.lock();
        let repeat = all.get_mut(cluster)?.iter_mut().find(|it| it.part == part && it.patch == patch)?;
        Some((repeat.repairs.pause(Instant::now())?, std::mem::replace(&mut repeat.is_reported, true)))
    }

    fn record(&self, cluster: &Key, part: Part, patch: u64) {
        let (mut all, now) = (self.0.lock(), Instant::now());
        let repeats = all.entry(cluster.clone()).or_default();
        let last = repeats.extract_if(.., |it| it.part == part).next().filter(|it| it.patch == patch);
        let mut repairs = last.map_or_else(|| Repairs::new(now), |last| last.repairs);
        repairs.record(now);
        repeats.push(Repeat { part, patch, repairs, is_reported: false });
    }
}

/// Writes the objects of one kind.
pub(crate) struct Writer<'a, T> {
    pub(crate) hub: &'a Hub,
    pub(crate) repeats: &'a Repeats,
    pub(crate) cache: &'a Cache<Cached<T>>,
    pub(crate) resource: Resource,
    pub(crate) key: Key,
}

impl<T: Slim + PartialEq + Send + Sync + 'static> Writer<'_, T> {
    /// Replaces `stored` with the result, or returns how long the patch must wait.
    pub(crate) async fn patch(
        &self,
        stored: &mut Versioned<T>,
        part: Part,
        patch: Value,
    ) -> Result<Option<Duration>, ApiError> {
        self.patch_after(0, stored, part, patch).await
    }

    /// The same patch after other `news`, which is a digest, is not taken for a repair.
    pub(crate) async fn patch_after(
        &self,
        news: u64,
        stored: &mut Versioned<T>,
        part: Part,
        patch: Value,
    ) -> Result<Option<Duration>, ApiError> {
        let (cluster, sent) = (Key::new("", self.key.name()), digest((news, digest_without_times(&patch))));
        if let Some((pause, is_reported)) = self.repeats.pause(&cluster, part, sent) {
            if !is_reported {
                self.name_rival(part).await?;
            }
            return Ok(Some(pause));
        }
        let written = if part.is_status() {
            self.cache.patch_status(&self.key, &stored.version, patch).await?
        } else {
            self.cache.patch(&self.key, &stored.version, patch).await?
        };
        self.repeats.record(&cluster, part, sent);
        *stored = T::read(&written);
        Ok(None)
    }

    pub(crate) fn subject<'s>(&'s self, uid: &'s str) -> Subject<'s> {
        Subject { resource: &self.resource, key: &self.key, uid }
    }

    async fn name_rival(&self, part: Part) -> Result<(), ApiError> {
        let Some(raw) = self.hub.cluster.rest().get(&self.resource, &self.key).await? else { return Ok(()) };
        let rival = fight::rival(&raw.parse()?, part.is_status());
        let what = if part.is_status() { "status" } else { "labels or spec" };
        let message = format!(
            "Our changes to its {what} are undone again and again{rival}, so they are slowed down; stop that writer"
        );
        self.hub.events.warning(&self.subject(raw.uid()), "Contested", &message);
        Ok(())
    }
}

/// A condition that is put back gets a new time, but is the same repair.
fn digest_without_times(patch: &Value) -> u64 {
    let said = |condition: &Value| digest(["type", "status", "message"].map(|key| &condition[key]));
    let conditions = Vec::from_iter(items(&patch["conditions"]).iter().map(said));
    digest((conditions, Vec::from_iter(entries(patch).filter(|(name, _)| *name != "conditions"))))
}
