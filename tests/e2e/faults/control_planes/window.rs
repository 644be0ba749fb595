//! How far a control plane may stray from its spec while it changes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use fleetwright_testbed::rke2::{Event, History};

use super::Spec;

/// The limits of all specs since the control plane was last at rest, since the manager may still act on any.
#[derive(Debug)]
pub struct Window {
    /// The first event that it governs.
    since: usize,
    most: usize,
    /// Of the servers that run and stay, after the deletion of one.
    fewest: usize,
    /// Whether edits have overtaken each other, so that a Machine may have been made in vain.
    may_waste: bool,
    has_rested: bool,
}

impl Window {
    pub fn open(spec: &Spec, since: usize) -> Self {
        let most = spec.replicas + spec.surge;
        Self { since, most, fewest: most - 1, may_waste: false, has_rested: false }
    }

    pub fn follow(&mut self, spec: &Spec, history: &History) {
        let next = Self::open(spec, history.events.len());
        if self.has_rested {
            *self = next;
        } else {
            (self.most, self.fewest) = (self.most.max(next.most), self.fewest.min(next.fewest));
            self.expect_waste();
        }
    }

    pub fn expect_waste(&mut self) {
        (self.may_waste, self.has_rested) = (true, false);
    }

    pub fn note_rest(&mut self) {
        self.has_rested = true;
    }

    pub fn admits(&self, history: &History) -> Result<()> {
        let [mut present, mut serving, mut leaving, mut new] = [(); 4].map(|()| BTreeSet::new());
        for (at, (_, event)) in history.events.iter().enumerate() {
            match event {
                Event::QuorumLost => bail!("etcd lost its quorum"),
                Event::LeaderRemoved(machine) => bail!("the member of {machine} was removed while it led"),
                Event::Created(machine) => {
                    present.insert(machine);
                    if at >= self.since {
                        new.insert(machine);
                        ensure!(present.len() <= self.most, "{machine} is one too many");
                    }
                }
                Event::Booted(machine) if present.contains(machine) && !leaving.contains(machine) => {
                    serving.insert(machine);
                }
                Event::Deleting(machine) => {
                    ensure!(leaving.is_empty(), "{machine} was deleted before {leaving:?} had gone");
                    leaving.insert(machine);
                    if serving.remove(machine) && at >= self.since {
                        ensure!(serving.len() >= self.fewest, "without {machine} too few are left");
                    }
                    ensure!(self.may_waste || !new.contains(machine), "{machine} was deleted though wanted");
                }
                Event::Gone(machine) => {
                    present.remove(machine);
                    leaving.remove(machine);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[test]
fn a_window_admits_a_rollout_and_names_each_breach() {
    let spec = Spec { replicas: 1, surge: 1, version: "", tier: "", is_rke2_silent: false };
    // After the first server, `a`, has booted.
    for (steps, breach) in [
        ("+b !b -a .a", ""),
        ("+b +c", "one too many"),
        ("+b -a", "too few"),
        ("+b !b -b", "though wanted"),
        ("+b !b -a -b", "had gone"),
        ("+b !b ?a", "quorum"),
    ] {
        let event = |step: &str| match step.split_at(1) {
            ("+", machine) => Event::Created(machine.into()),
            ("!", machine) => Event::Booted(machine.into()),
            ("-", machine) => Event::Deleting(machine.into()),
            (".", machine) => Event::Gone(machine.into()),
            _ => Event::QuorumLost,
        };
        let (mut history, steps) = (History::default(), format!("+a !a {steps}"));
        history.events.extend(steps.split(' ').map(|step| (std::time::Instant::now(), event(step))));
        let said = Window::open(&spec, 2).admits(&history).err().map(|it| it.to_string()).unwrap_or_default();
        assert!(said.contains(breach) && said.is_empty() == breach.is_empty(), "{steps}: {said}");
    }
}
