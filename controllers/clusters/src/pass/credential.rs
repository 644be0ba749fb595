//! Keeps an imported cluster's Secret, and takes it away.

use fleetwright_runtime::{
    client::{RawObject, Resource},
    links::digest,
    remote::{Kubeconfigs, MANAGED_CLUSTER_SECRET},
    runner::Failure,
    verdict::Verdict,
};
use serde_json::json;

use super::{Pass, writer::Tone};
use crate::{
    credential::{Account, Errand, Issued, Need, Progress},
    job::Job,
    names::*,
    objects::{Managed, Origin},
    observer::Sight,
    plan::status,
};

impl Pass<'_> {
    pub(super) async fn keep_credential(
        &mut self,
        managed: &Managed,
        has_namespace: bool,
    ) -> Result<(), Failure> {
        let Some(origin) = managed.origin() else { return Ok(()) };
        if let Some(obstacle) = self.obstacle(&origin.cluster, Some(managed)) {
            self.verdicts.push(Verdict::new(IMPORTED, "False", obstacle.reason, obstacle.message));
            self.memory.errand = None;
            return Ok(());
        }
        if let Some(stored) = self.credential().filter(|it| !it.delivers) {
            let patch = json!({"metadata": {"labels": {DELIVER: "true"}}});
            let written =
                self.registrar.caches.credentials.patch(&self.secret(), &stored.version, patch).await;
            self.check_secret(managed, "label its Secret", written)?;
        }
        let (stored, sight) = (self.credential(), self.observe(managed, true));
        match Need::of(&origin, stored.as_deref(), sight.as_ref(), self.now) {
            Some(need) if has_namespace => self.meet(need, managed, &origin, sight.as_ref()).await?,
            Some(_) => {}
            None => {
                self.memory.errand = None;
                // After a restart, a credential that was failing is not good until the cluster says so.
                if sight != Some(Sight::Pending) {
                    self.verdicts.push(imported(&origin));
                }
            }
        }
        if let Some(stored) = self.credential() {
            self.look_again_unless_due(self.until(stored.renew_at));
        }
        Ok(())
    }

    async fn meet(
        &mut self,
        need: Need,
        managed: &Managed,
        origin: &Origin,
        sight: Option<&Sight>,
    ) -> Result<(), Failure> {
        let account = Account { hub: self.registrar.hub.clone(), origin: origin.clone() };
        let trouble = if let Some(Sight::Down { why, .. }) = sight { status::gist(why) } else { "" };
        let cause =
            digest((need, origin, trouble, self.registrar.caches.admin_secrets.get(&account.admin_secret())));
        let (validity, wake) = (self.registrar.flags.token_validity, self.waker());
        self.memory.errand.take_if(|errand| errand.cause != cause);
        let errand = self.memory.errand.get_or_insert_with(|| Errand::new(cause));
        let (progress, wait) =
            (errand.advance(|| Job::start(account.provide(need, validity), wake)), errand.wait());
        let Progress::Ended(outcome) = progress else {
            if matches!(progress, Progress::Pausing) {
                self.look_again(wait);
            }
            return Ok(());
        };
        self.look_again(wait);
        match outcome {
            Ok(None) => {}
            Ok(Some(issued)) => {
                let stored = self.store(managed, origin, issued).await;
                if let Err(Failure::Transient(why)) = &stored {
                    self.verdicts.push(failed(why));
                }
                stored?;
                self.verdicts.push(imported(origin));
            }
            Err(why) => self.verdicts.push(failed(&why)),
        }
        Ok(())
    }

    async fn store(&mut self, managed: &Managed, origin: &Origin, issued: Issued) -> Result<(), Failure> {
        let renew_at = self.now.checked_add(issued.lifetime / 2).unwrap_or(self.now);
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": MANAGED_CLUSTER_SECRET,
                "labels": {DELIVER: "true"},
                "annotations": {
                    IMPORTED_FROM: origin.cluster.to_string(),
                    IMPORTED_UID: origin.uid,
                    IMPORTED_URL: issued.url,
                    RENEW_AT: format!("{renew_at:.0}"),
                },
            },
            "stringData": {Kubeconfigs::of_managed_clusters().key: issued.kubeconfig},
        });
        let (cache, key) = (&self.registrar.caches.credentials, self.secret());
        let written = match self.own_credential(managed) {
            Some(stored) => cache.patch(&key, &stored.version, secret).await,
            None => cache.create(&key, &secret).await,
        };
        self.check_secret(managed, "store its credential", written)?;
        tracing::info!("stored a new token, to be renewed at {renew_at:.0}");
        Ok(())
    }

    /// Tries to revoke the credential, then deletes it. False while that is under way.
    pub(super) async fn withdraw(&mut self, managed: &Managed) -> Result<bool, Failure> {
        let Some(origin) = managed.origin() else { return Ok(true) };
        let stored = self.own_credential(managed);
        // Somebody else's Secret is not ours to use.
        if stored.is_none() && self.credential().is_some() {
            return Ok(true);
        }
        (self.memory.errand, self.memory.observer) = (None, None);
        let origin = stored.and_then(|it| it.origin.clone()).unwrap_or(origin);
        let (account, wake) = (Account { hub: self.registrar.hub.clone(), origin }, self.waker());
        let job = self.memory.revocation.get_or_insert_with(|| Job::start(account.revoke(), wake));
        let Some(outcome) = job.outcome() else { return Ok(false) };
        self.memory.revocation.take_if(|_| outcome.is_err());
        if let Some(message) = outcome.map_err(Failure::Transient)?
            && self.is_unsaid("", &message)
        {
            tracing::info!("{message}");
            self.warn(managed, "CredentialNotRevoked", &message);
            self.tell_cluster(managed, Tone::Warning, "CredentialNotRevoked", &message);
        }
        self.delete_credential(managed).await.map(|()| true)
    }

    pub(super) async fn delete_credential(&mut self, managed: &Managed) -> Result<(), Failure> {
        let Some(stored) = self.own_credential(managed) else { return Ok(()) };
        let object = RawObject::identified(&self.secret(), &stored.uid, &stored.version);
        let deleted = self.registrar.hub.cluster.rest().delete(&Resource::secrets(), &object, None).await;
        self.check_secret(managed, "delete its Secret", deleted)
    }
}

fn failed(why: &str) -> Verdict {
    Verdict::new(IMPORTED, "False", "CredentialFailed", why)
}

fn imported(origin: &Origin) -> Verdict {
    let message =
        format!("ManagedCluster {} is imported from Cluster {}", origin.cluster.name(), origin.cluster);
    Verdict::new(IMPORTED, "True", "Imported", message)
}
