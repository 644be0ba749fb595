//! What a workload cluster's task and the control plane's passes both read and write.

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::{client::ApiError, cluster::Cluster, remote::Remote, text::differs_in_words};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Etcd, View, etcd::Client, listing::Listing};
use crate::pki::EtcdAuthority;

pub(super) struct Shared {
    pub(super) remote: Arc<Remote>,
    pub(super) timeout: Duration,
    pub(super) wake: Box<dyn Fn() + Send + Sync>,
    pub(super) state: Mutex<State>,
    /// Held from a question until its answer is in `state`, so that none replaces a later one.
    pub(super) etcd: tokio::sync::Mutex<Option<Client>>,
    /// Makes the task look at its watches.
    pub(super) watched: Arc<Notify>,
    /// Makes the task inspect etcd.
    pub(super) poll: Arc<Notify>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) cluster: Option<Cluster>,
    pub(super) listing: Option<Result<Listing, Arc<str>>>,
    /// Whether a request has shown what the watches have not. They must then list again before they count.
    pub(super) is_ahead_of_watches: bool,
    pub(super) authority: Option<Arc<EtcdAuthority>>,
    pub(super) etcd: Option<Result<Etcd, Arc<str>>>,
}

/// Whether a change wakes the control plane.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum News {
    Announce,
    /// The control plane itself has asked.
    Keep,
}

impl State {
    pub(super) fn view(&self) -> Option<Result<View, Arc<str>>> {
        let view = |Listing { nodes, is_serving }| View { nodes, is_serving, etcd: self.etcd.clone() };
        Some(self.listing.clone()?.map(view))
    }

    pub(super) fn is_on(&self, cluster: &Cluster) -> bool {
        self.cluster.as_ref().is_some_and(|it| it.is(cluster))
    }

    /// Says whether that is a change. An error that differs only in its numbers is none.
    pub(super) fn list(&mut self, listing: Result<Listing, Arc<str>>) -> bool {
        let is_new = match (&self.listing, &listing) {
            (Some(Err(said)), Err(why)) => differs_in_words(said, why),
            (before, _) => before.as_ref() != Some(&listing),
        };
        // While the Nodes were unknown, etcd was not inspected.
        if is_new && matches!(self.listing.replace(listing), Some(Err(_))) {
            self.etcd = None;
        }
        is_new
    }

    /// Whether nothing in etcd is expected to change soon.
    pub(super) fn is_settled(&self) -> bool {
        let (Some(Ok(listing)), Some(Ok(Etcd { members, leader }))) = (&self.listing, &self.etcd) else {
            return false;
        };
        leader.is_some()
            && members.iter().all(|member| member.trouble.is_none() && !member.is_learner)
            && listing.nodes.iter().all(|node| members.iter().any(|member| member.node == node.name))
    }
}

impl Shared {
    pub(super) fn update<T>(&self, news: News, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let before = state.view();
        let result = change(&mut state);
        let is_changed = state.view() != before;
        drop(state);
        if is_changed && news == News::Announce {
            (self.wake)();
        }
        result
    }

    pub(super) fn cluster(&self) -> Result<Cluster, Arc<str>> {
        let state = self.state.lock();
        state.cluster.clone().ok_or_else(|| match &state.listing {
            Some(Err(why)) => why.clone(),
            _ => "the workload cluster has not answered yet".into(),
        })
    }

    /// Bounds a request, and has the connection probed if it fails. `what` follows "cannot".
    pub(super) async fn request<T>(
        &self,
        what: &str,
        request: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, Arc<str>> {
        let answer = tokio::time::timeout(self.timeout, request).await.unwrap_or(Err(ApiError::Timeout));
        answer.map_err(|error| self.failed(what, &error))
    }

    pub(super) fn failed(&self, what: &str, error: &ApiError) -> Arc<str> {
        self.remote.doubt();
        format!("cannot {what} in the workload cluster: {error}").into()
    }

    /// Takes what a request has shown, in place of what the watches have.
    pub(super) fn adopt(&self, state: &mut State, listing: Result<Listing, Arc<str>>) {
        if state.list(listing) {
            state.is_ahead_of_watches = true;
            self.watched.notify_one();
            self.poll.notify_one();
        }
    }

    /// `client` is the content of `self.etcd`. Gives `None` if etcd is to be left alone, and
    /// otherwise whether the answer is a change.
    pub(super) async fn inspect_etcd(&self, client: &mut Option<Client>, news: News) -> Option<bool> {
        let (cluster, authority, nodes) = {
            let state = self.state.lock();
            let (Some(cluster), Some(authority)) = (state.cluster.clone(), state.authority.clone()) else {
                *client = None;
                return None;
            };
            let nodes = &state.listing.as_ref()?.as_ref().ok()?.nodes;
            (cluster, authority, Vec::from_iter(nodes.iter().map(|node| node.name.clone())))
        };
        client.take_if(|client| !client.is_for(&cluster, &authority));
        let inspection = async {
            let client = match client {
                Some(client) => client,
                None => client.insert(Client::new(
                    cluster.clone(),
                    authority.clone(),
                    self.timeout,
                    self.poll.clone(),
                )?),
            };
            client.inspect(&nodes).await
        };
        let found = Some(Box::pin(inspection).await.map_err(Arc::from));
        if self.state.lock().etcd == found {
            return Some(false);
        }
        self.update(news, |state| {
            if state.is_on(&cluster) && state.authority.as_ref().is_some_and(|it| Arc::ptr_eq(it, &authority))
            {
                state.etcd = found;
            }
        });
        Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::{Member, Node};

    #[test]
    fn an_error_that_differs_only_in_its_numbers_is_no_news() {
        let mut state = State::default();
        assert!(state.list(Err("port 40001 was reset".into())));
        assert!(!state.list(Err("port 5002 was reset".into())));
        assert_eq!(state.view(), Some(Err("port 40001 was reset".into())));
        assert!(state.list(Err("forbidden".into())));
    }

    #[test]
    fn etcd_is_settled_only_with_a_healthy_voter_for_every_node() {
        let is_settled = |member: Member| {
            let nodes = vec![Node { name: "a".into(), ..Node::default() }];
            let listing = Some(Ok(Listing { nodes, is_serving: true }));
            let etcd = Some(Ok(Etcd { members: vec![member], leader: Some(0) }));
            State { listing, etcd, ..State::default() }.is_settled()
        };
        let healthy = || Member { node: "a".into(), ..Member::default() };
        assert!(is_settled(healthy()));
        assert!(!is_settled(Member { node: "b".into(), ..healthy() }));
        assert!(!is_settled(Member { is_learner: true, ..healthy() }));
        assert!(!is_settled(Member { trouble: Some("down".into()), ..healthy() }));
    }
}
