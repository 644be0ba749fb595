//! What one bundle may touch, and with whose rights.

use std::sync::Arc;

use clap::Args;
use fleetwright_apis::resources::InventoryEntry;
use fleetwright_runtime::{Key, client::Rest, cluster::Namespaces, guards::account_name, options::Switch};

use super::{bundle::Bundle, controller::Bundles};

/// On a bundle: the ServiceAccount of its namespace that it is applied as.
pub(super) const SERVICE_ACCOUNT: &str = "fleetwright.dev/service-account";
const OUT_OF_BOUNDS: &str = "its namespace is outside this instance's limit; see --managed-resource-target-namespaces and --watch-namespaces";

/// What holds for the bundles of every namespace that is not trusted.
#[derive(Args, Clone)]
pub(super) struct Limits {
    /// Let a bundle touch only objects in its own namespace, unless that is in --trusted-namespaces
    #[arg(long = "managed-resource-own-namespace-only", switch(false))]
    own_namespace_only: bool,

    /// Apply a bundle that names no ServiceAccount as this one of its namespace, unless that is in
    /// --trusted-namespaces [default: with the manager's rights]
    #[arg(long = "managed-resource-default-service-account", value_name = "NAME", value_parser = account_name)]
    default_service_account: Option<String>,

    /// The only other ServiceAccounts that a bundle may name, unless it is in --trusted-namespaces [default: any]
    #[arg(
        long = "managed-resource-service-accounts", value_name = "NAMES", value_delimiter = ',',
        value_parser = |text: &str| account_name(text.trim())
    )]
    service_accounts: Vec<String>,
}

impl Limits {
    /// RBAC alone cannot see to this, since the roles of other controllers in this process may allow anything.
    fn check_account(&self, name: &str) -> Result<(), String> {
        let mut allowed = self.service_accounts.iter().chain(&self.default_service_account);
        if self.service_accounts.is_empty() || allowed.any(|it| it == name) {
            return Ok(());
        }
        Err(format!(
            "ServiceAccount {name} is not in --managed-resource-service-accounts; name another in annotation \
             {SERVICE_ACCOUNT}, or add it to the chart's rbac.serviceAccounts"
        ))
    }
}

pub(super) struct Permit<'a> {
    targets: &'a Namespaces,
    /// The only namespace that it may touch.
    home: Option<&'a str>,
    /// The client of its account, if it has one. With an error it may touch nothing.
    deputy: Result<Option<Arc<Rest>>, String>,
    /// The name of that account, as given.
    pub(super) account: Option<String>,
}

impl Bundles {
    pub(super) fn permit<'a>(&'a self, key: &'a Key, bundle: &Bundle) -> Permit<'a> {
        let namespace = key.namespace();
        let limits = Some(&self.limits).filter(|_| !self.hub.guards.trusts(namespace));
        let account = bundle.account().or_else(|| limits?.default_service_account.as_deref());
        let deputy = account.map(|name| {
            account_name(name).map_err(|rule| {
                format!("the ManagedResource's annotation {SERVICE_ACCOUNT} is wrong: {rule}")
            })?;
            limits.map_or(Ok(()), |limits| limits.check_account(name))?;
            self.target.cluster().rest().impersonating(namespace, name).map(Arc::new)
        });
        Permit {
            targets: self.target.namespaces(),
            home: limits.is_some_and(|limits| limits.own_namespace_only).then_some(namespace),
            deputy: deputy.transpose(),
            account: account.map(str::to_owned),
        }
    }

    /// Otherwise a tenant could keep whatever another's bundle withdraws, just by listing it.
    pub(super) fn may_inherit(&self, heir: &Key, owner: &Key) -> bool {
        let Limits { own_namespace_only, default_service_account, .. } = &self.limits;
        (!own_namespace_only && default_service_account.is_none())
            || heir.namespace() == owner.namespace()
            || self.hub.guards.trusts(heir.namespace())
    }
}

impl Permit<'_> {
    /// Whether any request may be sent about an object in `namespace`, which is empty for a cluster-scoped one.
    pub(super) fn check(&self, namespace: &str) -> Result<(), String> {
        self.deputy.as_ref().map_err(String::clone)?;
        match self.home {
            _ if !self.targets.contains(namespace) => Err(OUT_OF_BOUNDS.to_owned()),
            Some(home) if home != namespace => Err(format!(
                "--managed-resource-own-namespace-only limits this ManagedResource to namespace {home}; keep to \
                 objects with that metadata.namespace, or add it to --trusted-namespaces"
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn covers(&self, entry: &InventoryEntry) -> bool {
        self.check(&entry.namespace).is_ok()
    }

    /// `None` for the manager's own client. Only for an object that has passed [`Self::check`].
    pub(super) fn deputy(&self) -> Option<Arc<Rest>> {
        self.deputy.clone().ok().flatten()
    }
}
