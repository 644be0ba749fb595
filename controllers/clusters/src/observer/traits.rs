//! What does not change in a cluster's life, and so is read once for each connection.

use fleetwright_apis::cluster_info::detect::{Detected, NodeSigns, Signs};
use fleetwright_apply::json::text;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource, split_api_version},
    cluster::Cluster,
};
use serde_json::Value;

const CONFIG: &str = "config.openshift.io/v1";

pub(super) struct Traits {
    pub(super) id: String,
    is_openshift: bool,
    is_rosa: bool,
    is_aro: bool,
    is_dedicated: bool,
    is_microshift: bool,
    platform: String,
}

impl Traits {
    /// `groups` are those that the cluster serves.
    pub(super) async fn read(cluster: &Cluster, groups: &[String]) -> Result<Self, ApiError> {
        let lookup = Lookup { cluster, groups };
        let maps = Resource::config_maps();
        let is_openshift = lookup.serves("project.openshift.io/v1", "Project").await?;
        let console = lookup.custom("operator.openshift.io/v1", "Console", "cluster").await?;
        let has_logo =
            is_openshift && !lookup.object(&maps, "openshift-config", "rosa-brand-logo").await?.is_null();
        let microshift = lookup.object(&maps, "kube-public", "microshift-version").await?;
        let infrastructure = lookup.custom(CONFIG, "Infrastructure", "cluster").await?;
        let version = lookup.custom(CONFIG, "ClusterVersion", "version").await?;
        let mut id = text(&version["spec"]["clusterID"]).to_owned();
        if id.is_empty() {
            let system = cluster.rest().get(&Resource::namespaces(), &Key::new("", "kube-system")).await?;
            id = system.map(|it| it.uid().to_owned()).unwrap_or_default();
        }
        Ok(Self {
            id,
            is_openshift,
            is_rosa: has_logo || console["spec"]["customization"]["brand"] == "ROSA",
            is_aro: lookup.serves("aro.openshift.io/v1alpha1", "Cluster").await?,
            is_dedicated: lookup.serves("managed.openshift.io/v1alpha1", "SubjectPermission").await?,
            is_microshift: !text(&microshift["data"]["version"]).is_empty(),
            platform: text(&infrastructure["status"]["platformStatus"]["type"]).to_owned(),
        })
    }
}

/// `None` stands for what could not be read.
pub(super) fn detect(
    version: &str,
    traits: Option<&Traits>,
    nodes: Option<NodeSigns<'_>>,
) -> Option<Detected> {
    let traits = traits.ok_or(());
    let signs = Signs {
        version,
        is_rosa: traits.map(|it| it.is_rosa),
        is_aro: traits.map(|it| it.is_aro),
        is_dedicated: traits.map(|it| it.is_dedicated),
        is_openshift: traits.map(|it| it.is_openshift),
        platform: traits.map(|it| it.platform.as_str()),
        is_microshift: traits.map(|it| it.is_microshift),
        nodes: nodes.ok_or(()),
    };
    signs.detect().ok()
}

pub(super) struct Lookup<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) groups: &'a [String],
}

impl Lookup<'_> {
    pub(super) async fn kind(&self, api_version: &str, kind: &str) -> Result<Option<Resource>, ApiError> {
        if !self.groups.iter().any(|group| group == split_api_version(api_version).0) {
            return Ok(None);
        }
        Ok(self.cluster.discovery().resolve(api_version, kind).await?.as_deref().cloned())
    }

    async fn serves(&self, api_version: &str, kind: &str) -> Result<bool, ApiError> {
        Ok(self.kind(api_version, kind).await?.is_some())
    }

    async fn custom(&self, api_version: &str, kind: &str, name: &str) -> Result<Value, ApiError> {
        match self.kind(api_version, kind).await? {
            Some(resource) => self.object(&resource, "", name).await,
            None => Ok(Value::Null),
        }
    }

    /// Null if it does not exist. It is listed, since the role for `cluster-info` may do that but not get it.
    async fn object(&self, resource: &Resource, namespace: &str, name: &str) -> Result<Value, ApiError> {
        let (mut found, query) = (Value::Null, Query::all().named(name));
        self.cluster.rest().list(resource, namespace, &query, |raw| raw.parse().map(|it| found = it)).await?;
        Ok(found)
    }
}
