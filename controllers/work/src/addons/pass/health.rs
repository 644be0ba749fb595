//! Whether an add-on is available, going by the Lease that its agent renews.

use std::time::Duration;

use fleetwright_runtime::{Key, clock::after, runner::Failure, verdict::Verdict};

use super::Pass;
use crate::addons::{
    addon::{AVAILABLE, Addon, Health},
    site::Site,
};

/// How long a new add-on's controller has to say that it judges health itself.
const TIME_TO_DECLARE: Duration = Duration::from_secs(5);

pub(super) fn unreadable(why: &str) -> Verdict {
    Verdict::new(
        AVAILABLE,
        "Unknown",
        "ManagedClusterAddOnLeaseUnreadable",
        format!("cannot read its Lease: {why}"),
    )
}

impl Pass<'_> {
    pub(super) async fn judge_lease(&mut self, site: &mut Site, key: &Key, addon: &Addon) -> Option<Verdict> {
        let is_ours = match addon.health {
            Health::Lease => true,
            Health::Undeclared { created } => self.has_come(after(created, TIME_TO_DECLARE)),
            Health::ItsController => false,
        };
        // The cluster's own Unknown is copied to its add-ons, and must not be fought over.
        if !is_ours || self.shared.managed.get(&Key::new("", key.namespace()))?.is_unknown {
            return None;
        }
        let name = Key::new(&addon.namespace, key.name());
        let lease = site.lease(&name);
        if let Err(error) = site.ask(lease.cache.progress().settled("")).await {
            self.go_on(Err(Failure::Transient(format!("cannot watch Lease {name}: {error}"))));
            // An outage is the cluster's news, not the add-on's.
            return (error.code() == Some(403)).then(|| unreadable(&error.to_string()));
        }
        let renewed = lease.cache.get(&name).map(|stated| (*stated).max(*lease.heard.lock()));
        let (status, reason, state) = match renewed {
            None => {
                ("Unknown", "ManagedClusterAddOnLeaseNotFound", "does not exist; see whether the agent runs")
            }
            Some(time) if self.has_come(after(time, self.shared.flags.lease_grace)) => (
                "False",
                "ManagedClusterAddOnLeaseUpdateStopped",
                "is no longer renewed; see the agent's log",
            ),
            Some(_) => ("True", "ManagedClusterAddOnLeaseUpdated", "is being renewed"),
        };
        Some(Verdict::new(AVAILABLE, status, reason, format!("Lease {name} on cluster {} {state}", self.key)))
    }
}
