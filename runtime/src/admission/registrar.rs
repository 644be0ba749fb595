//! Keeps one webhook configuration filled with the webhooks that this instance may serve.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use super::{
    Phase, Webhook,
    configuration::{Configuration, entry},
};
use crate::{
    Key,
    client::{ApiError, Query},
    cluster::{Cluster, Namespaces},
    controller::PART_OF,
    crds::InstalledCrds,
    watch::{Cache, Source},
    webhook::pointing::{Address, Attempt, Pointer, Pointing},
};

/// A webhook, and what its controller needs before the API server may call it.
pub(crate) struct Offer {
    name: String,
    path: String,
    entry: Value,
    crds: Vec<String>,
    take_over: bool,
}

impl Offer {
    pub(crate) fn new(webhook: &Webhook, watched: &Namespaces, crds: Vec<String>, take_over: bool) -> Self {
        let Webhook { name, path, .. } = webhook;
        Self { name: name.clone(), path: path.clone(), entry: entry(webhook, watched), crds, take_over }
    }

    /// Until the CRDs are this instance's, another program may be judging their objects.
    fn stands(&self, installed: &InstalledCrds, instance: &str) -> bool {
        self.crds.iter().all(|name| {
            installed.get(name).is_some_and(|crd| {
                (crd.is_ours() || self.take_over) && crd.served_by.as_ref().is_none_or(|id| id == instance)
            })
        })
    }

    /// Keeps the fields of `live` that we do not set, such as `matchConditions`.
    fn over(&self, live: Option<&Value>, address: &Address, attempt: &Attempt) -> Value {
        let injected =
            live.and_then(|live| serde_json::from_value(live["clientConfig"]["caBundle"].clone()).ok());
        let client = address.client_config(&self.path, attempt.ca_bundle(injected.flatten()));
        let fields = live.into_iter().chain([&self.entry]).filter_map(Value::as_object).flatten();
        let fields = fields.map(|(key, value)| (key.as_str(), value.clone()));
        fields.chain([("clientConfig", json!(client))]).collect()
    }
}

pub(crate) struct Registrar {
    /// Its writes are not fenced.
    cluster: Cluster,
    phase: Phase,
    address: Address,
    key: Key,
    may_create: bool,
    offers: Vec<Offer>,
    /// Which of them stood at the last look.
    standing: Vec<bool>,
    has_named_rival: bool,
    cache: Cache<Configuration>,
    changed: Arc<Notify>,
    installed: Arc<InstalledCrds>,
    crds_changed: watch::Receiver<()>,
}

impl Registrar {
    pub(crate) fn new(
        cluster: Cluster,
        phase: Phase,
        address: Address,
        key: Key,
        may_create: bool,
        offers: Vec<Offer>,
        installed: Arc<InstalledCrds>,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        let (query, notify) = (Query::all().named(key.name()), changed.clone());
        let source =
            Source { cluster: &cluster, resource: &phase.resource(), namespaces: &Namespaces::all(), query };
        Self {
            cache: Cache::new(&source, Configuration::read, move |_| notify.notify_one()),
            crds_changed: installed.changes(),
            standing: Vec::new(),
            has_named_rival: false,
            cluster,
            phase,
            address,
            key,
            may_create,
            offers,
            changed,
            installed,
        }
    }

    fn subject(&self) -> String {
        format!("{} {}", self.phase.resource().kind(), self.key.name())
    }

    fn wanted(&mut self, live: Option<&Configuration>, attempt: &mut Attempt) -> Vec<Value> {
        let instance = self.address.id();
        let standing = self.offers.iter().map(|offer| offer.stands(&self.installed, &instance)).collect();
        if std::mem::replace(&mut self.standing, standing) != self.standing {
            attempt.start_afresh();
        }
        let offers = self.offers.iter().zip(&self.standing).filter(|(_, stands)| **stands);
        let over =
            |offer: &Offer| offer.over(live.and_then(|live| live.entry(&offer.name)), &self.address, attempt);
        offers.map(|(offer, _)| over(offer)).collect()
    }

    /// Some platforms add selectors to every webhook, so only a missing one stops a controller.
    fn give_way(&mut self, live: Option<&Configuration>, wanted: &[Value]) -> Pointing {
        let what = match live {
            Some(live) => format!("field manager {:?} to stop changing {}", live.last_writer, self.subject()),
            None => format!("whatever keeps deleting {} to stop", self.subject()),
        };
        let is_live = |entry: &Value| entry["name"].as_str().and_then(|name| live?.entry(name)).is_some();
        if !wanted.iter().all(is_live) {
            return Pointing::Blocked(what);
        }
        if !std::mem::replace(&mut self.has_named_rival, true) {
            tracing::warn!("waiting for {what}; until then it is repaired once a minute");
        }
        Pointing::Done
    }

    async fn write(&self, live: Option<&Configuration>, webhooks: Vec<Value>) -> Result<(), ApiError> {
        let resource = self.phase.resource();
        match live {
            Some(live) => self.cache.patch(&self.key, &live.version, json!({ "webhooks": webhooks })).await?,
            None => {
                let configuration = json!({
                    "apiVersion": resource.api_version(),
                    "kind": resource.kind(),
                    "metadata": { "name": self.key.name(), "labels": { PART_OF.0: PART_OF.1 } },
                    "webhooks": webhooks,
                });
                self.cache.create(&self.key, &configuration).await?
            }
        };
        tracing::info!(name = self.key.name(), "registered the webhooks of {}", resource.kind());
        Ok(())
    }
}

impl Pointer for Registrar {
    fn goal(&self) -> String {
        format!("its webhooks into {}", self.subject())
    }

    async fn changed(&mut self) {
        tokio::select! {
            () = self.changed.notified() => {}
            Ok(()) = self.crds_changed.changed() => {}
        }
    }

    async fn sync(&mut self, attempt: &mut Attempt) -> Result<Pointing, ApiError> {
        self.installed.progress().settled("").await?;
        self.cache.progress().settled("").await?;
        let live = self.cache.get(&self.key);
        let live = live.as_deref();
        let wanted = self.wanted(live, attempt);
        if wanted.is_empty() {
            if let Some(live) = live.filter(|_| attempt.may_write) {
                live.clear(self.cluster.rest(), self.phase, &self.key).await?;
            }
            return Ok(Pointing::Done);
        }
        let blocked = |why: &str| Pointing::Blocked(format!("{}{why}", self.subject()));
        match live {
            None if !self.may_create => {
                return Ok(blocked(
                    ", which is missing; restore it with `helm upgrade`, or pass --webhook-create-configurations",
                ));
            }
            Some(live) if !live.is_ours => {
                return Ok(blocked(", which someone else made; delete it, or choose another --instance"));
            }
            _ => {}
        }
        let pointing = if wanted.iter().all(|entry| entry["clientConfig"].get("caBundle").is_some()) {
            Pointing::Done
        } else {
            blocked(" to have a CA; add ca.crt to the folder of --webhook-cert-path")
        };
        if !attempt.may_write || live.is_some_and(|live| live.webhooks == wanted) {
            return Ok(pointing);
        }
        if attempt.gives_way(self.key.name()) {
            return Ok(self.give_way(live, &wanted));
        }
        self.write(live, wanted).await?;
        attempt.wrote(self.key.name());
        self.has_named_rival = false;
        Ok(pointing)
    }
}
