//! What to read, and what came of reading it.

use std::collections::{BTreeMap, BTreeSet};

use fleetwright_apis::addon::names::V1BETA1 as ADDONS;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
};

use crate::item::{Details, Item, Release};

/// A ManagedClusterInfo lists every node, so beyond this many clusters they are read only on request.
const MOST_CLUSTERS_WITH_NODES: usize = 500;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    Release,
    Lease,
    Provider,
    ControlPlane,
    Cluster,
    ClusterInfo,
    Addon,
    Install,
    Placement,
    Work,
    Bundle,
}

impl Kind {
    /// In the version that the controllers use and our CRDs store, which needs no conversion webhook.
    pub(crate) fn resource(self) -> Resource {
        let (api_version, kind) = match self {
            Self::Release => ("apps/v1", "Deployment"),
            Self::Lease => ("coordination.k8s.io/v1", "Lease"),
            Self::Provider => ("turtles-capi.cattle.io/v1alpha1", "CAPIProvider"),
            Self::ControlPlane => ("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane"),
            Self::Cluster => ("cluster.open-cluster-management.io/v1", "ManagedCluster"),
            Self::ClusterInfo => ("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo"),
            Self::Addon => (ADDONS, "ClusterManagementAddOn"),
            Self::Install => (ADDONS, "ManagedClusterAddOn"),
            Self::Placement => ("cluster.open-cluster-management.io/v1beta1", "Placement"),
            Self::Work => ("work.open-cluster-management.io/v1", "ManifestWork"),
            Self::Bundle => ("resources.gardener.cloud/v1alpha1", "ManagedResource"),
        };
        let plural = format!("{}s", kind.to_lowercase());
        match self {
            Self::Cluster | Self::Addon => Resource::cluster_scoped(api_version, kind, &plural),
            _ => Resource::namespaced(api_version, kind, &plural),
        }
    }
}

/// One list, or one watch.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Source {
    pub(crate) kind: Kind,
    /// Empty for all.
    pub(crate) namespace: String,
    /// Leases are read by name: a hub has one for each node and cluster, and all keep changing.
    pub(crate) name: Option<String>,
}

impl Source {
    pub(crate) fn query(&self) -> Query {
        match (&self.name, self.kind) {
            (Some(name), _) => Query::all().named(name),
            (_, Kind::Release) => Query::all().labels("app.kubernetes.io/name=fleetwright"),
            _ => Query::all(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// After a failure, what was last known.
    pub(crate) items: Vec<Item>,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Outcome {
    #[default]
    Pending,
    Read,
    /// Its CRD is not installed.
    Absent,
    Failed(ApiError),
}

impl From<Result<(), ApiError>> for Outcome {
    fn from(result: Result<(), ApiError>) -> Self {
        match result {
            Ok(()) => Self::Read,
            Err(error) if error.is_not_found() => Self::Absent,
            Err(error) => Self::Failed(error),
        }
    }
}

impl Outcome {
    pub(crate) fn error(&self) -> Option<&ApiError> {
        match self {
            Self::Pending => Some(&ApiError::Timeout),
            Self::Failed(error) => Some(error),
            Self::Read | Self::Absent => None,
        }
    }
}

/// Whether it says nothing about the kind that was asked for.
pub(crate) fn is_about_the_connection(error: &ApiError) -> bool {
    matches!(error, ApiError::Unreachable(_) | ApiError::Timeout) || error.code() == Some(401)
}

#[derive(Default)]
pub(crate) struct Listings(pub(crate) BTreeMap<Source, Listing>);

impl Listings {
    pub(crate) fn of(&self, kind: Kind) -> impl Iterator<Item = &Listing> {
        self.0.iter().filter(move |(source, _)| source.kind == kind).map(|(_, listing)| listing)
    }

    pub(crate) fn items(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.of(kind).flat_map(|listing| &listing.items)
    }

    pub(crate) fn is_read(&self, kind: Kind) -> bool {
        self.of(kind).all(|listing| listing.outcome.error().is_none())
    }

    /// Whether a Lease of this key would be among the items.
    pub(crate) fn knows_lease(&self, key: &Key) -> bool {
        self.0.iter().any(|(source, listing)| {
            source.name.as_deref() == Some(key.name())
                && ["", key.namespace()].contains(&source.namespace.as_str())
                && listing.outcome.error().is_none()
        })
    }
}

/// Which part of which hub is shown.
pub(crate) struct Scope {
    pub(crate) server: String,
    pub(crate) namespace: Option<String>,
    pub(crate) instance: String,
    /// Whether to read even what is costly.
    pub(crate) is_exhaustive: bool,
}

impl Scope {
    /// Some depend on what others have shown.
    pub(crate) fn sources(&self, known: &Listings) -> BTreeSet<Source> {
        use Kind::{
            Addon, Bundle, Cluster, ClusterInfo, ControlPlane, Install, Lease, Placement, Provider, Work,
        };
        let whole = |kind| Source { kind, namespace: self.namespace.clone().unwrap_or_default(), name: None };
        let mut sources: BTreeSet<_> =
            [Kind::Release, Provider, ControlPlane, Install, Placement, Work, Bundle].map(whole).into();
        if self.namespace.is_none() {
            sources.extend([Cluster, Addon].map(whole));
        }
        let clusters = known.items(Cluster).count();
        if clusters > 0 && (self.is_exhaustive || clusters <= MOST_CLUSTERS_WITH_NODES) {
            sources.insert(whole(ClusterInfo));
        }
        let usual = Source { name: Some(self.instance.clone()), ..whole(Lease) };
        for item in known.items(Kind::Release) {
            if let Details::Release(Release { lease: Some(lease), .. }) = &item.details
                && !(lease.name() == self.instance && ["", lease.namespace()].contains(&&*usual.namespace))
            {
                let (namespace, name) = (lease.namespace().to_owned(), Some(lease.name().to_owned()));
                sources.insert(Source { kind: Lease, namespace, name });
            }
        }
        sources.insert(usual);
        sources
    }
}
