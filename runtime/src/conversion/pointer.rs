//! Points one controller's converted CRDs at this instance.
//!
//! Any replica does so when it starts, since a leader may need conversion to get going. Afterwards
//! only the leader does, so that two replicas with different settings do not take turns.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{
    ByteString,
    apiextensions_apiserver::pkg::apis::apiextensions::v1::{
        CustomResourceConversion, ServiceReference, WebhookClientConfig,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep},
};

use super::{PATH, url_under};
use crate::{
    FIELD_MANAGER, Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    controller::PART_OF,
    leader::Role,
    watch::{Cache, Source},
    webhook::Serving,
};

/// Names the instance that converts a CRD, as `<namespace>/<instance>`.
const SERVED_BY: &str = "fleetwright.dev/served-by";
const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];
const RETRY: Duration = Duration::from_secs(2);
/// So many repairs in a row, each within `CALM` of the last, mean that somebody undoes them.
const FIGHT: u32 = 5;
const CALM: Duration = Duration::from_secs(60);

/// Whether a controller's CRDs can be converted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pointing {
    /// The first attempt has not ended.
    Pending,
    /// They can, or the leader is about to see to it.
    Done,
    /// What the controller must wait for.
    Blocked(String),
}

/// What is cached of a CRD.
#[derive(PartialEq)]
struct Crd {
    version: String,
    is_ours: bool,
    served_by: Option<String>,
    /// `None` unless it has a webhook that speaks our versions of the review.
    client: Option<WebhookClientConfig>,
    /// Who else last wrote its spec.
    last_writer: Option<String>,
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
        let writers = metadata.managed_fields.into_iter().flatten();
        let last_writer = writers
            .filter(|entry| entry.subresource.is_none() && entry.manager.as_deref() != Some(FIELD_MANAGER))
            .max_by_key(|entry| entry.time.clone());
        let webhook = spec.conversion.and_then(|conversion| conversion.webhook);
        Some(Self {
            version: object.version().to_owned(),
            is_ours: metadata.labels.unwrap_or_default().get(PART_OF.0).is_some_and(|of| of == PART_OF.1),
            served_by: metadata.annotations.unwrap_or_default().remove(SERVED_BY),
            client: webhook
                .filter(|webhook| webhook.conversion_review_versions == REVIEW_VERSIONS)
                .and_then(|webhook| webhook.client_config),
            last_writer: last_writer.and_then(|entry| entry.manager),
        })
    }
}

pub(crate) struct Pointer {
    /// Their writes are not fenced.
    crds: BTreeMap<String, Cache<Crd>>,
    changed: Arc<Notify>,
    take_over: bool,
    instance: String,
    address: WebhookClientConfig,
    /// For each CRD, when we last wrote it, and how often in a row.
    repairs: BTreeMap<String, (Instant, u32)>,
}

impl Pointer {
    pub(crate) fn new(
        cluster: &Cluster,
        crds: Vec<String>,
        take_over: bool,
        instance: &Key,
        url: Option<&http::Uri>,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        // A watch for each, because all CRDs in full would be many megabytes.
        let watch = |name: String| {
            let (query, notify) = (Query::all().named(&name), changed.clone());
            let source =
                Source { cluster, resource: &Resource::crds(), namespaces: &Namespaces::all(), query };
            (name, Cache::new(&source, Crd::read, move |_| notify.notify_one()))
        };
        let address = WebhookClientConfig {
            url: url.map(url_under),
            service: url.is_none().then(|| ServiceReference {
                namespace: instance.namespace().to_owned(),
                name: format!("{}-webhook", instance.name()),
                path: Some(PATH.to_owned()),
                port: Some(443),
            }),
            ca_bundle: None,
        };
        Self {
            crds: crds.into_iter().map(watch).collect(),
            changed,
            take_over,
            instance: format!("{}/{}", instance.namespace(), instance.name()),
            address,
            repairs: BTreeMap::new(),
        }
    }

    /// Runs for ever, and reports to `state`.
    pub(crate) async fn run(
        mut self,
        serving: Serving,
        mut role: watch::Receiver<Role>,
        state: watch::Sender<Pointing>,
    ) {
        let (mut authority, mut ca) = (serving.authority(), Vec::new());
        let (mut is_starting, mut last_error) = (true, String::new());
        loop {
            let _ = authority.wait_for(Option::is_some).await;
            let next = authority.borrow_and_update().clone().unwrap_or_default();
            if std::mem::replace(&mut ca, next) != ca {
                // Publishing a new CA is not a repair.
                self.repairs.clear();
            }
            let may_write = *role.borrow_and_update() != Role::Standby || is_starting;
            let result = self.sync(&ca, may_write).await;
            let retry = result.is_err() || self.repairs.values().any(is_fight);
            match result {
                Ok(pointing) => {
                    (is_starting, last_error) = (false, String::new());
                    state.send_if_modified(|state| std::mem::replace(state, pointing) != *state);
                }
                Err(error) if error.is_conflict() => {}
                // An outage stops no controller that is running.
                Err(error) if *state.borrow() == Pointing::Done && error.code() != Some(403) => {
                    if std::mem::replace(&mut last_error, error.to_string()) != last_error {
                        tracing::warn!("cannot check the conversion webhook of the CRDs: {error}");
                    }
                }
                Err(error) => {
                    state.send_replace(Pointing::Blocked(format!("its CRDs to convert through us: {error}")));
                }
            }
            tokio::select! {
                () = self.changed.notified() => {}
                Ok(()) = authority.changed() => {}
                Ok(()) = role.changed() => {}
                () = sleep(RETRY), if retry => {}
            }
        }
    }

    /// `ca` is empty if the certificate came without one.
    async fn sync(&mut self, ca: &[u8], may_write: bool) -> Result<Pointing, ApiError> {
        let mut found = Vec::new();
        for (name, cache) in &self.crds {
            cache.progress().settled("").await?;
            found.push((name.clone(), cache.get(&Key::new("", name))));
        }
        self.repairs.retain(|_, repairs| repairs.0.elapsed() < CALM * if is_fight(repairs) { 2 } else { 1 });
        let mut servers = found.iter().filter_map(|(_, crd)| crd.as_ref()?.served_by.as_ref());
        if let Some(other) = servers.find(|server| **server != self.instance) {
            let names = self.crds.keys().cloned().collect::<Vec<_>>().join(" ");
            return Ok(Pointing::Blocked(format!(
                "its CRDs, which instance {other:?} serves; to move them here, run \
                 `kubectl annotate --overwrite crd {names} {SERVED_BY}={}`",
                self.instance
            )));
        }

        let mut pointing = Pointing::Done;
        for (name, crd) in found {
            let Some(crd) = crd.filter(|crd| crd.is_ours || self.take_over) else {
                pointing = Pointing::Blocked(format!("CRD {name}"));
                continue;
            };
            // Without a CA of our own, something like cert-manager may inject one.
            let ca_bundle = match ca {
                [] => crd.client.as_ref().and_then(|client| client.ca_bundle.clone()),
                ca => Some(ByteString(ca.to_vec())),
            };
            if ca_bundle.is_none() {
                let what = format!("a CA for CRD {name}; add ca.crt to the folder of --webhook-cert-path");
                pointing = Pointing::Blocked(what);
            }
            let wanted = WebhookClientConfig { ca_bundle, ..self.address.clone() };
            if !may_write || (crd.served_by.is_some() && crd.client.as_ref() == Some(&wanted)) {
                continue;
            }
            if self.repairs.get(&name).is_some_and(|repairs| is_fight(repairs) && repairs.0.elapsed() < CALM)
            {
                pointing = Pointing::Blocked(format!(
                    "field manager {:?} to stop changing the conversion webhook of CRD {name}",
                    crd.last_writer.as_deref().unwrap_or("unknown")
                ));
                continue;
            }
            self.point(&name, &crd, wanted).await?;
        }
        Ok(pointing)
    }

    async fn point(&mut self, name: &str, crd: &Crd, wanted: WebhookClientConfig) -> Result<(), ApiError> {
        let WebhookClientConfig { ca_bundle, service, url } = wanted;
        let webhook = json!({
            "clientConfig": { "caBundle": ca_bundle, "service": service, "url": url },
            "conversionReviewVersions": REVIEW_VERSIONS,
        });
        let patch = json!({
            "metadata": {  "annotations": { SERVED_BY: self.instance } },
            "spec": { "conversion": { "strategy": "Webhook", "webhook": webhook } },
        });
        let key = Key::new("", name);
        let Some(cache) = self.crds.get(name) else { return Ok(()) };
        cache.patch(&key, &crd.version, patch).await?;
        tracing::info!(crd = name, "pointed the conversion webhook at this instance");
        let count = self.repairs.get(name).map_or(0, |(_, count)| *count);
        self.repairs.insert(name.to_owned(), (Instant::now(), count.saturating_add(1)));
        Ok(())
    }
}

fn is_fight((_, count): &(Instant, u32)) -> bool {
    *count >= FIGHT
}
