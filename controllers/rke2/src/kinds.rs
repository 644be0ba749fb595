//! Our own kinds, in the version that is stored.

use fleetwright_runtime::client::Resource;

/// The annotation of a control plane whose etcd has CAs of RKE2's own making.
pub(crate) const LEGACY: &str = "controlplane.cluster.x-k8s.io/legacy";

/// The annotation of a Machine that holds the `serverConfig` which it was made for.
pub(crate) const SERVER_CONFIG: &str = "controlplane.cluster.x-k8s.io/rke2-server-configuration";

pub(crate) fn control_planes() -> Resource {
    Resource::namespaced("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane", "rke2controlplanes")
}

pub(crate) fn configs() -> Resource {
    Resource::namespaced("bootstrap.cluster.x-k8s.io/v1beta2", "RKE2Config", "rke2configs")
}
