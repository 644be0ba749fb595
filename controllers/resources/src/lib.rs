//! The controllers of the `resources.gardener.cloud` API.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod garbage_collector;
mod managed_resource;
mod target_cluster;
mod webhooks;

pub use garbage_collector::GARBAGE_COLLECTOR;
pub use managed_resource::MANAGED_RESOURCE;

use fleetwright_runtime::{client::Resource, controller::read_flags};

fn managed_resources() -> Resource {
    Resource::namespaced("resources.gardener.cloud/v1alpha1", "ManagedResource", "managedresources")
}
