//! Decode, compare, apply, prune and health-check Kubernetes manifests.

pub mod decode;
pub mod health;
