//! Which clusters a Placement selects. Pure.

mod scores;
mod taints;

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::selector::Selectors;
use jiff::Timestamp;
pub(crate) use scores::Usage;
use taints::Admission;

use crate::{objects::Cluster, rules::Rules};

/// What a choice follows from.
pub(crate) struct Situation<'a> {
    pub(crate) rules: &'a Rules,
    /// The members of the sets that it may use.
    pub(crate) sets: &'a [Selectors],
    /// All of the hub's, by name.
    pub(crate) clusters: &'a [Arc<Cluster>],
    /// The clusters that its decisions list, each with the name of its group.
    pub(crate) held: &'a HashMap<&'a str, &'a str>,
    pub(crate) outage_grace: Duration,
    pub(crate) now: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct Choice<'a> {
    /// By name.
    pub(crate) selected: Vec<&'a Cluster>,
    /// How many clusters its sets have.
    pub(crate) members: usize,
    /// How many of them pass its predicates, but are kept out by a taint.
    pub(crate) tainted: usize,
    /// When the next toleration or grace period ends.
    pub(crate) expires: Option<Timestamp>,
}

struct Candidate<'a> {
    cluster: &'a Cluster,
    is_held: bool,
    is_discouraged: bool,
    is_overdue: bool,
}

impl<'a> Situation<'a> {
    /// `usage` is called only if the scores are needed.
    pub(crate) fn choose(&self, usage: impl FnOnce() -> Usage) -> Choice<'a> {
        let mut choice = Choice::default();
        let mut candidates: Vec<_> =
            self.clusters.iter().filter_map(|cluster| self.consider(cluster, &mut choice)).collect();
        if let Some(number) = self.rules.number.filter(|number| *number < candidates.len()) {
            candidates = scores::best(candidates, number, &self.rules.weights, usage);
            candidates.sort_unstable_by_key(|it| &it.cluster.name);
        }
        choice.selected = candidates.into_iter().map(|it| it.cluster).collect();
        choice
    }

    fn consider(&self, cluster: &'a Cluster, tally: &mut Choice<'a>) -> Option<Candidate<'a>> {
        let is_held = self.held.contains_key(cluster.name.as_str());
        let Some(traits) = &cluster.traits else {
            tally.members += usize::from(is_held);
            return is_held.then_some(Candidate {
                cluster,
                is_held,
                is_discouraged: false,
                is_overdue: false,
            });
        };
        if traits.is_deleted || !self.sets.iter().any(|set| set.any_matches(&traits.labels)) {
            return None;
        }
        tally.members += 1;
        if !self.rules.predicates_pass(traits) {
            return None;
        }
        let Some(Admission { until, is_discouraged, is_overdue }) = self.admit(&traits.taints, is_held)
        else {
            tally.tainted += 1;
            return None;
        };
        tally.expires = tally.expires.into_iter().chain(until).min();
        Some(Candidate { cluster, is_held, is_discouraged, is_overdue })
    }
}
