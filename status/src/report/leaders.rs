//! Joins the manager's Deployments with their Leases.

use std::collections::BTreeMap;

use fleetwright_runtime::Key;
use jiff::Timestamp;

use crate::{
    item::{Details, Health, Item, Release, State},
    source::{Kind, Listings, Scope},
};

pub(super) const NOT_READ: &str = "LeaseNotRead";

pub(super) fn leaders(scope: &Scope, listings: &Listings, now: Timestamp) -> Vec<Item> {
    let leases: BTreeMap<Key, &Item> =
        listings.items(Kind::Lease).map(|lease| (lease.key(), lease)).collect();
    let leader = |key: &Key, lease: Option<&Key>, release: Option<&Release>| {
        let (health, holder) = match lease {
            Some(lease) if listings.knows_lease(lease) => tenure(lease, leases.get(lease).copied(), now),
            Some(lease) => (State::Unknown.because(NOT_READ, format!("Lease {lease} cannot be read")), None),
            None if release.is_some_and(|it| it.ready_replicas > 0) => {
                (State::Healthy.because("NoElection", "it runs without a Lease"), None)
            }
            None => (State::Failing.because("NotRunning", "its Deployment has no ready pod"), None),
        };
        let details = Details::Leader {
            holder,
            version: release.and_then(|it| it.version.clone()),
            replicas: release.map(|it| it.replicas),
            ready_replicas: release.map(|it| it.ready_replicas),
        };
        Item::new(key, health, details)
    };
    let (mut leaders, mut unclaimed) = (Vec::new(), leases.clone());
    for deployment in listings.items(Kind::Release) {
        leaders.push(match &deployment.details {
            Details::Release(release) => {
                unclaimed.retain(|key, _| Some(key) != release.lease.as_ref());
                leader(&deployment.key(), release.lease.as_ref(), Some(release))
            }
            _ => deployment.clone(),
        });
    }
    // A Lease outlives its release, so a dead one without a Deployment matters only if there is nothing else.
    let (living, dead): (Vec<_>, Vec<_>) = (unclaimed.keys().map(|key| leader(key, Some(key), None)))
        .partition(|it| it.health.state == State::Healthy);
    leaders.extend(living);
    if leaders.is_empty() {
        leaders = dead;
    }
    let is_certain = listings.is_read(Kind::Release) && listings.is_read(Kind::Lease);
    if leaders.is_empty() && is_certain && scope.namespace.is_none() {
        let message = "no namespace has a Deployment of the chart or a Lease of this name; \
            install the chart, or name the Lease with --instance";
        leaders.push(Item::new(
            &Key::new("", &scope.instance),
            State::Failing.because("NoManager", message),
            Details::None,
        ));
    }
    leaders
}

/// And who holds it.
fn tenure(key: &Key, lease: Option<&Item>, now: Timestamp) -> (Health, Option<String>) {
    let failing = |reason, what: &str| {
        let message = format!("Lease {key} {what}, so nothing is reconciled; see the manager's pods and log");
        State::Failing.because(reason, message)
    };
    let Some(lease) = lease else { return (failing("NoLease", "does not exist"), None) };
    let Details::Lease { holder, expires } = &lease.details else { return (lease.health.clone(), None) };
    let health = match expires {
        _ if holder.is_empty() => return (failing("NoLeader", "has no holder"), None),
        Some(expires) if *expires >= now => Health::fine(),
        Some(expires) => failing("LeaseExpired", &format!("expired at {expires:.0} by the local clock")),
        None => failing("LeaseExpired", "was never renewed"),
    };
    (health, Some(holder.clone()))
}
