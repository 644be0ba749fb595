//! The two RKE2 providers for Cluster API.
//!
//! ```text
//! RKE2ControlPlane ─▶ control_plane ─┬─▶ pki       CAs and the kubeconfig
//!                                    ├─▶ workload  Nodes and etcd
//!                                    └─▶ Machines and their RKE2Configs
//! RKE2Config ───────▶ bootstrap ───────▶ cloud-init or Ignition, in a Secret
//! ```

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod admission;
mod bootstrap;
mod capi;
mod control_plane;
mod datastore;
mod inputs;
mod kinds;
mod pki;
mod userdata;
mod workload;

pub use bootstrap::RKE2_BOOTSTRAP;
pub use control_plane::RKE2_CONTROL_PLANE;

/// For `fuzz/`.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub const HARNESSES: &[&[fleetwright_runtime::fuzzing::Harness]] = &[userdata::fuzzing::HARNESSES];
