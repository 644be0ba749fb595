//! What a Lease says, and what to write into it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use tokio::time::Instant;

/// A Lease, and when we first saw this state of it.
pub(super) struct Observed {
    pub(super) lease: Lease,
    since: Instant,
}

impl Observed {
    /// Only a change to the spec restarts the clock.
    pub(super) fn update(before: Option<Self>, lease: Lease, now: Instant) -> Self {
        let unchanged = before.filter(|before| before.lease.spec == lease.spec);
        Self { since: unchanged.map_or(now, |before| before.since), lease }
    }

    pub(super) fn holder(&self) -> &str {
        self.lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or("")
    }

    /// From when `identity` may write itself in. The holder's own duration counts, not ours.
    pub(super) fn free_at(&self, identity: &str, default_duration: Duration) -> Instant {
        if self.holder().is_empty() || self.holder() == identity {
            return self.since;
        }
        let seconds = self.lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
        self.since
            + seconds
                .and_then(|seconds| u64::try_from(seconds).ok())
                .map_or(default_duration, Duration::from_secs)
    }
}

/// Takes or renews the Lease.
pub(super) fn claim(spec: &mut LeaseSpec, identity: &str, duration: Duration, now: Timestamp) {
    if spec.holder_identity.as_deref() != Some(identity) {
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        spec.holder_identity = Some(identity.to_owned());
        spec.acquire_time = Some(MicroTime(now));
    }
    spec.renew_time = Some(MicroTime(now));
    // Rounded up, so that others never wait less than we assume.
    spec.lease_duration_seconds = Some(duration.as_secs_f64().ceil() as i32);
}

pub(super) fn release(spec: &mut LeaseSpec, now: Timestamp) {
    spec.holder_identity = Some(String::new());
    spec.renew_time = Some(MicroTime(now));
    spec.lease_duration_seconds = Some(1);
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn held(by: &str, renewed: i64) -> Lease {
        let mut spec = LeaseSpec::default();
        claim(&mut spec, by, Duration::from_millis(14_100), Timestamp::from_second(renewed).unwrap());
        Lease { spec: Some(spec), ..Lease::default() }
    }

    #[test]
    fn expiry_counts_from_our_own_sighting_whatever_the_holders_clock_says() {
        let now = Instant::now();
        for renewed in [0, 100_000_000_000] {
            assert_eq!(
                Observed::update(None, held("other", renewed), now).free_at("me", SECOND),
                now + 15 * SECOND
            );
        }
    }

    #[test]
    fn a_renewal_restarts_the_clock_and_a_second_look_does_not() {
        let now = Instant::now();
        let again = Observed::update(
            Some(Observed::update(None, held("other", 1), now)),
            held("other", 1),
            now + SECOND,
        );
        assert_eq!(again.free_at("me", SECOND), now + 15 * SECOND);
        let renewed = Observed::update(Some(again), held("other", 2), now + 2 * SECOND);
        assert_eq!(renewed.free_at("me", SECOND), now + 17 * SECOND);
    }

    #[test]
    fn a_released_lease_is_free_at_once_and_taking_it_counts_a_transition() {
        let (now, mut lease) = (Instant::now(), held("other", 1));
        release(lease.spec.as_mut().unwrap(), Timestamp::UNIX_EPOCH);
        assert_eq!(Observed::update(None, lease.clone(), now).free_at("me", SECOND), now);

        let mut spec = lease.spec.unwrap();
        claim(&mut spec, "me", SECOND, Timestamp::UNIX_EPOCH);
        claim(&mut spec, "me", SECOND, Timestamp::UNIX_EPOCH);
        assert_eq!(spec.lease_transitions, Some(1));
    }
}
