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

    pub(crate) fn mistake(&self) -> Option<String> {
        self.configs.iter().find_map(|config| config.id.mistake())
    }

    fn is_had_by(&self, install: &Summary) -> bool {
        if install.own.is_empty() {
            return configs::has_all(&install.has, &self.marks);
        }
        configs::has_all(&install.has, &configs::marks(&configs::with_own(&self.configs, &install.own)))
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
    Frozen,
    Uninstall,
}

/// An assignment, and what the next plan must know of how it came about.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) assignment: Assignment,
    /// The placement whose configs the cluster was last given.
    placement: Option<u64>,
    /// When it was granted its turn, or when its grace period began.
    since: Option<Timestamp>,
}

pub(crate) type Assignments = HashMap<String, Entry>;

/// One entry of `installStrategy.placements`, and what was found of it.
pub(crate) struct Placed<'a> {
    pub(crate) spec: &'a PlacementStrategy,
    pub(crate) base: Arc<Base>,
    pub(crate) placement: Option<Arc<Placement>>,
    pub(crate) selection: Selection,
}

impl Placed<'_> {
    fn id(&self) -> u64 {
        digest((&self.spec.namespace, &self.spec.name))
    }

    fn is_complete(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| self.selection.is_complete(placement))
    }

    /// Such a mistake lets a change past the canaries, yet the API allows it.
    fn ignored(&self, strategy: &Strategy) -> Option<String> {
        let written = &self.spec.rollout_strategy;
        if strategy.pace == Pace::All
            && (written.progressive.is_some() || written.progressive_per_group.is_some())
        {
            return Some("its type is All, so the progressive settings have no effect".to_owned());
        }
        let mut names =
            strategy.canaries.iter().map(|group| &group.group_name).filter(|name| !name.is_empty());
        let unknown = names.find(|name| !self.selection.group_names.values().any(|known| known == *name))?;
        self.is_complete().then(|| format!("there is no decision group {unknown:?}, so nothing waits for it"))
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
        if let Some(why) = &placement.misconfigured {
            return Err(("PlacementMisconfigured", format!("the Placement is misconfigured: {why}")));
        }
        if let Some(mistake) = self.base.mistake() {
            return Err(("InvalidConfigKind", mistake));
        }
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
    /// A cluster that cannot be given the add-on, and whose group others wait for.
    pub(crate) waits_for: Option<String>,
    /// The first cluster that has failed since it completed.
    pub(crate) relapsed: Option<String>,
    /// Clusters wait only because the decisions do not add up.
    pub(crate) lacks_decisions: bool,
    /// A part of the strategy that has no effect.
    pub(crate) ignored: Option<String>,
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
            let lost = self.lost_by(cluster, &placements[index], &placements[index + 1..]);
            match lost.and_then(|lost| self.linger(cluster, Some(lost.id()), lost.is_complete(), &mut plan)) {
                Some(entry) => drop(plan.assignments.insert(cluster.to_owned(), entry)),
                None => members[index].push((cluster, group)),
            }
        }
        for (placed, members) in placements.iter().zip(members) {
            self.roll_out(placed, &members, &mut plan);
        }

        let is_certain = placements.iter().all(Placed::is_complete) && self.defaults.mistake().is_none();
        for (&cluster, install) in
            self.installs.iter().filter(|(cluster, _)| !winners.contains_key(**cluster))
        {
            let (placement, since) =
                self.before.get(cluster).map_or((None, None), |it| (it.placement, it.since));
            let entry = if is_certain && (self.placements.is_none() || install.opts_out) {
                Entry {
                    assignment: self.configure(cluster, &self.defaults, Turn::Admit, false),
                    placement: None,
                    since: None,
                }
            } else {
                let uninstall = Entry { assignment: Assignment::Uninstall, placement, since };
                self.linger(cluster, placement, is_certain, &mut plan).unwrap_or(uninstall)
            };
            plan.assignments.insert(cluster.to_owned(), entry);
        }
        plan
    }

    /// The `later` placement that had a cluster which now falls to `winner`. After a restart that is
    /// any whose decisions are in doubt, unless the cluster has the winner's configs anyway.
    fn lost_by<'p>(
        &self,
        cluster: &str,
        winner: &Placed<'_>,
        later: &'p [Placed<'p>],
    ) -> Option<&'p Placed<'p>> {
        let install = self.installs.get(cluster).filter(|install| !install.has.is_empty())?;
        match self.before.get(cluster) {
            Some(before) => later.iter().find(|placed| before.placement == Some(placed.id())),
            None if winner.base.is_had_by(install) => None,
            None => later.iter().rfind(|placed| !placed.is_complete()),
        }
    }

    /// A cluster that a placement has lost may only be moving between its decisions. It stays as it
    /// is until the loss has been certain for the grace period, after which this is `None`.
    fn linger(
        &self,
        cluster: &str,
        placement: Option<u64>,
        is_certain: bool,
        plan: &mut Plan,
    ) -> Option<Entry> {
        let lingering =
            self.before.get(cluster).filter(|it| !matches!(it.assignment, Assignment::Configure { .. }));
        let since = is_certain.then(|| lingering.and_then(|it| it.since).unwrap_or(self.now));
        let end = since.and_then(|since| since.checked_add(self.grace).ok());
        if end.is_some_and(|end| end <= self.now) {
            return None;
        }
        plan.recheck = plan.recheck.into_iter().chain(end).min();
        Some(Entry { assignment: Assignment::Frozen, placement, since })
    }

    fn roll_out(&self, placed: &Placed<'_>, clusters: &[(&str, i32)], plan: &mut Plan) {
        let (selected, selection) = (placed.selection.clusters.len(), &placed.selection);
        let states: Vec<_> = clusters.iter().map(|(cluster, _)| self.state(cluster, &placed.base)).collect();
        let (mut lacks_decisions, mut ignored) = (false, None);
        let outcome = placed.strategy().map(|strategy| {
            ignored = placed.ignored(&strategy);
            let member = |(&(_, group), &state): (&(&str, i32), &State)| {
                let name = selection.group_names.get(&group).map_or("", String::as_str);
                Member { group, is_canary: strategy.is_canary(group, name), state }
            };
            let members: Vec<_> = clusters.iter().zip(&states).map(member).collect();
            let mut decision = rollout::decide(&strategy, &members, selected, self.now);
            // Clusters that are missing may be in flight. Where groups have an order, they may be the first.
            let is_in_doubt = match strategy.pace {
                Pace::All => false,
                Pace::Window(_) if strategy.canaries.is_empty() => {
                    placed.placement.as_ref().is_some_and(|it| selection.is_partial(it))
                }
                Pace::Window(_) | Pace::PerGroup => !placed.is_complete(),
            };
            for turn in decision.turns.iter_mut().filter(|turn| is_in_doubt && **turn == Turn::Admit) {
                (*turn, lacks_decisions) = (Turn::Wait, true);
                decision.progressing -= 1;
            }
            decision
        });
        let name = |index: usize| clusters[index].0.to_owned();
        let waits_for = outcome.as_ref().ok().and_then(|decision| decision.waits_for).map(name);
        let relapsed =
            states.iter().position(|it| matches!(it, State::Relapsed { failed: true, .. })).map(name);
        for (index, ((cluster, _), state)) in clusters.iter().zip(states).enumerate() {
            let (turn, since) = match (state, &outcome) {
                (State::Granted { since }, _) => (Turn::Admit, since),
                (_, Ok(decision)) => (decision.turns[index], self.now),
                (_, Err(_)) => (Turn::Wait, self.now),
            };
            let assignment = self.configure(cluster, &placed.base, turn, true);
            plan.assignments.insert(
                (*cluster).to_owned(),
                Entry { assignment, placement: Some(placed.id()), since: Some(since) },
            );
        }
        let recheck = outcome.as_ref().ok().and_then(|decision| decision.recheck);
        plan.recheck = plan.recheck.into_iter().chain(recheck).min();
        plan.reports.push(Report {
            selected,
            members: clusters.len(),
            outcome,
            waits_for,
            relapsed,
            lacks_decisions,
            ignored,
        });
    }

    fn state(&self, cluster: &str, base: &Arc<Base>) -> State {
        match self.installs.get(cluster) {
            Some(install) if install.is_unavailable => State::Absent,
            None if !(self.can_install)(cluster) => State::Absent,
            Some(install) if base.is_had_by(install) => install.state,
            _ => {
                let grant = self
                    .before
                    .get(cluster)
                    .filter(|it| it.assignment == self.configure(cluster, base, Turn::Admit, true));
                grant.and_then(|grant| grant.since).map_or(State::ToApply, |since| State::Granted { since })
            }
        }
    }

    fn configure(&self, cluster: &str, base: &Arc<Base>, turn: Turn, is_selected: bool) -> Assignment {
        let own = digest(self.installs.get(cluster).map_or(&[][..], |install| &install.own));
        Assignment::Configure { base: base.clone(), own, turn, is_selected }
    }
}

#[cfg(test)]
mod tests;
