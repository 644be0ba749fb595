//! The plans of each trial. Together, those of a trial strike every write with every one of its faults.

use std::time::Duration;

use fastrand::Rng;
use fleetwright_testbed::faults::Treatment::{ExpireWatches, LagWatches, LoseReply, Refuse, Swallow};

use super::script::{Blow, FOR_EVER, Plan};

/// For creating, updating and deleting.
pub type Plans = [Plan; 3];

const MOMENT: Duration = Duration::from_millis(300);

/// `writes` is the count of each stage in the undisturbed run.
pub fn kills(writes: [usize; 3], stride: Option<usize>, random: &mut Rng) -> Vec<Plans> {
    let strides = writes.map(|writes| stride.unwrap_or(writes.div_ceil(3)).clamp(1, writes.max(1)));
    shuffled(offsets(strides).map(|offset| strided(writes, strides, offset, |_| Blow::Kill)), random)
}

/// A stage gets only so many faults, since each failure in a row doubles the manager's wait.
pub fn storms(writes: [usize; 3], random: &mut Rng) -> Vec<Plans> {
    let mut faults = vec![Blow::Blind(Refuse(500)), Blow::Blind(Swallow(Duration::ZERO))];
    faults.extend([409, 429, 500].map(Refuse).map(Blow::Network));
    let (lag, expiry) = (LagWatches(MOMENT * 2, random.u64(..)), ExpireWatches(MOMENT));
    faults.extend([Swallow(MOMENT), LoseReply(Duration::ZERO), lag, expiry].map(Blow::Network));
    random.shuffle(&mut faults);
    let strides = writes.map(|writes| writes.div_ceil(5).max(1));
    let rounds = offsets(strides).flat_map(|offset| (0..faults.len()).map(move |shift| (offset, shift)));
    let plans = |(offset, shift): (usize, usize)| {
        strided(writes, strides, offset, |nth| faults[(nth + shift) % faults.len()].clone())
    };
    shuffled(rounds.map(plans), random)
}

/// A connection that hangs until the manager gives up on it.
pub fn hang(writes: [usize; 3], random: &mut Rng) -> Plans {
    once(Blow::Network(if random.bool() { Swallow(FOR_EVER) } else { LoseReply(FOR_EVER) }), writes, random)
}

/// One blow, in the first half of one stage, so that there is work left to get wrong.
pub fn once(blow: Blow, writes: [usize; 3], random: &mut Rng) -> Plans {
    let stage = random.choice(Vec::from_iter((0..3).filter(|stage| writes[*stage] > 0))).unwrap();
    let mut plans = Plans::default();
    plans[stage].insert(random.usize(..writes[stage].div_ceil(2)), blow);
    plans
}

fn offsets(strides: [usize; 3]) -> std::ops::Range<usize> {
    0..strides.into_iter().max().unwrap()
}

/// `blow` is told how many came before in this run.
fn strided(writes: [usize; 3], strides: [usize; 3], offset: usize, blow: impl Fn(usize) -> Blow) -> Plans {
    let mut blows = (0..).map(blow);
    [0, 1, 2].map(|stage| {
        (offset % strides[stage]..writes[stage]).step_by(strides[stage]).zip(&mut blows).collect()
    })
}

fn shuffled(plans: impl Iterator<Item = Plans>, random: &mut Rng) -> Vec<Plans> {
    let mut plans = Vec::from_iter(plans);
    random.shuffle(&mut plans);
    plans
}

#[test]
fn every_write_meets_every_fault_in_some_round() {
    let (writes, random) = ([23, 7, 1], &mut Rng::with_seed(1));
    for (rounds, kinds) in
        [(kills(writes, None, random), 1), (kills(writes, Some(99), random), 1), (storms(writes, random), 9)]
    {
        for (stage, write) in (0..3).flat_map(|stage| (0..writes[stage]).map(move |write| (stage, write))) {
            let met =
                rounds.iter().filter_map(|plans| plans[stage].get(&write)).map(|blow| format!("{blow:?}"));
            assert_eq!(
                std::collections::BTreeSet::from_iter(met).len(),
                kinds,
                "write {write} of stage {stage}"
            );
        }
    }
}
