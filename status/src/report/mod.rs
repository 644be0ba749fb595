//! Everything that is shown, as sections of items. Pure. This is also the shape of the JSON.

mod addons;
mod leaders;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    item::{Details, Item, State},
    source::{Kind, Listings, Outcome, Scope, is_about_the_connection},
};

/// Whether the item only repeats what is said elsewhere.
pub(crate) fn is_echo(item: &Item) -> bool {
    match item.details {
        Details::Addon { .. } => item.health.reason == addons::INSTALLS_UNHEALTHY,
        Details::Leader { .. } => item.health.reason == leaders::NOT_READ,
        _ => false,
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Report {
    pub(crate) server: String,
    pub(crate) namespace: Option<String>,
    /// The worst of all items, and at best unknown if some could not be read.
    pub(crate) state: State,
    pub(crate) complete: bool,
    /// Why nothing at all can be read.
    pub(crate) outage: Option<String>,
    pub(crate) sections: BTreeMap<Topic, Section>,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Topic {
    Leaders,
    Providers,
    ControlPlanes,
    Clusters,
    Addons,
    Installs,
    Placements,
    Works,
    Bundles,
}

/// What each section is read from, its own kind first.
const TOPICS: [(Topic, &[Kind]); 9] = [
    (Topic::Leaders, &[Kind::Lease, Kind::Release]),
    (Topic::Providers, &[Kind::Provider]),
    (Topic::ControlPlanes, &[Kind::ControlPlane]),
    (Topic::Clusters, &[Kind::Cluster, Kind::ClusterInfo]),
    (Topic::Addons, &[Kind::Addon]),
    (Topic::Installs, &[Kind::Install]),
    (Topic::Placements, &[Kind::Placement]),
    (Topic::Works, &[Kind::Work]),
    (Topic::Bundles, &[Kind::Bundle]),
];

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Section {
    pub(crate) errors: Vec<ReadError>,
    pub(crate) counts: BTreeMap<State, usize>,
    /// The worst first, then by namespace and name.
    pub(crate) items: Vec<Item>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct ReadError {
    pub(crate) resource: String,
    pub(crate) message: String,
}

impl Report {
    pub(crate) fn new(scope: &Scope, listings: &Listings, now: Timestamp) -> Self {
        let outcomes = || listings.0.values().map(|listing| &listing.outcome);
        let outage = (outcomes().filter_map(Outcome::error).find(|error| is_about_the_connection(error)))
            .filter(|_| !outcomes().any(|outcome| matches!(outcome, Outcome::Read)))
            .map(ToString::to_string);
        let mut sections = BTreeMap::new();
        for (topic, kinds) in TOPICS {
            let items = match topic {
                Topic::Leaders => leaders::leaders(scope, listings, now),
                Topic::Clusters => clusters(listings),
                Topic::Addons => addons::addons(listings),
                _ => listings.items(kinds[0]).cloned().collect(),
            };
            let errors = errors(listings, kinds, outage.is_some());
            let is_served = topic != Topic::Leaders
                && listings.of(kinds[0]).any(|listing| matches!(listing.outcome, Outcome::Read));
            if is_served || !items.is_empty() || !errors.is_empty() {
                sections.insert(topic, Section::new(items, errors));
            }
        }
        let complete = outcomes().all(|outcome| outcome.error().is_none());
        let at_best = if complete { State::Healthy } else { State::Unknown };
        let worst = sections.values().filter_map(|section| section.items.first());
        Self {
            server: scope.server.clone(),
            namespace: scope.namespace.clone(),
            state: worst.map(|item| item.health.state).fold(at_best, State::min),
            complete,
            outage,
            sections,
        }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        let mut items = self.sections.values().flat_map(|section| &section.items);
        if items.any(|it| it.health.state.needs_attention() && !is_echo(it)) {
            3
        } else if self.complete {
            0
        } else {
            4
        }
    }
}

impl Section {
    fn new(mut items: Vec<Item>, errors: Vec<ReadError>) -> Self {
        items.sort_by(|a, b| {
            (a.health.state, &a.namespace, &a.name).cmp(&(b.health.state, &b.namespace, &b.name))
        });
        let count = |state| (state, items.iter().filter(|item| item.health.state == state).count());
        Self { errors, counts: State::ALL.map(count).into(), items }
    }
}

fn errors(listings: &Listings, kinds: &[Kind], is_outage: bool) -> Vec<ReadError> {
    let first_of = |kind: &Kind| {
        let mut errors = listings.of(*kind).filter_map(|listing| listing.outcome.error());
        let error = errors.find(|error| !(is_outage && is_about_the_connection(error)))?;
        Some(ReadError { resource: kind.resource().to_string(), message: error.to_string() })
    };
    kinds.iter().filter_map(first_of).collect()
}

fn clusters(listings: &Listings) -> Vec<Item> {
    let infos = listings.items(Kind::ClusterInfo).filter(|info| info.name == info.namespace);
    let infos: HashMap<_, _> = infos.map(|info| (&info.name, &info.details)).collect();
    let mut clusters = Vec::from_iter(listings.items(Kind::Cluster).cloned());
    for Item { name, details, .. } in &mut clusters {
        if let (Details::Cluster { nodes, .. }, Some(Details::Nodes(count))) = (details, infos.get(&*name)) {
            *nodes = *count;
        }
    }
    clusters
}
