//! The labels, annotations and finalizers that are part of this API.

/// The class of a bundle that names none.
pub const DEFAULT_CLASS: &str = "resources";
/// The finalizer of the default class. Other classes add `-<class>`.
pub const FINALIZER: &str = "resources.gardener.cloud/gardener-resource-manager";

/// Label on every applied object.
pub const MANAGED_BY: &str = "resources.gardener.cloud/managed-by";
/// Annotation on every applied object: `[<cluster id>:]<namespace>/<name>` of its bundle.
pub const ORIGIN: &str = "resources.gardener.cloud/origin";
/// Annotation on every applied object, holding [`DESCRIPTION_TEXT`].
pub const DESCRIPTION: &str = "resources.gardener.cloud/description";
/// Part of the stored format: any other text would rewrite every object on a takeover.
pub const DESCRIPTION_TEXT: &str = "DO NOT EDIT - This resource is managed by gardener-resource-manager.\n\
    Any modifications are discarded and the resource is returned to the original state.";

/// On a bundle: apply and check nothing. On a manifest: create it, but never update it.
pub const IGNORE: &str = "resources.gardener.cloud/ignore";
/// On a manifest, with the value `Ignore`: the object is no longer part of the bundle.
pub const MODE: &str = "resources.gardener.cloud/mode";
/// Replace the object when the server refuses an update as invalid.
pub const DELETE_ON_INVALID_UPDATE: &str = "resources.gardener.cloud/delete-on-invalid-update";
/// The propagation policy for that replacement.
pub const PROPAGATION_ON_INVALID_UPDATE: &str =
    "resources.gardener.cloud/deletion-propagation-on-invalid-update";
/// Never delete the object.
pub const KEEP_OBJECT: &str = "resources.gardener.cloud/keep-object";
/// Clear the object's finalizers once it has been terminating for this long.
pub const FINALIZE_DELETION_AFTER: &str = "resources.gardener.cloud/finalize-deletion-after";
/// Keep the live `spec.replicas`.
pub const PRESERVE_REPLICAS: &str = "resources.gardener.cloud/preserve-replicas";
/// Keep the containers' live CPU and memory.
pub const PRESERVE_RESOURCES: &str = "resources.gardener.cloud/preserve-resources";
/// JSON pointers to fields whose live value is kept.
pub const IGNORE_FIELDS: &str = "fleetwright.dev/ignore-fields";
/// On a bundle: `reconcile`, `restore`, `migrate` or `wait-for-state`.
pub const OPERATION: &str = "gardener.cloud/operation";

/// Label on a Secret or ConfigMap that the garbage collector may delete.
pub const COLLECTABLE: &str = "resources.gardener.cloud/garbage-collectable-reference";
/// Prefix of the annotations that keep such an object alive.
pub const REFERENCE_PREFIX: &str = "reference.resources.gardener.cloud/";

/// Label on a Secret: the name of the token controller that it is for.
pub const PURPOSE: &str = "resources.gardener.cloud/purpose";
/// Label on a Secret that asks for a token: which instance is to serve it.
pub const CLASS: &str = "resources.gardener.cloud/class";

/// Whether a label or annotation value means "yes".
pub fn is_truthy(value: &str) -> bool {
    matches!(value, "1" | "t" | "T" | "true" | "TRUE" | "True")
}
