//! A ManagedCluster, without its conditions and all else that no choice depends on.

use fleetwright_apply::{quantity, selector::Labels};
use fleetwright_runtime::client::RawObject;
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub(crate) struct Cluster {
    pub(crate) name: String,
    /// `None` if it cannot be decoded.
    pub(crate) traits: Option<Traits>,
    /// CPU and memory, in thousandths.
    pub(crate) allocatable: [Option<i64>; 2],
}

/// What decides whether a cluster may be selected.
#[derive(Debug, PartialEq)]
pub(crate) struct Traits {
    pub(crate) is_deleted: bool,
    pub(crate) labels: Labels,
    pub(crate) claims: Labels,
    pub(crate) taints: Vec<Taint>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Taint {
    pub(crate) key: String,
    #[serde(default)]
    pub(crate) value: String,
    pub(crate) effect: Effect,
    #[serde(default, deserialize_with = "time")]
    pub(crate) time_added: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub(crate) enum Effect {
    NoSelect,
    PreferNoSelect,
    NoSelectIfNew,
}

fn time<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    Option::<String>::deserialize(from)?.map(|it| it.parse().map_err(serde::de::Error::custom)).transpose()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    labels: Labels,
    deletion_timestamp: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    cluster_claims: Vec<Claim>,
    capacity: Amounts,
    allocatable: Amounts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Claim {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Amounts {
    cpu: Value,
    memory: Value,
}

impl Cluster {
    pub(crate) fn read(raw: &RawObject) -> Self {
        let name = raw.key().name().to_owned();
        let Ok(Stored { metadata, spec, status }) = raw.parse() else {
            tracing::warn!(
                cluster = name,
                "the taints or claims of this ManagedCluster cannot be read, so no Placement adds or drops it"
            );
            return Self { name, traits: None, allocatable: [None; 2] };
        };
        let Status { cluster_claims, capacity, allocatable } = status;
        // Open Cluster Management scores only what has a capacity too.
        let amount = |all, free| quantity::millis(all).and(quantity::millis(free));
        let traits = Traits {
            is_deleted: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels,
            claims: cluster_claims.into_iter().map(|claim| (claim.name, claim.value)).collect(),
            taints: spec.taints,
        };
        let allocatable =
            [amount(&capacity.cpu, &allocatable.cpu), amount(&capacity.memory, &allocatable.memory)];
        Self { name, traits: Some(traits), allocatable }
    }
}
