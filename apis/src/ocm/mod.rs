//! Open Cluster Management's clusters, placements and works, for hubs that do not run it. Their
//! controllers read slim types of their own, so there are only schemas and names.

mod clusters;
mod fields;
pub mod names;
mod placement;
mod work;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

/// Placement and PlacementDecision.
pub fn placement_crds() -> Vec<CustomResourceDefinition> {
    [placement::placement(), placement::decision()].into_iter().flatten().collect()
}

/// ManagedCluster, ManagedClusterSet, ManagedClusterSetBinding and ManifestWork. Our controllers work
/// with anyone's copy of these.
pub fn hub_crds() -> Vec<CustomResourceDefinition> {
    [clusters::cluster(), clusters::set(), clusters::binding(), work::work()].into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comparison;

    #[test]
    fn the_schemas_accept_default_and_keep_what_those_of_open_cluster_management_do() {
        let crds = [placement_crds(), hub_crds()].concat();
        assert_eq!(crds.len(), 6);
        comparison::assert_like_those_in("ocm/v1.3.0", &crds, &[]);
    }
}
