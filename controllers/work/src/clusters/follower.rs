//! Follows one cluster's link, and looks out for a klusterlet there.

use std::{sync::Arc, time::Duration};

use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject, Resource},
    cluster::{Cluster, Namespaces},
    remote::{Link, Remote},
    watch::{Cache, Source},
};
use futures::{FutureExt, future::OptionFuture};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::{Access, Connection, Unserved};

const KLUSTERLET_CRD: &str = "klusterlets.operator.open-cluster-management.io";

/// Follows until it is dropped.
pub(super) struct Follower {
    access: Arc<Mutex<Access>>,
    _connections: DropGuard,
    _task: AbortOnDropHandle<()>,
}

struct Task<F> {
    remote: Arc<Remote>,
    timeout: Duration,
    access: Arc<Mutex<Access>>,
    ended: CancellationToken,
    changed: F,
}

impl Follower {
    pub(super) fn start(
        remote: Arc<Remote>,
        timeout: Duration,
        changed: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let (access, ended) = (Arc::new(Mutex::new(Access::Connecting)), CancellationToken::new());
        let task = Task { remote, timeout, access: access.clone(), ended: ended.clone(), changed };
        let task = AbortOnDropHandle::new(tokio::spawn(task.run()));
        Self { access, _connections: ended.drop_guard(), _task: task }
    }

    pub(super) fn access(&self) -> Access {
        self.access.lock().clone()
    }
}

impl<F: Fn()> Task<F> {
    async fn run(self) {
        let mut link = self.remote.link();
        loop {
            let state = link.borrow_and_update().clone();
            match state {
                Link::Connecting => self.publish(Access::Connecting),
                Link::Down(why) => self.publish(Access::Waiting(why)),
                Link::Up { cluster, .. } => {
                    self.publish(Access::Connecting);
                    let is_over =
                        |link: &Link| !matches!(link, Link::Up { cluster: now, .. } if now.is(&cluster));
                    tokio::select! {
                        Ok(()) = link.wait_for(is_over).map(|seen| seen.map(drop)) => continue,
                        () = Box::pin(self.serve(&cluster)) => return,
                    }
                }
            }
            if link.changed().await.is_err() {
                return;
            }
        }
    }

    /// Never ends.
    async fn serve(&self, cluster: &Cluster) {
        let mut lookout = Lookout::new(cluster.clone());
        loop {
            let changed = lookout.changed();
            let found = tokio::time::timeout(self.timeout, lookout.has_klusterlet()).await;
            self.publish(match found.unwrap_or(Err(ApiError::Timeout)) {
                Ok(true) => Access::NotOurs(Unserved::Klusterlet),
                Ok(false) => Access::Ready(Connection {
                    cluster: cluster.clone(),
                    remote: self.remote.clone(),
                    timeout: self.timeout,
                    lost: self.ended.child_token(),
                }),
                Err(error) => {
                    self.remote.doubt();
                    Access::Waiting(
                        format!("cannot tell whether the cluster has a klusterlet: {error}").into(),
                    )
                }
            });
            changed.await;
        }
    }

    fn publish(&self, next: Access) {
        let mut access = self.access.lock();
        match (&*access, &next) {
            (Access::Ready(_), Access::Ready(_))
            | (Access::Connecting, Access::Connecting)
            | (Access::NotOurs(_), Access::NotOurs(_))
            // An outage says nothing new about a klusterlet.
            | (Access::NotOurs(_), Access::Connecting | Access::Waiting(_)) => return,
            (Access::Waiting(before), Access::Waiting(after)) if before == after => return,
            (Access::Ready(connection), _) => connection.lost.cancel(),
            _ => {}
        }
        *access = next;
        drop(access);
        (self.changed)();
    }
}

/// Watches the CRD of Klusterlets, and them while it exists.
struct Lookout {
    cluster: Cluster,
    crd: Cache<()>,
    klusterlets: Option<Cache<()>>,
    /// Asked for once, if the CRD may not be watched.
    is_discovered: Option<bool>,
    news: Arc<Notify>,
}

impl Lookout {
    fn new(cluster: Cluster) -> Self {
        let (news, query) = (Arc::<Notify>::default(), Query::all().named(KLUSTERLET_CRD).metadata_only());
        let crd = watch(&cluster, &Resource::crds(), query, |_| Some(()), &news);
        Self { cluster, crd, klusterlets: None, is_discovered: None, news }
    }

    fn changed(&self) -> impl Future<Output = ()> + use<> {
        let (news, crd) = (self.news.clone(), self.crd.progress().changed());
        let klusterlets = OptionFuture::from(self.klusterlets.as_ref().map(|it| it.progress().changed()));
        async move {
            tokio::select! {
                () = news.notified() => {}
                () = crd => {}
                Some(()) = klusterlets => {}
            }
        }
    }

    async fn has_klusterlet(&mut self) -> Result<bool, ApiError> {
        let kind =
            Resource::cluster_scoped("operator.open-cluster-management.io/v1", "Klusterlet", "klusterlets");
        let is_served = match (self.crd.progress().settled("").await, self.is_discovered) {
            (Ok(()), _) => self.crd.get(&Key::new("", KLUSTERLET_CRD)).is_some(),
            (Err(error), _) if error.code() != Some(403) => return Err(error),
            (Err(_), Some(known)) => known,
            (Err(_), None) => {
                let found = self.cluster.discovery().resolve(kind.api_version(), kind.kind()).await?;
                *self.is_discovered.insert(found.is_some())
            }
        };
        if !is_served {
            self.klusterlets = None;
            return Ok(false);
        }
        let klusterlets = self.klusterlets.get_or_insert_with(|| {
            // One more round, which follows this watch's progress too.
            self.news.notify_one();
            watch(&self.cluster, &kind, Query::all(), if_local, &self.news)
        });
        match klusterlets.progress().settled("").await {
            Err(error) if error.is_not_found() => return Ok(false),
            listed => listed?,
        }
        let mut is_found = false;
        klusterlets.for_each("", |_, ()| is_found = true);
        Ok(is_found)
    }
}

fn watch(
    cluster: &Cluster,
    resource: &Resource,
    query: Query,
    project: fn(&RawObject) -> Option<()>,
    news: &Arc<Notify>,
) -> Cache<()> {
    let news = news.clone();
    Cache::new(&Source { cluster, resource, namespaces: &Namespaces::all(), query }, project, move |_| {
        news.notify_one();
    })
}

/// A hosted klusterlet is another cluster's agent.
fn if_local(klusterlet: &RawObject) -> Option<()> {
    let klusterlet: Value = klusterlet.parse().ok()?;
    let mode = klusterlet["spec"]["deployOption"]["mode"].as_str();
    (!matches!(mode, Some("Hosted" | "SingletonHosted"))).then_some(())
}
