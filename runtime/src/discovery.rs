//! Finds out how a server serves a kind, one API group at a time.
//!
//! kube's discovery reads everything once, and fails when any group does. Here a broken group
//! fails only those who ask for it, and a miss is checked with the server before it is reported.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResourceList};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::client::{ApiError, Resource, Rest, split_api_version};

/// What one group version served, and when we asked.
struct Served {
    asked: Instant,
    kinds: Vec<Arc<Resource>>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Served>>>;

/// A cache of what one server serves.
pub struct Discovery {
    rest: Rest,
    versions: Mutex<HashMap<String, Slot>>,
}

impl Discovery {
    pub(crate) fn new(rest: Rest) -> Self {
        Self { rest, versions: Mutex::default() }
    }

    /// `None` if the server does not serve `kind` in that version.
    pub async fn resolve(&self, api_version: &str, kind: &str) -> Result<Option<Arc<Resource>>, ApiError> {
        let (group, version) = split_api_version(api_version);
        if !is_dns_name(version) || (api_version.contains('/') && !is_dns_name(group)) {
            return Ok(None);
        }
        let called = Instant::now();
        let known = self.versions.lock().get(api_version).cloned();
        let slot =
            known.unwrap_or_else(|| self.versions.lock().entry(api_version.to_owned()).or_default().clone());
        // Callers queue here, so one request answers all who were waiting before it was sent.
        let mut served = slot.lock().await;
        let find = |served: &Served| served.kinds.iter().find(|resource| resource.kind() == kind).cloned();
        match served.as_ref().map(|served| (find(served), served.asked > called)) {
            Some((found @ Some(_), _) | (found, true)) => Ok(found),
            _ => Ok(find(served.insert(self.fetch(api_version).await?))),
        }
    }

    /// Like [`Self::resolve`], but falls back on any other version of the same group.
    pub async fn resolve_any_version(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Arc<Resource>>, ApiError> {
        let found = self.resolve(api_version, kind).await?;
        let (group, _) = split_api_version(api_version);
        if found.is_some() || !is_dns_name(group) {
            return Ok(found);
        }
        let served: Option<APIGroup> = self.rest.get_path(&format!("/apis/{group}")).await?;
        for version in served.into_iter().flat_map(|group| group.versions) {
            if let Some(resource) = self.resolve(&version.group_version, kind).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// The API groups that the server offers now.
    pub async fn groups(&self) -> Result<Vec<String>, ApiError> {
        Ok(self.fetch_groups().await?.into_iter().map(|group| group.name).collect())
    }

    /// Every namespaced kind that the server offers now, each in one version. It fails if any group does.
    pub async fn namespaced_kinds(&self) -> Result<Vec<Arc<Resource>>, ApiError> {
        let mut versions = vec!["v1".to_owned()];
        for group in self.fetch_groups().await? {
            versions.extend(group.versions.into_iter().map(|it| it.group_version));
        }
        let (mut kinds, mut seen) = (Vec::new(), HashSet::new());
        for version in versions {
            let served = self.fetch(&version).await?.kinds;
            kinds.extend(served.into_iter().filter(|it| it.is_namespaced() && seen.insert(it.to_string())));
        }
        Ok(kinds)
    }

    /// Drops what is known of `group`, because one of its CRDs has changed.
    pub fn forget(&self, group: &str) {
        self.versions.lock().retain(|api_version, _| split_api_version(api_version).0 != group);
    }

    async fn fetch_groups(&self) -> Result<Vec<APIGroup>, ApiError> {
        let served: Option<APIGroupList> = self.rest.get_path("/apis").await?;
        Ok(served.ok_or_else(|| ApiError::Invalid("the server has no /apis".to_owned()))?.groups)
    }

    async fn fetch(&self, api_version: &str) -> Result<Served, ApiError> {
        let asked = Instant::now();
        let root = if api_version.contains('/') { "apis" } else { "api" };
        let list: Option<APIResourceList> = self.rest.get_path(&format!("/{root}/{api_version}")).await?;
        let top_level =
            list.into_iter().flat_map(|list| list.resources).filter(|found| is_dns_name(&found.name));
        let kinds = top_level.map(|found| {
            let new = if found.namespaced { Resource::namespaced } else { Resource::cluster_scoped };
            Arc::new(new(api_version, &found.kind, &found.name))
        });
        Ok(Served { asked, kinds: kinds.collect() })
    }
}

fn is_dns_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}
