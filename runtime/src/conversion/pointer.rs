//! Points one controller's converted CRDs at this instance.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceConversion, WebhookClientConfig},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::PATH;
use crate::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    controller::PART_OF,
    crds::SERVED_BY,
    watch::{Cache, Source},
    webhook::pointing::{Address, Attempt, Pointer, Pointing, REVIEW_VERSIONS, last_writer},
};

/// What is cached of a CRD.
#[derive(PartialEq)]
struct Crd {
    version: String,
    is_ours: bool,
    served_by: Option<String>,
    /// `None` unless it has a webhook that speaks our versions of the review.
    client: Option<WebhookClientConfig>,
    last_writer: String,
}

impl Crd {
    fn read(object: &RawObject) -> Option<Self> {
        #[derive(Deserialize)]
        struct Whole {
            metadata: ObjectMeta,
            spec: Spec,
        }
        #[derive(Deserialize)]
        struct Spec {
            conversion: Option<CustomResourceConversion>,
        }
        let Whole { metadata, spec } = object.parse().ok()?;
        let webhook = spec.conversion.and_then(|conversion| conversion.webhook);
        Some(Self {
            version: object.version().to_owned(),
            last_writer: last_writer(&metadata),
            is_ours: metadata.labels.unwrap_or_default().get(PART_OF.0).is_some_and(|of| of == PART_OF.1),
            served_by: metadata.annotations.unwrap_or_default().remove(SERVED_BY),
            client: webhook
                .filter(|webhook| webhook.conversion_review_versions == REVIEW_VERSIONS)
                .and_then(|webhook| webhook.client_config),
        })
    }
}

pub(crate) struct CrdPointer {
    /// Their writes are not fenced.
    crds: BTreeMap<String, Cache<Crd>>,
    changed: Arc<Notify>,
    take_over: bool,
    address: Address,
}

impl CrdPointer {
    pub(crate) fn new(cluster: &Cluster, crds: Vec<String>, take_over: bool, address: Address) -> Self {
        let changed = Arc::new(Notify::new());
        // A watch for each, because all CRDs in full would be many megabytes.
        let watch = |name: String| {
            let (query, notify) = (Query::all().named(&name), changed.clone());
            let source =
                Source { cluster, resource: &Resource::crds(), namespaces: &Namespaces::all(), query };
            (name, Cache::new(&source, Crd::read, move |_| notify.notify_one()))
        };
        Self { crds: crds.into_iter().map(watch).collect(), changed, take_over, address }
    }
}

impl Pointer for CrdPointer {
    fn goal(&self) -> String {
        "its CRDs to convert through us".to_owned()
    }

    async fn changed(&mut self) {
        self.changed.notified().await;
    }

    async fn sync(&mut self, attempt: &mut Attempt) -> Result<Pointing, ApiError> {
        let (instance, mut found) = (self.address.id(), Vec::new());
        for (name, cache) in &self.crds {
            cache.progress().settled("").await?;
            found.push((name, cache, cache.get(&Key::new("", name))));
        }
        let mut servers = found.iter().filter_map(|(.., crd)| crd.as_ref()?.served_by.as_ref());
        if let Some(other) = servers.find(|server| **server != instance) {
            let names = self.crds.keys().cloned().collect::<Vec<_>>().join(" ");
            return Ok(Pointing::Blocked(format!(
                "its CRDs, which instance {other:?} serves; to move them here, run \
                 `kubectl annotate --overwrite crd {names} {SERVED_BY}={instance}`"
            )));
        }

        let mut pointing = Pointing::Done;
        for (name, cache, crd) in found {
            let Some(crd) = crd.filter(|crd| crd.is_ours || self.take_over) else {
                pointing = Pointing::Blocked(format!("CRD {name}"));
                continue;
            };
            let ca_bundle =
                attempt.ca_bundle(crd.client.as_ref().and_then(|client| client.ca_bundle.clone()));
            if ca_bundle.is_none() {
                let what = format!("a CA for CRD {name}; add ca.crt to the folder of --webhook-cert-path");
                pointing = Pointing::Blocked(what);
            }
            let wanted = self.address.client_config(PATH, ca_bundle);
            if !attempt.may_write || (crd.served_by.is_some() && crd.client.as_ref() == Some(&wanted)) {
                continue;
            }
            if attempt.gives_way(name) {
                pointing = Pointing::Blocked(format!(
                    "field manager {:?} to stop changing the conversion webhook of CRD {name}",
                    crd.last_writer
                ));
                continue;
            }
            cache.patch(&Key::new("", name), &crd.version, patch(&instance, wanted)).await?;
            tracing::info!(crd = name, "pointed the conversion webhook at this instance");
            attempt.wrote(name);
        }
        Ok(pointing)
    }
}

fn patch(instance: &str, WebhookClientConfig { ca_bundle, service, url }: WebhookClientConfig) -> Value {
    let webhook = json!({
        "clientConfig": { "caBundle": ca_bundle, "service": service, "url": url },
        "conversionReviewVersions": REVIEW_VERSIONS,
    });
    json!({
        "metadata": { "annotations": { SERVED_BY: instance } },
        "spec": { "conversion": { "strategy": "Webhook", "webhook": webhook } },
    })
}
