//! Reduces an object to its health and a few details. Pure.

mod addons;
mod clusters;
mod conditions;
mod hub;
mod manager;

use fleetwright_runtime::client::{ApiError, RawObject};
use serde::{Deserialize, de::DeserializeOwned};

use self::conditions::Conditions;
use crate::{
    item::{Details, Health, Item, State},
    source::Kind,
};

type Judgement = Result<(Health, Details), ApiError>;

pub(crate) fn judge(kind: Kind, object: &RawObject) -> Item {
    let (health, details) = decide(kind, object).unwrap_or_else(|_| {
        let message = "a field does not have the type that this API gives it; see `kubectl get -o yaml`";
        (State::Unreadable.because("Undecodable", message), Details::None)
    });
    Item::new(&object.key(), health, details)
}

fn decide(kind: Kind, object: &RawObject) -> Judgement {
    let Common { metadata, status } = object.parse()?;
    let subject =
        Subject { object, metadata, conditions: status.conditions, observed: status.observed_generation };
    let (health, details) = match kind {
        Kind::Release => manager::release(&subject),
        Kind::Lease => manager::lease(&subject),
        Kind::Provider => hub::provider(&subject),
        Kind::ControlPlane => hub::control_plane(&subject),
        Kind::Bundle => hub::bundle(&subject),
        Kind::Cluster => clusters::cluster(&subject),
        Kind::ClusterInfo => clusters::nodes(&subject),
        Kind::Placement => clusters::placement(&subject),
        Kind::Work => clusters::work(&subject),
        Kind::Addon => addons::addon(&subject),
        Kind::Install => addons::install(&subject),
    }?;
    Ok((subject.deletion().unwrap_or(health), details))
}

#[derive(Deserialize)]
struct Common {
    metadata: Metadata,
    #[serde(default)]
    status: CommonStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommonStatus {
    conditions: Conditions,
    observed_generation: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    generation: i64,
    deletion_timestamp: Option<String>,
    finalizers: Vec<String>,
    labels: std::collections::BTreeMap<String, String>,
    annotations: std::collections::BTreeMap<String, String>,
}

/// An object, with the fields that all kinds share.
struct Subject<'a> {
    object: &'a RawObject,
    metadata: Metadata,
    conditions: Conditions,
    observed: Option<i64>,
}

impl Subject<'_> {
    /// The parts of its spec and status that the two types name.
    fn parts<Spec, Status>(&self) -> Result<(Spec, Status), ApiError>
    where
        Spec: Default + DeserializeOwned,
        Status: Default + DeserializeOwned,
    {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Parts<Spec: Default, Status: Default> {
            spec: Spec,
            status: Status,
        }
        let Parts { spec, status } = self.object.parse()?;
        Ok((spec, status))
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    fn deletion(&self) -> Option<Health> {
        let since = self.metadata.deletion_timestamp.as_ref()?;
        let refused = self.conditions.0.iter().find(|it| {
            it.status == "False" && ["DeletionFailed", "OldComponentsDeletionError"].contains(&&*it.reason)
        });
        let progress = ["Deleting", "Detaching"].iter().find_map(|kind| self.conditions.when(kind, "True"));
        let message = match (progress, &self.metadata.finalizers[..]) {
            (Some(it), _) if !it.message.is_empty() => format!("since {since}: {}", it.message),
            (_, []) => format!("since {since}"),
            (_, finalizers) => format!("since {since}, held by {}", finalizers.join(", ")),
        };
        Some(refused.map_or(State::Deleting.because("Deleting", message), |it| it.means(State::Failing)))
    }

    /// Whether the status describes an earlier spec.
    fn staleness(&self) -> Option<Health> {
        self.behind(self.observed?)
    }

    fn behind(&self, observed: i64) -> Option<Health> {
        let generation = self.metadata.generation;
        let message =
            || format!("its status describes generation {observed}, and its spec is at {generation}");
        (observed < generation).then(|| State::Stale.because("NotObserved", message()))
    }
}

fn unreported() -> Health {
    State::Stale.because("NotReported", "no controller has reported on it yet")
}

/// For a spec or status of which nothing is needed.
type Unused = serde::de::IgnoredAny;
