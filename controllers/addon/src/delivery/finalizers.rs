//! Edits the finalizers of a ManagedClusterAddOn.

use super::names::Side;

const GROUP: &str = "addon.open-cluster-management.io/";
/// Earlier releases of Open Cluster Management used this one.
const OLD_GROUP: &str = "cluster.open-cluster-management.io/";

pub(super) const HOSTING_CLEANUP: &str = "hosting-manifests-cleanup";

pub(super) fn of_hooks(side: Side) -> &'static str {
    match side {
        Side::Managed => "addon-pre-delete",
        Side::Hosting => "hosting-addon-pre-delete",
    }
}

/// In either spelling.
pub(super) fn holds(finalizers: &[String], name: &str) -> bool {
    finalizers.iter().any(|finalizer| is(finalizer, GROUP, name) || is(finalizer, OLD_GROUP, name))
}

/// Not for an object that is being deleted: that takes no new finalizer.
pub(super) fn add(finalizers: &mut Vec<String>, name: &str) {
    finalizers.retain(|finalizer| !is(finalizer, OLD_GROUP, name));
    if !holds(finalizers, name) {
        finalizers.push([GROUP, name].concat());
    }
}

pub(super) fn remove(finalizers: &mut Vec<String>, name: &str) {
    finalizers.retain(|finalizer| !is(finalizer, GROUP, name) && !is(finalizer, OLD_GROUP, name));
}

fn is(finalizer: &str, group: &str, name: &str) -> bool {
    finalizer.strip_prefix(group) == Some(name)
}
