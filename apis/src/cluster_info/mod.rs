//! The `internal.open-cluster-management.io` API group.

pub mod detect;
mod distribution;
mod info;
mod logging;

pub use distribution::{ClientConfig, DistributionInfo, OpenShift, Release, Update};
pub use info::{ManagedClusterInfo, ManagedClusterInfoSpec, ManagedClusterInfoStatus, Node, NodeCondition};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use logging::{LoggingEndpoint, LoggingPort, TargetReference};

use crate::schema;

/// The CRDs of this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut crd = ManagedClusterInfo::crd();
    schema::forbid_nulls(&mut crd);
    // The derive requires a spec, but a cluster may have neither of its fields.
    let schemas = crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut());
    schemas.filter_map(|schema| schema.open_api_v3_schema.as_mut()).for_each(|root| root.required = None);
    vec![crd]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison;

    #[test]
    fn the_schema_accepts_and_keeps_what_that_of_stolostron_does_and_a_node_count() {
        let node_count =
            [r#"v1beta1.status.nodeCount format "int64""#, r#"v1beta1.status.nodeCount type "integer""#];
        comparison::assert_like_those_in("foundation/2026-06", &crds(), &node_count);
    }
}
