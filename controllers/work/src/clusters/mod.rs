//! Which clusters we deliver to, and over what connection.
//!
//! ```text
//! ManagedCluster, Secret ─▶ served? ─▶ follower (a task each: link, klusterlets) ─▶ Access
//! ```
//!
//! A cluster is connected when it is first asked for, so a standby replica connects to none.

mod connection;
mod follower;
mod standing;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

pub(crate) use connection::Connection;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    controller::Hub,
    remote::{Kubeconfigs, MANAGED_CLUSTER_SECRET, Remotes},
    runner::Priority,
    watch::{Cache, Progress},
};
use parking_lot::{Mutex, RwLock};
pub(crate) use standing::Unserved;

use self::{
    follower::Follower,
    standing::{Purpose, Standing, if_labelled},
};

/// What may be done with a cluster.
#[derive(Clone)]
pub(crate) enum Access {
    /// Nothing may be written to it.
    NotOurs(Unserved),
    /// It has neither answered nor failed yet, which is not worth reporting.
    Connecting,
    /// It does not answer. The text has the cause and the fix.
    Waiting(Arc<str>),
    Ready(Connection),
}

type Listener = Box<dyn Fn(&str, Priority) + Send + Sync>;

pub(crate) struct Clusters {
    hub: Arc<Hub>,
    managed: Cache<Standing>,
    /// Only those that are labelled for delivery.
    secrets: Cache<()>,
    remotes: Arc<Remotes>,
    followers: Mutex<HashMap<String, Follower>>,
    listeners: Arc<RwLock<Vec<Listener>>>,
}

impl Clusters {
    pub(crate) fn new(hub: &Arc<Hub>) -> Arc<Self> {
        let (clusters, secrets) = (Resource::managed_clusters(), Resource::secrets());
        let watched = hub.namespaces.clone();
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            // A change that comes before there is a listener is made up for by `subscribe`.
            let changed = move |name: &str, priority| this.upgrade().map(|this| this.changed(name, priority));
            let secret_changed = changed.clone();
            Self {
                managed: Cache::new(
                    &hub.source(&clusters, Query::all()),
                    move |raw| watched.contains(raw.key().name()).then(|| Standing::of(raw))?,
                    move |update| _ = changed(update.key.name(), update.cause.into()),
                ),
                secrets: Cache::new(
                    &hub.source(&secrets, Kubeconfigs::of_managed_clusters().query),
                    if_labelled,
                    move |update| _ = secret_changed(update.key.namespace(), update.cause.into()),
                ),
                remotes: hub.remotes(Kubeconfigs::of_managed_clusters()),
                followers: Mutex::default(),
                listeners: Arc::default(),
                hub: hub.clone(),
            }
        })
    }

    pub(crate) fn progress(&self) -> [&Progress; 3] {
        [self.managed.progress(), self.secrets.progress(), self.remotes.progress()]
    }

    /// `listener` hears the name of each cluster, now and whenever its [`Access`] may have changed.
    /// It must be quick.
    pub(crate) fn subscribe(&self, listener: impl Fn(&str, Priority) + Send + Sync + 'static) {
        let listener = Arc::new(listener);
        let kept = listener.clone();
        self.listeners.write().push(Box::new(move |name, priority| kept(name, priority)));
        self.names().iter().for_each(|name| listener(name, Priority::Backlog));
    }

    /// Whether `name` may be written to now. It never waits for that cluster, and fails only if the
    /// hub cannot be watched.
    pub(crate) async fn get(&self, name: &str) -> Result<Access, ApiError> {
        self.managed.progress().settled("").await?;
        self.secrets.progress().settled(name).await?;
        Ok(self.access(name, Purpose::Delivery))
    }

    /// Whether what was delivered to `name` may be deleted. The hub is asked, since a cache may not
    /// know yet that the cluster is being detached.
    pub(crate) async fn for_removal(&self, name: &str) -> Result<Access, ApiError> {
        let rest = self.hub.cluster.rest();
        let standing = rest.get(&Resource::managed_clusters(), &Key::new("", name)).await?;
        let secret = rest.get(&Resource::secrets(), &secret_of(name)).await?;
        let is_labelled = secret.as_ref().and_then(if_labelled).is_some();
        if let Err(why) = Purpose::Removal.allows(standing.as_ref().and_then(Standing::of), is_labelled) {
            return Ok(Access::NotOurs(why));
        }
        Ok(match self.access(name, Purpose::Removal) {
            Access::NotOurs(Unserved::Klusterlet) => Access::NotOurs(Unserved::Klusterlet),
            // The caches are behind, and will say when they have caught up.
            Access::NotOurs(_) => Access::Connecting,
            access => access,
        })
    }

    /// Ends all connections, for a replica that no longer leads. The next term looks at each cluster again.
    pub(crate) fn disconnect(&self) {
        self.followers.lock().clear();
        self.names().iter().for_each(|name| tell(&self.listeners, name, Priority::Backlog));
    }

    fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.managed.for_each("", |key, _| names.push(key.name().to_owned()));
        names
    }

    fn allows(&self, name: &str, purpose: Purpose) -> Result<(), Unserved> {
        let standing = self.managed.get(&Key::new("", name));
        purpose.allows(standing.as_deref().copied(), self.secrets.get(&secret_of(name)).is_some())
    }

    fn access(&self, name: &str, purpose: Purpose) -> Access {
        // Locked first, so that no follower starts after the change that would have ended it.
        let mut followers = self.followers.lock();
        if let Err(why) = self.allows(name, purpose) {
            return Access::NotOurs(why);
        }
        let start = || {
            let (listeners, cluster) = (self.listeners.clone(), name.to_owned());
            let changed = move || tell(&listeners, &cluster, Priority::Fresh);
            Follower::start(self.remotes.open(&secret_of(name)), self.hub.remote_timeout(), changed)
        };
        followers.entry(name.to_owned()).or_insert_with(start).access()
    }

    fn changed(&self, name: &str, priority: Priority) {
        if self.allows(name, Purpose::Removal).is_err() {
            self.followers.lock().remove(name);
        }
        tell(&self.listeners, name, priority);
    }
}

fn tell(listeners: &RwLock<Vec<Listener>>, name: &str, priority: Priority) {
    listeners.read().iter().for_each(|listener| listener(name, priority));
}

fn secret_of(cluster: &str) -> Key {
    Key::new(cluster, MANAGED_CLUSTER_SECRET)
}
