//! The kinds that only this controller reads and writes.

use fleetwright_apis::{
    addon::names::{V1ALPHA1, V1BETA1},
    ocm::names::{MANAGED_CLUSTER_CRD, WORK_CRD},
};
use fleetwright_runtime::client::Resource;

pub(crate) const TEMPLATES: &str = "addontemplates";
pub(crate) const DEPLOYMENT_CONFIGS: &str = "addondeploymentconfigs";

/// The CRDs that it needs, but that are anyone's.
pub(crate) const USED: &[&str] = &[
    MANAGED_CLUSTER_CRD,
    "placements.cluster.open-cluster-management.io",
    "placementdecisions.cluster.open-cluster-management.io",
    WORK_CRD,
];

pub(crate) fn addons() -> Resource {
    Resource::cluster_scoped(V1BETA1, "ClusterManagementAddOn", "clustermanagementaddons")
}

pub(crate) fn templates() -> Resource {
    Resource::cluster_scoped(V1ALPHA1, "AddOnTemplate", TEMPLATES)
}

pub(crate) fn deployment_configs() -> Resource {
    Resource::namespaced(V1BETA1, "AddOnDeploymentConfig", DEPLOYMENT_CONFIGS)
}
