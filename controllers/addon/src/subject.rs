//! One add-on on one cluster, as delivery and registration see it.

use std::{collections::BTreeMap, sync::Arc};

use fleetwright_runtime::{Key, runner::Priority};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::Value;

/// Asks for a pass over a ManagedClusterAddOn, which need not exist. Quick, and safe to call from a listener.
pub(crate) type Wake = Arc<dyn Fn(&Key, Priority) + Send + Sync>;

/// A ManagedClusterAddOn and its surroundings.
pub(crate) struct Installation<'a> {
    /// The namespace is the cluster, and the name the add-on.
    pub(crate) key: &'a Key,
    pub(crate) uid: &'a str,
    pub(crate) is_deleted: bool,
    pub(crate) finalizers: &'a [String],
    pub(crate) conditions: &'a [Condition],
    /// `None` if there is no such ManagedCluster.
    pub(crate) cluster: Option<&'a Cluster>,
    /// The hosting cluster that its annotation names, and whether that is a ManagedCluster.
    pub(crate) hosting: Option<(&'a str, bool)>,
    /// The admitted configs: `<resource>[.<group>]/<namespace>/<name>` to the spec hash, which may be empty.
    pub(crate) hashes: &'a BTreeMap<String, String>,
    pub(crate) content: Content<'a>,
}

/// What there is to render.
#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    /// The add-on brings its own controller, which writes its works and registrations.
    Foreign,
    /// Exactly what the cluster was admitted to.
    Admitted(Sources<'a>),
    /// The cluster is held back, or its configs have changed since it was admitted: nothing may be
    /// delivered. The sources are today's, if they exist, and serve only to run pre-delete hooks.
    Held(Option<Sources<'a>>),
    /// An admitted config does not exist. The text says which, and the fix.
    Missing(&'a str),
}

/// The `spec` of an AddOnTemplate, and of the AddOnDeploymentConfig if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    pub(crate) template: &'a Value,
    pub(crate) config: Option<&'a Value>,
}

/// What is cached of a ManagedCluster.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Cluster {
    pub(crate) is_deleted: bool,
    /// `ManagedClusterConditionAvailable` is Unknown.
    pub(crate) is_unreachable: bool,
    /// Its annotation `open-cluster-management.io/image-registries`.
    pub(crate) registries: Option<String>,
    /// The annotations that its add-ons inherit.
    pub(crate) inherited: BTreeMap<String, String>,
}
