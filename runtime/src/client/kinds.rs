//! The kinds that more than one crate addresses. One that only a single controller uses is named there.

use super::Resource;

/// Kubernetes' own.
impl Resource {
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

    /// Namespaces.
    pub fn namespaces() -> Self {
        Self::cluster_scoped("v1", "Namespace", "namespaces")
    }

    /// Nodes.
    pub fn nodes() -> Self {
        Self::cluster_scoped("v1", "Node", "nodes")
    }

    /// Pods.
    pub fn pods() -> Self {
        Self::namespaced("v1", "Pod", "pods")
    }

    /// Services.
    pub fn services() -> Self {
        Self::namespaced("v1", "Service", "services")
    }

    /// ServiceAccounts.
    pub fn service_accounts() -> Self {
        Self::namespaced("v1", "ServiceAccount", "serviceaccounts")
    }

    /// Deployments.
    pub fn deployments() -> Self {
        Self::namespaced("apps/v1", "Deployment", "deployments")
    }

    /// Ingresses.
    pub fn ingresses() -> Self {
        Self::namespaced("networking.k8s.io/v1", "Ingress", "ingresses")
    }

    /// Leases.
    pub fn leases() -> Self {
        Self::namespaced("coordination.k8s.io/v1", "Lease", "leases")
    }

    /// HorizontalPodAutoscalers.
    pub fn horizontal_pod_autoscalers() -> Self {
        Self::namespaced("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
    }
}

/// Open Cluster Management's, through which the controllers of a fleet meet.
impl Resource {
    /// ManagedClusters.
    pub fn managed_clusters() -> Self {
        Self::cluster_scoped("cluster.open-cluster-management.io/v1", "ManagedCluster", "managedclusters")
    }

    /// Placements.
    pub fn placements() -> Self {
        Self::namespaced("cluster.open-cluster-management.io/v1beta1", "Placement", "placements")
    }

    /// PlacementDecisions.
    pub fn placement_decisions() -> Self {
        Self::namespaced(
            "cluster.open-cluster-management.io/v1beta1",
            "PlacementDecision",
            "placementdecisions",
        )
    }

    /// ManifestWorks.
    pub fn manifest_works() -> Self {
        Self::namespaced("work.open-cluster-management.io/v1", "ManifestWork", "manifestworks")
    }

    /// ManagedClusterAddOns.
    pub fn managed_cluster_addons() -> Self {
        Self::namespaced(
            "addon.open-cluster-management.io/v1beta1",
            "ManagedClusterAddOn",
            "managedclusteraddons",
        )
    }
}
