//! The names that the controllers of these kinds, and those that use them, agree on.

/// The CRD of ManagedCluster.
pub const MANAGED_CLUSTER_CRD: &str = "managedclusters.cluster.open-cluster-management.io";
/// The CRD of ManifestWork.
pub const WORK_CRD: &str = "manifestworks.work.open-cluster-management.io";

/// Label on a PlacementDecision: its Placement.
pub const PLACEMENT_LABEL: &str = "cluster.open-cluster-management.io/placement";
/// Label on a PlacementDecision: the position of its group.
pub const GROUP_INDEX_LABEL: &str = "cluster.open-cluster-management.io/decision-group-index";
/// Label on a PlacementDecision: the name of its group.
pub const GROUP_NAME_LABEL: &str = "cluster.open-cluster-management.io/decision-group-name";
