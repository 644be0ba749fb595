//! Finds the orphans of any work that a Namespace or CRD would take along.
//!
//! The hub forgets an orphan, but it keeps our label on the cluster.

use std::sync::Arc;

use fleetwright_apply::{
    ObjectRef,
    json::{annotation, owners, text},
};
use fleetwright_runtime::client::{ApiError, Query, RawObject, Resource};
use serde_json::Value;

use super::{
    record::{self, Entry},
    site::{LABEL, OWNER, Site},
    spec::{Spec, Strategy},
    work::Work,
};

/// For an object that has left the work, the rules that it had count too.
pub(super) fn is_orphan(spec: &Spec, resource: &Resource, entry: &Entry) -> bool {
    let object = entry.object();
    spec.orphans(resource, &object)
        || match spec.manifest_of(&object) {
            Some(_) => spec.settings(resource, &object).strategy == Strategy::ReadOnly,
            None => entry.orphan,
        }
}

pub(super) struct Search<'a> {
    site: &'a Site,
    cluster: &'a str,
    /// Of each work. One that is going may not have come to its orphans yet.
    records: Vec<(Spec, Vec<Entry>)>,
}

impl<'a> Search<'a> {
    /// `works` are read before the cluster is, so that no orphan slips between the two.
    pub(super) fn new(site: &'a Site, cluster: &'a str, works: &[Work]) -> Self {
        let read = |work: &Work| Some((Spec::read(work.spec()).ok()?, record::read(work.record()).ok()?));
        Self { site, cluster, records: works.iter().filter_map(read).collect() }
    }

    /// Names an orphan within `outer`, which is `live`.
    pub(super) async fn within(
        &self,
        outer: &ObjectRef<'_>,
        live: &Value,
    ) -> Result<Option<String>, ApiError> {
        let cluster = self.site.target.cluster();
        let (namespace, mut kinds) = match outer.kind {
            "Namespace" => (outer.name, cluster.discovery().namespaced_kinds().await?),
            _ => ("", Vec::from_iter(self.kind_of(live).await?)),
        };
        let query = Query::all().labels(format!("{}={}", LABEL.0, LABEL.1)).metadata_only();
        // Endpoints copy the labels of their Service, and name no owner.
        kinds.retain(|it| (it.group(), it.kind()) != ("", "Endpoints"));
        for resource in &kinds {
            let mut found = None;
            let each = |raw: RawObject| {
                let (key, api_version, kind) = (raw.key(), resource.api_version(), resource.kind());
                let object = ObjectRef { api_version, kind, namespace: key.namespace(), name: key.name() };
                if found.is_none() && self.is_to_stay(resource, &object, &raw.parse()?) {
                    found = Some(object.to_string());
                }
                Ok(())
            };
            let listed = cluster.rest().list(resource, namespace, &query, each).await;
            match listed {
                Ok(()) if found.is_some() => return Ok(found),
                // Trying again would not help with a kind that we may not, or cannot, list.
                Err(error) if !matches!(error.code(), Some(400 | 403 | 404 | 405)) => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    async fn kind_of(&self, crd: &Value) -> Result<Option<Arc<Resource>>, ApiError> {
        let spec = &crd["spec"];
        let api_version = format!("{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]));
        let discovery = self.site.target.cluster().discovery();
        discovery.resolve_any_version(&api_version, text(&spec["names"]["kind"])).await
    }

    fn is_to_stay(&self, resource: &Resource, object: &ObjectRef<'_>, live: &Value) -> bool {
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return false;
        }
        if annotation(live, OWNER) != self.cluster {
            // A dependent has the label from its owner.
            return owners(live).is_empty();
        }
        self.records.iter().any(|(spec, entries)| {
            entries.iter().any(|it| it.object().topic() == object.topic() && is_orphan(spec, resource, it))
        })
    }
}
