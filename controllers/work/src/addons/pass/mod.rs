//! One look at the add-ons that run on one cluster. So a cluster that hangs holds up only its own.

mod health;
mod login;
mod status;

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_apply::{refusal, selector::is_dns_label};
use fleetwright_runtime::{
    Key,
    client::{RawObject, Resource},
    events::Subject,
    fight::{Repairs, rival},
    runner::{Failure, Next},
    verdict::Verdict,
    watch::Cache,
};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    Addons,
    addon::{Addon, Health, TOKEN_REFRESHED},
    secret::Held,
    site::{Site, default_namespace},
};
use crate::clusters::Access;

pub(super) struct Pass<'a> {
    shared: &'a Addons,
    /// The cluster.
    key: &'a Key,
    /// By add-on, and by cluster for its namespace.
    repairs: &'a mut HashMap<Key, Repairs>,
    again: Option<Duration>,
    failure: Option<Failure>,
}

/// Those of one cluster, from a cache that is synced.
pub(super) struct Listed<'a> {
    pub(super) cache: &'a Cache<Addon>,
    pub(super) addons: Vec<(Key, Arc<Addon>)>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(shared: &'a Addons, key: &'a Key, repairs: &'a mut HashMap<Key, Repairs>) -> Self {
        Self { shared, key, repairs, again: None, failure: None }
    }

    /// `site` is present if `access` is ready. A step that fails does not stop the others.
    pub(super) async fn run(
        mut self,
        access: &Access,
        mut site: Option<&mut Site>,
        listed: Option<Listed<'_>>,
    ) -> Result<Next, Failure> {
        if let Some(site) = site.as_deref_mut() {
            let kept = self.keep_default_namespace(site).await;
            self.go_on(kept);
        }
        if let Some(Listed { cache, addons }) = &listed {
            for (key, addon) in addons {
                let served = self.serve(access, site.as_deref_mut(), cache, key, addon).await;
                self.go_on(served);
            }
            if let Some(site) = site {
                let swept = self.sweep(site, addons).await;
                self.go_on(swept);
            }
            self.repairs.retain(|key, _| key == self.key || addons.iter().any(|(addon, _)| addon == key));
        }
        // A failure's back-off may be longer than a Lease has left.
        if let (Some(_), Some(delay)) = (&self.failure, self.again) {
            self.shared.queue.add_after(self.key, delay);
        }
        self.failure.map_or(Ok(self.again.map_or(Next::OnChange, Next::After)), Err)
    }

    async fn keep_default_namespace(&mut self, site: &mut Site) -> Result<(), Failure> {
        let (key, cluster) = (default_namespace(), self.key);
        let cache = site.namespace(&key);
        let mut kept = site.ask(cache.progress().settled("")).await;
        if kept.is_ok() && cache.get(&key).is_none() && self.may_write(cluster) {
            let namespace =
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": key.name()}});
            kept = site.ask(cache.create(&key, &namespace)).await.map(drop);
            if kept.is_ok() {
                self.count_write(cluster);
            }
        }
        let Err(error) = kept else { return Ok(()) };
        if error.is_conflict() {
            return Err(Failure::Stale);
        }
        let message = format!("cannot keep namespace {key} on the cluster: {error}");
        let subject = Subject { resource: &Resource::managed_clusters(), key: cluster, uid: &site.uid };
        self.shared.hub.events.warning(&subject, "AddOnNamespaceFailed", &message);
        Err(Failure::Transient(message))
    }

    async fn serve(
        &mut self,
        access: &Access,
        site: Option<&mut Site>,
        cache: &Cache<Addon>,
        key: &Key,
        addon: &Addon,
    ) -> Result<(), Failure> {
        // Only a cluster that answers is known to have no klusterlet, whose work all this would be.
        if !matches!(self.shared.clusters.get(key.namespace()).await?, Access::Ready(_)) {
            return Ok(());
        }
        let mut verdicts = vec![addon.signer_verdict()];
        if addon.login.is_none() {
            verdicts.push(Verdict::remove(TOKEN_REFRESHED));
        }
        let host_fails = |why: &dyn std::fmt::Display| format!("hosting cluster {}: {why}", self.key);
        let reached = match (site, access) {
            _ if !is_dns_label(&addon.namespace) => {
                Err(format!("{:?} is no namespace's name", addon.namespace))
            }
            (Some(site), _) => Ok(site),
            (None, Access::NotOurs(why)) => Err(host_fails(why)),
            (None, Access::Waiting(why)) => Err(host_fails(why)),
            (None, _) => return Ok(()),
        };
        match reached {
            Ok(site) => {
                verdicts.extend(self.keep_login(site, key, addon).await);
                verdicts.extend(self.judge_lease(site, key, addon).await);
            }
            Err(why) => {
                verdicts.extend(addon.login.as_ref().map(|_| login::failed(&why)));
                verdicts.extend((addon.health == Health::Lease).then(|| health::unreadable(&why)));
            }
        }
        self.report(cache, key, addon, &verdicts).await
    }

    /// Deletes the kubeconfigs that the hub confirms no add-on wants.
    async fn sweep(&mut self, site: &Site, addons: &[(Key, Arc<Addon>)]) -> Result<(), Failure> {
        let hub = &self.shared.hub;
        let wants = |key: &Key, addon: &Addon, secret: &Key| {
            addon.site == self.key.name() && addon.secret(key).as_ref() == Some(secret)
        };
        let mut spare: Vec<(Key, Held)> = Vec::new();
        site.secrets.for_each("", |secret, held| {
            let is_wanted = addons.iter().any(|(key, addon)| *key == held.addon && wants(key, addon, secret));
            if !is_wanted && hub.namespaces.contains(held.addon.namespace()) {
                spare.push((secret.clone(), held.clone()));
            }
        });
        for (secret, held) in spare {
            let live = hub.cluster.rest().get(&Resource::managed_cluster_addons(), &held.addon).await?;
            let live = live.map(|raw| raw.parse::<Value>()).transpose()?;
            if live.is_some_and(|live| wants(&held.addon, &Addon::read(&held.addon, &live), &secret))
                || !matches!(self.shared.clusters.for_removal(self.key.name()).await?, Access::Ready(_))
            {
                continue;
            }
            let (rest, seen) = (
                site.connection.cluster().rest(),
                RawObject::identified(&secret, &held.uid, &held.version.0),
            );
            match site.ask(rest.delete(&Resource::secrets(), &seen, None)).await {
                Err(error) if !error.is_conflict() && !error.is_not_found() => {
                    let why = refusal::describe(true, &error);
                    self.go_on(Err(Failure::Transient(format!("cannot delete Secret {secret}: {why}"))));
                }
                deleted => deleted?,
            }
        }
        Ok(())
    }

    fn go_on(&mut self, step: Result<(), Failure>) {
        if let (Err(failure), None | Some(Failure::Stale)) = (step, &self.failure) {
            self.failure = Some(failure);
        }
    }

    fn look_again(&mut self, delay: Duration) {
        self.again = Some(self.again.map_or(delay, |sooner| sooner.min(delay)));
    }

    /// If it has not come yet, there is another pass then.
    fn has_come(&mut self, time: Timestamp) -> bool {
        let left = Duration::try_from(Timestamp::now().duration_until(time)).ok().filter(|it| !it.is_zero());
        left.inspect(|left| self.look_again(*left)).is_none()
    }

    /// Not if somebody keeps undoing our writes for `key`.
    fn may_write(&mut self, key: &Key) -> bool {
        let pause = self.repairs.get(key).and_then(|repairs| repairs.pause(Instant::now()));
        pause.inspect(|pause| self.look_again(*pause)).is_none()
    }

    /// Returns the pause that follows, if any.
    fn count_write(&mut self, key: &Key) -> Option<Duration> {
        let now = Instant::now();
        let repairs = self.repairs.entry(key.clone()).or_insert_with(|| Repairs::new(now));
        repairs.record(now);
        repairs.pause(now)
    }

    /// `before` is the object that was written over.
    fn count_repair(&mut self, key: &Key, addon: &Addon, before: &Value, of_status: bool) {
        if self.count_write(key).is_some() {
            let what = if of_status { "status" } else { "hub kubeconfig" };
            let message =
                format!("its {what} keeps being changed{}; repairs slow down", rival(before, of_status));
            let subject = Subject { resource: &Resource::managed_cluster_addons(), key, uid: &addon.uid };
            self.shared.hub.events.warning(&subject, "Contested", &message);
        }
    }
}
