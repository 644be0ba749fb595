//! How much is tried. The defaults are CI's, and `scripts/faults` sets the rest.

use std::time::Duration;

use fastrand::Rng;

pub struct Settings {
    pub seed: u64,
    /// The most runs of each trial.
    pub rounds: usize,
    /// The writes from one kill to the next. Without it, a stage has three kills.
    pub stride: Option<usize>,
    pub patience: Duration,
    trials: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number<T: std::str::FromStr>(name: &str) -> Option<T> {
    variable(name).map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is no number: {text}")))
}

/// Whether more is asked for than CI has time for.
pub fn is_thorough() -> bool {
    Settings::from_environment().rounds > 1
}

impl Settings {
    pub fn from_environment() -> Self {
        Self {
            seed: number("FLEETWRIGHT_FAULTS_SEED").unwrap_or(1),
            rounds: number("FLEETWRIGHT_FAULTS_ROUNDS").unwrap_or(1),
            stride: number("FLEETWRIGHT_FAULTS_STRIDE"),
            patience: Duration::from_secs(number("FLEETWRIGHT_TEST_PATIENCE").unwrap_or(90)),
            trials: variable("FLEETWRIGHT_FAULTS_TRIALS"),
        }
    }

    pub fn names_trials(&self) -> bool {
        self.trials.is_some()
    }

    pub fn includes(&self, trial: &str) -> bool {
        self.trials.as_ref().is_none_or(|trials| trials.split(',').any(|name| name == trial))
    }

    /// Each trial has its own numbers, so that it repeats when run alone.
    pub fn random(&self, scenario: &str, trial: &str) -> Rng {
        let mix = |seed: u64, byte: u8| seed.wrapping_mul(31).wrapping_add(byte.into());
        Rng::with_seed(scenario.bytes().chain(trial.bytes()).fold(self.seed, mix))
    }
}
