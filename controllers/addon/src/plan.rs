//! Decides, for one add-on, what becomes of each cluster. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use fleetwright_apis::addon::v1beta1::PlacementStrategy;
use fleetwright_runtime::links::digest;
use jiff::Timestamp;

use crate::{
    configs::{self, Mark, Wanted},
    objects::Summary,
    placement::{Placement, Selection},
    rollout::{self, Decision, Member, Pace, State, Strategy, Turn},
};

/// The default and placement layers, resolved.
#[derive(Debug)]
pub(crate) struct Base {
    pub(crate) configs: Vec<Wanted>,
    marks: Vec<Mark>,
    digest: u64,
}

impl Base {
    pub(crate) fn new(configs: Vec<Wanted>) -> Arc<Self> {
        Arc::new(Self { marks: configs::marks(&configs), digest: digest(&configs), configs })
    }

    fn compare(&self, install: &Summary, same: fn(&[Mark], &[Mark]) -> bool) -> bool {
        if install.own.is_empty() {
            return same(&install.has, &self.marks);
        }
        same(&install.has, &configs::marks(&configs::with_own(&self.configs, &install.own)))
    }
}

impl PartialEq for Base {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// What the pass over one cluster is to do.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Assignment {
    Configure {
        base: Arc<Base>,
        /// A digest of the install's own configs. The turn holds only for those.
        own: u64,
        turn: Turn,
        /// A placement selects the cluster, so the install is created if it is missing.
        is_selected: bool,
    },
    /// It is not known what the cluster should have, so it keeps what it has.
    Frozen {
        /// Since when no placement has certainly selected it.
        unselected: Option<Timestamp>,
    },
    Uninstall,
}

pub(crate) type Assignments = HashMap<String, Assignment>;

/// One entry of `installStrategy.placements`, and what was found of it.
pub(crate) struct Placed<'a> {
    pub(crate) spec: &'a PlacementStrategy,
    pub(crate) base: Arc<Base>,
    pub(crate) placement: Option<Arc<Placement>>,
    pub(crate) selection: Selection,
}

impl Placed<'_> {
    fn is_complete(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| self.selection.is_complete(placement))
    }

    /// The error is a condition's reason and message.
    fn strategy(&self) -> Result<Strategy, (&'static str, String)> {
        let Some(placement) = &self.placement else {
            let name = format!("{}/{}", self.spec.namespace, self.spec.name);
            return Err((
                "PlacementNotFound",
                format!(
                    "Placement {name:?} does not exist; nothing is uninstalled until it does, or is removed from the list"
                ),
            ));
        };
        if let Some(invalid) = &self.selection.invalid {
            return Err(("InvalidDecisions", invalid.clone()));
        }
        let parsed = Strategy::parse(&self.spec.rollout_strategy, &placement.group_size);
        parsed.map_err(|mistake| ("InvalidRolloutStrategy", format!("rolloutStrategy: {mistake}")))
    }
}

pub(crate) struct Fleet<'a> {
    pub(crate) defaults: Arc<Base>,
    /// `None` under the Manual strategy.
    pub(crate) placements: Option<&'a [Placed<'a>]>,
    /// By cluster.
    pub(crate) installs: &'a HashMap<&'a str, &'a Summary>,
    pub(crate) can_install: &'a dyn Fn(&str) -> bool,
    /// From the last plan, for the grants that are not written yet and the start of each grace period.
    pub(crate) before: &'a Assignments,
    pub(crate) grace: Duration,
    pub(crate) now: Timestamp,
}

/// How one placement's rollout stands.
pub(crate) struct Report {
    pub(crate) selected: usize,
    /// Less those that a later placement has taken.
    pub(crate) members: usize,
    pub(crate) outcome: Result<Decision, (&'static str, String)>,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) assignments: Assignments,
    /// One per placement.
    pub(crate) reports: Vec<Report>,
    pub(crate) recheck: Option<Timestamp>,
}

impl Fleet<'_> {
    pub(crate) fn plan(&self) -> Plan {
        let (mut plan, placements) = (Plan::default(), self.placements.unwrap_or_default());
        let mut winners = BTreeMap::new();
        for (index, placed) in placements.iter().enumerate() {
            winners.extend(
                placed.selection.clusters.iter().map(|(cluster, group)| (cluster.as_str(), (index, *group))),
            );
        }
        let mut members = vec![Vec::new(); placements.len()];
        for (&cluster, &(index, group)) in &winners {
            // It has the configs of a later placement, which may only seem to have lost it.
            let follows = |placed: &Placed<'_>| {
                self.installs.get(cluster).is_some_and(|it| placed.base.compare(it, configs::has_referents))
            };
            if placements[index + 1..].iter().any(|later| !later.is_complete() && follows(later))
                && !follows(&placements[index])
            {
                plan.assignments.insert(cluster.to_owned(), Assignment::Frozen { unselected: None });
            } else {
                members[index].push((cluster, group));
            }
        }
        for (placed, members) in placements.iter().zip(members) {
            self.roll_out(placed, &members, &mut plan);
        }

        let is_certain = placements.iter().all(Placed::is_complete);
        for (&cluster, install) in
            self.installs.iter().filter(|(cluster, _)| !winners.contains_key(**cluster))
        {
            let assignment = match self.before.get(cluster) {
                _ if !is_certain => Assignment::Frozen { unselected: None },
                _ if self.placements.is_none() || install.opts_out => {
                    self.configure(cluster, &self.defaults, Turn::Admit, false)
                }
                Some(Assignment::Uninstall) => Assignment::Uninstall,
                Some(Assignment::Frozen { unselected: Some(since) }) => self.after_grace(*since, &mut plan),
                _ => self.after_grace(self.now, &mut plan),
            };
            plan.assignments.insert(cluster.to_owned(), assignment);
        }
        plan
    }

    fn after_grace(&self, since: Timestamp, plan: &mut Plan) -> Assignment {
        let end = since.checked_add(self.grace).unwrap_or(Timestamp::MAX);
        if end <= self.now {
            return Assignment::Uninstall;
        }
        plan.recheck = plan.recheck.into_iter().chain([end]).min();
        Assignment::Frozen { unselected: Some(since) }
    }

    fn roll_out(&self, placed: &Placed<'_>, clusters: &[(&str, i32)], plan: &mut Plan) {
        let (selected, selection) = (placed.selection.clusters.len(), &placed.selection);
        let outcome = placed.strategy().map(|strategy| {
            let member = |&(cluster, group): &(&str, i32)| Member {
                group,
                is_canary: strategy
                    .is_canary(group, selection.group_names.get(&group).map_or("", String::as_str)),
                state: self.state(cluster, &placed.base),
            };
            let members: Vec<_> = clusters.iter().map(member).collect();
            let mut decision = rollout::decide(&strategy, &members, selected, self.now);
            let is_partial =
                placed.placement.as_ref().is_some_and(|placement| selection.is_partial(placement));
            for (turn, member) in decision.turns.iter_mut().zip(&members) {
                match (*turn, member.state) {
                    (_, State::Granted) => *turn = Turn::Admit,
                    // The clusters that are missing may be the canaries, or be in flight.
                    (Turn::Admit, _) if is_partial && strategy.pace != Pace::All => {
                        *turn = Turn::Wait;
                        decision.progressing -= 1;
                    }
                    _ => {}
                }
            }
            decision
        });
        for (index, (cluster, _)) in clusters.iter().enumerate() {
            let turn = outcome.as_ref().map_or(Turn::Wait, |decision| decision.turns[index]);
            plan.assignments.insert((*cluster).to_owned(), self.configure(cluster, &placed.base, turn, true));
        }
        plan.recheck =
            plan.recheck.into_iter().chain(outcome.as_ref().ok().and_then(|decision| decision.recheck)).min();
        plan.reports.push(Report { selected, members: clusters.len(), outcome });
    }

    fn state(&self, cluster: &str, base: &Arc<Base>) -> State {
        let is_granted =
            || self.before.get(cluster) == Some(&self.configure(cluster, base, Turn::Admit, true));
        match self.installs.get(cluster) {
            Some(install) if install.is_unavailable => State::Absent,
            None if !(self.can_install)(cluster) => State::Absent,
            Some(install) if base.compare(install, configs::has_all) => install.state,
            _ if is_granted() => State::Granted,
            _ => State::ToApply,
        }
    }

    fn configure(&self, cluster: &str, base: &Arc<Base>, turn: Turn, is_selected: bool) -> Assignment {
        let own = digest(self.installs.get(cluster).map_or(&[][..], |install| &install.own));
        Assignment::Configure { base: base.clone(), own, turn, is_selected }
    }
}
