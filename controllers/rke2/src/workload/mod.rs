//! A workload cluster: its control-plane Nodes, and its etcd.
//!
//! ```text
//! kubeconfig ─▶ task ─┬─ watches ─▶ listing ─┬─▶ shared ─▶ View
//!                     └─ polls ───▶ etcd ────┘
//! ```

mod etcd;
mod listing;
mod shared;
mod task;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    client::{Query, Resource},
    controller::Hub,
    remote::{Kubeconfigs, Remotes},
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::{
    listing::Listing,
    shared::{News, Shared},
};
use crate::{capi::CLUSTER_NAME, pki::EtcdAuthority};

const LIST: &str = "list the Nodes and Secret kube-system/rke2-serving";
const NO_ETCD: &str = "etcd has not been reached";

/// The clusters behind the Secrets named `<cluster>-kubeconfig`.
pub(crate) fn remotes(hub: &Hub) -> Arc<Remotes> {
    hub.remotes(Kubeconfigs { query: Query::all().labels(CLUSTER_NAME), suffix: "-kubeconfig", key: "value" })
}

/// Follows one cluster in a task of its own, until it is dropped.
pub(crate) struct Workload {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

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
        hub: &Hub,
        remotes: &Remotes,
        kubeconfig: &Key,
        period: Duration,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            remote: remotes.open(kubeconfig),
            timeout: hub.remote_timeout(),
            wake: Box::new(wake),
            state: Default::default(),
            etcd: Default::default(),
            watched: Arc::default(),
            poll: Arc::default(),
        });
        let task = task::run(shared.clone(), kubeconfig.clone(), remotes.progress().clone(), period);
        let span = tracing::error_span!(parent: None, "workload", secret = %kubeconfig);
        Self { shared, _task: AbortOnDropHandle::new(tokio::spawn(task.instrument(span))) }
    }

    /// With `None`, etcd is left alone.
    pub(crate) fn use_authority(&self, authority: Option<Arc<EtcdAuthority>>) {
        let mut state = self.shared.state.lock();
        if state.authority != authority {
            (state.authority, state.etcd) = (authority, None);
            self.shared.poll.notify_one();
        }
    }

    pub(crate) fn has_authority(&self) -> bool {
        self.shared.state.lock().authority.is_some()
    }

    /// The latest, with no request. `None` while the first attempt to connect and list has not ended.
    pub(crate) fn view(&self) -> Option<Result<Arc<View>, Arc<str>>> {
        Some(self.shared.state.lock().view()?.map(Arc::new))
    }

    /// Asks the API server and etcd now. The answer also becomes the latest, without a call to `wake`.
    pub(crate) async fn inspect(&self) -> Result<Arc<View>, Arc<str>> {
        let shared = &self.shared;
        // First, so that the list does not grow old while another inspection ends.
        let mut client = shared.etcd.lock().await;
        let cluster = shared.cluster()?;
        let listing = shared.request(LIST, Listing::ask(&cluster)).await;
        shared.update(News::Keep, |state| {
            if state.is_on(&cluster) {
                shared.adopt(state, listing);
            }
        });
        let inspected = shared.inspect_etcd(&mut client, News::Keep).await;
        if inspected == Some(true) {
            // The task may be in for a long sleep.
            shared.poll.notify_one();
        }
        let state = shared.state.lock();
        match state.view() {
            Some(Err(why)) => Err(why),
            Some(Ok(view)) if state.is_on(&cluster) => Ok(Arc::new(view)),
            _ => Err("the connection to the workload cluster was replaced during an inspection".into()),
        }
    }

    /// Reads any Node from the API server, whatever its labels.
    pub(crate) async fn node(&self, name: &str) -> Result<Option<Node>, Arc<str>> {
        let cluster = self.shared.cluster()?;
        let read = async {
            let found = cluster.rest().get(&Resource::nodes(), &Key::new("", name)).await?;
            found.as_ref().map(Node::read).transpose()
        };
        self.shared.request(&format!("read Node {name}"), read).await
    }

    /// Sends `{"labels": …, "annotations": …}` as a merge patch to that very Node. The next view shows it.
    pub(crate) async fn patch_node(&self, node: &Node, metadata: Value) -> Result<(), Arc<str>> {
        let (shared, cluster) = (&self.shared, self.shared.cluster()?);
        let mut patch = json!({"metadata": metadata});
        // A UID cannot be changed, so a Node that has taken the name refuses the patch.
        fleetwright_apply::json::set(&mut patch, &["metadata", "uid"], &node.uid.as_str().into());
        let write = async {
            Node::read(&cluster.rest().patch(&Resource::nodes(), &Key::new("", &node.name), &patch).await?)
        };
        let written = shared.request(&format!("update Node {}", node.name), write).await?;
        shared.update(News::Announce, |state| {
            if let Some(Ok(mut listing)) = state.listing.clone()
                && let Some(listed) = listing.nodes.iter_mut().find(|it| it.uid == written.uid)
            {
                *listed = written;
                shared.adopt(state, Ok(listing));
            }
        });
        Ok(())
    }

    /// Asks the leader to hand over. The next view shows it.
    pub(crate) async fn move_leader(&self, to: u64) -> Result<(), Arc<str>> {
        let mut client = self.shared.etcd.lock().await;
        let moved = client.as_ref().ok_or(NO_ETCD)?.move_leader(to).await;
        self.after_change(&mut client).await;
        moved.map_err(|why| format!("cannot move etcd's leadership to member {to:x}: {why}").into())
    }

    /// Asks another member to remove that one. One that is gone is no error. The next view shows it.
    pub(crate) async fn remove_member(&self, id: u64) -> Result<(), Arc<str>> {
        let mut client = self.shared.etcd.lock().await;
        let removed = client.as_mut().ok_or(NO_ETCD)?.remove_member(id).await;
        self.after_change(&mut client).await;
        removed.map_err(|why| format!("cannot remove etcd member {id:x}: {why}").into())
    }

    /// Also after a failure, since a call that was not answered may still have taken effect.
    async fn after_change(&self, client: &mut Option<etcd::Client>) {
        self.shared.inspect_etcd(client, News::Announce).await;
        self.shared.poll.notify_one();
    }
}
