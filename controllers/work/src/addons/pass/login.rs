//! Keeps a token for the hub beside an add-on's agent.

use std::time::Duration;

use fleetwright_apis::addon::names::TOKEN_LABEL;
use fleetwright_apply::{json::label, refusal};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Rest},
    clock::after,
    runner::Failure,
    token,
    verdict::Verdict,
};
use jiff::Timestamp;
use serde_json::Value;

use super::Pass;
use crate::addons::{
    addon::{self, Addon, TOKEN_REFRESHED},
    secret::Wanted,
    site::{Phase, Site},
};

/// Why the Secret is not as it should be.
enum Hitch {
    /// A watch will tell when it is over.
    Waiting(String),
    Failed(String),
    /// Not worth reporting.
    Stale,
    HeldBack,
}

pub(super) fn failed(why: &str) -> Verdict {
    Verdict::new(TOKEN_REFRESHED, "False", "TokenCreationFailed", why)
}

fn cannot(what: String) -> impl FnOnce(ApiError) -> Hitch {
    move |error| {
        if error.is_conflict() { Hitch::Stale } else { Hitch::Failed(format!("cannot {what}: {error}")) }
    }
}

impl Pass<'_> {
    pub(super) async fn keep_login(&mut self, site: &mut Site, key: &Key, addon: &Addon) -> Option<Verdict> {
        let secret = addon.secret(key)?;
        match self.keep_secret(site, key, addon, &secret).await {
            Ok(()) => {
                let message = format!("Secret {secret} on cluster {} holds a token for the hub", self.key);
                Some(Verdict::new(TOKEN_REFRESHED, "True", "AddonTokenRefreshed", message))
            }
            Err(Hitch::Waiting(why)) => Some(Verdict::new(TOKEN_REFRESHED, "Unknown", "TokenPending", why)),
            Err(Hitch::Failed(why)) => {
                self.go_on(Err(Failure::Transient(format!("add-on {key}: {why}"))));
                Some(failed(&why)).filter(|_| !site.connection.is_lost())
            }
            Err(Hitch::Stale) => {
                self.go_on(Err(Failure::Stale));
                None
            }
            Err(Hitch::HeldBack) => None,
        }
    }

    async fn keep_secret(
        &mut self,
        site: &mut Site,
        key: &Key,
        addon: &Addon,
        secret: &Key,
    ) -> Result<(), Hitch> {
        let login = addon.login.as_ref().filter(|login| login.is_by_token);
        let account_uid = login.and_then(|login| login.account_uid.as_deref()).ok_or_else(|| {
            let account = addon::account(key);
            Hitch::Waiting(format!("waiting for ServiceAccount {account}; see TokenInfrastructureReady"))
        })?;
        let hub = self.shared.address.get().await.map_err(Hitch::Failed)?;
        let wanted = Wanted { addon: key, account_uid, hub: &hub };

        let watched = site.ask(site.secrets.progress().settled("")).await;
        watched.map_err(cannot("watch the cluster's Secrets".to_owned()))?;
        let good_until = site.secrets.get(secret).and_then(|held| held.serves(&wanted));
        if good_until.is_some_and(|time| !self.has_come(time)) {
            return Ok(());
        }
        if !self.may_write(key) {
            return Err(Hitch::HeldBack);
        }
        self.await_namespace(site, secret.namespace()).await?;

        let resource = Resource::secrets();
        let live = site.ask(site.connection.cluster().rest().get(&resource, secret)).await;
        let live = live.map_err(cannot(format!("read Secret {secret}")))?;
        let before = live.as_ref().and_then(|live| live.parse::<Value>().ok()).unwrap_or_default();
        if live.is_some() && !wanted.may_replace(&before) {
            return Err(Hitch::Failed(format!(
                "Secret {secret} on cluster {} was not written for this add-on; delete it, or give the add-on \
                 another namespace",
                self.key
            )));
        }

        let granted =
            issue(self.shared.hub.cluster.rest(), &wanted, self.shared.flags.token_validity).await?;
        let renew_at = after(Timestamp::now(), granted.lifetime / 2);
        let object = wanted.secret(secret, &site.uid, &granted.token, renew_at);
        let written = match &live {
            Some(live) => site.ask(site.secrets.patch(secret, live.version(), object)).await,
            None => site.ask(site.secrets.create(secret, &object)).await,
        };
        written.map_err(|error| match error.is_conflict() {
            true => Hitch::Stale,
            false => {
                Hitch::Failed(format!("cannot write Secret {secret}: {}", refusal::describe(true, &error)))
            }
        })?;
        self.look_again(granted.lifetime / 2);
        self.count_repair(key, addon, &before, false);
        Ok(())
    }

    async fn await_namespace(&mut self, site: &mut Site, name: &str) -> Result<(), Hitch> {
        let key = Key::new("", name);
        let cache = site.namespace(&key);
        site.ask(cache.progress().settled("")).await.map_err(cannot(format!("watch namespace {name}")))?;
        if cache.get(&key).is_some_and(|phase| *phase == Phase::Active) {
            return Ok(());
        }
        Err(Hitch::Waiting(format!("waiting for namespace {name} on cluster {}", self.key)))
    }
}

/// Whoever writes an add-on's status must not get the token of just any account of that name.
async fn issue(hub: &Rest, wanted: &Wanted<'_>, validity: Duration) -> Result<token::Granted, Hitch> {
    let key = addon::account(wanted.addon);
    let account = hub.get(&Resource::service_accounts(), &key).await;
    let account = account.map_err(cannot(format!("read ServiceAccount {key}")))?;
    let account = account.filter(|it| it.uid() == wanted.account_uid).and_then(|it| it.parse::<Value>().ok());
    if account.is_none_or(|account| label(&account, TOKEN_LABEL) != "true") {
        let why =
            format!("ServiceAccount {key} is not the one that the addon controller made for this add-on");
        return Err(Hitch::Failed(why));
    }
    token::request(hub, &key, validity, &[])
        .await
        .map_err(cannot(format!("get a token of ServiceAccount {key}")))
}
