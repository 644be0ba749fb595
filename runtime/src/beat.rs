//! Timers for polling many clusters.
//!
//! At rest most CPU goes into waking up with cold caches. So the polls of one period share a few
//! moments, and are still spread out enough that none of those is a burst.

use std::{sync::LazyLock, time::Duration};

use tokio::time::Instant;

const BEATS_PER_PERIOD: u32 = 20;
/// How many beats early a poll may come. Clusters that were connected together drift apart that way.
const EARLIEST: u32 = 1;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The wait until the next poll: more than nine tenths of `period`, and at most all of it.
pub fn next_poll(period: Duration) -> Duration {
    wait(ORIGIN.elapsed(), period, fastrand::u32(..=EARLIEST))
}

fn wait(now: Duration, period: Duration, beats_early: u32) -> Duration {
    let beat = period / BEATS_PER_PERIOD;
    let past_the_beat = (now.as_nanos() + period.as_nanos()).checked_rem(beat.as_nanos()).unwrap_or(0);
    period.saturating_sub(beat * beats_early + Duration::from_nanos_u128(past_the_beat))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poll_falls_on_a_beat_and_is_never_late() {
        for (now, period, early, expected) in
            [(0, 20_000, 0, 20_000), (1_400, 20_000, 0, 19_600), (1_999, 20_000, 1, 18_001)]
        {
            let [now, period, expected] = [now, period, expected].map(Duration::from_millis);
            assert_eq!(wait(now, period, early), expected);
        }
        assert_eq!(wait(Duration::from_secs(1), Duration::from_nanos(1), 3), Duration::from_nanos(1));
    }
}
