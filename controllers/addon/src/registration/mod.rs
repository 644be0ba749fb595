//! Gives an add-on's agents their identity and rights on the hub.
//!
//! A cluster can write its ManagedClusterAddOn's status, so only the driver is read from there. Who is
//! bound, and whose certificate is approved, follows from the cluster's name, the add-on's and the template.

mod certificates;
mod identity;
mod limits;
mod manifests;
mod objects;
mod status;
mod template;

pub(crate) use certificates::Certificates;
#[cfg(feature = "fuzzing")]
pub(crate) use certificates::fuzzing;
use fleetwright_runtime::{Key, client::ApiError, cluster::Cluster, watch::Progress};
pub(crate) use limits::{LimitFlags, Limits};
use serde_json::Value;

use self::{
    manifests::{Holder, Kind, Wanted},
    objects::{Objects, Refusal},
    template::{Credential, Template},
};
use crate::{
    subject::{Content, Installation, Wake},
    verdict::{self, Verdict},
};

const APPLIED: &str = "RegistrationApplied";
const TOKEN_READY: &str = "TokenInfrastructureReady";

/// The RoleBindings and token infrastructure of all add-ons.
pub(crate) struct Registration {
    grants: Objects,
    accounts: Objects,
    token_roles: Objects,
    token_bindings: Objects,
    limits: Limits,
}

/// What a pass leaves for the add-on's status.
#[derive(Debug, Default)]
pub(crate) struct Registered {
    /// The list to store; `None` leaves it.
    pub(crate) registrations: Option<Value>,
    pub(crate) verdicts: Vec<Verdict>,
    /// A failure that is worth retrying with back-off.
    pub(crate) retry: Option<String>,
}

impl Registration {
    /// `wake` hears of an add-on when one of its objects is found, or changed by someone else.
    pub(crate) fn new(cluster: &Cluster, limits: Limits, wake: Wake) -> Self {
        let watch = |kind| Objects::new(cluster, kind, wake.clone());
        Self {
            grants: watch(Kind::Grant),
            accounts: watch(Kind::Account),
            token_roles: watch(Kind::TokenRole),
            token_bindings: watch(Kind::TokenBinding),
            limits,
        }
    }

    pub(crate) fn progress(&self) -> Vec<&Progress> {
        self.kinds().map(Objects::progress).into()
    }

    /// Makes the hub's objects match, with no request if they do. `stored` is `status.registrations`.
    pub(crate) async fn reconcile(&self, installation: &Installation<'_>, stored: &Value) -> Registered {
        // A namespace that is not a cluster's is granted nothing.
        let template = match installation.content {
            Content::Admitted(sources) if installation.cluster.is_some() => {
                Some(Template::read(sources.template))
            }
            _ => None,
        };
        let uses_token = status::driver(stored) == "token"
            && template.as_ref().is_none_or(|template| template.has_kube_client);

        let mut registered = Registered::default();
        let holder = self.follow_driver(installation, uses_token, &mut registered).await;
        if let Some(template) = &template {
            registered.registrations = status::next(installation.key, template, stored);
            let mut problems = self.grant(installation, template, holder).await;
            registered.retry = registered.retry.take().or_else(|| problems.first().cloned());
            problems.extend(template.faults.iter().cloned());
            problems.extend(self.refusals(installation, template));
            registered.verdicts.push(applied(&problems, uses_token && holder != Holder::Account));
        } else if matches!(installation.content, Content::Foreign) && !installation.is_deleted {
            let is_ours = |key: &Key| manifests::is_our_grant(installation.key, key);
            if let Err(error) = self.grants.delete(installation.key, is_ours).await {
                registered.retry = Some(format!("cannot delete a RoleBinding: {error}"));
            }
        }
        registered
    }

    pub(crate) fn has_objects(&self, key: &Key) -> bool {
        self.kinds().iter().any(|objects| objects.exist_for(key))
    }

    /// Deletes what belonged to a ManagedClusterAddOn that the server has said is gone.
    pub(crate) async fn remove(&self, key: &Key) -> Result<(), ApiError> {
        let grants = self.grants.delete(key, |_| true).await;
        self.remove_account(key).await.and(grants)
    }

    fn kinds(&self) -> [&Objects; 4] {
        [&self.grants, &self.accounts, &self.token_roles, &self.token_bindings]
    }

    /// Keeps or removes the token infrastructure, and says who should hold the add-on's rights.
    async fn follow_driver(
        &self,
        installation: &Installation<'_>,
        uses_token: bool,
        registered: &mut Registered,
    ) -> Holder {
        let key = installation.key;
        if !uses_token {
            match self.remove_account(key).await {
                Err(error) => {
                    registered.retry = Some(format!("cannot delete the token infrastructure: {error}"))
                }
                Ok(()) if verdict::find(installation.conditions, TOKEN_READY).is_some() => {
                    registered.verdicts.push(Verdict::remove(TOKEN_READY))
                }
                Ok(()) => {}
            }
            return Holder::Certificate;
        }

        let account = self.accounts.ensure(&manifests::account(installation)).await;
        let holder = if account.is_ok() { Holder::Account } else { Holder::Certificate };
        let ready = match account {
            Ok(uid) => self.allow_tokens(installation).await.map(|()| uid),
            // Otherwise the cluster could get tokens of somebody else's account.
            Err(taken @ Refusal::Taken(_)) => match self.forbid_tokens(key).await {
                Ok(()) => Err(taken),
                Err(error) => Err(Refusal::Failed(format!("{taken}; cannot withdraw its Role: {error}"))),
            },
            Err(failed) => Err(failed),
        };
        registered.verdicts.push(match ready {
            Ok(uid) => {
                // The klusterlet parses this.
                let message = format!("ServiceAccount {} (UID: {uid}) is ready", identity::account(key));
                Verdict::new(TOKEN_READY, "True", TOKEN_READY, message)
            }
            Err(refusal) => {
                let message = format!("Failed to apply token infrastructure: {refusal}");
                registered.retry = Some(message.clone());
                Verdict::new(TOKEN_READY, "False", "TokenInfrastructureApplyFailed", message)
            }
        });
        holder
    }

    async fn allow_tokens(&self, installation: &Installation<'_>) -> Result<(), Refusal> {
        if let Err(refusal) = self.token_roles.ensure(&manifests::token_role(installation)).await {
            // Nor may it stay bound to somebody else's Role. If this fails, the retry repeats it.
            if matches!(refusal, Refusal::Taken(_)) {
                let _ = self.token_bindings.delete(installation.key, |_| true).await;
            }
            return Err(refusal);
        }
        self.token_bindings.ensure(&manifests::token_binding(installation)).await.map(drop)
    }

    async fn forbid_tokens(&self, key: &Key) -> Result<(), ApiError> {
        self.token_bindings.delete(key, |_| true).await?;
        self.token_roles.delete(key, |_| true).await
    }

    async fn remove_account(&self, key: &Key) -> Result<(), ApiError> {
        self.forbid_tokens(key).await?;
        self.accounts.delete(key, |_| true).await
    }

    /// What the template asks for and the operator does not allow. No retry can change that.
    fn refusals(&self, installation: &Installation<'_>, template: &Template<'_>) -> Vec<String> {
        let bindings = template.grants.iter().filter_map(|grant| {
            self.limits.check_binding(installation.key, &manifests::grant_key(installation.key, grant)).err()
        });
        let signers = template.credentials.iter().filter_map(|credential| match credential {
            Credential::Custom(signer) => self.limits.signing_ca(&signer["signingCA"]).err(),
            Credential::KubeClient => None,
        });
        bindings.chain(signers).collect()
    }

    /// Makes the RoleBindings follow the template, and returns what failed. One that is refused stays as it is.
    async fn grant(
        &self,
        installation: &Installation<'_>,
        template: &Template<'_>,
        holder: Holder,
    ) -> Vec<String> {
        let wanted: Vec<_> =
            template.grants.iter().map(|grant| manifests::grant(installation, grant, holder)).collect();
        let mut failures = Vec::new();
        let is_allowed =
            |binding: &&Wanted| self.limits.check_binding(installation.key, &binding.key).is_ok();
        for binding in wanted.iter().filter(is_allowed) {
            failures.extend(self.grants.ensure(binding).await.err().map(|refusal| refusal.to_string()));
        }
        // Hooks may still need their rights, and a grant that cannot be read may be one that exists.
        if installation.is_deleted || !template.faults.is_empty() {
            return failures;
        }
        let replaced = failures.is_empty() && wanted.iter().all(|binding| is_allowed(&binding));
        let is_spare = |key: &Key| {
            wanted.iter().all(|binding| binding.key != *key)
                && (replaced || manifests::is_our_grant(installation.key, key))
        };
        if let Err(error) = self.grants.delete(installation.key, is_spare).await {
            failures.push(format!("cannot delete a RoleBinding: {error}"));
        }
        failures
    }
}

fn applied(problems: &[String], lacks_account: bool) -> Verdict {
    if !problems.is_empty() {
        let message = format!("Failed to set permission for hub agent: {}", problems.join("; "));
        Verdict::new(APPLIED, "False", "SetPermissionFailed", message)
    } else if lacks_account {
        Verdict::new(APPLIED, "False", "PermissionConfigPending", "registration subject not ready")
    } else {
        Verdict::new(APPLIED, "True", "SetPermissionApplied", "Registration of the addon agent is configured")
    }
}
