//! A kind as the API server serves it.

use std::fmt;

use kube::core::{ApiResource, DynamicObject, Resource as _};

/// All that is needed to address the objects of one kind and version.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Resource {
    pub(crate) api: ApiResource,
    namespaced: bool,
}

/// `apps/v1` gives `("apps", "v1")`, and `v1` gives `("", "v1")`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl Resource {
    /// A kind whose objects are in namespaces.
    pub fn namespaced(api_version: &str, kind: &str, plural: &str) -> Self {
        let (group, version) = split_api_version(api_version);
        let api = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
        };
        Self { api, namespaced: true }
    }

    /// A kind whose objects are not.
    pub fn cluster_scoped(api_version: &str, kind: &str, plural: &str) -> Self {
        Self { namespaced: false, ..Self::namespaced(api_version, kind, plural) }
    }

    /// Secrets.
    pub fn secrets() -> Self {
        Self::namespaced("v1", "Secret", "secrets")
    }

    /// ConfigMaps.
    pub fn config_maps() -> Self {
        Self::namespaced("v1", "ConfigMap", "configmaps")
    }

    /// Events, in the core group.
    pub fn events() -> Self {
        Self::namespaced("v1", "Event", "events")
    }

    /// CustomResourceDefinitions.
    pub fn crds() -> Self {
        Self::cluster_scoped(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "customresourcedefinitions",
        )
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        &self.api.group
    }

    /// Group and version, as in a manifest.
    pub fn api_version(&self) -> &str {
        &self.api.api_version
    }

    /// The kind, as in a manifest.
    pub fn kind(&self) -> &str {
        &self.api.kind
    }

    /// Whether its objects are in namespaces.
    pub fn is_namespaced(&self) -> bool {
        self.namespaced
    }

    /// The collection in `namespace`, or in all of them if that is empty.
    pub(super) fn requests(&self, namespace: &str) -> kube::core::Request {
        let namespace = Some(namespace).filter(|namespace| self.namespaced && !namespace.is_empty());
        kube::core::Request::new(DynamicObject::url_path(&self.api, namespace))
    }
}

/// As RBAC and kubectl name it: `deployments.apps`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group() {
            "" => f.write_str(&self.api.plural),
            group => write!(f, "{}.{group}", self.api.plural),
        }
    }
}
