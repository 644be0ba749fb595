//! The `addon.open-cluster-management.io` API group.

mod conversion;
mod crds;
pub mod names;
pub mod v1alpha1;
pub mod v1beta1;

pub use conversion::convert;
pub use crds::crds;
