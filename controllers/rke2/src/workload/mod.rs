//! A workload cluster: its control-plane Nodes, and its etcd.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleetwright_runtime::{Key, controller::Hub, remote::Remotes};
use serde_json::Value;

use crate::pki::EtcdAuthority;

/// The clusters behind the Secrets named `<cluster>-kubeconfig`.
pub(crate) fn remotes(hub: &Hub) -> Arc<Remotes> {
    hub.remotes(fleetwright_runtime::remote::Kubeconfigs::of_managed_clusters())
}

/// Follows one cluster in a task of its own, until it is dropped.
pub(crate) struct Workload;

/// What is known of a cluster that answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct View {
    /// Those labelled as control-plane Nodes, by name.
    pub(crate) nodes: Vec<Node>,
    /// Whether Secret `kube-system/rke2-serving` exists.
    pub(crate) is_serving: bool,
    /// `None` without a CA, and until the first inspection with it has ended. The error says why no member answered.
    pub(crate) etcd: Option<Result<Etcd, Arc<str>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) is_ready: bool,
    /// Whether it has the taint `node.kubernetes.io/unreachable`.
    pub(crate) is_unreachable: bool,
    /// Whether it has the label that keeps it out of load balancers.
    pub(crate) is_excluded: bool,
    pub(crate) annotations: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Etcd {
    /// By id. As the leader lists them, if it answered.
    pub(crate) members: Vec<Member>,
    /// Only one that has itself answered that it leads.
    pub(crate) leader: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Member {
    pub(crate) id: u64,
    /// Its name before the last `-`. Empty until it has started.
    pub(crate) node: String,
    pub(crate) is_learner: bool,
    /// `None` only if it answered as that member of this cluster, has a leader, and has no alarm or error.
    pub(crate) trouble: Option<Arc<str>>,
}

/// Each error is a sentence that names the cause.
impl Workload {
    /// `wake` is called whenever [`Self::view`] would answer differently. etcd is inspected every `period`,
    /// at once when a Node changes, and sooner than `period` while a member is in trouble.
    pub(crate) fn open(
        _hub: &Hub,
        _remotes: &Remotes,
        _kubeconfig: &Key,
        _period: Duration,
        _wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self
    }

    /// With `None`, etcd is left alone.
    pub(crate) fn use_authority(&self, _authority: Option<Arc<EtcdAuthority>>) {}

    /// The latest, with no request. `None` while the first attempt to connect and list has not ended.
    pub(crate) fn view(&self) -> Option<Result<Arc<View>, Arc<str>>> {
        None
    }

    /// Asks the API server and etcd now. The answer also becomes the latest, without a call to `wake`.
    pub(crate) async fn inspect(&self) -> Result<Arc<View>, Arc<str>> {
        Err("".into())
    }

    /// Reads any Node from the API server, whatever its labels.
    pub(crate) async fn node(&self, _name: &str) -> Result<Option<Node>, Arc<str>> {
        Ok(None)
    }

    /// Sends `{"labels": …, "annotations": …}` as a merge patch to that very Node. The next view shows it.
    pub(crate) async fn patch_node(&self, _node: &Node, _metadata: Value) -> Result<(), Arc<str>> {
        Ok(())
    }

    /// Asks the leader to hand over. The next view shows it.
    pub(crate) async fn move_leader(&self, _to: u64) -> Result<(), Arc<str>> {
        Ok(())
    }

    /// Asks another member to remove that one. One that is gone is no error. The next view shows it.
    pub(crate) async fn remove_member(&self, _id: u64) -> Result<(), Arc<str>> {
        Ok(())
    }
}
