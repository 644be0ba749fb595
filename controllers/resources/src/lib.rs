//! The controllers of the `resources.gardener.cloud` API.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod garbage_collector;
mod managed_resource;
mod network_policy;
mod target_cluster;
mod token_invalidator;
mod token_requestor;
mod webhooks;

pub use garbage_collector::GARBAGE_COLLECTOR;
pub use managed_resource::MANAGED_RESOURCE;
pub use network_policy::NETWORK_POLICY;
pub use token_invalidator::TOKEN_INVALIDATOR;
pub use token_requestor::TOKEN_REQUESTOR;
pub use webhooks::{
    ENDPOINT_SLICE_HINTS, HIGH_AVAILABILITY_CONFIG, KUBERNETES_SERVICE_HOST, POD_TOPOLOGY_SPREAD_CONSTRAINTS,
    PROJECTED_TOKEN_MOUNT, SECCOMP_PROFILE, SYSTEM_COMPONENTS_CONFIG,
};

use fleetwright_runtime::{client::Resource, controller::read_flags, names::is_label_value};

fn managed_resources() -> Resource {
    Resource::namespaced("resources.gardener.cloud/v1alpha1", "ManagedResource", "managedresources")
}

/// The value of a setting that goes into a label.
fn label_value(text: &str) -> Result<String, String> {
    let rule = "expected up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    is_label_value(text).then(|| text.to_owned()).ok_or_else(|| rule.to_owned())
}

/// The value of a flag that is written in JSON or YAML.
fn structured<T: serde::de::DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    match &fleetwright_apply::decode::values(text).map_err(|error| error.to_string())?[..] {
        [] => Ok(T::default()),
        [document] => T::deserialize(document).map_err(|error| error.to_string()),
        _ => Err("expected one JSON or YAML document".to_owned()),
    }
}

/// For `fuzz/`.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub const HARNESSES: &[&[fleetwright_runtime::fuzzing::Harness]] =
    &[network_policy::fuzzing::HARNESSES, token_requestor::fuzzing::HARNESSES, webhooks::fuzzing::HARNESSES];
