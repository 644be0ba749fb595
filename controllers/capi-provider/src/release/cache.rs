//! A provider's downloads, each in a ConfigMap that it owns.
//!
//! The name of one follows from the provider, the source and the version. It has none of the labels that
//! users select by, and is only ever created or deleted.

use fleetwright_apply::json::{self, annotation, label, text};
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource, Write},
};
use semver::Version;
use serde_json::{Value, json};

use super::{FETCH_ERROR, failure, files::checksum, selector, source::Source, version};
use crate::{
    inputs::Scope,
    provider::{Fault, Provider},
};

/// Its value is the provider's UID.
pub(super) const OWNER_LABEL: &str = "fleetwright.dev/download-of";
const VERSION: &str = "fleetwright.dev/version";
/// On the downloads of Turtles and the Cluster API Operator, and on what the operator's plugin preloads.
pub(super) const OPERATOR_LABEL: &str = "managed-by.operator.cluster.x-k8s.io";
const OPERATOR_SOURCE: &str = "provider.cluster.x-k8s.io/source";

pub(super) struct Cache<'a> {
    scope: &'a Scope<'a>,
    provider: &'a Provider,
    /// The metadata of each.
    pub(super) downloads: Vec<Value>,
}

impl<'a> Cache<'a> {
    pub(super) async fn open(scope: &'a Scope<'a>, provider: &'a Provider) -> Result<Self, Fault> {
        let downloads = list(scope, provider, format!("{OWNER_LABEL}={}", provider.uid())).await?;
        Ok(Self { scope, provider, downloads })
    }

    pub(super) fn has_version(&self, version: &Version) -> bool {
        self.downloads.iter().any(|it| version::parse(annotation(it, VERSION)).as_ref() == Some(version))
    }

    /// No request if it is there.
    pub(super) async fn find(&self, source: &Source, version: &Version) -> Result<Option<RawObject>, Fault> {
        let key = key(self.provider, source, version);
        match self.downloads.iter().find(|it| selector::name(it) == key.name()) {
            Some(download) => Ok(Some(identify(download))),
            // The watch may not have heard yet of what the last pass stored.
            None => self.read_own(&key).await,
        }
    }

    async fn read_own(&self, key: &Key) -> Result<Option<RawObject>, Fault> {
        let Some(object) = read(self.scope, key).await? else { return Ok(None) };
        let whole: Value = object.parse().unwrap_or_default();
        if label(&whole, OWNER_LABEL) != self.provider.uid() {
            let name = key.name();
            return Err(failure(format!(
                "ConfigMap {name} is in the place of the download; rename or delete it"
            )));
        }
        Ok(Some(identify(&whole)))
    }

    /// `packed` is from [`Files::pack`](super::files::Files::pack).
    pub(super) async fn store(
        &self,
        source: &Source,
        version: &Version,
        mut packed: Value,
    ) -> Result<RawObject, Fault> {
        let key = key(self.provider, source, version);
        let metadata = json!({"metadata": {
            "namespace": key.namespace(),
            "name": key.name(),
            "labels": {OWNER_LABEL: self.provider.uid()},
            "annotations": {VERSION: format!("v{version}")},
            "ownerReferences": [self.provider.owner_reference()],
        }});
        json_patch::merge(&mut packed, &metadata);
        match self
            .scope
            .hub
            .cluster
            .rest()
            .create(&Resource::config_maps(), &key, &packed, Write::Store)
            .await
        {
            Ok(created) => Ok(RawObject::identified(&key, created.uid(), created.version())),
            Err(error) => {
                // `latest` may turn out to be a version that we have.
                let existing = if error.is_conflict() { self.read_own(&key).await? } else { None };
                existing
                    .ok_or_else(|| Fault::of_request(FETCH_ERROR, &format!("create ConfigMap {key}"), &error))
            }
        }
    }

    /// The metadata of what Turtles or the operator downloaded. They do not record which URL it came from.
    pub(super) async fn predecessor(&self, version: &Version) -> Result<Option<Value>, Fault> {
        let (provider, oci) = (self.provider, text(&self.provider.spec()["fetchConfig"]["oci"]));
        let labels =
            format!("{OPERATOR_LABEL}=true,provider.cluster.x-k8s.io/type={}", provider.r#type.lower_case());
        let mut found = list(self.scope, provider, labels).await?;
        found.retain(|it| {
            selector::version_of(it).as_ref() == Some(version)
                && (label(it, OPERATOR_SOURCE) == "oci") != oci.is_empty()
                && ["", oci].contains(&annotation(it, OPERATOR_SOURCE))
        });
        // Older Turtles gave the operator's object the provider's name, not its own.
        let named = |name| found.iter().find(|it| label(it, "provider.cluster.x-k8s.io/name") == name);
        Ok(named(provider.key.name()).or_else(|| named(provider.name())).cloned())
    }

    /// Whether a ConfigMap would go with the provider anyway.
    pub(super) fn owns(&self, config_map: &Value) -> bool {
        json::owners(config_map).iter().any(|owner| owner["uid"] == self.provider.uid())
    }
}

pub(super) fn is_from_operator(config_map: &Value) -> bool {
    label(config_map, OPERATOR_LABEL) == "true"
}

/// The metadata of the ConfigMaps beside `provider` that have `labels`.
pub(super) async fn list(
    scope: &Scope<'_>,
    provider: &Provider,
    labels: String,
) -> Result<Vec<Value>, Fault> {
    let (resource, query) = (Resource::config_maps(), Query::all().labels(labels));
    let found = scope.inputs.metadata(&resource, provider.key.namespace(), query).await;
    found.map_err(|error| Fault::of_request(FETCH_ERROR, "list ConfigMaps", &error))
}

pub(super) async fn read(scope: &Scope<'_>, key: &Key) -> Result<Option<RawObject>, Fault> {
    let found = scope.hub.cluster.rest().get(&Resource::config_maps(), key).await;
    found.map_err(|error| Fault::of_request(FETCH_ERROR, &format!("read ConfigMap {key}"), &error))
}

pub(super) async fn delete(scope: &Scope<'_>, config_map: &RawObject) -> Result<(), Fault> {
    let deleted = scope.hub.cluster.rest().delete(&Resource::config_maps(), config_map, None).await;
    let action = format!("delete ConfigMap {}", config_map.key());
    deleted.map_err(|error| Fault::of_request(FETCH_ERROR, &action, &error))
}

pub(super) fn identify(config_map: &Value) -> RawObject {
    let [namespace, name, uid, version] =
        ["namespace", "name", "uid", "resourceVersion"].map(|field| text(&config_map["metadata"][field]));
    RawObject::identified(&Key::new(namespace, name), uid, version)
}

fn key(provider: &Provider, source: &Source, version: &Version) -> Key {
    let digest = checksum(&[provider.uid(), &source.identity(), &version.to_string()]);
    let readable =
        format!("{}-{}-v{version}", provider.r#type.name, provider.key.name()).to_ascii_lowercase();
    let readable: String = readable.chars().take(200).collect();
    // A dot is allowed only between letters or digits.
    let parts = readable.split('.').map(|part| part.replace('+', "-").trim_matches('-').to_owned());
    let readable = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
    Key::new(provider.key.namespace(), &format!("{readable}-{}", &digest[..10]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(provider: &str, url: &str, version: &str) -> String {
        let object = json!({"metadata": {"name": provider, "uid": "1"}, "spec": {"type": "controlPlane"}});
        let (provider, source) = (Provider::new(object).unwrap(), Source::of_url(url).unwrap());
        key(&provider, &source, &version.parse().unwrap()).name().to_owned()
    }

    #[test]
    fn the_name_follows_the_source_and_the_version_but_not_the_login_or_the_pin() {
        let first = name("p", "https://a.test/v1.0.0/c.yaml", "1.0.0");
        assert!(first.starts_with("controlplane-p-v1.0.0-"), "{first}");
        assert_eq!(first, name("p", "https://u:p@a.test/v2.0.0/c.yaml", "1.0.0"));
        assert_ne!(first, name("p", "https://b.test/v1.0.0/c.yaml", "1.0.0"));
        assert_ne!(first, name("p", "https://a.test/v1.0.0/d.yaml", "1.0.0"));
    }

    #[test]
    fn any_provider_and_version_give_a_valid_name() {
        let valid =
            regex::Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").unwrap();
        for (provider, version) in [("p", "1.0.0-RC.-.1+K3s-"), (&"a.".repeat(126), "1.0.0")] {
            let name = name(provider, "https://a.test/v1.0.0/c.yaml", version);
            assert!(valid.is_match(&name) && name.len() <= 253, "{name}");
        }
    }
}
