//! What the operator lets a provider do. Pure.

use fleetwright_apply::json::{items, text};
use fleetwright_runtime::guards::Guards;
use serde_json::Value;

use crate::{
    config::RANCHER_NAMESPACE,
    provider::{Fault, Provider},
};

const NOT_ALLOWED: &str = "NamespaceNotAllowed";
const CROSSES: &str = "CrossNamespaceReference";

/// Whether the stored status holds one of the refusals that are made here.
pub(crate) fn was_refused(object: &Value) -> bool {
    items(&object["status"]["conditions"])
        .iter()
        .any(|it| [NOT_ALLOWED, CROSSES].contains(&text(&it["reason"])))
}

/// For a provider outside `--capi-provider-namespaces`. `is_held` if it is being deleted and has our finalizer.
pub(crate) fn not_honoured(namespace: &str, is_held: bool) -> Fault {
    let advice = if is_held {
        "add it there to have the provider removed, or remove the finalizer to leave its cluster-wide objects behind"
    } else {
        "create the provider in one that is, or add this one"
    };
    let message = format!(
        "namespace {namespace} is not in --capi-provider-namespaces, so nothing is installed, changed or deleted; {advice}"
    );
    Fault::new(NOT_ALLOWED, message)
}

/// The config Secret and the ConfigMaps of `fetchConfig` are always in the provider's namespace.
pub(crate) fn check_references(guards: &Guards, provider: &Provider) -> Result<(), Fault> {
    let (spec, home) = (provider.spec(), provider.key.namespace());
    let [display_name, reference] = ["rancherCloudCredential", "rancherCloudCredentialNamespaceName"]
        .map(|field| text(&spec["credentials"][field]));
    let credential = match reference.split_once(':') {
        Some((namespace, _)) => namespace,
        None if display_name.is_empty() => "",
        None => RANCHER_NAMESPACE,
    };
    let named = [
        ("spec.credentials names a Secret", credential),
        ("spec.additionalManifests names a ConfigMap", text(&spec["additionalManifests"]["namespace"])),
    ];
    named.into_iter().filter(|(_, namespace)| !namespace.is_empty()).try_for_each(|(what, namespace)| {
        let refuse = |why| Fault::new(CROSSES, format!("{what} of {namespace:?}, {why}"));
        guards.check_reference(home, namespace).map_err(refuse)
    })
}
