//! The ManagedResource API's fixed strings, spelled out here rather than taken from the product.

pub const FINALIZER: &str = "resources.gardener.cloud/gardener-resource-manager";
pub const OPERATION: &str = "gardener.cloud/operation";
pub const IGNORE_FIELDS: &str = "fleetwright.dev/ignore-fields";

pub const COLLECTABLE: &str = "resources.gardener.cloud/garbage-collectable-reference";
pub const DELETE_ON_INVALID_UPDATE: &str = "resources.gardener.cloud/delete-on-invalid-update";
pub const DELETION_PROPAGATION: &str = "resources.gardener.cloud/deletion-propagation-on-invalid-update";
pub const DESCRIPTION: &str = "resources.gardener.cloud/description";
pub const FINALIZE_DELETION_AFTER: &str = "resources.gardener.cloud/finalize-deletion-after";
pub const IGNORE: &str = "resources.gardener.cloud/ignore";
pub const KEEP_OBJECT: &str = "resources.gardener.cloud/keep-object";
pub const MANAGED_BY: &str = "resources.gardener.cloud/managed-by";
pub const MODE: &str = "resources.gardener.cloud/mode";
pub const ORIGIN: &str = "resources.gardener.cloud/origin";
pub const PRESERVE_REPLICAS: &str = "resources.gardener.cloud/preserve-replicas";
pub const PRESERVE_RESOURCES: &str = "resources.gardener.cloud/preserve-resources";
pub const SKIP_HEALTH_CHECK: &str = "resources.gardener.cloud/skip-health-check";

pub const DESCRIPTION_TEXT: &str = "DO NOT EDIT - This resource is managed by gardener-resource-manager.\n\
    Any modifications are discarded and the resource is returned to the original state.";

/// A condition's type, status and reason.
#[derive(Clone, Copy, Debug)]
pub struct State(pub &'static str, pub &'static str, pub &'static str);

pub const APPLIED: State = State("ResourcesApplied", "True", "ApplySucceeded");
pub const APPLY_FAILED: State = not_applied("ApplyFailed");
pub const DECODING_FAILED: State = not_applied("DecodingFailed");
pub const DELETION_PENDING: State = State("ResourcesApplied", "Progressing", "DeletionPending");
pub const HEALTHY: State = State("ResourcesHealthy", "True", "ResourcesHealthy");
pub const ROLLED_OUT: State = State("ResourcesProgressing", "False", "ResourcesRolledOut");

pub const fn not_applied(reason: &'static str) -> State {
    State("ResourcesApplied", "False", reason)
}

pub const fn unhealthy(reason: &'static str) -> State {
    State("ResourcesHealthy", "False", reason)
}

pub const fn progressing(reason: &'static str) -> State {
    State("ResourcesProgressing", "True", reason)
}
