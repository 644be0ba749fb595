//! The trials that every scenario goes through.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::{Duration, Instant};

use fastrand::Rng;
use fleetwright_testbed::wait_until;

use super::script::{Blow, Plan, Rights};
use super::{Rig, Scenario, plans};

pub fn withstands_faults<S: Scenario>() {
    let (began, mut rig) = (Instant::now(), Rig::<S>::start());
    rig.record_reference();
    let (writes, stride) = (rig.write_counts(), rig.settings.stride);
    let has_time = super::is_thorough() || rig.settings.names_trials();
    report::<S>(&format!("undisturbed: {writes:?} writes to create, update and delete"), began);

    rig.trial("kills", |random| plans::kills(writes, stride, random), |rig, plans, _| rig.run(plans));
    rig.trial("storms", |random| plans::storms(writes, random), |rig, plans, _| rig.run(plans));
    rig.trial("chains", |_| Vec::from_iter(0..8), Rig::chain_edits);
    rig.trial(
        "leader",
        |random| shuffled([Blow::Freeze, Blow::Cut, Blow::CutFromLease], random),
        |rig, blow, random| rig.run_with_standby(plans::once(blow, writes, random)),
    );
    let written = BTreeSet::from_iter(
        rig.reference.iter().flat_map(|it| &it.writes).map(|it| it.resource().to_owned()),
    );
    rig.trial(
        "permissions",
        |random| {
            shuffled(written.into_iter().map(Rights::Resource).chain([Rights::Reads, Rights::Writes]), random)
        },
        |rig, rights, random| rig.run(plans::once(Blow::Revoke(rights), writes, random)),
    );
    rig.trial(
        "garbled",
        |_| vec![(); usize::from(!S::garbled_crds().is_empty())],
        |rig, (), _| rig.run_beside_garbled_objects(),
    );
    rig.trial("own", |_| vec![()], |rig, (), _| S::own_mishaps(rig));
    // CI leaves out most of what is slow: an API server's start, the manager's deadline, a CRD's deletion.
    if has_time || S::CONTROLLERS[0] == "managed-resource" {
        rig.trial(
            "restart",
            |_| vec![(); 2],
            |rig, (), random| rig.run(plans::once(Blow::RestartServers, writes, random)),
        );
    }
    if has_time {
        rig.settings.patience += Duration::from_secs(70);
        rig.trial("hang", |random| vec![plans::hang(writes, random)], |rig, plans, _| rig.run(plans));
    }
    rig.trial("crd-lost", |_| S::CRDS.to_vec(), |rig, crd, _| rig.lose_crd(crd));
    if has_time {
        rig.trial("crd-deleted", |_| S::CRDS.to_vec(), |rig, crd, _| rig.delete_crd(crd));
    }
    rig.replicas.kill();
}

impl<S: Scenario> Rig<S> {
    fn trial<R>(
        &mut self,
        name: &str,
        rounds: impl FnOnce(&mut Rng) -> Vec<R>,
        mut run: impl FnMut(&mut Self, R, &mut Rng),
    ) {
        if !self.settings.includes(name) {
            return;
        }
        let (began, mut random) = (Instant::now(), self.settings.random(S::CONTROLLERS[0], name));
        let rounds = rounds(&mut random);
        let (all, tried) = (rounds.len(), rounds.len().min(self.settings.rounds));
        self.blows = 0;
        for (number, round) in rounds.into_iter().take(tried).enumerate() {
            self.title = format!("trial {name}, round {}", number + 1);
            run(self, round, &mut random);
        }
        report::<S>(&format!("{name}: {tried} of {all} rounds, {} faults", self.blows), began);
    }

    /// Edits that overtake each other, mistakes and rollbacks end where the last spec ends when it is the first.
    fn chain_edits(&mut self, round: usize, random: &mut Rng) {
        let ([first, _], empty) = (self.scenario.specs(), self.reference[2].snapshot.clone());
        let (last, afresh) = if round == 0 {
            (first, self.reference[0].snapshot.clone())
        } else {
            let spec = self.scenario.random_spec(random);
            let afresh = self.stage(Some(&spec), Plan::new(), None).snapshot;
            self.stage(None, Plan::new(), Some(&empty));
            (spec, afresh)
        };
        let mut history = Vec::new();
        for _ in 0..6 {
            let (mark, seed) = (self.world.proxy.mark(), random.u64(..));
            if !history.is_empty() && random.u8(..3) == 0 {
                self.title += ", spoil";
                self.until("the mistake is stored", |rig| rig.scenario.spoil(&mut Rng::with_seed(seed)));
            } else {
                let earlier = random.choice(&history).filter(|_| random.u8(..3) == 0).cloned();
                let spec = earlier.unwrap_or_else(|| self.scenario.random_spec(random));
                self.title += &format!(", {spec:?}");
                self.until("the edit is stored", |rig| rig.scenario.ask(Some(&spec)));
                history.push(spec);
            }
            // The next edit comes some writes into this one, unless this one needs fewer.
            let head_start = random.usize(..=self.write_counts()[1]);
            let _ = wait_until("the manager acts", Duration::from_millis(500), || {
                let _ = self.scenario.play();
                self.writes(mark).len() >= head_start
            });
            self.blows += 1;
        }
        self.title += &format!(", {last:?}");
        self.stage(Some(&last), Plan::new(), Some(&afresh));
        self.stage(None, Plan::new(), Some(&empty));
    }
}

fn shuffled<T>(all: impl IntoIterator<Item = T>, random: &mut Rng) -> Vec<T> {
    let mut all = Vec::from_iter(all);
    random.shuffle(&mut all);
    all
}

/// Past the test runner's capture, since a thorough run is long.
fn report<S: Scenario>(line: &str, began: Instant) {
    let _ = writeln!(std::io::stderr(), "faults of {}, {line}, {:.0?}", S::CONTROLLERS[0], began.elapsed());
}
