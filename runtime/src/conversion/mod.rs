//! Conversion webhooks: answering them, and making the API server ask us.

mod pointer;
mod review;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, WebhookClientConfig,
};
pub(crate) use pointer::CrdPointer;
#[cfg(feature = "fuzzing")]
pub(crate) use review::answer_with_no_kinds;
pub(crate) use review::routes;

use crate::{controller::Definition, webhook::pointing::url_under};

const PATH: &str = "/convert";

/// The CRDs of a controller whose versions it converts.
pub(crate) fn converted_crds(definition: &Definition) -> Vec<CustomResourceDefinition> {
    let mut crds = definition.convert.map(|_| (definition.crds)()).unwrap_or_default();
    crds.retain(|crd| {
        crd.spec.conversion.as_ref().is_some_and(|conversion| conversion.strategy == "Webhook")
    });
    crds
}

/// Makes a CRD that has a conversion webhook name it by `--webhook-url` rather than by a Service.
pub fn address_by_url(crd: &mut CustomResourceDefinition, url: &http::Uri) {
    if let Some(webhook) = crd.spec.conversion.as_mut().and_then(|conversion| conversion.webhook.as_mut()) {
        webhook.client_config =
            Some(WebhookClientConfig { url: Some(url_under(url, PATH)), ..Default::default() });
    }
}
