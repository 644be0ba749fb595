//! One pass over a source Secret: keep the token that is there, or issue one.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource, Rest, Write},
    clock,
    controller::Hub,
    events::Subject,
    fight::Repairs,
    links::{Links, digest},
    runner::{Failure, Next, Reconciler},
    token::request,
    watch::{Cache, Tracked, Tracker},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    Settings,
    destination::Destination,
    order::{INJECT_CA, Order, RENEW_AT},
    problem::Problem,
    secret::{BUNDLE, KUBECONFIG, Secret, TOKEN},
    token, topic,
};

pub(super) struct Requestor {
    pub(super) settings: Arc<Settings>,
    pub(super) hub: Arc<Hub>,
    pub(super) sources: Cache<Secret>,
    pub(super) accounts: Tracker,
    pub(super) targets: Tracker,
    pub(super) links: Arc<Links>,
    pub(super) memory: Mutex<HashMap<Key, Memory>>,
}

/// What is known of one source between passes. Losing it costs a TokenReview.
#[derive(Default)]
pub(super) struct Memory {
    tracked: Vec<Tracked>,
    /// A digest of the token that was last issued or reviewed, and of the source's version then.
    vouched: Option<u64>,
    issues: Option<Repairs>,
}

impl Reconciler for Requestor {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        let Some(source) = self.sources.get(key) else {
            self.links.set(key, []);
            self.memory.lock().remove(key);
            return Ok(Next::OnChange);
        };
        let pass = Pass { requestor: self, rest: self.settings.target.cluster.rest(), key, source: &source };
        pass.run().await.map(Next::After).map_err(|Problem { reason, failure }| {
            if !matches!(failure, Failure::Stale) {
                pass.warn(reason, &failure.to_string());
            }
            failure
        })
    }
}

struct Pass<'a> {
    requestor: &'a Requestor,
    /// Of the target cluster.
    rest: &'a Rest,
    key: &'a Key,
    source: &'a Secret,
}

impl Pass<'_> {
    /// Gives the time until the next pass.
    async fn run(&self) -> Result<Duration, Problem> {
        let order = self.order()?;
        self.follow(&order);
        let account = self.read(&Resource::service_accounts(), &order.account).await?;
        let target = self.read_target(&order).await?;
        let absent = Secret::default();
        let holder = if order.target.is_some() { target.as_ref().unwrap_or(&absent) } else { self.source };
        let place = order.target.as_ref().unwrap_or(self.key);
        let unusable = |why: String| {
            Problem::lasting(
                "InvalidKubeconfig",
                format!("cannot use key {KUBECONFIG} of Secret {place}: {why}"),
            )
        };
        let authority = self.requestor.settings.authority.as_deref().filter(|_| order.injects_ca);
        let destination = Destination::read(&holder.data, authority).map_err(unusable)?;

        if let (Some(held), Some(account), Some(renew_at)) =
            (destination.content().map_err(unusable)?, &account, order.renew_at)
            && let Some(time_left) = token::time_left(held, renew_at, Timestamp::now())
            && !(order.target.is_some() && self.source_has_token())
            && token::belongs_to(held, account.uid())
            && self.authenticates(held).await?
        {
            return Ok(time_left);
        }
        if let Some(pause) = self.pause(place, holder) {
            return Ok(pause);
        }

        self.confirm_source().await?;
        self.prepare_account(&order, account).await?;
        let granted =
            (request(self.rest, &order.account, order.lifetime, &self.requestor.settings.audiences).await)
                .map_err(|error| Problem::request(&format!("get a token for {}", order.account), &error))?;
        let mut data = destination.fill(&granted.token).map_err(unusable)?;
        if let Some(key) = &order.target {
            self.write_target(key, target.as_ref(), data).await?;
            // That write wakes us, even if the next one fails.
            self.count_issue();
            data = json!({TOKEN: null, KUBECONFIG: null});
            if order.injects_ca {
                data[BUNDLE] = Value::Null;
            }
        }
        let delay = token::renew_after(granted.lifetime, fastrand::f64());
        let written = self.write_source(data, delay).await?;
        if order.target.is_none() {
            self.count_issue();
        }
        self.remember(|memory| memory.vouched = Some(digest((granted.token.as_str(), written.version()))));
        tracing::info!("issued a token for ServiceAccount {} into Secret {place}", order.account);
        Ok(delay)
    }

    fn order(&self) -> Result<Order, Problem> {
        let Settings { target, authority, .. } = &*self.requestor.settings;
        let mut order = Order::read(&self.source.annotations, &target.namespaces)
            .map_err(|why| Problem::lasting("InvalidAnnotation", why))?;
        let target_secret = order.target.iter().map(|key| ("Secret", key));
        for (kind, key) in target_secret.chain([("ServiceAccount", &order.account)]) {
            self.requestor.hub.guards.check_reference(self.key.namespace(), key.namespace()).map_err(
                |why| {
                    Problem::lasting(
                        "CrossNamespaceReference",
                        format!("its annotations name {kind} {key}, {why}"),
                    )
                },
            )?;
        }
        // Otherwise the token would be taken out as soon as it was put in.
        order.target.take_if(|key| key == self.key && target.cluster.is(&self.requestor.hub.cluster));
        order.warnings.iter().for_each(|warning| self.warn("InvalidAnnotation", warning));
        if order.injects_ca && authority.is_none() {
            let fix = "give the manager's kubeconfig for the target cluster a CA";
            self.warn("NoAuthority", &format!("annotation {INJECT_CA} has nothing to inject; {fix}"));
        }
        Ok(order)
    }

    /// Comes before the reads, so that no later change is missed.
    fn follow(&self, order: &Order) {
        let Requestor { accounts, targets, links, .. } = self.requestor;
        let target = order.target.iter();
        let topics = target.clone().map(|key| topic(&Resource::secrets(), key));
        links.set(self.key, topics.chain([topic(&Resource::service_accounts(), &order.account)]));
        let tracked = target.map(|key| targets.track(key)).chain([accounts.track(&order.account)]).collect();
        self.remember(|memory| memory.tracked = tracked);
    }

    async fn read(&self, resource: &Resource, key: &Key) -> Result<Option<RawObject>, Problem> {
        let read = self.rest.get(resource, key).await;
        read.map_err(|error| Problem::request(&format!("read {} {key}", resource.kind()), &error))
    }

    async fn read_target(&self, order: &Order) -> Result<Option<Secret>, Problem> {
        let Some(key) = &order.target else { return Ok(None) };
        let read = self.read(&Resource::secrets(), key).await?.as_ref().map(Secret::read).transpose();
        read.map_err(|error| Problem::request(&format!("read Secret {key}"), &error))
    }

    /// With a target, that is a move that was cut short.
    fn source_has_token(&self) -> bool {
        Destination::read(&self.source.data, None)
            .is_ok_and(|it| it.content().ok().flatten().and_then(token::claims).is_some())
    }

    /// Whoever revokes a token deletes the source and then the account, and we may hear of the account first.
    async fn confirm_source(&self) -> Result<(), Problem> {
        let (query, mut is_current) = (Query::all().named(self.key.name()).metadata_only(), false);
        let each = |live: RawObject| {
            is_current = live.version() == self.source.version;
            Ok(())
        };
        // As a list, which needs no right beyond those of the watch.
        (self
            .requestor
            .hub
            .cluster
            .rest()
            .list(&Resource::secrets(), self.key.namespace(), &query, each)
            .await)
            .map_err(|error| Problem::request(&format!("read Secret {}", self.key), &error))?;
        if is_current { Ok(()) } else { Err(Problem::stale()) }
    }

    async fn authenticates(&self, held: &str) -> Result<bool, Problem> {
        let state = Some(digest((held, self.source.version.as_str())));
        if self.remember(|memory| memory.vouched == state) {
            return Ok(true);
        }
        let is_good = (token::authenticates(self.rest, held, &self.requestor.settings.audiences).await)
            .map_err(|error| {
                Problem::request("have the token reviewed, so it stays until it is due", &error)
            })?;
        self.remember(|memory| memory.vouched = state.filter(|_| is_good));
        Ok(is_good)
    }

    fn count_issue(&self) {
        let now = Instant::now();
        self.remember(|memory| memory.issues.get_or_insert_with(|| Repairs::new(now)).record(now));
    }

    /// How long to hold back, if our tokens keep being undone.
    fn pause(&self, place: &Key, holder: &Secret) -> Option<Duration> {
        let pause = self.remember(|memory| memory.issues.as_ref()?.pause(Instant::now()))?;
        let suspects = match holder.writers.as_slice() {
            [] => String::new(),
            writers => format!(" (its other writers: {})", writers.join(", ")),
        };
        let message = format!(
            "the token in Secret {place} keeps being undone, so it is issued ever more slowly; stop what edits \
             that Secret{suspects} or deletes the account, and give each source its own target; in a \
             bundle, name the key in annotation fleetwright.dev/ignore-fields"
        );
        self.warn("Contested", &message);
        Some(pause)
    }

    /// Only done for a new token, so that we never fight another owner of the account.
    async fn prepare_account(&self, order: &Order, live: Option<RawObject>) -> Result<(), Problem> {
        let (accounts, key) = (Resource::service_accounts(), &order.account);
        let failed = |error| Problem::request(&format!("write ServiceAccount {key}"), &error);
        let Some(live) = live else {
            let account = json!({
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"namespace": key.namespace(), "name": key.name(), "labels": order.labels},
                "automountServiceAccountToken": false,
            });
            return self.rest.create(&accounts, key, &account, Write::Store).await.map(drop).map_err(failed);
        };
        let account: Value = live.parse().map_err(failed)?;
        if !account["metadata"]["deletionTimestamp"].is_null() {
            let message = format!("ServiceAccount {key} is being deleted; it is made anew once it has gone");
            return Err(Problem::lasting("AccountTerminating", message));
        }
        let Some(mut patch) = account_patch(&account, order) else { return Ok(()) };
        patch["metadata"]["resourceVersion"] = live.version().into();
        self.rest.patch(&accounts, key, &patch).await.map(drop).map_err(failed)
    }

    async fn write_target(&self, key: &Key, live: Option<&Secret>, data: Value) -> Result<(), Problem> {
        let secrets = Resource::secrets();
        let written = if let Some(live) = live {
            let patch = json!({"metadata": {"resourceVersion": live.version}, "data": data});
            self.rest.patch(&secrets, key, &patch).await
        } else {
            let metadata = json!({"namespace": key.namespace(), "name": key.name()});
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
            self.rest.create(&secrets, key, &secret, Write::Store).await
        };
        written.map(drop).map_err(|error| Problem::request(&format!("write Secret {key}"), &error))
    }

    /// Comes last: after a crash before it, the token is still due.
    async fn write_source(&self, data: Value, delay: Duration) -> Result<RawObject, Problem> {
        let renew_at = clock::after(Timestamp::now(), delay);
        let patch = json!({"metadata": {"annotations": {RENEW_AT: format!("{renew_at:.0}")}}, "data": data});
        let written = self.requestor.sources.patch(self.key, &self.source.version, patch).await;
        written.map_err(|error| Problem::request(&format!("write Secret {}", self.key), &error))
    }

    fn remember<T>(&self, access: impl FnOnce(&mut Memory) -> T) -> T {
        access(self.requestor.memory.lock().entry(self.key.clone()).or_default())
    }

    fn warn(&self, reason: &str, message: &str) {
        let subject = Subject { resource: &Resource::secrets(), key: self.key, uid: &self.source.uid };
        self.requestor.hub.events.warning(&subject, reason, message);
    }
}

/// The merge patch that makes an account as ordered, unless it already is.
fn account_patch(account: &Value, order: &Order) -> Option<Value> {
    let mut patch = Value::Null;
    if account["automountServiceAccountToken"] != false {
        patch["automountServiceAccountToken"] = false.into();
    }
    if let Some(wanted) = &order.labels {
        let live = &account["metadata"]["labels"];
        for (key, _) in json::entries(live).filter(|(key, _)| !wanted.contains_key(*key)) {
            patch["metadata"]["labels"][key] = Value::Null;
        }
        for (key, value) in wanted.iter().filter(|(key, value)| live[*key] != **value) {
            patch["metadata"]["labels"][key] = value.as_str().into();
        }
    }
    (!patch.is_null()).then_some(patch)
}
