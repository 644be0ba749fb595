//! The infrastructure providers' templates for machines.
//!
//! Hundreds of control planes may share one, and each makes its Cluster an owner of it. So a template
//! is held once for all, and a new owner wakes nobody.

use std::{collections::HashMap, sync::Arc};

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    controller::Hub,
    runner::Failure,
    watch::{Aside, Cache, Cause, Source, Update},
};
use parking_lot::Mutex;
use serde_json::{Value, json, value::RawValue};

use super::{pass::Pass, plan::Wait};
use crate::capi::Reference;

type Listener = Arc<dyn Fn(&Key) + Send + Sync>;

/// A cache for each kind that a control plane has named.
pub(super) struct Templates {
    hub: Arc<Hub>,
    changed: Listener,
    kinds: Mutex<HashMap<Arc<Resource>, Arc<Cache<Stored>>>>,
}

#[derive(PartialEq)]
struct Stored {
    /// Its `spec.template`, as JSON.
    body: Box<str>,
    /// Each by its UID.
    owners: HashMap<Box<str>, Aside<Box<RawValue>>>,
    version: Aside<String>,
}

/// One that Machines can be made from.
#[derive(Clone)]
pub(super) struct Template {
    pub(super) resource: Arc<Resource>,
    pub(super) key: Key,
    /// The kind that is made from it.
    pub(super) product: Arc<Resource>,
    stored: Arc<Stored>,
    cache: Arc<Cache<Stored>>,
}

impl Stored {
    fn read(raw: &RawObject) -> Option<Self> {
        let object: Value = raw.parse().ok()?;
        let owner =
            |it: &Value| Some((text(&it["uid"]).into(), Aside(serde_json::value::to_raw_value(it).ok()?)));
        Some(Self {
            body: object["spec"]["template"].to_string().as_str().into(),
            owners: json::owners(&object).iter().filter_map(owner).collect(),
            version: Aside(raw.version().to_owned()),
        })
    }
}

impl Templates {
    /// `changed` hears of each template that comes, goes, changes or loses an owner.
    pub(super) fn new(hub: Arc<Hub>, changed: impl Fn(&Key) + Send + Sync + 'static) -> Self {
        Self { hub, changed: Arc::new(changed), kinds: Mutex::default() }
    }

    fn of_kind(&self, resource: &Arc<Resource>) -> Arc<Cache<Stored>> {
        let watch = || {
            let (cluster, namespaces, changed) =
                (&self.hub.cluster, &self.hub.namespaces, self.changed.clone());
            let listener = move |Update { key, before, after, cause }: Update<'_, Stored>| {
                let is_same = before.zip(after).is_some_and(|(before, after)| {
                    before.body == after.body
                        && before.owners.keys().all(|uid| after.owners.contains_key(uid))
                });
                if !is_same && cause != Cause::Written {
                    changed(key);
                }
            };
            let source = Source { cluster, namespaces, resource, query: Query::all() };
            Arc::new(Cache::new(&source, Stored::read, listener))
        };
        self.kinds.lock().entry(resource.clone()).or_insert_with(watch).clone()
    }
}

impl Template {
    /// Its `spec.template`, as JSON.
    pub(super) fn body(&self) -> &str {
        &self.stored.body
    }

    pub(super) fn has_owner(&self, uid: &str) -> bool {
        self.stored.owners.contains_key(uid)
    }

    /// It replaces an earlier object of the same kind and name.
    pub(super) async fn add_owner(&self, owner: Value) -> Result<RawObject, ApiError> {
        let others =
            self.stored.owners.values().filter_map(|it| serde_json::from_str::<Value>(it.0.get()).ok());
        let mut owners: Vec<_> =
            others.filter(|it| it["kind"] != owner["kind"] || it["name"] != owner["name"]).collect();
        owners.push(owner);
        owners.sort_by(|a, b| text(&a["name"]).cmp(text(&b["name"])));
        self.cache
            .patch(&self.key, &self.stored.version.0, json!({"metadata": {"ownerReferences": owners}}))
            .await
    }
}

impl Pass<'_> {
    pub(super) async fn template(&mut self) -> Result<Template, Wait> {
        let reason = if self.roster.owned.is_empty() { "FailedInitialization" } else { "FailedScaleUp" };
        let missing = |message: String| Wait::warning(reason, message);
        let reference = (self.control_plane.template()).ok_or_else(|| {
            missing("spec.machineTemplate.spec.infrastructureRef names no template".to_owned())
        })?;
        let what = format!("{} {}", reference.kind, reference.name);
        match self.read_template(&reference).await {
            Ok(found) => found.map_err(|why| missing(format!("no Machine can be made from {what}: {why}"))),
            Err(error) => {
                let message = format!("cannot read {what}: {error}");
                self.fail(Failure::Transient(message.clone()));
                Err(missing(message))
            }
        }
    }

    async fn read_template(
        &self,
        Reference { group, kind, name }: &Reference,
    ) -> Result<Result<Template, String>, ApiError> {
        let unserved = |kind: &str| {
            Ok(Err(format!(
                "no CRD with a Cluster API contract label serves {kind}.{group}; install its provider"
            )))
        };
        let Some(product) = kind.strip_suffix("Template").filter(|it| !it.is_empty()) else {
            return Ok(Err("it is not a template".to_owned()));
        };
        let Some(resource) = self.all.provider_kinds.resolve(group, kind).await? else {
            return unserved(kind);
        };
        let Some(product) = self.all.provider_kinds.resolve(group, product).await? else {
            return unserved(product);
        };
        let key = self.control_plane.meta.beside(name);
        let cache = self.all.templates.of_kind(&resource);
        cache.progress().settled(key.namespace()).await?;
        Ok(match cache.get(&key) {
            None => Err(format!("it does not exist in namespace {}; create it", key.namespace())),
            Some(stored) if !stored.body.starts_with('{') => Err("it has no spec.template".to_owned()),
            Some(stored) => Ok(Template { resource, key, product, stored, cache }),
        })
    }
}
