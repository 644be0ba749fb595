//! The controller, which decides whose token is to be void.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apis::resources::names;
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    events::{Recorder, Subject},
    links::{Links, Topic},
    runner::{Failure, Next, Priority, Queue, Reconciler},
    watch::{Cache, Source},
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::{CONSIDER, TOKEN_INVALIDATOR, admission};

const ACCOUNT: &str = "kubernetes.io/service-account.name";
/// On an account whose static tokens stay.
const SKIP: &str = "token-invalidator.resources.gardener.cloud/skip";
/// An API server calls a webhook only a moment after it was registered, and nothing says when. So a write
/// that went past it is repeated after each of these.
const REPEATS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(30)];

/// A Secret that names an account.
#[derive(PartialEq)]
pub(super) struct StaticToken {
    account: Key,
    uid: String,
    version: String,
    has_purpose: bool,
    is_considered: bool,
}

impl StaticToken {
    pub(super) fn read(object: &RawObject) -> Option<Self> {
        let secret: Value = object.parse().ok()?;
        let account = Some(json::annotation(&secret, ACCOUNT)).filter(|name| !name.is_empty())?;
        Some(Self {
            account: Key::new(object.key().namespace(), account),
            uid: object.uid().to_owned(),
            version: object.version().to_owned(),
            has_purpose: has_label(&secret, names::PURPOSE),
            is_considered: has_label(&secret, CONSIDER),
        })
    }
}

/// Whether an account is to have no static token.
pub(super) fn wants_none(account: &Value) -> bool {
    account["automountServiceAccountToken"] == false && !has_label(account, SKIP)
}

fn has_label(object: &Value, key: &str) -> bool {
    !object["metadata"]["labels"][key].is_null()
}

pub(super) struct Invalidator {
    pub(super) cluster: Cluster,
    /// Only on the hub.
    pub(super) events: Option<Recorder>,
    pub(super) queue: Queue,
    pub(super) secrets: Cache<StaticToken>,
    /// Those whose token does not follow their labels, because a write went past the webhook.
    pub(super) out_of_step: Cache<()>,
    /// Of each, whether it [`wants_none`].
    pub(super) accounts: Cache<bool>,
    pub(super) links: Arc<Links>,
    pub(super) waits: Mutex<HashMap<Key, Wait>>,
}

/// What one Secret waits for.
pub(super) enum Wait {
    /// The end of a pod that mounts it. Watching only that one costs less than a cache of all pods.
    Pod { _watch: Box<Cache<String>> },
    /// The webhook, which this many writes have gone past.
    Webhook { missed: usize },
}

impl Reconciler for Invalidator {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let secret = self.secrets.get(key);
        self.links.set(key, secret.iter().map(|secret| Topic::of(&secret.account)));
        // An account that appears later wakes its Secrets.
        let Some((wants_none, secret)) = secret.and_then(|it| Some((*self.accounts.get(&it.account)?, it)))
        else {
            self.waits.lock().remove(key);
            return Ok(Next::OnChange);
        };
        let missed = match self.waits.lock().get(key) {
            Some(Wait::Webhook { missed }) => *missed,
            _ => 0,
        };

        let mut labels = Map::new();
        if !secret.has_purpose {
            labels.insert(names::PURPOSE.to_owned(), TOKEN_INVALIDATOR.name.into());
        }
        let mut wait = None;
        if secret.is_considered && !wants_none {
            labels.insert(CONSIDER.to_owned(), Value::Null);
        } else if !secret.is_considered && wants_none {
            wait = self.wait_for_pod(key, &secret).await?;
            if wait.is_none() {
                self.confirm(&secret.account).await?;
                labels.insert(CONSIDER.to_owned(), "true".into());
            }
        }

        let mut next = Next::OnChange;
        let is_due = !labels.is_empty() || missed > 0 || self.out_of_step.get(key).is_some();
        if is_due && !self.write(key, &secret, labels).await? && wait.is_none() {
            if let Some(delay) = REPEATS.get(missed) {
                (wait, next) = (Some(Wait::Webhook { missed: missed + 1 }), Next::After(*delay));
            } else {
                let message = "its token does not follow its labels, since the API server does not call the \
                    webhook for it; see the selectors in the manager's MutatingWebhookConfiguration";
                tracing::warn!("{message}");
                self.tell(key, &secret, |events, subject| {
                    events.warning(subject, "WebhookNotCalled", message)
                });
            }
        }
        let mut waits = self.waits.lock();
        match wait {
            Some(wait) => waits.insert(key.clone(), wait),
            None => waits.remove(key),
        };
        Ok(next)
    }
}

impl Invalidator {
    /// Says whether the token then is as the webhook would have left it.
    async fn write(
        &self,
        key: &Key,
        secret: &StaticToken,
        labels: Map<String, Value>,
    ) -> Result<bool, ApiError> {
        if let Some(value) = labels.get(CONSIDER) {
            tracing::info!("{} the static token", if value.is_null() { "restoring" } else { "invalidating" });
        }
        let patch = json!({"metadata": {"labels": labels}});
        let mut written: Value = self.secrets.patch(key, &secret.version, patch).await?.parse()?;
        Ok(json::label(&written, names::PURPOSE) != TOKEN_INVALIDATOR.name
            || !admission::mutate(&mut written))
    }

    /// A token is lost for good, so the cache's word is not enough.
    async fn confirm(&self, account: &Key) -> Result<(), Failure> {
        let live =
            self.cluster.rest().get(&Resource::service_accounts(), account).await?.ok_or(Failure::Stale)?;
        if wants_none(&live.parse()?) { Ok(()) } else { Err(Failure::Stale) }
    }

    /// `None` if no pod mounts the Secret.
    async fn wait_for_pod(&self, key: &Key, secret: &StaticToken) -> Result<Option<Wait>, Failure> {
        let (pods, mut user) = (Resource::pods(), None);
        let each = |pod: RawObject| {
            if user.is_none() && mounts(&pod.parse()?, key.name()) {
                user = Some(pod);
            }
            Ok(())
        };
        let failed = |error| Failure::Transient(format!("cannot tell which pods mount the Secret: {error}"));
        self.cluster.rest().list(&pods, key.namespace(), &Query::all(), each).await.map_err(failed)?;
        let Some(user) = user else { return Ok(None) };

        let (pod, namespaces) = (user.key(), &Namespaces::only([key.namespace()]));
        let query = Query::all().named(pod.name()).metadata_only();
        let (queue, waiting) = (self.queue.clone(), key.clone());
        // A pod's volumes cannot change, so only its end is news.
        let watch = Cache::new(
            &Source { cluster: &self.cluster, resource: &pods, namespaces, query },
            |pod| Some(pod.uid().to_owned()),
            move |update| {
                if update.before.is_some() {
                    queue.add(&waiting, Priority::Fresh);
                }
            },
        );
        watch.progress().settled("").await.map_err(failed)?;
        if watch.get(&pod).is_none_or(|uid| *uid != user.uid()) {
            return Err(Failure::Stale);
        }
        let message = format!("its token stays valid while Pod {} mounts it; replace that pod", pod.name());
        tracing::info!("{message}");
        self.tell(key, secret, |events, subject| events.normal(subject, "TokenInUse", &message));
        Ok(Some(Wait::Pod { _watch: Box::new(watch) }))
    }

    fn tell(&self, key: &Key, secret: &StaticToken, record: impl FnOnce(&Recorder, &Subject<'_>)) {
        if let Some(events) = &self.events {
            record(events, &Subject { resource: &Resource::secrets(), key, uid: &secret.uid });
        }
    }
}

fn mounts(pod: &Value, secret: &str) -> bool {
    json::items(&pod["spec"]["volumes"]).iter().any(|volume| volume["secret"]["secretName"] == secret)
}
