//! The labels, annotations and conditions that this controller reads and writes.

pub(crate) const CLUSTER_CRD: &str = "clusters.cluster.x-k8s.io";

pub(crate) const FINALIZER: &str = "fleetwright.dev/cluster-import";
pub(crate) const LEASE: &str = "managed-cluster-lease";
/// How the name of Cluster API's Secret ends.
pub(crate) const ADMIN_SUFFIX: &str = "-kubeconfig";

// Labels.
pub(crate) const IMPORT: &str = "fleetwright.dev/import";
pub(crate) const DELIVER: &str = "fleetwright.dev/deliver";
/// On an add-on's kubeconfig for the hub: the UID of the ManagedCluster that it is on.
pub(crate) const HUB_KUBECONFIG: &str = "fleetwright.dev/hub-kubeconfig";
pub(crate) const CLUSTER_NAME: &str = "open-cluster-management.io/cluster-name";
pub(crate) const CAPI_CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub(crate) const ADDON_FEATURE: &str = "feature.open-cluster-management.io/addon-";

// Annotations.
pub(crate) const ON_DETACH: &str = "fleetwright.dev/on-detach";
/// The Cluster, as `<namespace>/<name>`.
pub(crate) const IMPORTED_FROM: &str = "fleetwright.dev/imported-from";
pub(crate) const IMPORTED_UID: &str = "fleetwright.dev/imported-uid";
/// The labels that were copied from the Cluster, as JSON.
pub(crate) const IMPORTED_LABELS: &str = "fleetwright.dev/imported-labels";
/// The value of [`ON_DETACH`] that was copied from the Cluster.
pub(crate) const IMPORTED_ON_DETACH: &str = "fleetwright.dev/imported-on-detach";
pub(crate) const IMPORTED_URL: &str = "fleetwright.dev/imported-url";
pub(crate) const RENEW_AT: &str = "fleetwright.dev/renew-at";

// Values of ON_DETACH.
pub(crate) const KEEP: &str = "keep";
pub(crate) const DELETE: &str = "delete";
/// Stands for [`DELETE`] while the Cluster is paused, and deletes nothing.
pub(crate) const DELETE_PAUSED: &str = "delete-paused";

// Conditions.
pub(crate) const ACCEPTED: &str = "HubAcceptedManagedCluster";
pub(crate) const AVAILABLE: &str = "ManagedClusterConditionAvailable";
pub(crate) const JOINED: &str = "ManagedClusterJoined";
pub(crate) const IMPORTED: &str = "Imported";
pub(crate) const DETACHING: &str = "Detaching";
pub(crate) const ADDON_AVAILABLE: &str = "Available";
