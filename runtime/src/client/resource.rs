//! A kind as the API server serves it.

use std::fmt;

use kube::core::{ApiResource, DynamicObject, Resource as _};
use serde_json::{Value, json};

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

    /// An entry of `ownerReferences`, for what is to go when the object `name` of this kind does.
    pub fn owner_reference(&self, name: &str, uid: &str) -> Value {
        json!({"apiVersion": self.api_version(), "kind": self.kind(), "name": name, "uid": uid})
    }

    /// The same, for what that object alone decides.
    pub fn controller_reference(&self, name: &str, uid: &str) -> Value {
        let mut reference = self.owner_reference(name, uid);
        reference["controller"] = true.into();
        reference["blockOwnerDeletion"] = true.into();
        reference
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
