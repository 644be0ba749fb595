//! Harnesses for `fuzz/`.

use fleetwright_apply::json;
use fleetwright_runtime::fuzzing::{Harness, parts};

use super::{Pace, Strategy};

pub(crate) const HARNESSES: &[Harness] = &[STRATEGIES];

const STRATEGIES: Harness = Harness {
    name: "rollout-strategies",
    seeds: &[
        br#"{"type":"Progressive","progressive":{"maxFailures":"5%","progressDeadline":"1h"}}@@"25%""#,
        br#"{"type":"ProgressivePerGroup","progressivePerGroup":{"maxFailures":2,"minSuccessTime":"5m"}}@@1"#,
    ],
    check: |input| {
        let [written, size] = parts(input)?;
        let strategy = Strategy::parse(&json::from_str(written).ok()?, &json::from_str(size).ok()?).ok()?;
        let window = if let Pace::Window(window) = strategy.pace { Some(window) } else { None };
        for amount in window.into_iter().chain([strategy.max_failures]) {
            assert!(amount.of(1) <= 1 && (amount.of(1)..=100_000).contains(&amount.of(100_000)));
        }
        Some(())
    },
};
