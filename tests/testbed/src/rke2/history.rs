//! What happened to a cluster, in order.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::lock;

/// Each names a Machine, and happens to it at most once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Only of servers, like [`Self::Gone`].
    Created(String),
    Booted(String),
    Ready(String),
    Deleting(String),
    Drained(String),
    /// RKE2 was asked to remove its member while that led.
    LeaderRemoved(String),
    MemberRemoved(String),
    /// It was RKE2 that removed the member, or found it gone.
    RemovalAnswered(String),
    /// Its host was switched off.
    Destroyed(String),
    Gone(String),
    /// No majority of etcd's voters runs any more.
    QuorumLost,
}

#[derive(Clone, Default)]
pub struct History {
    pub events: Vec<(Instant, Event)>,
    servers_before: usize,
    founders: BTreeSet<String>,
}

impl History {
    pub fn position(&self, event: &Event) -> Option<usize> {
        self.events.iter().position(|(_, it)| it == event)
    }

    pub fn lost_quorum(&self) -> bool {
        self.position(&Event::QuorumLost).is_some()
    }

    /// The Machines whose bootstrap data has ever told them to found the cluster.
    pub fn founders(&self) -> &BTreeSet<String> {
        &self.founders
    }

    /// How many control-plane Machines there were after each one's creation or disappearance.
    pub fn machine_counts(&self) -> Vec<usize> {
        let mut count = self.servers_before;
        let counts = self.events.iter().filter_map(|(_, event)| {
            match event {
                Event::Created(_) => count += 1,
                Event::Gone(_) => count -= 1,
                _ => return None,
            }
            Some(count)
        });
        counts.collect()
    }

    /// Machines, in the order in which their deletion began.
    pub fn deleted(&self) -> Vec<String> {
        let deleted = |(_, event): &(_, Event)| match event {
            Event::Deleting(machine) => Some(machine.clone()),
            _ => None,
        };
        self.events.iter().filter_map(deleted).collect()
    }

    /// Without the first `skipped` events.
    pub fn since(&self, skipped: usize) -> Self {
        let (before, after) = self.events.split_at(skipped.min(self.events.len()));
        let counts = Self { events: before.into(), ..self.clone() }.machine_counts();
        let servers_before = counts.last().copied().unwrap_or(self.servers_before);
        Self { events: after.into(), servers_before, founders: self.founders.clone() }
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((start, _)) = self.events.first() else { return write!(f, "nothing") };
        self.events.iter().try_for_each(|(at, event)| write!(f, "\n{:8.2?} {event:?}", *at - *start))
    }
}

#[derive(Clone, Default)]
pub(super) struct Recorder(Arc<Mutex<History>>);

impl Recorder {
    pub(super) fn record(&self, event: Event) {
        let mut history = lock(&self.0);
        if event == Event::QuorumLost || history.position(&event).is_none() {
            history.events.push((Instant::now(), event));
        }
    }

    pub(super) fn record_founder(&self, machine: &str) {
        lock(&self.0).founders.insert(machine.into());
    }

    pub(super) fn history(&self) -> History {
        lock(&self.0).clone()
    }
}
