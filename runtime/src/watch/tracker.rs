//! Notices changes to chosen objects, without keeping any object.
//!
//! For objects that no selector can pick out, such as the Secrets that something refers to.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;

use super::{
    Cause, Progress, Source, in_scope,
    stream::{self, Change, Reader, Subscription},
};
use crate::Key;

/// Reports changes to the objects that are being tracked. Cheap to clone.
#[derive(Clone)]
pub struct Tracker {
    interests: Arc<Interests>,
    _watches: Arc<[Arc<Subscription>]>,
}

/// Keeps one object tracked, and its watch running.
pub struct Tracked {
    tracker: Tracker,
    key: Key,
}

type Listener = Box<dyn Fn(&Key, Cause) + Send + Sync>;

struct Interests {
    listener: Listener,
    listed_once: AtomicBool,
    progress: Progress,
    by_key: Mutex<HashMap<Key, Interest>>,
}

#[derive(Default)]
struct Interest {
    holders: usize,
    seen: Seen,
    in_this_list: bool,
}

#[derive(Default, PartialEq)]
enum Seen {
    #[default]
    Nothing,
    Version(Box<str>),
    Absent,
}

impl Tracker {
    /// Starts watching. `listener` hears of every change to a tracked object, and must be quick.
    pub fn new(source: &Source<'_>, listener: impl Fn(&Key, Cause) + Send + Sync + 'static) -> Self {
        let interests = Arc::new(Interests {
            listener: Box::new(listener),
            listed_once: AtomicBool::new(false),
            progress: Progress::new(source),
            by_key: Mutex::default(),
        });
        let reader = Arc::downgrade(&interests);
        Self { interests, _watches: stream::subscribe(source, reader).into() }
    }

    /// Whether it is synced.
    pub fn progress(&self) -> &Progress {
        &self.interests.progress
    }

    /// Call before reading the object, so that no later change is missed.
    pub fn track(&self, key: &Key) -> Tracked {
        self.interests.by_key.lock().entry(key.clone()).or_default().holders += 1;
        Tracked { tracker: self.clone(), key: key.clone() }
    }
}

impl Tracked {
    /// Which object.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Whether, as far as the watch knows, the object still has the resource version that a read
    /// gave (`None` if that read found nothing).
    pub fn is_at(&self, version: Option<&str>) -> bool {
        let interests = &self.tracker.interests;
        matches!(interests.progress.now(self.key.namespace()), Some(Ok(())))
            && interests.by_key.lock().get(&self.key).is_some_and(|interest| match &interest.seen {
                Seen::Nothing => true,
                Seen::Version(seen) => version == Some(seen),
                Seen::Absent => version.is_none(),
            })
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        let mut by_key = self.tracker.interests.by_key.lock();
        if let Some(interest) = by_key.get_mut(&self.key) {
            interest.holders -= 1;
            if interest.holders == 0 {
                by_key.remove(&self.key);
            }
        }
    }
}

impl Reader for Interests {
    fn read(&self, scope: &str, change: &Change<'_>) {
        let mut changed = Vec::new();
        let mut by_key = self.by_key.lock();
        match change {
            Change::Present(object) | Change::Deleted(object) => {
                let key = object.key();
                if let Some(interest) = by_key.get_mut(&key) {
                    let present = matches!(change, Change::Present(_));
                    let seen = if present { Seen::Version(object.version().into()) } else { Seen::Absent };
                    if !present || interest.seen != seen {
                        changed.push(key);
                    }
                    (interest.seen, interest.in_this_list) = (seen, true);
                }
            }
            Change::ListStarted | Change::ListDone => {
                for (key, interest) in by_key.iter_mut().filter(|(key, _)| in_scope(scope, key)) {
                    if matches!(change, Change::ListDone) && !interest.in_this_list {
                        interest.seen = Seen::Absent;
                        changed.push(key.clone());
                    }
                    interest.in_this_list = false;
                }
            }
            Change::Failed(_) => {}
        }
        drop(by_key);
        let cause = if self.listed_once.load(Ordering::Relaxed) { Cause::Watched } else { Cause::Startup };
        // Before the progress, so that whoever waits for it finds the changes already reported.
        changed.iter().for_each(|key| (self.listener)(key, cause));
        self.progress.advance(scope, change);
        if matches!(change, Change::ListDone | Change::Failed(_)) && self.progress.now("").is_some() {
            self.listed_once.store(true, Ordering::Relaxed);
        }
    }
}
