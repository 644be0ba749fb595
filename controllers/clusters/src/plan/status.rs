//! A ManagedCluster's status.

use std::time::Duration;

use fleetwright_apply::selector::is_dns_label;
use fleetwright_runtime::{client::ApiError, text::differs_in_words, verdict::Verdict};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{admission::invalid_name, claims, put};
use crate::{
    names::{ACCEPTED, AVAILABLE},
    objects::Managed,
    observer::{Facts, Resources},
};

/// A Lease runs out after this many periods.
pub(crate) const LEASE_PERIODS: u32 = 5;
pub(crate) const LEASE_STOPPED: &str = "ManagedClusterLeaseUpdateStopped";

/// What the hub can say of a cluster by itself.
#[derive(Clone, Copy)]
pub(crate) enum Witness<'a> {
    /// It does not look at this one.
    Absent,
    /// The cluster has not answered yet, or has not failed for long.
    Undecided,
    Answers(&'a Facts),
    Fails(&'a str),
}

/// Only for a hub with no Open Cluster Management.
pub(crate) fn accepted(managed: &Managed) -> Option<Verdict> {
    let verdict = |status, reason, message: &str| Some(Verdict::new(ACCEPTED, status, reason, message));
    if !managed.spec.hub_accepts_client {
        managed.condition(ACCEPTED)?;
        verdict("False", "HubClusterAdminDenied", "Set spec.hubAcceptsClient to accept it again")
    } else if is_dns_label(&managed.metadata.name) {
        verdict("True", "HubClusterAdminAccepted", "spec.hubAcceptsClient is set")
    } else {
        verdict("False", "Error", &invalid_name(&managed.metadata.name))
    }
}

/// `lease_left` is `None` unless it is for us to say that the Lease has run out.
pub(crate) fn available(
    managed: &Managed,
    witness: Witness<'_>,
    lease_left: Option<Duration>,
) -> Option<Verdict> {
    let stored = managed.condition(AVAILABLE);
    let (is_unknown, has_expired) =
        (stored.is_some_and(|it| it.status == "Unknown"), lease_left == Some(Duration::ZERO));
    let (status, reason, message) = match witness {
        Witness::Answers(facts) if facts.errors.is_empty() => {
            ("True", "ManagedClusterAvailable", "Its API server answers the hub".to_owned())
        }
        Witness::Answers(facts) => {
            let message = format!("Its API server answers, but the hub {}", facts.errors.join(", and "));
            ("True", "ManagedClusterAvailable", message)
        }
        Witness::Fails(why) if has_expired || (is_unknown && lease_left.is_some()) => {
            ("Unknown", LEASE_STOPPED, why.to_owned())
        }
        Witness::Fails(why) if !is_unknown => {
            ("False", "ManagedClusterKubeAPIServerUnavailable", why.to_owned())
        }
        Witness::Absent if has_expired && !is_unknown => {
            let message =
                "Nothing renews its Lease; accept it and put Secret fleetwright-kubeconfig in its namespace";
            ("Unknown", LEASE_STOPPED, message.to_owned())
        }
        _ => return None,
    };
    Some(Verdict::new(AVAILABLE, status, reason, message))
}

/// Also returns the verdicts that are news.
pub(crate) fn patch(
    managed: &Managed,
    mut verdicts: Vec<Verdict>,
    facts: Option<&Facts>,
    now: Timestamp,
) -> (Value, Vec<Verdict>) {
    let (mut patch, stored) = (Value::Null, &managed.status);
    // A failure's message may hold a time or a port, and would be news at every attempt.
    let is_repeat = |verdict: &Verdict| {
        let said = managed.condition(verdict.kind).filter(|it| it.status != "True");
        said.is_some_and(|it| {
            (&*it.status, &*it.reason) == (verdict.status, verdict.reason)
                && !differs_in_words(gist(&it.message), gist(&verdict.message))
        })
    };
    let mut conditions = stored.conditions.clone();
    verdicts.retain(|verdict| !is_repeat(verdict) && verdict.set(&mut conditions, now));
    if !verdicts.is_empty() {
        put(&mut patch, &[], "conditions", json!(conditions));
    }
    let Some(facts) = facts else { return (patch, verdicts) };
    if stored.version["kubernetes"] != facts.version {
        put(&mut patch, &["version"], "kubernetes", facts.version.as_str());
    }
    if let Some(resources) = &facts.resources {
        set_resources(&mut patch, managed, resources);
    }
    let claims = claims::wanted(&stored.cluster_claims, facts);
    if claims != stored.cluster_claims {
        put(&mut patch, &[], "clusterClaims", claims);
    }
    (patch, verdicts)
}

/// A failure without the way in which the network failed, which differs from one attempt to the next.
pub(crate) fn gist(why: &str) -> &str {
    let marks = [ApiError::Timeout, ApiError::Unreachable(String::new())].map(|error| error.to_string());
    match marks.iter().find_map(|mark| why.split_once(mark)) {
        Some((place, cause)) if !cause.contains("certificate") => place,
        _ => why,
    }
}

fn set_resources(patch: &mut Value, managed: &Managed, Resources { capacity, allocatable }: &Resources) {
    let stored = &managed.status;
    for (field, before, after) in
        [("capacity", &stored.capacity, capacity), ("allocatable", &stored.allocatable, allocatable)]
    {
        for (name, amount) in after.iter().filter(|(name, it)| before.get(*name).is_none_or(|was| was != *it))
        {
            put(patch, &[field], name, amount.as_str());
        }
        // What was never allocatable did not come from a node, and is somebody else's.
        for name in
            before.keys().filter(|it| !after.contains_key(*it) && stored.allocatable.contains_key(*it))
        {
            put(patch, &[field], name, Value::Null);
        }
    }
}
