//! A ManagedCluster's claims.

use std::collections::BTreeMap;

use fleetwright_apis::cluster_info::detect::OTHER;
use fleetwright_apply::json::text;
use serde_json::{Value, json};

use crate::observer::Facts;

const ID: &str = "id.k8s.io";
const VERSION: &str = "kubeversion.open-cluster-management.io";
const PLATFORM: &str = "platform.open-cluster-management.io";
const PRODUCT: &str = "product.open-cluster-management.io";
pub(crate) const FIRST: [&str; 4] = [ID, VERSION, PLATFORM, PRODUCT];
pub(crate) const MAX_OTHERS: usize = 20;

/// Whether the hub would take it.
pub(crate) fn fits(name: &str, value: &str) -> bool {
    (1..=253).contains(&name.len()) && (1..=1024).contains(&value.len())
}

/// A claim that cannot be worked out keeps its value, so that no placement loses the cluster over a failed read.
pub(super) fn wanted(stored: &[Value], facts: &Facts) -> Vec<Value> {
    let stored: BTreeMap<_, _> = stored.iter().map(|it| (text(&it["name"]), text(&it["value"]))).collect();
    let mut claims = match &facts.claims {
        Some(claims) => claims.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
        None => BTreeMap::from_iter(stored.clone().into_iter().filter(|(name, _)| *name != VERSION)),
    };
    let known = |value: &'static str, name| {
        let is_guess = value == OTHER || facts.detected.is_some_and(|it| it.lacks_evidence);
        Some(value).filter(|_| !is_guess || stored.get(name).is_none_or(|stored| *stored == OTHER))
    };
    let derived = [
        facts.id.as_deref(),
        Some(facts.version.as_str()),
        facts.detected.and_then(|it| known(it.platform, PLATFORM)),
        facts.detected.and_then(|it| known(it.product, PRODUCT)),
    ];
    let first = FIRST.into_iter().zip(derived).filter_map(|(name, derived)| {
        let values = [claims.remove(name), derived, stored.get(name).copied()];
        Some((name, values.into_iter().flatten().find(|value| fits(name, value))?))
    });
    let first: Vec<_> = first.collect();
    let all = first.into_iter().chain(claims.into_iter().take(MAX_OTHERS));
    all.map(|(name, value)| json!({"name": name, "value": value})).collect()
}
