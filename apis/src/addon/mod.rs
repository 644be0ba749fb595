//! The `addon.open-cluster-management.io` API group.

pub mod names;
mod schema;
pub mod v1beta1;
