//! Our own kinds, in the version that is stored.

use fleetwright_runtime::client::Resource;

pub(crate) fn control_planes() -> Resource {
    Resource::namespaced("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane", "rke2controlplanes")
}

pub(crate) fn configs() -> Resource {
    Resource::namespaced("bootstrap.cluster.x-k8s.io/v1beta2", "RKE2Config", "rke2configs")
}
