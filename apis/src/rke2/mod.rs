//! The RKE2 kinds of Cluster API. Their controllers work on plain JSON of version `v1beta2`.

mod conversion;
mod crds;
mod defaults;
mod fields;
mod kind;
mod schema;
#[cfg(test)]
mod tests;
mod validation;

pub use conversion::convert;
pub use crds::{bootstrap_crds, control_plane_crds};
pub use defaults::set_defaults;
pub use validation::{Findings, validate};

/// The fields that an RKE2ControlPlane's spec shares with an RKE2Config's.
pub const CONFIG_FIELDS: [&str; 6] = [
    "agentConfig",
    "files",
    "gzipUserData",
    "postRKE2Commands",
    "preRKE2Commands",
    "privateRegistriesConfig",
];

/// The version in which Cluster API uses a provider's kind, by the labels of its CRD.
pub fn contract_version<'a>(label: impl Fn(&str) -> Option<&'a str>) -> Option<&'a str> {
    let listed = ["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"]
        .into_iter()
        .find_map(|key| label(key).filter(|versions| !versions.is_empty()))?;
    listed.split('_').max_by_key(|version| kube::core::Version::parse(version).priority())
}
