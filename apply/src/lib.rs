//! Decode, compare, apply, prune and health-check Kubernetes manifests.
