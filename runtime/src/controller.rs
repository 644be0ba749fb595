//! What a controller gives the manager, and what it gets.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use clap::{ArgMatches, Command, FromArgMatches};
use futures::future::BoxFuture;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    admission::Webhook,
    client::{ConfigError, Fence, Query, Resource, load_config},
    cluster::{Cluster, Namespaces},
    crds::InstalledCrds,
    events::Recorder,
    guards::Guards,
    leader::Role,
    manager::{StartError, identity, within},
    options::RemoteOptions,
    plan::{LONGEST_GRACE, Observed},
    remote::{Kubeconfigs, Remotes},
    runner::{Queue, Reconciler, Runner},
    watch::{Progress, Source},
};

/// The label by which we know our own CRDs, however they were applied.
pub const PART_OF: (&str, &str) = ("app.kubernetes.io/part-of", "fleetwright");

/// A controller, or what is wrong with its flags.
pub type Built = Result<Box<dyn Controller>, StartError>;

/// Gives an object in another `apiVersion`. It must be quick and do no I/O, and must not fail because a
/// CRD that it looks up is missing.
pub type Convert = fn(serde_json::Value, &str, &InstalledCrds) -> Result<serde_json::Value, String>;

/// One entry in the list of controllers.
pub struct Definition {
    /// Its name in `--controllers`.
    pub name: &'static str,
    /// Whether `*` includes it.
    pub on_by_default: bool,
    /// The CRDs that it serves. It runs only while they are installed.
    pub crds: fn() -> Vec<CustomResourceDefinition>,
    /// The names of the CRDs that it only uses. It waits for them too, whoever installed them.
    pub uses: &'static [&'static str],
    /// Serves those of its CRDs whose conversion strategy is `Webhook`.
    pub convert: Option<Convert>,
    /// Adds its flags to `fleetwright run`.
    pub flags: fn(Command) -> Command,
    /// Reads its flags. An error ends the process, so this must not depend on any server.
    pub build: for<'a> fn(&'a ArgMatches, &'a Hub) -> BoxFuture<'a, Built>,
}

impl Definition {
    /// A controller of Kubernetes' own kinds, which is off until it is named.
    pub const fn opt_in(
        name: &'static str,
        flags: fn(Command) -> Command,
        build: for<'a> fn(&'a ArgMatches, &'a Hub) -> BoxFuture<'a, Built>,
    ) -> Self {
        Self { name, on_by_default: false, crds: Vec::new, uses: &[], convert: None, flags, build }
    }

    /// Its CRDs as we ship them.
    pub fn labelled_crds(&self) -> Vec<CustomResourceDefinition> {
        labelled((self.crds)())
    }
}

/// Marks CRDs as ours.
pub fn labelled(mut crds: Vec<CustomResourceDefinition>) -> Vec<CustomResourceDefinition> {
    for crd in &mut crds {
        crd.metadata.labels.get_or_insert_default().insert(PART_OF.0.to_owned(), PART_OF.1.to_owned());
    }
    crds
}

/// The values of the flags that a controller has added.
pub fn read_flags<T: FromArgMatches>(flags: &ArgMatches) -> Result<T, StartError> {
    T::from_arg_matches(flags).map_err(|error| StartError::Flag(error.to_string()))
}

/// A configured controller.
pub trait Controller: Send + Sync {
    /// Starts its watches, and ends in [`Context::run`]. Called on every replica. The future is
    /// dropped when its CRDs go, and a new one is asked for when they return.
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()>;

    /// Its admission webhooks, asked for once. They are registered while its own CRDs are this instance's.
    fn webhooks(&self) -> Vec<Webhook> {
        Vec::new()
    }
}

/// What all controllers share.
pub struct Hub {
    /// The cluster that holds our APIs.
    pub cluster: Cluster,
    /// The namespaces that we serve there.
    pub namespaces: Namespaces,
    /// The manager's own namespace there.
    pub namespace: String,
    /// Tells this release from others, as `<namespace>/<instance>`.
    pub instance: String,
    /// Writes Events there.
    pub events: Recorder,
    /// How far objects may reach.
    pub guards: Guards,
    pub(crate) enabled: Vec<&'static Definition>,
    pub(crate) fence: Fence,
    pub(crate) work: tokio::runtime::Handle,
    pub(crate) role: watch::Receiver<Role>,
    pub(crate) stop: CancellationToken,
    pub(crate) reconcile_timeout: Duration,
    pub(crate) others: Mutex<HashMap<PathBuf, Cluster>>,
    pub(crate) remote: RemoteOptions,
    pub(crate) remotes: Mutex<HashMap<Kubeconfigs, Weak<Remotes>>>,
}

impl Hub {
    /// Whether `--controllers` turns that one on.
    pub fn is_enabled(&self, controller: &str) -> bool {
        self.enabled.iter().any(|enabled| enabled.name == controller)
    }

    /// What to watch for the objects of a kind in the namespaces that we serve.
    pub fn source<'a>(&'a self, resource: &'a Resource, query: Query) -> Source<'a> {
        Source { cluster: &self.cluster, resource, namespaces: &self.namespaces, query }
    }

    /// The name of each CRD that an enabled controller serves, and that controller's.
    pub fn served_crds(&self) -> Vec<(String, &'static str)> {
        let of = |controller: &&'static Definition| {
            let name = controller.name;
            (controller.crds)().into_iter().filter_map(move |crd| Some((crd.metadata.name?, name)))
        };
        self.enabled.iter().flat_map(of).collect()
    }

    /// The clusters behind some Secrets. All who ask for the same ones share their connections and watches.
    pub fn remotes(&self, kubeconfigs: Kubeconfigs) -> Arc<Remotes> {
        let mut all = self.remotes.lock();
        all.get(&kubeconfigs).and_then(Weak::upgrade).unwrap_or_else(|| {
            let remotes = Arc::new(Remotes::new(self, kubeconfigs.clone()));
            all.insert(kubeconfigs, Arc::downgrade(&remotes));
            remotes
        })
    }

    /// Writes Events in `cluster`, which may be the hub.
    pub fn events_in(&self, cluster: &Cluster) -> Recorder {
        if cluster.is(&self.cluster) {
            return self.events.clone();
        }
        within(&self.work, || Recorder::start(cluster.rest().clone(), identity()))
    }

    /// How long a remote cluster may take to answer.
    pub fn remote_timeout(&self) -> Duration {
        self.remote.timeout
    }

    /// For a wait that begins when the process first sees its cause. A plan cuts it short, to show how it ends.
    pub fn grace_period(&self, period: Duration) -> Duration {
        if self.fence.planner().is_some() { period.min(LONGEST_GRACE) } else { period }
    }

    /// Another cluster, from a kubeconfig file that the operator named. All who name the same file share it.
    pub async fn connect(&self, kubeconfig: &Path) -> Result<Cluster, ConfigError> {
        if let Some(cluster) = self.others.lock().get(kubeconfig) {
            return Ok(cluster.clone());
        }
        let config = load_config(Some(kubeconfig), None).await?;
        let cluster = within(&self.work, || Cluster::connect(&config, Some(self.fence.clone())))?;
        Ok(self.others.lock().entry(kubeconfig.to_owned()).or_insert(cluster).clone())
    }
}

/// One controller's handle on the manager.
pub struct Context {
    /// What it shares with the others.
    pub hub: Arc<Hub>,
    pub(crate) crds: Arc<InstalledCrds>,
    pub(crate) name: &'static str,
    pub(crate) status: Arc<Status>,
}

impl Context {
    /// The hub's CRDs, for a controller that can do without some.
    pub fn crds(&self) -> &Arc<InstalledCrds> {
        &self.crds
    }

    /// Says, in the log and the probes, what the controller cannot start without.
    pub fn waiting_for(&self, what: impl Into<String>) {
        let what = what.into();
        if self.status.waiting.lock().replace(what.clone()).as_ref() != Some(&what) {
            tracing::warn!(controller = self.name, "waiting for {what}");
        }
    }

    /// Waits until each of `needs` has synced or failed, since a namespace that cannot be read must
    /// not stall the others. From then on the probes show any of them that fails.
    pub async fn start(&self, needs: &[&Progress]) {
        *self.status.needs.lock() = needs.iter().copied().cloned().collect();
        *self.status.waiting.lock() = None;
        let synced = futures::future::join_all(needs.iter().map(|progress| progress.settled("")));
        if self.hub.stop.run_until_cancelled(synced).await.is_some() {
            tracing::info!(controller = self.name, "started");
        }
    }

    /// Works through `queue` whenever this replica leads, until the process stops.
    pub async fn run<R: Reconciler>(&self, reconciler: Arc<R>, queue: Queue, concurrency: usize) {
        let (role, stop, deadline) =
            (self.hub.role.clone(), self.hub.stop.clone(), self.hub.reconcile_timeout);
        let runner = Runner { queue, concurrency, deadline, role, stop };
        match self.hub.fence.planner() {
            Some(planner) => {
                let observed = Observed::new(planner, self.name, &runner.queue, reconciler);
                runner.run(Arc::new(observed)).await;
            }
            None => runner.run(reconciler).await,
        }
    }

    /// Completes when the process is asked to stop.
    pub async fn stopping(&self) {
        self.hub.stop.cancelled().await;
    }
}

const RUNNING: &str = "running";
const STANDBY: &str = "standby";
const WAITING: &str = "waiting";
pub(crate) const STATES: [&str; 3] = [RUNNING, STANDBY, WAITING];

/// What a controller is doing, for the probes and the metrics.
pub(crate) struct Status {
    waiting: Mutex<Option<String>>,
    needs: Mutex<Vec<Progress>>,
    role: watch::Receiver<Role>,
}

impl Status {
    pub(crate) fn new(role: watch::Receiver<Role>) -> Self {
        Self { waiting: Mutex::new(Some("the list of CRDs".to_owned())), needs: Mutex::default(), role }
    }

    pub(crate) fn describe(&self) -> String {
        self.waits_for().map_or_else(|| self.role_name().to_owned(), |what| format!("{WAITING}: {what}"))
    }

    /// One of [`STATES`].
    pub(crate) fn state(&self) -> &'static str {
        if self.waits_for().is_some() { WAITING } else { self.role_name() }
    }

    fn role_name(&self) -> &'static str {
        if *self.role.borrow() == Role::Standby { STANDBY } else { RUNNING }
    }

    pub(crate) fn waits_for(&self) -> Option<String> {
        let unmet = |progress: &Progress| match progress.now("") {
            Some(Ok(())) => None,
            Some(Err(error)) => Some(format!("a list of {}: {error}", progress.resource())),
            None => Some(format!("a list of {}", progress.resource())),
        };
        self.waiting.lock().clone().or_else(|| self.needs.lock().iter().find_map(unmet))
    }
}
