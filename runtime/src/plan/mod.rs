//! Runs the real controllers over clusters that only pretend to store what is written.
//!
//! ```text
//! controller ─▶ Rest ─▶ overlay ─dry run─▶ fence ─▶ API server
//!     ▲                   │ records the answer
//!     └─ reads, watches ◀─┘
//! ```
//!
//! The fence carries the [`Planner`], so every connection that a controller can make has an overlay.

mod address;
mod call;
mod edit;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod journal;
mod overlay;
mod passes;
mod selector;
mod tokens;
mod write;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use address::is_harmless;
pub use journal::Busy;
pub(crate) use journal::{Journal, LONGEST_GRACE};
use kube::Config;
pub(crate) use overlay::Overlay;
use parking_lot::Mutex;
pub(crate) use passes::Observed;
use serde_json::Value;

use crate::{Key, client::Peer, remote::Link};

/// What the controllers would do. It holds the values of Secrets.
#[derive(Default)]
pub struct Plan {
    /// The hub comes first.
    pub clusters: Vec<ClusterPlan>,
    /// Controllers that have nothing to serve on this hub, and why.
    pub skipped: Vec<String>,
    /// Why there may be more to do than the plan shows.
    pub problems: Vec<String>,
    /// The values, in base64, of the Secrets that were read. Controllers copy some into other objects.
    pub secret_values: Vec<String>,
}

/// What they would do in one cluster.
#[derive(Default)]
pub struct ClusterPlan {
    /// Says which cluster, and where it is.
    pub name: String,
    /// By kind, namespace and name.
    pub changes: Vec<Change>,
    /// Effects that are no object, each a phrase such as "request a token for …".
    pub actions: Vec<String>,
}

/// The net effect on one object. Several writes may have cancelled out.
#[derive(Default)]
pub struct Change {
    /// As it is stored. Null if it does not exist.
    pub before: Value,
    /// As it would end up. Null if it would be gone.
    pub after: Value,
    /// Those that would write it.
    pub controllers: BTreeSet<&'static str>,
    /// Why the server could not validate it and fill in its defaults.
    pub unchecked: Option<&'static str>,
}

/// Gathers one plan.
#[derive(Default)]
pub(crate) struct Planner {
    pub(crate) journal: Arc<Journal>,
    /// All connections to a cluster see the same.
    overlays: Mutex<BTreeMap<Route, Arc<Overlay>>>,
}

/// Clusters in private networks, or behind one gateway, may share an address.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Route {
    server: String,
    proxy: Option<String>,
    tls_name: Option<String>,
}

impl Planner {
    /// The first to be asked for is the hub's.
    pub(crate) fn overlay(&self, config: &Config, peer: Peer) -> Arc<Overlay> {
        let url = &config.cluster_url;
        let authority = url.authority().map_or("", |it| it.as_str());
        let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
        let server = format!("{host}{}", url.path().trim_end_matches('/'));
        let route = Route {
            server: server.clone(),
            proxy: config.proxy_url.as_ref().map(ToString::to_string),
            tls_name: config.tls_server_name.clone(),
        };
        let mut overlays = self.overlays.lock();
        let is_hub = overlays.is_empty();
        let new = || Arc::new(Overlay::new(server, is_hub, peer, self.journal.clone()));
        overlays.entry(route).or_insert_with(new).clone()
    }

    /// Names a cluster after its Secret. The plan waits until the result is dropped.
    pub(crate) fn connecting(&self, secret: &Key, config: &Config) -> Busy {
        self.overlay(config, Peer::Remote).name_after(secret);
        self.journal.busy(format!("connecting to the cluster of Secret {secret}"))
    }

    /// Nothing can be said of a cluster that is down.
    pub(crate) fn linked(&self, secret: &Key, link: &Link) {
        let problem = match link {
            Link::Connecting => return,
            Link::Up { .. } => None,
            Link::Down(why) => Some(format!("a cluster cannot be read: {why}")),
        };
        self.journal.outcome(format!("link {secret}"), problem);
    }

    /// What has been gathered so far.
    pub(crate) fn plan(&self) -> Plan {
        let mut overlays = Vec::from_iter(self.overlays.lock().values().cloned());
        overlays.sort_by_cached_key(|overlay| (!overlay.is_hub, overlay.name()));
        Plan {
            clusters: overlays.iter().map(|overlay| overlay.plan()).collect(),
            skipped: Vec::new(),
            problems: self.journal.problems(),
            secret_values: self.journal.secret_values(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_is_another_cluster_through_another_proxy_or_under_another_name() {
        let planner = Planner::default();
        let overlay = |proxy: Option<&str>, name: Option<&str>| {
            let mut config = Config::new("https://127.0.0.1:1".parse().unwrap());
            config.proxy_url = proxy.map(|url| url.parse().unwrap());
            config.tls_server_name = name.map(str::to_owned);
            planner.overlay(&config, Peer::Remote)
        };
        let hub = overlay(None, None);
        assert!(Arc::ptr_eq(&hub, &overlay(None, None)));
        assert!(!overlay(Some("http://127.0.0.1:2"), None).is_hub && !overlay(None, Some("oslo")).is_hub);
    }
}
