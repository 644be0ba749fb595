//! Finds a provider's release: in ConfigMaps, or downloaded once and then kept in one.

use crate::{
    config::Configured,
    flags::Flags,
    inputs::Scope,
    provider::{Fault, Provider},
};

pub(crate) struct Releases {}

/// A release that is on the hub.
#[derive(Hash)]
pub(crate) struct Located {
    /// With its `v`.
    pub(crate) version: String,
    /// Changes whenever [`Releases::load`] could give something else.
    pub(crate) revision: u64,
}

pub(crate) struct Release {
    pub(crate) components: String,
    /// `v1beta1` or `v1beta2`.
    pub(crate) contract: String,
}

impl Releases {
    /// The error names the flag that is wrong.
    pub(crate) fn new(_flags: &Flags) -> Result<Self, String> {
        Ok(Self {})
    }

    /// Settles the version, and downloads it unless that was done before. Then it makes no request at all.
    /// The reason of a fault is `ComponentsFetchError`, `InvalidGithubTokenError` or `FetchConfigValidationError`.
    pub(crate) async fn locate(
        &self,
        _scope: &Scope<'_>,
        _provider: &Provider,
        _configured: &Configured,
    ) -> Result<Located, Fault> {
        Err(Fault::new("SKELETON", ""))
    }

    /// Reads it from the hub, and keeps nothing. Bad metadata is `CAPIVersionIncompatibility`.
    pub(crate) async fn load(&self, _scope: &Scope<'_>, _located: &Located) -> Result<Release, Fault> {
        Err(Fault::new("SKELETON", ""))
    }

    /// Deletes the provider's other downloads, once `installed` runs. No request if there are none.
    pub(crate) async fn tidy(
        &self,
        _scope: &Scope<'_>,
        _provider: &Provider,
        _installed: &Located,
    ) -> Result<(), Fault> {
        Err(Fault::new("SKELETON", ""))
    }
}
