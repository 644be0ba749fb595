//! The names under which a cluster and its add-ons' agents are known to the hub.
//!
//! Each `addon` is a ManagedClusterAddOn's key. Neither half can hold a colon, so no two share a name.

use fleetwright_runtime::Key;

const SYSTEM: &str = "system:open-cluster-management";

/// Whom a certificate names.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(super) struct Subject {
    pub(super) user: String,
    pub(super) groups: Vec<String>,
    pub(super) units: Vec<String>,
}

impl Subject {
    /// The agent's, unless a custom signer has its own.
    pub(super) fn of_agent(addon: &Key) -> Self {
        let on_every_cluster = format!("{SYSTEM}:addon:{}", addon.name());
        Self { user: user(addon), groups: vec![group(addon), on_every_cluster], units: Vec::new() }
    }
}

/// The add-on's agents on this cluster alone.
pub(super) fn group(addon: &Key) -> String {
    format!("{SYSTEM}:cluster:{}:addon:{}", addon.namespace(), addon.name())
}

pub(super) fn user(addon: &Key) -> String {
    format!("{}:agent:{}-agent", group(addon), addon.name())
}

/// What a klusterlet asks for when the registered subject has no user.
pub(super) fn fallback_user(addon: &Key) -> String {
    format!("{}:agent:{}", group(addon), addon.name())
}

/// The one DNS name that a klusterlet puts into its requests.
pub(super) fn dns_name(addon: &Key) -> String {
    format!("{}.addon.open-cluster-management.io", addon.name())
}

/// The agent's ServiceAccount under the token driver.
pub(super) fn account(addon: &Key) -> Key {
    Key::new(addon.namespace(), &format!("{}-agent", addon.name()))
}

pub(super) fn klusterlet_groups(cluster: &str) -> [String; 2] {
    [format!("{SYSTEM}:{cluster}"), format!("open-cluster-management:{cluster}")]
}

pub(super) fn klusterlet_prefix(cluster: &str) -> String {
    format!("{SYSTEM}:{cluster}:")
}

pub(super) fn is_klusterlet(user: &str, cluster: &str) -> bool {
    // Every add-on's agent has the prefix of a cluster that is named "cluster".
    user.strip_prefix(&klusterlet_prefix(cluster)).is_some_and(|agent| !agent.contains(":addon:"))
}
