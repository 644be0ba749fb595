//! The older version, and the only one of AddOnTemplate. What did not change is in [`super::v1beta1`].

pub mod cluster_management;
pub mod managed_cluster;
pub mod template;
pub mod work;

pub use cluster_management::ClusterManagementAddOn;
pub use managed_cluster::ManagedClusterAddOn;
pub use template::AddOnTemplate;
