//! Turns a release's text into the objects to apply. Pure.
//!
//! ```text
//! text ─ substitute ─ decode ─ retarget ─ customise ─ patch ─ images ─ certificates ─▶ objects
//! ```
//!
//! A variable may be a credential, and may be anywhere in an object, even in its name. So a fault quotes only the
//! CAPIProvider and the names of variables, and points at an object by its number.

mod certificates;
mod customise;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod glob;
mod images;
mod object;
mod patch;
mod retarget;
mod substitute;

#[cfg(test)]
mod tests;

use fleetwright_apply::{decode, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    object::{CLUSTER_ROLE, CRD, Object},
    substitute::Substitution,
};
use crate::{
    config::Variables,
    flags::Issuer,
    provider::{FETCH_ERROR, Fault, Provider},
};

const CUSTOMIZATION_ERROR: &str = "ComponentsCustomizationError";
const PATCH_ERROR: &str = "ComponentsPatchError";
const IMAGE_ERROR: &str = "ComponentsImageOverrideError";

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
pub(crate) fn parse(components: &str, additional: &str, variables: &Variables) -> Result<Vec<Value>, Fault> {
    let unreadable = |source, cause| Fault::new(FETCH_ERROR, format!("cannot read {source}: {cause}"));
    let mut substitution = Substitution::new(variables);
    let mut texts = Vec::new();
    for (source, text) in [("the release's components", components), ("the additional manifests", additional)]
    {
        texts.push((
            source,
            substitution.expand(text).map_err(|error| unreadable(source, error.to_string()))?,
        ));
    }
    let missing = substitution.missing().join(", ");
    if !missing.is_empty() {
        let message =
            format!("variables without a value: {missing}; set them in spec.variables or the config Secret");
        return Err(Fault::new(FETCH_ERROR, message));
    }

    let mut objects = Vec::new();
    for (source, text) in texts {
        let mut failure = None;
        decode::objects(text.as_bytes(), |decoded| match decoded {
            Ok(object) => objects.push(object),
            Err(error) => _ = failure.get_or_insert(error),
        });
        if let Some(error) = failure {
            return Err(unreadable(source, format!("with the variables filled in, {error}")));
        }
        // Installing nothing would prune everything.
        if objects.is_empty() {
            return Err(unreadable(source, "they hold no object".to_owned()));
        }
    }
    Ok(objects)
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

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Certificate {
    pub(crate) name: String,
    pub(crate) secret: String,
    /// DNS names and IP addresses.
    pub(crate) names: Vec<String>,
    /// With the builtin issuer: the positions in `objects` of those that must trust its CA.
    pub(crate) trusted_by: Vec<usize>,
}

/// Retargets, labels, customises and patches `objects`, and converts their certificates.
pub(crate) fn finish(objects: Vec<Value>, settings: &Settings<'_>) -> Result<Rendered, Fault> {
    let provider = settings.provider;
    let fault = |reason| move |message: String| Fault::new(reason, message);
    let objects = Object::number(objects);
    let mut objects = retarget::retarget(objects, provider.key.namespace(), settings.is_namespaced)
        .map_err(fault(FETCH_ERROR))?;
    mark(&mut objects, provider);
    let pinned = customise::customise(&mut objects, provider.spec()).map_err(fault(CUSTOMIZATION_ERROR))?;
    patch::patch(&mut objects, provider.spec()).map_err(fault(PATCH_ERROR))?;
    // A patch may select by the marks, but does not get to remove them.
    mark(&mut objects, provider);
    images::redirect(&mut objects, settings.images, &provider.label(), &pinned)
        .map_err(fault(IMAGE_ERROR))?;
    for object in &mut objects {
        if object.is(CRD) {
            object.set(&["metadata", "labels", "auth.cattle.io/cluster-indexed"], "true");
        }
        // Kubernetes fills these in.
        if object.is(CLUSTER_ROLE) && !object.value["aggregationRule"].is_null() {
            object.set(&["rules"], Value::Null);
        }
    }
    let certificates =
        certificates::convert(&mut objects, settings.issuer).map_err(fault(CUSTOMIZATION_ERROR))?;
    Ok(Rendered { objects: objects.into_iter().map(|object| object.value).collect(), certificates })
}

/// Sets every `caBundle` of a webhook configuration, CRD or APIService to `ca`, which is PEM.
pub(crate) fn trust(object: &mut Value, ca: &str) {
    certificates::trust(object, ca);
}

/// Adds the labels by which clusterctl knows a provider's objects, and the owner of the namespaced ones.
fn mark(objects: &mut [Object], provider: &Provider) {
    let (label, owner) = (provider.label(), provider.owner_reference());
    for object in objects {
        object.set(&["metadata", "labels", "clusterctl.cluster.x-k8s.io"], "");
        object.set(&["metadata", "labels", "cluster.x-k8s.io/provider"], label.as_str());
        if !object.namespace().is_empty() {
            let others = json::owners(&object.value)
                .iter()
                .filter(|other| other["kind"] != owner["kind"] || other["name"] != owner["name"]);
            let owners: Value = others.chain([&owner]).cloned().collect();
            object.set(&["metadata", "ownerReferences"], owners);
        }
    }
}
