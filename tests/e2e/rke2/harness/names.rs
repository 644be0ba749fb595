//! Fixed strings, spelled out here rather than taken from the product.

pub const VERSION: &str = "v1.31.4+rke2r1";
pub const NEXT_VERSION: &str = "v1.32.1+rke2r1";
pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
