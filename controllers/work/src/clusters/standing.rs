//! What the hub's own objects say about delivering to a cluster.

use std::fmt;

use fleetwright_apply::json::{annotation, items, label};
use fleetwright_runtime::{client::RawObject, remote::MANAGED_CLUSTER_SECRET};
use serde_json::Value;

const DELIVER: &str = "fleetwright.dev/deliver";
const ON_DETACH: &str = "fleetwright.dev/on-detach";

/// Why a cluster is not ours to write to.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Unserved {
    /// Its own agent serves it.
    Klusterlet,
    /// The Secret is missing, or lacks the label.
    NoSecret,
    NoCluster,
    Detaching,
    NotAccepted,
}

impl fmt::Display for Unserved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Klusterlet => f.write_str("the cluster has a klusterlet"),
            Self::NoSecret => write!(
                f,
                "this namespace has no Secret {MANAGED_CLUSTER_SECRET} with label {DELIVER}=true; \
                 create or label it"
            ),
            Self::NoCluster => f.write_str("no ManagedCluster is named like this namespace; create it"),
            Self::Detaching => f.write_str("the ManagedCluster is being deleted"),
            Self::NotAccepted => {
                f.write_str("the ManagedCluster is not accepted; set its spec.hubAcceptsClient")
            }
        }
    }
}

/// What matters of a ManagedCluster.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Standing {
    is_accepted: bool,
    is_joined: bool,
    is_deleted: bool,
    empties_on_detach: bool,
}

impl Standing {
    pub(super) fn of(cluster: &RawObject) -> Option<Self> {
        let cluster: Value = cluster.parse().ok()?;
        let is_joined = |it: &Value| it["type"] == "ManagedClusterJoined" && it["status"] == "True";
        Some(Self {
            is_accepted: cluster["spec"]["hubAcceptsClient"] == true,
            is_joined: items(&cluster["status"]["conditions"]).iter().any(is_joined),
            is_deleted: !cluster["metadata"]["deletionTimestamp"].is_null(),
            empties_on_detach: annotation(&cluster, ON_DETACH) == "delete",
        })
    }
}

pub(super) fn if_labelled(secret: &RawObject) -> Option<()> {
    (label(&secret.parse().ok()?, DELIVER) == "true").then_some(())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Delivery,
    Removal,
}

impl Purpose {
    pub(super) fn allows(self, cluster: Option<Standing>, has_secret: bool) -> Result<(), Unserved> {
        match cluster {
            Some(cluster) if cluster.is_joined => Err(Unserved::Klusterlet),
            _ if !has_secret => Err(Unserved::NoSecret),
            None => Err(Unserved::NoCluster),
            Some(it) if it.is_deleted && !(self == Self::Removal && it.empties_on_detach) => {
                Err(Unserved::Detaching)
            }
            Some(cluster) if !cluster.is_accepted => Err(Unserved::NotAccepted),
            Some(_) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Unserved::*, *};

    #[test]
    fn a_cluster_that_is_being_detached_gets_nothing_and_is_emptied_only_if_it_asks() {
        let usual = Standing { is_accepted: true, ..Standing::default() };
        let deleted = Standing { is_deleted: true, ..usual };
        for (cluster, has_secret, delivery, removal) in [
            (Some(usual), true, Ok(()), Ok(())),
            (Some(usual), false, Err(NoSecret), Err(NoSecret)),
            (None, true, Err(NoCluster), Err(NoCluster)),
            (Some(Standing::default()), true, Err(NotAccepted), Err(NotAccepted)),
            (Some(Standing { is_joined: true, ..usual }), false, Err(Klusterlet), Err(Klusterlet)),
            (Some(deleted), true, Err(Detaching), Err(Detaching)),
            (Some(Standing { empties_on_detach: true, ..deleted }), true, Err(Detaching), Ok(())),
        ] {
            assert_eq!(Purpose::Delivery.allows(cluster, has_secret), delivery);
            assert_eq!(Purpose::Removal.allows(cluster, has_secret), removal);
        }
    }
}
