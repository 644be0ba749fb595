//! One run of a scenario, and the pass mark.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use fleetwright_testbed::faults::Call;
use fleetwright_testbed::{Process, wait_until};

use super::plans::Plans;
use super::replicas::{ENTRANCES, Replicas};
use super::script::{Blow, Plan};
use super::settings::Settings;
use super::snapshot::{Camera, Snapshot, address};
use super::{Scenario, World};

pub struct Rig<S> {
    pub scenario: S,
    pub world: World,
    pub(super) settings: Settings,
    pub(super) replicas: Replicas,
    /// Of the undisturbed run: creating, updating, deleting.
    pub(super) reference: Vec<Outcome>,
    /// What a failure is reported under.
    pub(super) title: String,
    pub(super) blows: usize,
    pub(super) present: Snapshot,
    camera: Camera,
    _kube_controllers: Option<Process>,
}

/// How one stage ended.
#[derive(Clone)]
pub struct Outcome {
    pub snapshot: Snapshot,
    pub writes: Vec<Call>,
    /// The objects that it began with, and left in place.
    kept: BTreeSet<String>,
    deleted: BTreeSet<String>,
}

impl<S: Scenario> Rig<S> {
    pub(super) fn start() -> Self {
        let mut world = World::start(S::CONTROLLERS, S::CRDS);
        let scenario = S::set_up(&mut world);
        let mut replicas = Replicas::install(&world);
        replicas.start_alone();
        // Last, so that the garbage collector knows every kind from the start.
        let wanted = !S::KUBE_CONTROLLERS.is_empty();
        let kube_controllers = wanted.then(|| world.hub.spawn_controllers(S::KUBE_CONTROLLERS).unwrap());
        Self {
            camera: Camera::new::<S>(&world),
            scenario,
            world,
            settings: Settings::from_environment(),
            replicas,
            reference: Vec::new(),
            title: "undisturbed".into(),
            blows: 0,
            present: Snapshot::default(),
            _kube_controllers: kube_controllers,
        }
    }

    pub(super) fn goals(&self) -> [Option<S::Spec>; 3] {
        let [created, updated] = self.scenario.specs();
        [Some(created), Some(updated), None]
    }

    /// The undisturbed run, which must leave nothing behind.
    pub(super) fn record_reference(&mut self) {
        self.present = self.settle(None, None);
        let empty = self.present.clone();
        for goal in self.goals() {
            let outcome = self.stage(goal.as_ref(), Plan::new(), goal.is_none().then_some(&empty));
            self.assert_silent_after_restart(goal.as_ref());
            self.reference.push(outcome);
        }
    }

    pub(super) fn write_counts(&self) -> [usize; 3] {
        [0, 1, 2].map(|stage| self.reference[stage].writes.len())
    }

    pub(super) fn run(&mut self, plans: Plans) {
        for (index, plan) in plans.into_iter().enumerate() {
            self.repeat_stage(index, plan);
        }
    }

    /// Creates (0), updates (1) or deletes (2), and demands the undisturbed outcome.
    pub fn pass_stage(&mut self, index: usize) {
        self.repeat_stage(index, Plan::new());
    }

    pub(super) fn repeat_stage(&mut self, index: usize, plan: Plan) {
        let (goal, expected) = (&self.goals()[index], self.reference[index].clone());
        let kills = plan.values().any(|blow| *blow == Blow::Kill);
        let revokes = plan.values().any(|blow| matches!(blow, Blow::Revoke(_)));
        let (before, mark) = (self.present.clone(), self.world.proxy.mark());
        let mut outcome = self.stage(goal.as_ref(), plan, Some(&expected.snapshot));
        let is_prepared = |address: &str| address.split('/').any(|part| S::PREPARED.contains(&part));
        outcome.deleted.retain(|address| !(revokes && is_prepared(address)));
        let is_present = |address: &&String| outcome.snapshot.uids.contains_key(*address);
        let replaced =
            expected.kept.difference(&outcome.kept).filter(|address| before.uids.contains_key(*address));
        let lost =
            Vec::from_iter(replaced.chain(outcome.deleted.difference(&expected.deleted)).filter(is_present));
        assert!(lost.is_empty(), "{}\nobjects that were wanted got deleted: {lost:#?}", self.account(mark));
        if kills {
            self.assert_silent_after_restart(goal.as_ref());
        }
    }

    pub(super) fn stage(
        &mut self,
        goal: Option<&S::Spec>,
        plan: Plan,
        expected: Option<&Snapshot>,
    ) -> Outcome {
        let mark = self.world.proxy.mark();
        self.world.script.begin(plan);
        self.until("the user's change is stored", |rig| rig.scenario.ask(goal));
        let snapshot = self.settle(goal, expected);
        self.blows += self.world.script.state().dealt.len();
        let before = std::mem::replace(&mut self.present, snapshot.clone());
        let kept = snapshot.kept_since(&before).cloned().collect();
        Outcome { writes: self.writes(mark), deleted: self.deleted(mark), kept, snapshot }
    }

    /// Waits until nothing differs from the end of that stage of the undisturbed run.
    pub fn until_as_after_stage(&mut self, index: usize) {
        let expected = self.reference[index].snapshot.clone();
        self.present = self.settle(self.goals()[index].as_ref(), Some(&expected));
    }

    /// Waits until the goal is reached, and the manager has been idle and silent for as long as a snapshot takes.
    pub(super) fn settle(&mut self, goal: Option<&S::Spec>, expected: Option<&Snapshot>) -> Snapshot {
        let mut previous = None;
        self.until("all has settled", |rig| {
            rig.scenario.reached(goal)?;
            let (mark, passes) = (rig.world.proxy.mark(), rig.replicas.idle_after()?);
            let snapshot = rig.camera.take()?;
            let earlier = previous.replace(snapshot.clone());
            snapshot.equals(expected.or(earlier.as_ref()).unwrap_or(&Snapshot::default()))?;
            ensure!(
                rig.replicas.idle_after()? == passes && rig.writes(mark).is_empty(),
                "the manager goes on"
            );
            ensure!(rig.world.script.state().due.is_none(), "a blow is due");
            Ok(snapshot)
        })
    }

    fn assert_silent_after_restart(&mut self, goal: Option<&S::Spec>) {
        self.world.script.begin(Plan::new());
        let (mark, expected) = (self.world.proxy.mark(), self.present.clone());
        self.restart_manager();
        self.settle(goal, Some(&expected));
        assert!(
            self.writes(mark).is_empty(),
            "{}\na restart of the manager caused these writes",
            self.account(mark)
        );
    }

    pub fn restart_manager(&mut self) {
        self.replicas.kill();
        ENTRANCES.into_iter().for_each(|entrance| self.world.proxy.sever(entrance));
        self.world.script.state().due = None;
        self.replicas.start_alone();
    }

    /// Repeats `attempt` while it deals the blows that fall due, and plays the other actors.
    pub fn until<T>(&mut self, what: &str, mut attempt: impl FnMut(&Self) -> Result<T>) -> T {
        let mark = self.world.proxy.mark();
        loop {
            let waited = wait_until(what, self.settings.patience, || {
                self.replicas.assert_alive();
                self.scenario.check();
                if let Some(blow) = self.world.script.state().due.clone() {
                    return Ok(Err(blow));
                }
                self.scenario.play()?;
                attempt(self).map(Ok)
            });
            match waited.unwrap_or_else(|error| panic!("{}\n{error}", self.account(mark))) {
                Ok(value) => return value,
                Err(blow) => self.deal(&blow),
            }
        }
    }

    fn deal(&mut self, blow: &Blow) {
        match blow {
            Blow::Kill => {
                let proxy = &self.world.proxy;
                wait_until("the last write is stored", Duration::from_secs(90), || proxy.is_answered())
                    .unwrap();
                return self.restart_manager();
            }
            Blow::Freeze | Blow::Cut | Blow::CutFromLease => self.depose_leader(blow),
            Blow::RestartServers => self.world.hub.restart().unwrap(),
            Blow::Revoke(rights) => self.revoke_for_a_while(rights),
            Blow::Network(_) | Blow::Blind(_) => unreachable!("the proxy deals these"),
        }
        self.world.script.state().due = None;
    }

    pub fn writes(&self, mark: usize) -> Vec<Call> {
        self.world.proxy.calls(mark).into_iter().filter(Call::is_write).collect()
    }

    /// The addresses of the objects that the manager has deleted.
    pub fn deleted(&self, mark: usize) -> BTreeSet<String> {
        let cluster = |call: &Call| if ENTRANCES.contains(&call.entrance) { "hub" } else { call.entrance };
        let deletes =
            self.writes(mark).into_iter().filter(|call| call.method == "DELETE" && call.succeeded());
        deletes.map(|call| address(cluster(&call), &call.path)).collect()
    }

    /// What a reader of a failure needs to know.
    pub(super) fn account(&self, mark: usize) -> String {
        let writes = Vec::from_iter(self.writes(mark).iter().map(ToString::to_string));
        let (writes, blows) = (&writes[writes.len().saturating_sub(40)..], &self.world.script.state().dealt);
        format!("seed {}, {}\nblows: {blows:#?}\nlast writes: {writes:#?}", self.settings.seed, self.title)
    }
}
