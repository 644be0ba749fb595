//! Conversion webhooks: answering them, and making the API server ask us.

mod pointer;
mod review;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub(crate) use pointer::{Pointer, Pointing};
pub(crate) use review::routes;

use crate::controller::Definition;

const PATH: &str = "/convert";

/// The CRDs of a controller whose versions it converts.
pub(crate) fn converted_crds(definition: &Definition) -> Vec<CustomResourceDefinition> {
    let mut crds = definition.convert.map(|_| (definition.crds)()).unwrap_or_default();
    crds.retain(|crd| {
        crd.spec.conversion.as_ref().is_some_and(|conversion| conversion.strategy == "Webhook")
    });
    crds
}
