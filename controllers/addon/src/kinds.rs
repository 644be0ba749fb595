//! The kinds that this controller reads and writes.

use fleetwright_apis::addon::names::{V1ALPHA1, V1BETA1};
use fleetwright_runtime::client::Resource;

const PLACEMENT_API: &str = "cluster.open-cluster-management.io/v1beta1";

pub(crate) const TEMPLATES: &str = "addontemplates";
pub(crate) const DEPLOYMENT_CONFIGS: &str = "addondeploymentconfigs";

/// The CRDs that it needs, but that are anyone's.
pub(crate) const USED: &[&str] = &[
    "managedclusters.cluster.open-cluster-management.io",
    "placements.cluster.open-cluster-management.io",
    "placementdecisions.cluster.open-cluster-management.io",
    "manifestworks.work.open-cluster-management.io",
];

pub(crate) fn addons() -> Resource {
    Resource::cluster_scoped(V1BETA1, "ClusterManagementAddOn", "clustermanagementaddons")
}

pub(crate) fn installs() -> Resource {
    Resource::namespaced(V1BETA1, "ManagedClusterAddOn", "managedclusteraddons")
}

pub(crate) fn templates() -> Resource {
    Resource::cluster_scoped(V1ALPHA1, "AddOnTemplate", TEMPLATES)
}

pub(crate) fn deployment_configs() -> Resource {
    Resource::namespaced(V1BETA1, "AddOnDeploymentConfig", DEPLOYMENT_CONFIGS)
}

pub(crate) fn clusters() -> Resource {
    Resource::cluster_scoped("cluster.open-cluster-management.io/v1", "ManagedCluster", "managedclusters")
}

pub(crate) fn placements() -> Resource {
    Resource::namespaced(PLACEMENT_API, "Placement", "placements")
}

pub(crate) fn decisions() -> Resource {
    Resource::namespaced(PLACEMENT_API, "PlacementDecision", "placementdecisions")
}
