//! The `cluster-info` controller, against a hub and two more API servers as the managed clusters.

mod agent;
mod bad_input;
mod connections;
mod crds;
mod detection;
pub mod harness;
mod kubeconfigs;
mod lifecycle;
mod logging;
mod mirroring;
mod nodes;
mod openshift;
mod silence;
