//! Decides which clusters of one placement may take a change now.
//!
//! A pure function of what the clusters' statuses say and of the time. It keeps no state, so a
//! restart changes no decision.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod strategy;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
pub(crate) use strategy::{Pace, Strategy};

/// One cluster of the placement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Member {
    pub(crate) group: i32,
    pub(crate) is_canary: bool,
    pub(crate) state: State,
}

/// Where a cluster is with the wanted configs. Each time is its Progressing condition's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    /// It has no add-on and cannot be given one now.
    Absent,
    /// It has other configs, or is about to be installed.
    ToApply,
    /// It is admitted, but its status does not show that yet.
    Granted { since: Timestamp },
    /// It has the configs, and has not reported them applied.
    InFlight { since: Timestamp, failed: bool },
    /// It has applied them.
    Completed { since: Timestamp },
    /// It had applied them, but is no longer complete. That matters only where there is a soak.
    Relapsed { since: Timestamp, failed: bool },
}

/// What becomes of a member.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Turn {
    /// It is not waiting for anything.
    Current,
    Admit,
    Wait,
    WaitForCanary,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Decision {
    /// One per member.
    pub(crate) turns: Vec<Turn>,
    pub(crate) done: usize,
    /// Active, or just admitted.
    pub(crate) progressing: usize,
    /// Past their deadline, with and without a reported failure.
    pub(crate) failed: usize,
    pub(crate) timed_out: usize,
    /// Failures hold back a cluster that would otherwise go.
    pub(crate) is_halted: bool,
    /// An absent member whose group others wait for.
    pub(crate) waits_for: Option<usize>,
    /// When the decision changes even if nothing else does.
    pub(crate) recheck: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Absent,
    Waiting,
    Active { failed: bool },
    TimedOut { failed: bool },
    Done,
}

impl Standing {
    fn is_failure(self) -> bool {
        matches!(self, Self::Active { failed: true } | Self::TimedOut { .. })
    }

    fn is_active(self) -> bool {
        matches!(self, Self::Active { .. })
    }
}

/// `members` are in the order of their names. `selected` also counts the clusters that a later
/// placement has taken.
pub(crate) fn decide(strategy: &Strategy, members: &[Member], selected: usize, now: Timestamp) -> Decision {
    let mut decision = Decision::default();
    let standings: Vec<_> =
        members.iter().map(|member| stand(member.state, strategy, now, &mut decision.recheck)).collect();
    let wait = |standing: &Standing| if *standing == Standing::Waiting { Turn::Wait } else { Turn::Current };
    let mut round =
        Round { turns: standings.iter().map(wait).collect(), standings, is_halted: false, absent: None };

    let (canaries, rest): (Vec<usize>, Vec<usize>) =
        (0..members.len()).partition(|&n| members[n].is_canary && !matches!(strategy.pace, Pace::All));
    let groups = |of: &[usize]| {
        let mut groups = BTreeMap::<i32, Vec<usize>>::new();
        of.iter().for_each(|&n| groups.entry(members[n].group).or_default().push(n));
        groups.into_values()
    };
    if !groups(&canaries).all(|group| round.take_group(&group, 0)) {
        round
            .turns
            .iter_mut()
            .filter(|turn| **turn == Turn::Wait)
            .for_each(|turn| *turn = Turn::WaitForCanary);
    } else {
        match strategy.pace {
            Pace::All => round.admit(&rest, usize::MAX),
            Pace::Window(window) => {
                let window = Some(window.of(rest.len())).filter(|size| *size > 0).unwrap_or(rest.len());
                if round.tolerates(&rest, strategy.max_failures.of(selected)) {
                    round.admit(&rest, window.saturating_sub(round.count(&rest, Standing::is_active)));
                }
            }
            Pace::PerGroup => {
                let _ = groups(&rest)
                    .all(|group| round.take_group(&group, strategy.max_failures.of(group.len())));
            }
        }
    }

    for (standing, turn) in round.standings.iter().zip(&round.turns) {
        match (standing, turn) {
            (Standing::Active { .. }, _) | (_, Turn::Admit) => decision.progressing += 1,
            (Standing::Done, _) => decision.done += 1,
            (Standing::TimedOut { failed: true }, _) => decision.failed += 1,
            (Standing::TimedOut { failed: false }, _) => decision.timed_out += 1,
            (Standing::Absent | Standing::Waiting, _) => {}
        }
    }
    // A cluster that is admitted now starts a deadline of its own.
    let admits = round.turns.contains(&Turn::Admit);
    let deadline = strategy.deadline.filter(|_| admits).and_then(|deadline| now.checked_add(deadline).ok());
    decision.recheck = decision.recheck.into_iter().chain(deadline).min();
    let holds_any = round.turns.iter().any(|turn| matches!(turn, Turn::Wait | Turn::WaitForCanary));
    let (is_halted, waits_for) = (round.is_halted && holds_any, round.absent.filter(|_| holds_any));
    Decision { turns: round.turns, is_halted, waits_for, ..decision }
}

fn stand(state: State, strategy: &Strategy, now: Timestamp, recheck: &mut Option<Timestamp>) -> Standing {
    let has_passed = |since: Timestamp, span: Duration, recheck: &mut Option<Timestamp>| {
        let Ok(end) = since.checked_add(span) else { return false };
        if now < end {
            *recheck = Some(recheck.map_or(end, |earlier| earlier.min(end)));
        }
        now >= end
    };
    match state {
        State::Absent => Standing::Absent,
        State::ToApply => Standing::Waiting,
        State::Granted { since } => stand(State::InFlight { since, failed: false }, strategy, now, recheck),
        State::Completed { .. } | State::Relapsed { .. } if strategy.soak.is_zero() => Standing::Done,
        State::Completed { since } if has_passed(since, strategy.soak, recheck) => Standing::Done,
        State::Completed { .. } => Standing::Active { failed: false },
        State::InFlight { since, failed } | State::Relapsed { since, failed } => {
            if strategy.deadline.is_some_and(|deadline| has_passed(since, deadline, recheck)) {
                Standing::TimedOut { failed }
            } else {
                Standing::Active { failed }
            }
        }
    }
}

/// A decision in the making. Members are named by their position.
struct Round {
    standings: Vec<Standing>,
    turns: Vec<Turn>,
    is_halted: bool,
    absent: Option<usize>,
}

impl Round {
    fn count(&self, members: &[usize], is: impl Fn(Standing) -> bool) -> usize {
        members.iter().filter(|&&n| is(self.standings[n])).count()
    }

    fn tolerates(&mut self, members: &[usize], max_failures: usize) -> bool {
        self.is_halted = self.count(members, Standing::is_failure) > max_failures;
        !self.is_halted
    }

    fn admit(&mut self, members: &[usize], slots: usize) {
        let waiting = members.iter().filter(|&&n| self.standings[n] == Standing::Waiting);
        waiting.take(slots).for_each(|&n| self.turns[n] = Turn::Admit);
    }

    /// Admits a whole group, and says whether the next may follow.
    fn take_group(&mut self, group: &[usize], max_failures: usize) -> bool {
        if !self.tolerates(group, max_failures) {
            return false;
        }
        self.admit(group, usize::MAX);
        self.absent = group.iter().copied().find(|&n| self.standings[n] == Standing::Absent);
        self.count(group, |standing| matches!(standing, Standing::Done | Standing::TimedOut { .. }))
            == group.len()
    }
}
