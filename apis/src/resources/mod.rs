//! The `resources.gardener.cloud` API group.

mod condition;
mod managed_resource;
pub mod names;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use condition::Condition;
pub use managed_resource::{
    GroupKind, InventoryEntry, ManagedResource, ManagedResourceSpec, ManagedResourceStatus, SecretRef,
};

/// The CRDs of this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crd = ManagedResource::crd();
    for version in &mut crd.spec.versions {
        if let Some(schema) = version.schema.as_mut().and_then(|schema| schema.open_api_v3_schema.as_mut()) {
            // The derive demands a spec, but objects without one exist in the wild.
            schema.required = None;
        }
    }
    vec![crd]
}
