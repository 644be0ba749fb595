//! Waiting for something to become true.

use std::fmt::Display;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Long enough for a busy two-core machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The answer of one attempt: a value, or why there is none yet.
pub trait Outcome {
    type Value;

    fn into_result(self) -> Result<Self::Value, String>;
}

impl Outcome for bool {
    type Value = ();

    fn into_result(self) -> Result<(), String> {
        if self { Ok(()) } else { Err("false".into()) }
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        self.ok_or_else(|| "nothing".into())
    }
}

impl<T, E: Display> Outcome for Result<T, E> {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        self.map_err(|error| format!("{error:#}"))
    }
}

/// Repeats `attempt` until it succeeds or `patience` runs out.
pub fn wait_until<O: Outcome>(
    what: &str,
    patience: Duration,
    mut attempt: impl FnMut() -> O,
) -> Result<O::Value> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(5);
    loop {
        match attempt().into_result() {
            Ok(value) => return Ok(value),
            Err(last) if start.elapsed() > patience => {
                bail!("waited {patience:?} in vain until {what}; last saw: {last}")
            }
            Err(_) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

/// [`wait_until`] for tests: panics after [`PATIENCE`], or `$FLEETWRIGHT_TEST_PATIENCE` seconds. Each
/// [`Manager`](crate::Manager) that the panic drops prints the end of its log.
#[track_caller]
pub fn eventually<O: Outcome>(what: &str, attempt: impl FnMut() -> O) -> O::Value {
    let seconds = std::env::var("FLEETWRIGHT_TEST_PATIENCE").ok().and_then(|seconds| seconds.parse().ok());
    match wait_until(what, seconds.map_or(PATIENCE, Duration::from_secs), attempt) {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
