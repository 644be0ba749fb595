//! Whether a cluster's taints let it be selected, and until when.

use jiff::{SignedDuration, Timestamp};

use super::Situation;
use crate::objects::{Effect, Taint};

/// The taints that the hub puts on a cluster that does not answer.
const OUTAGES: [&str; 2] =
    ["cluster.open-cluster-management.io/unreachable", "cluster.open-cluster-management.io/unavailable"];
const FOR_EVER: Timestamp = Timestamp::MAX;
const NEVER: Timestamp = Timestamp::MIN;

pub(super) struct Admission {
    pub(super) until: Option<Timestamp>,
    pub(super) is_discouraged: bool,
    /// Its outage has outlasted the grace period, so any other cluster replaces it.
    pub(super) is_overdue: bool,
}

impl Situation<'_> {
    /// `None` if a taint keeps the cluster out.
    pub(super) fn admit(&self, taints: &[Taint], is_held: bool) -> Option<Admission> {
        let (mut until, mut is_discouraged, mut is_overdue) = (FOR_EVER, false, false);
        for taint in taints.iter().filter(|taint| !is_held || taint.effect == Effect::NoSelect) {
            match self.overlooked_until(taint, is_held) {
                end if end > self.now => until = until.min(end),
                _ if taint.effect == Effect::PreferNoSelect => is_discouraged = true,
                _ if self.has_grace(taint, is_held) => is_overdue = true,
                _ => return None,
            }
        }
        Some(Admission { until: (until != FOR_EVER).then_some(until), is_discouraged, is_overdue })
    }

    /// Whether it is the outage of a selected cluster, for which the Placement has no rule of its own.
    fn has_grace(&self, taint: &Taint, is_held: bool) -> bool {
        is_held
            && OUTAGES.contains(&taint.key.as_str())
            && !self.rules.tolerations.iter().any(|toleration| toleration.matches(taint))
    }

    fn overlooked_until(&self, taint: &Taint, is_held: bool) -> Timestamp {
        let after = |period: SignedDuration| match taint.time_added {
            Some(added) => {
                added.checked_add(period).unwrap_or(if period.is_negative() { NEVER } else { FOR_EVER })
            }
            // Only OCM's webhook fills the time in. Without it, nothing is added or dropped.
            None if is_held => FOR_EVER,
            None => NEVER,
        };
        let matching = self.rules.tolerations.iter().filter(|toleration| toleration.matches(taint));
        match matching.map(|it| it.seconds.map(SignedDuration::from_secs).map_or(FOR_EVER, after)).max() {
            Some(end) => end,
            None if !self.has_grace(taint, is_held) => NEVER,
            None if self.rules.number.is_none() => FOR_EVER,
            None => SignedDuration::try_from(self.outage_grace).map_or(FOR_EVER, after),
        }
    }
}
