//! From what a Service wants and what exists to the writes between them. Pure.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetwright_runtime::{Key, cluster::Namespaces};

use super::{
    observed::Existing,
    wanted::{Policy, Wanted},
};

/// What exists, as far as it concerns one Service.
#[derive(Default)]
pub(super) struct Present {
    /// Its own policies, and any other that has a name which it wants.
    pub(super) policies: BTreeMap<Key, Arc<Existing>>,
    /// Of the namespaces that it wants policies in, those that are absent or terminating.
    pub(super) closed: BTreeSet<String>,
}

#[derive(Debug)]
pub(super) enum Step<'a> {
    Create(&'a Policy),
    Update(&'a Policy, &'a Existing),
    Delete(&'a Existing),
}

/// Why a wanted policy is not written.
#[derive(Debug, PartialEq)]
pub(super) enum Obstacle<'a> {
    /// Whoever has the name keeps it: another Service, or nobody that we know.
    Taken(Option<&'a Key>),
    ClosedNamespace,
    OutsideLimit,
}

#[derive(Debug, Default)]
pub(super) struct Plan<'a> {
    /// Deletions come last, so that a connection whose policy is renamed is never refused.
    pub(super) steps: Vec<(&'a Key, Step<'a>)>,
    pub(super) obstacles: Vec<(&'a Key, Obstacle<'a>)>,
}

pub(super) fn plan<'a>(
    service: &Key,
    wanted: &'a Wanted,
    present: &'a Present,
    limit: &Namespaces,
) -> Plan<'a> {
    let mut plan = Plan::default();
    let is_ours = |existing: &Existing| existing.owner.as_ref() == Some(service);
    for (key, policy) in &wanted.policies {
        match present.policies.get(key) {
            _ if !limit.contains(key.namespace()) => plan.obstacles.push((key, Obstacle::OutsideLimit)),
            Some(existing) if !is_ours(existing) => {
                plan.obstacles.push((key, Obstacle::Taken(existing.owner.as_ref())));
            }
            Some(existing) if existing.spec == policy.digest => {}
            Some(existing) => plan.steps.push((key, Step::Update(policy, existing))),
            None if present.closed.contains(key.namespace()) => {
                plan.obstacles.push((key, Obstacle::ClosedNamespace));
            }
            None => plan.steps.push((key, Step::Create(policy))),
        }
    }
    if !wanted.incomplete {
        let stale = present.policies.iter().filter(|(key, existing)| {
            is_ours(existing) && !existing.is_leaving() && !wanted.policies.contains_key(key)
        });
        plan.steps.extend(stale.map(|(key, existing)| (key, Step::Delete(existing))));
    }
    plan
}
