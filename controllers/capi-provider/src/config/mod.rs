//! What a provider is configured with: its Secret, credentials, source, version and images.

mod clusterctl;
mod credentials;
mod latest;
mod secret;
mod sharing;
mod variables;
mod well_known;

use std::collections::BTreeMap;

use fleetwright_runtime::verdict::Verdict;

pub(crate) use self::{clusterctl::publish, credentials::RANCHER_NAMESPACE};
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
pub(crate) async fn configure(scope: &Scope<'_>, provider: &Provider) -> Result<Configured, Fault> {
    let (public_variables, mut wishes) = variables::of(provider)?;
    let mapped = credentials::map(scope, provider, &mut wishes).await?;
    let (variables, synced) = secret::keep(scope, provider, &wishes).await?;

    let settings = clusterctl::read(scope).await?;
    let pinned = settings.url(provider);
    let (version, latest) = latest::check(provider, pinned, scope.flags.mode);
    let url = pinned.map(str::to_owned).or_else(|| well_known::url(provider.r#type, provider.name()));
    Ok(Configured {
        secret: secret::name(provider).to_owned(),
        variables,
        public_variables,
        is_blocked: mapped.reason == credentials::SOURCE_MISSING,
        verdicts: vec![mapped, synced, latest],
        version,
        url,
        images: Images { overrides: settings.images, registry: clusterctl::rancher_registry(scope).await? },
    })
}

/// An infrastructure provider `n/<name>` with `spec`, unless that gives another type.
#[cfg(test)]
pub(crate) fn example(name: &str, mut spec: serde_json::Value) -> Provider {
    if spec["type"].is_null() {
        spec["type"] = "infrastructure".into();
    }
    let metadata = serde_json::json!({
        "namespace": "n", "name": name, "uid": format!("{name}-uid"), "creationTimestamp": "2025-06-01T00:00:00Z",
    });
    Provider::new(serde_json::json!({"metadata": metadata, "spec": spec})).unwrap()
}
