//! Turns a release's text into the objects to apply. Pure.

use serde_json::Value;

use crate::{
    config::Variables,
    flags::Issuer,
    provider::{Fault, Provider},
};

/// Where images come from.
#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub(crate) struct Images {
    /// ClusterctlConfig's, in the order written.
    pub(crate) overrides: Vec<ImageOverride>,
    /// Replaces the host of an image that no override gives a repository.
    pub(crate) registry: Option<String>,
}

/// An empty field changes nothing.
#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub(crate) struct ImageOverride {
    pub(crate) name: String,
    pub(crate) repository: String,
    pub(crate) tag: String,
}

/// Substitutes the variables, and decodes the objects of `components` and then of `additional`.
pub(crate) fn parse(
    _components: &str,
    _additional: &str,
    _variables: &Variables,
) -> Result<Vec<Value>, Fault> {
    Err(Fault::new("SKELETON", ""))
}

pub(crate) struct Settings<'a> {
    pub(crate) provider: &'a Provider,
    pub(crate) images: &'a Images,
    /// Never `Auto`.
    pub(crate) issuer: Issuer,
    /// Whether the hub serves an `apiVersion` and kind in namespaces; `None` if it does not serve it. The
    /// release's own CRDs come first, and a kind that neither knows is namespaced.
    pub(crate) is_namespaced: &'a dyn Fn(&str, &str) -> Option<bool>,
}

pub(crate) struct Rendered {
    /// In the order written. Exactly the namespaced ones have `metadata.namespace`, and no two are the same object.
    pub(crate) objects: Vec<Value>,
    /// The release's Certificates, whether or not they are still among the objects.
    pub(crate) certificates: Vec<Certificate>,
}

pub(crate) struct Certificate {
    pub(crate) name: String,
    pub(crate) secret: String,
    /// DNS names and IP addresses.
    pub(crate) names: Vec<String>,
    /// With the builtin issuer: the positions in `objects` of those that must trust its CA.
    pub(crate) trusted_by: Vec<usize>,
}

/// Retargets, labels, customises and patches `objects`, and converts their certificates.
pub(crate) fn finish(_objects: Vec<Value>, _settings: &Settings<'_>) -> Result<Rendered, Fault> {
    Err(Fault::new("SKELETON", ""))
}

/// Sets every `caBundle` of a webhook configuration, CRD or APIService to `ca`, which is PEM.
pub(crate) fn trust(_object: &mut Value, _ca: &str) {}
