//! Ranks clusters when there are too many. Scores run from -100 to 100, and are rounded as Open Cluster
//! Management rounds them, so that a takeover moves nothing.

use std::{cmp::Reverse, collections::HashMap};

use super::Candidate;
use crate::rules::Weights;

const TOP: i64 = 100;

/// How many decisions of other Placements list each cluster.
#[derive(Default)]
pub(crate) struct Usage {
    counts: HashMap<String, u32>,
    highest: u32,
}

impl Usage {
    pub(crate) fn add(&mut self, clusters: &[String]) {
        for cluster in clusters {
            let count = self.counts.entry(cluster.clone()).or_default();
            *count += 1;
            self.highest = self.highest.max(*count);
        }
    }

    fn score(&self, cluster: &str) -> i64 {
        let share = |count: &u32| f64::from(*count) / f64::from(self.highest);
        self.counts.get(cluster).map_or(TOP, |count| 2 * (TOP as f64 * (0.5 - share(count))) as i64)
    }
}

/// The least and the most of one resource among the candidates.
struct Range(i64, i64);

impl Range {
    fn of(candidates: &[Candidate<'_>], resource: usize) -> Self {
        let amounts = || candidates.iter().filter_map(|it| it.cluster.allocatable[resource]);
        Self(amounts().min().unwrap_or(0), amounts().max().unwrap_or(0))
    }

    fn score(&self, amount: i64) -> i64 {
        if self.0 == self.1 {
            return TOP;
        }
        let [least, most, amount] = [self.0, self.1, amount].map(|millis| millis as f64 / 1000.0);
        (((amount - least) / (most - least) - 0.5) * 2.0 * TOP as f64) as i64
    }
}

/// The first `number` of `candidates`, which are in the order of their names. That order breaks ties.
pub(super) fn best<'a>(
    mut candidates: Vec<Candidate<'a>>,
    number: usize,
    weights: &Weights,
    usage: impl FnOnce() -> Usage,
) -> Vec<Candidate<'a>> {
    let stays = |it: &Candidate<'_>| {
        it.is_held && !it.is_overdue && (weights.is_sticky() || it.cluster.traits.is_none())
    };
    if candidates.iter().filter(|it| stays(it)).count() == number {
        candidates.retain(stays);
        return candidates;
    }
    let usage = if weights.balance == 0 { Usage::default() } else { usage() };
    let ranges = [0, 1].map(|resource| Range::of(&candidates, resource));
    let score = |it: &Candidate<'_>| {
        let resources = ranges.iter().zip(it.cluster.allocatable).zip(weights.allocatable);
        let room = resources.map(|((range, amount), weight)| weight * amount.map_or(0, |it| range.score(it)));
        let steady = if it.is_held { TOP } else { 0 };
        weights.steady * steady + weights.balance * usage.score(&it.cluster.name) + room.sum::<i64>()
    };
    candidates.sort_by_cached_key(|it| (!stays(it), it.is_overdue, it.is_discouraged, Reverse(score(it))));
    candidates.truncate(number);
    candidates
}
