//! Limits how often something happens.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy)]
pub(crate) struct Rate {
    pub(crate) burst: u32,
    pub(crate) interval: Duration,
}

/// A token bucket, kept as the time at which it will be full again.
pub(crate) struct Allowance(pub(crate) Instant);

impl Allowance {
    /// Takes a token, or says how long until there is one.
    pub(crate) fn take(&mut self, rate: Rate, now: Instant) -> Result<(), Duration> {
        let full_at = self.0.max(now) + rate.interval;
        match (full_at - now).checked_sub(rate.interval * rate.burst).filter(|over| !over.is_zero()) {
            Some(wait) => Err(wait),
            None => {
                self.0 = full_at;
                Ok(())
            }
        }
    }
}
