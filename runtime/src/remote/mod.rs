//! Clusters that are reached through a kubeconfig in a Secret.
//!
//! ```text
//! Secret ─credentials─▶ connection ─probe─▶ Link ─▶ every controller that has opened the cluster
//! ```
//!
//! Each open cluster has one task and one connection, so one that hangs holds up nothing else. Both
//! end when the last [`Remote`] is dropped.

mod credentials;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod probe;
mod visit;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use k8s_openapi::ByteString;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::probe::Prober;
pub use self::visit::Visit;
use crate::{
    Key,
    client::{Fence, Query, RawObject, Resource},
    cluster::Cluster,
    controller::Hub,
    options::RemoteOptions,
    watch::{Cache, Progress, Source},
};

/// The Secret, in a managed cluster's namespace, that leads to that cluster.
pub const MANAGED_CLUSTER_SECRET: &str = "fleetwright-kubeconfig";

/// Which Secrets hold kubeconfigs.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Kubeconfigs {
    /// Picks the Secrets.
    pub query: Query,
    /// How their names end, which no selector can say. Others are not kept.
    pub suffix: &'static str,
    /// The key in their data.
    pub key: &'static str,
}

impl Kubeconfigs {
    /// Those named [`MANAGED_CLUSTER_SECRET`].
    pub fn of_managed_clusters() -> Self {
        Self { query: Query::all().named(MANAGED_CLUSTER_SECRET), suffix: "", key: "kubeconfig" }
    }
}

/// Whether a remote cluster can be used.
#[derive(Clone)]
pub enum Link {
    /// Its first probe has not ended.
    Connecting,
    /// Announced again after every probe.
    Up {
        /// Another one after new credentials or an outage. Watches on the old one must then be dropped.
        cluster: Cluster,
        /// Its `gitVersion`.
        version: Arc<str>,
    },
    /// The cause and the fix. It quotes no credential.
    Down(Arc<str>),
}

/// A Secret's kubeconfig. Empty if it lacks the key.
type Stored = Arc<[u8]>;
type Opened = Mutex<HashMap<Key, Weak<Remote>>>;

/// The clusters behind one kind of Secret.
pub struct Remotes {
    secrets: Cache<Stored>,
    opened: Arc<Opened>,
    key: &'static str,
    fence: Fence,
    options: RemoteOptions,
}

/// Keeps one cluster connected.
pub struct Remote {
    secret: Key,
    kubeconfig: watch::Sender<Option<Stored>>,
    link: watch::Receiver<Link>,
    doubt: Arc<Notify>,
    opened: Weak<Opened>,
    _task: AbortOnDropHandle<()>,
}

impl Remotes {
    pub(crate) fn new(hub: &Hub, Kubeconfigs { query, suffix, key }: Kubeconfigs) -> Self {
        let opened = Arc::<Opened>::default();
        let (resource, open) = (&Resource::secrets(), opened.clone());
        let secrets = Cache::new(
            &Source { cluster: &hub.cluster, resource, namespaces: &hub.namespaces, query },
            move |secret| secret.key().name().ends_with(suffix).then(|| read(secret, key)),
            move |update| {
                let remote = open.lock().get(update.key).and_then(Weak::upgrade);
                remote.map(|remote| remote.kubeconfig.send_replace(update.after.cloned()));
            },
        );
        Self { secrets, opened, key, fence: hub.fence.clone(), options: hub.remote.clone() }
    }

    /// Whether the Secrets are known.
    pub fn progress(&self) -> &Progress {
        self.secrets.progress()
    }

    /// Connects to the cluster behind `secret`, or joins those who have. While that Secret does not
    /// exist, the link is [`Link::Connecting`].
    pub fn open(&self, secret: &Key) -> Arc<Remote> {
        let mut opened = self.opened.lock();
        if let Some(remote) = opened.get(secret).and_then(Weak::upgrade) {
            return remote;
        }
        let kubeconfig = watch::Sender::new(self.secrets.get(secret).as_deref().cloned());
        let (announce, link) = watch::channel(Link::Connecting);
        let doubt = Arc::new(Notify::new());
        let prober = Prober {
            secret: secret.clone(),
            key: self.key,
            fence: self.fence.clone(),
            options: self.options.clone(),
            link: announce,
            doubt: doubt.clone(),
        };
        let span = tracing::error_span!(parent: None, "remote", secret = %secret);
        let task = AbortOnDropHandle::new(tokio::spawn(prober.run(kubeconfig.subscribe()).instrument(span)));
        let (secret, all) = (secret.clone(), Arc::downgrade(&self.opened));
        let remote = Arc::new(Remote { secret, kubeconfig, link, doubt, opened: all, _task: task });
        opened.insert(remote.secret.clone(), Arc::downgrade(&remote));
        remote
    }
}

impl Remote {
    /// Its state, now and later.
    pub fn link(&self) -> watch::Receiver<Link> {
        self.link.clone()
    }

    /// Whether its Secret is among those watched. Until they are listed, `false` means nothing.
    pub fn has_secret(&self) -> bool {
        self.kubeconfig.borrow().is_some()
    }

    /// Completes when its Secret next appears, changes or goes.
    pub fn secret_changed(&self) -> impl Future<Output = ()> + use<> {
        let mut updates = self.kubeconfig.subscribe();
        async move {
            let _ = updates.changed().await;
        }
    }

    /// Brings the next probe forward, because a request has failed.
    pub fn doubt(&self) {
        self.doubt.notify_one();
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let Some(opened) = self.opened.upgrade() else { return };
        let mut opened = opened.lock();
        if opened.get(&self.secret).is_some_and(|remote| remote.strong_count() == 0) {
            opened.remove(&self.secret);
        }
    }
}

fn read(secret: &RawObject, key: &str) -> Stored {
    #[derive(Deserialize)]
    struct Secret {
        data: HashMap<String, ByteString>,
    }
    let value = secret.parse::<Secret>().ok().and_then(|mut secret| secret.data.remove(key));
    value.map(|value| value.0).unwrap_or_default().into()
}
