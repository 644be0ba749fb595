//! Reads what a provider is to have, at no cost but discovery.

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{Key, client::Resource, links::digest};
use serde_json::Value;

use super::{INSTALL_FAILED, INVENTORY_API};
use crate::{
    config::Configured,
    flags::Issuer,
    inputs::Scope,
    provider::{FETCH_ERROR, Fault, Provider},
    release::Located,
    status::{self, RANCHER_CERTIFICATES},
};

/// All that the manifests depend on, but for the certificates that are already issued.
pub(crate) struct Order<'a> {
    pub(super) provider: &'a Provider,
    pub(super) located: &'a Located,
    pub(super) configured: &'a Configured,
    /// Never `Auto`.
    pub(crate) issuer: Issuer,
    pub(super) additional: String,
    pub(super) has_inventory: bool,
}

impl<'a> Order<'a> {
    pub(crate) async fn read(
        scope: &Scope<'_>,
        provider: &'a Provider,
        configured: &'a Configured,
        located: &'a Located,
    ) -> Result<Self, Fault> {
        let is_served = async |api_version: &str, kind| {
            let served = scope.inputs.served(api_version, kind).await;
            served.map(|it| it.is_some()).map_err(|error| {
                Fault::of_request(INSTALL_FAILED, &format!("discover {api_version}"), &error)
            })
        };
        let issuer = match scope.flags.certificates {
            // Where Rancher has been issuing them, a second issuer would only fight it.
            Issuer::Auto if status::of_condition(&provider.object, RANCHER_CERTIFICATES) == "True" => {
                Issuer::Rancher
            }
            Issuer::Auto if is_served("cert-manager.io/v1", "Certificate").await? => Issuer::CertManager,
            Issuer::Auto => Issuer::Builtin,
            chosen => chosen,
        };
        let has_inventory = is_served(INVENTORY_API, "Provider").await?;
        Ok(Self {
            provider,
            located,
            configured,
            issuer,
            has_inventory,
            additional: additional(scope, provider).await?,
        })
    }

    pub(super) fn digest(&self) -> u64 {
        let (Configured { variables, images, secret, .. }, mut spec) =
            (self.configured, self.provider.spec().clone());
        // It is written once it is chosen, which changes nothing.
        json::set(&mut spec, &["version"], &Value::Null);
        digest((
            spec,
            self.located,
            variables,
            images,
            secret,
            self.issuer,
            &self.additional,
            self.has_inventory,
        ))
    }
}

async fn additional(scope: &Scope<'_>, provider: &Provider) -> Result<String, Fault> {
    let named = &provider.spec()["additionalManifests"];
    if named.is_null() {
        return Ok(String::new());
    }
    let namespace =
        Some(text(&named["namespace"])).filter(|it| !it.is_empty()).unwrap_or(provider.key.namespace());
    let key = Key::new(namespace, text(&named["name"]));
    let map = scope.inputs.object(&Resource::config_maps(), &key).await;
    let map =
        map.map_err(|error| Fault::of_request(FETCH_ERROR, &format!("read ConfigMap \"{key}\""), &error))?;
    let why = if map.is_some() { "has no key manifests" } else { "does not exist" };
    let manifests = map.and_then(|map| Some(map["data"]["manifests"].as_str()?.to_owned()));
    manifests.ok_or_else(|| {
        Fault::new(
            FETCH_ERROR,
            format!("ConfigMap \"{key}\" {why}; supply it, or remove spec.additionalManifests"),
        )
    })
}
