//! Follows every change to an object, its status included, for an owner who reports on it.

use std::sync::Arc;

use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    watch::{Tracked, Tracker},
};
use serde_json::Value;

use super::{Target, shared};

/// While it is kept, each change to its object is announced.
pub struct Observed {
    resource: Arc<Resource>,
    tracked: Tracked,
    tracker: Arc<Tracker>,
    /// The version that the last read found, or that it found nothing.
    read: Option<Option<String>>,
}

/// What a look at an object has shown.
pub enum Sight {
    /// It is as the last look found it.
    Same,
    /// It does not exist.
    Absent,
    /// All of it.
    Present(Value),
}

impl Observed {
    /// Makes the next look read the object.
    pub fn forget(&mut self) {
        self.read = None;
    }

    /// Whether it has to be looked at from time to time, because it cannot be watched.
    pub fn watch_failure(&self) -> Option<ApiError> {
        self.tracker.progress().now(self.tracked.key().namespace())?.err()
    }
}

impl Target {
    /// An object that `has_label` is seen by the watch that applying needs anyway. Any other takes a
    /// watch on the metadata of its whole kind.
    pub fn observe(&self, resource: &Arc<Resource>, key: &Key, has_label: bool) -> Observed {
        let by_label = || {
            let announce = self.announcer(resource);
            Tracker::new(&self.source(resource, self.by_label()), move |key, cause| {
                announce(key, cause.into())
            })
        };
        let tracker =
            if has_label { shared(&self.observed, resource, by_label) } else { self.tracker(resource) };
        Observed { resource: resource.clone(), tracked: tracker.track(key), tracker, read: None }
    }

    /// Reads the object, unless the watch vouches for the last read.
    pub async fn look(&self, object: &mut Observed) -> Result<Sight, ApiError> {
        let key = object.tracked.key();
        // After a failure it vouches for nothing.
        let _ = object.tracker.progress().settled(key.namespace()).await;
        if object.read.as_ref().is_some_and(|version| object.tracked.is_at(version.as_deref())) {
            return Ok(Sight::Same);
        }
        object.read = None;
        let found = self.cluster.rest().get(&object.resource, key).await?;
        let live = found.as_ref().map(|raw| raw.parse()).transpose()?;
        object.read = Some(found.map(|raw| raw.version().to_owned()));
        Ok(live.map_or(Sight::Absent, Sight::Present))
    }
}
