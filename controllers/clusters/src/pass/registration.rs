//! What a klusterlet and Open Cluster Management's hub would do for a cluster.

use std::time::Duration;

use fleetwright_apply::selector::is_dns_label;
use fleetwright_runtime::{
    Key,
    client::Resource,
    clock::after,
    links::digest,
    runner::Failure,
    verdict::{self, Verdict},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Pass, writer::Part};
use crate::{
    names::*,
    objects::{Addon, Managed},
    observer::Sight,
    plan::status::{self, LEASE_PERIODS, LEASE_STOPPED, Witness},
};

impl Pass<'_> {
    /// Whether there is one that can be written to.
    pub(super) async fn ensure_namespace(&mut self, managed: &Managed) -> Result<bool, Failure> {
        let spaces = &self.registrar.caches.spaces;
        if let Some(space) = spaces.get(self.key) {
            return Ok(!space.is_deleted);
        }
        let is_due = managed.origin().is_some() || (self.is_standalone && managed.spec.hub_accepts_client);
        if !is_due || !is_dns_label(self.name()) {
            return Ok(false);
        }
        let metadata = json!({"name": self.name(), "labels": {CLUSTER_NAME: self.name()}});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let created = spaces.create(self.key, &namespace).await;
        self.check(managed, "create its namespace", created).map(|_| true)
    }

    /// Keeps the Lease and the status.
    pub(super) async fn vouch(&mut self, managed: &mut Managed, has_namespace: bool) -> Result<(), Failure> {
        let is_accepted = managed.spec.hub_accepts_client;
        // An imported cluster is also observed for its credential's sake.
        let sight = self.observe(managed, is_accepted || managed.origin().is_some()).filter(|_| is_accepted);
        let witness = match &sight {
            None => Witness::Absent,
            Some(Sight::Pending) => Witness::Undecided,
            Some(Sight::Up(facts)) => Witness::Answers(facts),
            Some(Sight::Down { why, since }) => {
                let grace = self.registrar.flags.unavailable_after.saturating_sub(since.elapsed());
                self.look_again_unless_due(grace);
                if grace.is_zero() { Witness::Fails(why) } else { Witness::Undecided }
            }
        };
        let facts = if let Witness::Answers(facts) = witness { Some(facts) } else { None };
        if has_namespace && (facts.is_some() || (self.is_standalone && is_accepted)) {
            let result = self.keep_lease(managed, facts.is_some()).await;
            self.go_on(result)?;
        }
        let mut lease_left = None;
        if self.is_standalone && (is_accepted || managed.condition(ACCEPTED).is_some()) {
            self.verdicts.extend(status::accepted(managed));
            self.look_again_unless_due(*lease_left.insert(self.lease_left(managed)));
        }
        self.verdicts.extend(status::available(managed, witness, lease_left));
        self.write_status(managed, facts).await
    }

    async fn keep_lease(&mut self, managed: &Managed, answers: bool) -> Result<(), Failure> {
        let (leases, key, period) = (&self.registrar.caches.leases, self.lease(), managed.lease_period());
        let now = format!("{:.6}", self.now);
        let written = match leases.get(&key) {
            None => {
                let owner = Resource::managed_clusters().owner_reference(self.name(), &managed.metadata.uid);
                let lease = json!({
                    "apiVersion": "coordination.k8s.io/v1",
                    "kind": "Lease",
                    "metadata": {"name": LEASE, "labels": {CLUSTER_NAME: self.name()}, "ownerReferences": [owner]},
                    "spec": {"holderIdentity": LEASE, "renewTime": now},
                });
                leases.create(&key, &lease).await
            }
            Some(_) if !answers => return Ok(()),
            Some(lease) => {
                let wait = self.until(after(lease.renewed.0, period));
                if !wait.is_zero() {
                    self.look_again(wait);
                    return Ok(());
                }
                leases.patch(&key, &lease.version.0, json!({"spec": {"renewTime": now}})).await
            }
        };
        self.look_again(period);
        self.check(managed, "renew its Lease", written).map(drop)
    }

    fn lease_left(&self, managed: &Managed) -> Duration {
        let renewed = self.registrar.caches.leases.get(&self.lease()).map(|lease| lease.renewed.0);
        let created = managed.metadata.creation_timestamp.parse().ok();
        let start = renewed.max(created).unwrap_or_default().max(*self.registrar.term_began.lock());
        self.until(after(start, managed.lease_period() * LEASE_PERIODS))
    }

    fn lease(&self) -> Key {
        Key::new(self.name(), LEASE)
    }

    /// Nobody knows how the add-ons are on a cluster of which nothing is known.
    pub(super) async fn pass_on_unknown(
        &mut self,
        managed: &Managed,
        addons: &[(Key, Addon)],
    ) -> Result<(), Failure> {
        let Some(cause) = managed.condition(AVAILABLE).filter(|it| it.status == "Unknown") else {
            return Ok(());
        };
        let Some(served) = self.registrar.caches.addons.now() else { return Ok(()) };
        let due =
            Vec::from_iter(addons.iter().filter(|it| it.1.available != Some("Unknown")).map(|it| &it.0));
        let content = digest((&due, cause.last_transition_time.0));
        if due.is_empty() || self.is_contested(managed, Part::Addons, content).await? {
            return Ok(());
        }
        let verdict = Verdict::new(ADDON_AVAILABLE, "Unknown", LEASE_STOPPED, &cause.message);
        for key in due {
            let Some(raw) = self.registrar.hub.cluster.rest().get(&served.resource, key).await? else {
                continue;
            };
            let stored = &raw.parse::<Value>()?["status"]["conditions"];
            let mut conditions = Vec::<Condition>::deserialize(stored).unwrap_or_default();
            verdict.set(&mut conditions, verdict::now());
            let written =
                served.cache.patch_status(key, raw.version(), json!({"conditions": conditions})).await;
            self.check(managed, &format!("update ManagedClusterAddOn {key}"), written)?;
        }
        self.record(Part::Addons, content);
        // For their labels.
        self.look_again(Duration::ZERO);
        Ok(())
    }
}
