//! Finds the version in which an infrastructure provider's kind is used.

use std::sync::Arc;

use fleetwright_apis::rke2::contract_version;
use fleetwright_runtime::{
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    watch::{Cache, Cause, Source},
};

use crate::capi::{Contract, Meta};

pub(super) struct ProviderKinds {
    hub: Cluster,
    /// For each CRD that has a contract label, the version that it names.
    versions: Cache<String>,
}

impl ProviderKinds {
    /// `changed` hears the group of each CRD that comes, goes or names another version.
    pub(super) fn new(
        hub: &Cluster,
        contract: Contract,
        changed: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let (resource, namespaces, query) =
            (&Resource::crds(), &Namespaces::all(), Query::all().metadata_only());
        let version = move |crd: &RawObject| {
            let labels = Meta::of(&crd.parse().ok()?).labels;
            // An older core does not know the newer label.
            let is_known = |key: &str| contract == Contract::V1Beta2 || key == contract.api_version();
            contract_version(|key| labels.get(key).filter(|_| is_known(key)).map(String::as_str))
                .map(str::to_owned)
        };
        let cluster = hub.clone();
        let versions =
            Cache::new(&Source { cluster: hub, resource, namespaces, query }, version, move |update| {
                if update.cause != Cause::Startup {
                    cluster.discovery().forget(group_of(update.key.name()));
                    changed(group_of(update.key.name()));
                }
            });
        Self { hub: hub.clone(), versions }
    }

    /// `None` if no CRD with a contract label serves it.
    pub(super) async fn resolve(&self, group: &str, kind: &str) -> Result<Option<Arc<Resource>>, ApiError> {
        self.versions.progress().settled("").await?;
        let mut crds = Vec::new();
        self.versions.for_each("", |crd, version| {
            if group_of(crd.name()) == group {
                crds.push((crd.name().to_owned(), version.clone()));
            }
        });
        // Metadata does not name the kind, and a miss costs a request, so the likeliest CRD is tried first.
        let likely = format!("{}s.{group}", kind.to_ascii_lowercase());
        crds.sort_by_key(|(name, _)| *name != likely);
        for (name, version) in crds {
            let found = self.hub.discovery().resolve(&format!("{group}/{version}"), kind).await?;
            if let Some(resource) = found.filter(|it| it.is_namespaced() && it.to_string() == name) {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }
}

fn group_of(crd: &str) -> &str {
    crd.split_once('.').map_or("", |(_, group)| group)
}
