//! What a provider is configured with: its Secret, credentials, source, version and images.

use std::collections::BTreeMap;

use fleetwright_runtime::verdict::Verdict;

use crate::{
    inputs::Scope,
    provider::{Fault, Provider},
    render::Images,
};

/// Names and values. Never printed, since some are credentials.
pub(crate) type Variables = BTreeMap<String, String>;

pub(crate) struct Configured {
    /// The name of the config Secret.
    pub(crate) secret: String,
    /// All that it now holds.
    pub(crate) variables: Variables,
    /// For `status.variables`.
    pub(crate) public_variables: Variables,
    /// On the credentials and the latest version: to set, or to remove.
    pub(crate) verdicts: Vec<Verdict>,
    /// A verdict says why nothing may be installed.
    pub(crate) is_blocked: bool,
    /// The version to have. `None` leaves the choice to the source.
    pub(crate) version: Option<String>,
    /// From ClusterctlConfig, else the well-known one. `fetchConfig` comes before it.
    pub(crate) url: Option<String>,
    pub(crate) images: Images,
}

/// Brings the config Secret up to date, with no request if it is.
pub(crate) async fn configure(_scope: &Scope<'_>, _provider: &Provider) -> Result<Configured, Fault> {
    Err(Fault::new("SKELETON", ""))
}

/// Keeps ConfigMap `clusterctl-config` in the manager's namespace. It has a pass and inputs of its own.
pub(crate) async fn publish(_scope: &Scope<'_>) -> Result<(), Fault> {
    Err(Fault::new("SKELETON", ""))
}
