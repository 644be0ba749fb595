//! The version that is stored, and that the controllers use.
//!
//! Every field decodes when it is absent, and durations and enumerations are plain strings, so
//! that no stored object fails to decode. The schemas say what the API server demands.

mod cluster_management;
mod config;
mod deployment_config;
mod managed_cluster;
mod rollout;

pub use cluster_management::{
    AddOnMeta, ClusterManagementAddOn, ClusterManagementAddOnSpec, ClusterManagementAddOnStatus,
    InstallProgression, InstallStrategy, PlacementStrategy,
};
pub use config::{
    AddOnConfig, ConfigKind, ConfigReference, ConfigSpecHash, DefaultConfigReference, InstallConfigReference,
};
pub use deployment_config::{
    AddOnDeploymentConfig, AddOnDeploymentConfigSpec, ContainerResources, ImageMirror, NodePlacement,
    ProxyConfig, ResourceClaim, Resources, Toleration, Variable,
};
pub use managed_cluster::{
    CustomSigner, HealthCheck, KubeClient, KubeClientSubject, ManagedClusterAddOn, ManagedClusterAddOnSpec,
    ManagedClusterAddOnStatus, Registration, RelatedObject, SignerSubject,
};
pub use rollout::{
    MandatoryDecisionGroup, RolloutConfig, RolloutProgressive, RolloutProgressivePerGroup, RolloutStrategy,
};
