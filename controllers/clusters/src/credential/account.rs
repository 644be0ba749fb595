//! The hub's ServiceAccount on an imported cluster. Cluster API's administrator is used only where that
//! account cannot help itself.

use std::{sync::Arc, time::Duration};

use fleetwright_apply::json::annotation;
use fleetwright_runtime::{
    FIELD_MANAGER, Key,
    client::{ApiError, Resource},
    controller::Hub,
    remote::{Kubeconfigs, MANAGED_CLUSTER_SECRET, Visit},
    token,
};
use serde_json::json;

use super::{
    Need,
    parting::persist,
    visit::{Setback, is_rejection, visit},
};
use crate::{
    job::in_time,
    names::{ADMIN_SUFFIX, IMPORTED_FROM, IMPORTED_UID},
    objects::Origin,
};

const NAMESPACE: &str = "kube-system";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// A new binding takes a moment to reach the authorizer, and one failed read says nothing about a token.
const AUTHORIZER_DELAYS: [u64; 6] = [20, 50, 100, 200, 500, 2000];

#[derive(Clone)]
pub(crate) struct Issued {
    pub(crate) kubeconfig: String,
    pub(crate) url: String,
    /// The server may grant less than was asked for.
    pub(crate) lifetime: Duration,
}

pub(crate) struct Account {
    pub(crate) hub: Arc<Hub>,
    pub(crate) origin: Origin,
}

impl Account {
    /// `None` if a new credential would change nothing.
    pub(crate) async fn provide(self, need: Need, validity: Duration) -> Result<Option<Issued>, String> {
        let own = if need == Need::Issue { None } else { self.as_itself().await.ok() };
        let mut silence = None;
        if let Some(own) = own {
            match self.in_time(self.check(&own)).await {
                Ok(()) if need == Need::Check => return Ok(None),
                Ok(()) => return self.issue(&own, validity).await.map(Some),
                Err(error) if is_rejection(&error) => {}
                Err(error) => silence = Some((own, error)),
            }
        }
        let admin = self.as_administrator().await;
        // The administrator would get no further, unless the address or CA has changed.
        if let Some((own, error)) = silence
            && admin.as_ref().ok().is_none_or(|admin| admin.goes_like(&own))
        {
            let why = format!("cannot renew the token at {}: {error}", own.server());
            return if need == Need::Check { Ok(None) } else { Err(why) };
        }
        let admin = admin?;
        self.in_time(self.create(&admin)).await.map_err(|error| {
            let (account, secret) = (self.key(), self.admin_secret());
            format!(
                "cannot create ServiceAccount {account} at {} with Secret {secret}: {error}",
                admin.server()
            )
        })?;
        self.issue(&admin, validity).await.map(Some)
    }

    /// Deletes the binding, which owns the account. Says what is left to do by hand, if anything.
    pub(crate) async fn revoke(self) -> Result<Option<String>, String> {
        let attempt = || async {
            match self.as_itself().await {
                Ok(own) => match self.in_time(self.unbind(&own)).await {
                    Err(error) if is_rejection(&error) => {}
                    result => return Ok(result?),
                },
                Err(setback @ Setback::Hub(_)) => return Err(setback),
                Err(_) => {}
            }
            Ok(self.in_time(self.unbind(&self.as_administrator().await?)).await?)
        };
        Ok(persist(&self.hub, attempt).await?.map(|why| {
            let name = self.name();
            format!(
                "If the cluster still exists, delete its ClusterRoleBinding {name}. The hub could not: {why}"
            )
        }))
    }

    async fn create(&self, admin: &Visit) -> Result<(), ApiError> {
        let (name, Origin { cluster, uid }) = (self.name(), &self.origin);
        let binding = json!({
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name, "annotations": {IMPORTED_FROM: cluster.to_string(), IMPORTED_UID: uid}},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": name}],
        });
        let binding = admin.rest().apply(&bindings(), &Key::new("", &name), FIELD_MANAGER, &binding).await?;
        // Having deleted one of the two, the account could not delete the other.
        let owner = bindings().owner_reference(&name, binding.uid());
        let account = json!({
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"namespace": NAMESPACE, "name": name, "ownerReferences": [owner]},
            "automountServiceAccountToken": false,
        });
        admin
            .rest()
            .apply(&Resource::service_accounts(), &self.key(), FIELD_MANAGER, &account)
            .await
            .map(drop)
    }

    async fn issue(&self, issuer: &Visit, validity: Duration) -> Result<Issued, String> {
        let (key, url) = (self.key(), issuer.server().to_owned());
        let granted = (self.in_time(token::request(issuer.rest(), &key, validity, &[])).await)
            .map_err(|error| format!("cannot get a token for ServiceAccount {key} at {url}: {error}"))?;
        let kubeconfig = issuer.kubeconfig_for(&granted.token);
        self.try_out(&kubeconfig).await.map_err(|why| {
            format!(
                "{url} does not take the token of its ServiceAccount {key}, as happens behind a proxy with logins \
                 of its own; join such a cluster by hand: {why}"
            )
        })?;
        Ok(Issued { kubeconfig, url, lifetime: granted.lifetime.clamp(Duration::from_mins(1), validity) })
    }

    async fn try_out(&self, kubeconfig: &str) -> Result<(), String> {
        let (visit, mut delays) =
            (self.hub.visit(kubeconfig.as_bytes()).await?, AUTHORIZER_DELAYS.into_iter());
        loop {
            match (self.in_time(self.check(&visit)).await, delays.next()) {
                (Err(error), Some(delay)) if !matches!(error, ApiError::Timeout) => {
                    tokio::time::sleep(Duration::from_millis(delay)).await;
                }
                (result, _) => return result.map_err(|error| error.to_string()),
            }
        }
    }

    /// Only a user who is known and bound may read the binding.
    async fn check(&self, visit: &Visit) -> Result<(), ApiError> {
        visit.rest().get(&bindings(), &Key::new("", &self.name())).await.map(drop)
    }

    async fn unbind(&self, visit: &Visit) -> Result<(), ApiError> {
        match visit.rest().get(&bindings(), &Key::new("", &self.name())).await? {
            // Otherwise the Cluster has moved to another hub, which now uses the account.
            Some(binding) if annotation(&binding.parse()?, IMPORTED_UID) == self.origin.uid => {
                visit.rest().delete(&bindings(), &binding, None).await
            }
            _ => Ok(()),
        }
    }

    async fn as_itself(&self) -> Result<Visit, Setback> {
        let secret = Key::new(self.origin.cluster.name(), MANAGED_CLUSTER_SECRET);
        visit(&self.hub, &secret, Kubeconfigs::of_managed_clusters().key).await
    }

    async fn as_administrator(&self) -> Result<Visit, Setback> {
        visit(&self.hub, &self.admin_secret(), "value").await
    }

    async fn in_time<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        in_time(self.hub.remote_timeout(), request).await
    }

    pub(crate) fn admin_secret(&self) -> Key {
        let cluster = &self.origin.cluster;
        Key::new(cluster.namespace(), &[cluster.name(), ADMIN_SUFFIX].concat())
    }

    /// Of the account and of its binding.
    fn name(&self) -> String {
        format!("fleetwright-hub-{}", self.origin.cluster.name())
    }

    fn key(&self) -> Key {
        Key::new(NAMESPACE, &self.name())
    }
}

fn bindings() -> Resource {
    Resource::cluster_scoped(RBAC, "ClusterRoleBinding", "clusterrolebindings")
}
