//! Takes, renews and releases the Lease.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use prometheus::GaugeVec;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    Role,
    record::{self, Observed},
};
use crate::{
    Key,
    client::{ApiError, Fence, Query, RawObject, Resource, Rest, Write},
    cluster::{Cluster, Namespaces},
    metrics,
    options::ElectionOptions,
    watch::{Cache, Source},
};

static LEADING: LazyLock<GaugeVec> = LazyLock::new(|| {
    metrics::gauge("leader_election_master_status", "1 while this replica holds the Lease.", &["name"])
});

const RELEASE_DEADLINE: Duration = Duration::from_secs(2);

pub(crate) struct Elector {
    /// Not fenced, and with connections of its own, so that no backlog delays a renewal.
    rest: Rest,
    resource: Resource,
    key: Key,
    identity: String,
    options: ElectionOptions,
    cache: Cache<Lease>,
    changed: Arc<Notify>,
    /// Kept when the Lease is deleted: its holder may still believe in it.
    observed: Option<Observed>,
    fence: Fence,
    role: watch::Sender<Role>,
    leading_until: Option<Instant>,
    terms: u64,
}

impl Elector {
    pub(crate) fn new(
        cluster: &Cluster,
        key: Key,
        identity: String,
        options: ElectionOptions,
        fence: Fence,
        role: watch::Sender<Role>,
    ) -> Self {
        let resource = Resource::leases();
        let query = Query::all().named(key.name());
        let source =
            Source { cluster, resource: &resource, namespaces: &Namespaces::only([key.namespace()]), query };
        let changed = Arc::new(Notify::new());
        let notify = changed.clone();
        let cache = Cache::new(&source, |lease| lease.parse().ok(), move |_| notify.notify_one());
        LEADING.with_label_values(&[key.name()]).set(0.0);
        let (rest, observed, leading_until, terms) = (cluster.rest().clone(), None, None, 0);
        Self {
            rest,
            resource,
            key,
            identity,
            options,
            cache,
            changed,
            observed,
            fence,
            role,
            leading_until,
            terms,
        }
    }

    /// Campaigns until `stop`, then releases the Lease. Fails only if the very first steps are
    /// refused, which no retry would cure; later trouble makes this replica a standby.
    pub(crate) async fn run(mut self, stop: CancellationToken) -> Result<(), ApiError> {
        let result = stop.run_until_cancelled(self.campaign()).await.unwrap_or(Ok(()));
        self.step_down();
        // Even if our last attempt was cut short, it may have gone through.
        if result.is_ok() && !matches!(timeout(RELEASE_DEADLINE, self.release()).await, Ok(Ok(()))) {
            tracing::warn!("cannot release Lease {}; a standby takes over when it expires", self.key);
        }
        result
    }

    async fn campaign(&mut self) -> Result<(), ApiError> {
        if let Err(error) = self.cache.progress().settled("").await
            && is_permanent(&error)
        {
            return Err(error);
        }
        let (mut next_try, mut last_error) = (Instant::now(), String::new());
        loop {
            if self.leading_until.is_some_and(|until| Instant::now() >= until) {
                tracing::warn!("Lease {} was not renewed in time; standing by", self.key);
                self.step_down();
            }
            self.observe_cache();
            let free_at =
                self.observed.as_ref().map(|seen| seen.free_at(&self.identity, self.options.lease_duration));
            let due = free_at.map_or(next_try, |free_at| free_at.max(next_try));
            if Instant::now() < due {
                tokio::select! {
                    () = sleep_until(self.leading_until.map_or(due, |until| until.min(due))) => {}
                    () = self.changed.notified() => {}
                }
                continue;
            }

            let started = Instant::now();
            let patience = started + self.options.renew_deadline / 2;
            let deadline = self.leading_until.map_or(patience, |until| until.min(patience));
            next_try = started + self.options.retry_period;
            match timeout_at(deadline, self.claim()).await.unwrap_or(Err(ApiError::Timeout)) {
                // Counted from before the request, since others count from after it.
                Ok(true) => self.lead_until(started + self.options.renew_deadline),
                Ok(false) => next_try = started + self.options.retry_period / 20,
                Err(error) if self.terms == 0 && is_permanent(&error) => return Err(error),
                Err(error) if error.to_string() != last_error => {
                    last_error = error.to_string();
                    tracing::warn!("cannot update Lease {}: {error}", self.key);
                }
                Err(_) => {}
            }
        }
    }

    fn observe_cache(&mut self) {
        let Some(lease) = self.cache.get(&self.key) else { return };
        let version =
            |lease: &Lease| lease.metadata.resource_version.as_deref().and_then(|v| v.parse::<u64>().ok());
        if self.observed.as_ref().is_none_or(|seen| version(&lease) > version(&seen.lease)) {
            self.observe(Lease::clone(&lease));
        }
    }

    fn observe(&mut self, lease: Lease) {
        let previous = self.observed.as_ref().map(|seen| seen.holder().to_owned());
        let seen = Observed::update(self.observed.take(), lease, Instant::now());
        if seen.holder() != self.identity {
            self.step_down();
            if !seen.holder().is_empty() && previous.as_deref() != Some(seen.holder()) {
                tracing::info!(leader = seen.holder(), "standing by");
            }
        }
        self.observed = Some(seen);
    }

    /// `false` if somebody else wrote the Lease first.
    async fn claim(&mut self) -> Result<bool, ApiError> {
        let mut lease = self.observed.as_ref().map(|seen| seen.lease.clone()).unwrap_or_default();
        record::claim(
            lease.spec.get_or_insert_default(),
            &self.identity,
            self.options.lease_duration,
            Timestamp::now(),
        );
        if self.observed.is_some() {
            match self.rest.replace(&self.resource, &self.key, &lease, Write::Store).await {
                Err(error) if error.is_not_found() => {}
                Err(error) if error.is_conflict() && self.read().await? => return Ok(false),
                // The Lease was deleted: its UID no longer matches.
                Err(error) if error.is_conflict() => {}
                result => return self.adopt(&result?),
            }
        }
        lease.metadata =
            kube::core::ObjectMeta { name: Some(self.key.name().to_owned()), ..Default::default() };
        match self.rest.create(&self.resource, &self.key, &lease, Write::Store).await {
            Err(error) if error.is_conflict() => self.read().await.map(|_| false),
            result => self.adopt(&result?),
        }
    }

    fn adopt(&mut self, lease: &RawObject) -> Result<bool, ApiError> {
        self.observe(lease.parse()?);
        Ok(true)
    }

    /// Whether the Lease exists.
    async fn read(&mut self) -> Result<bool, ApiError> {
        self.rest.get(&self.resource, &self.key).await?.map_or(Ok(false), |lease| self.adopt(&lease))
    }

    async fn release(&mut self) -> Result<(), ApiError> {
        loop {
            let exists = self.read().await?;
            let Some(seen) = self.observed.as_ref().filter(|seen| exists && seen.holder() == self.identity)
            else {
                return Ok(());
            };
            let mut lease = seen.lease.clone();
            record::release(lease.spec.get_or_insert_default(), Timestamp::now());
            match self.rest.replace(&self.resource, &self.key, &lease, Write::Store).await {
                Err(error) if error.is_conflict() => {}
                result => return result.map(|_| tracing::info!("released Lease {}", self.key)),
            }
        }
    }

    fn lead_until(&mut self, deadline: Instant) {
        // If the old deadline passed while we renewed, passes have failed at the fence: a new term repeats them.
        if !self.fence.is_open() {
            self.terms += 1;
            tracing::info!(identity = self.identity, "leading, with Lease {}", self.key);
        }
        self.fence.open_until(deadline);
        self.leading_until = Some(deadline);
        self.publish(Role::Leader(self.terms));
    }

    fn step_down(&mut self) {
        self.fence.close();
        self.leading_until = None;
        self.publish(Role::Standby);
    }

    fn publish(&self, role: Role) {
        LEADING.with_label_values(&[self.key.name()]).set(f64::from(u8::from(role != Role::Standby)));
        self.role.send_if_modified(|current| std::mem::replace(current, role) != role);
    }
}

/// A missing permission or namespace, or a name that the server does not accept.
fn is_permanent(error: &ApiError) -> bool {
    matches!(error.code(), Some(400 | 403 | 404 | 422))
}
