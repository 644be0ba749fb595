//! Starts every part of the process, and stops them in order.

mod plan;
mod serving;
mod webhooks;

use std::{io, sync::Arc, time::Duration};

use clap::ArgMatches;
use kube::Config;
pub use plan::{Planned, plan};
use serde::de::IgnoredAny;
use tokio::{runtime::Handle, sync::watch, task::JoinSet, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Key,
    admission::Webhook,
    client::{ApiError, ConfigError, Fence, load_config},
    cluster::{Cluster, Namespaces},
    controller::{Context, Controller, Definition, Hub, Status},
    crds::InstalledCrds,
    events::Recorder,
    leader::{Elector, Role},
    options::Options,
    servers::{self, Probes},
    supervisor::Supervisor,
    webhook::pointing::{Address, Pointing},
};

const FIRST_CONTACT: Duration = Duration::from_secs(15);
const EVENT_FLUSH: Duration = Duration::from_millis(250);

/// Why the manager cannot run. Each message is one line, with the cause and the fix.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// A flag's value, or a combination of flags.
    #[error("{0}")]
    Flag(String),
    /// The kubeconfig.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A port.
    #[error(
        "the {server} server cannot listen on {address}: {cause}; choose another address with {flag}, or 0 for none"
    )]
    Listen {
        /// Which server.
        server: &'static str,
        /// The flag that moves it.
        flag: &'static str,
        /// Where it was to listen.
        address: String,
        /// The system's answer.
        cause: io::Error,
    },
    /// The hub did not answer, or did not accept us.
    #[error("{server}: {cause}{}", if cause.status().is_none() { "; check that it is running, and that the kubeconfig has its address and CA" } else { "" })]
    Contact {
        /// Its URL.
        server: String,
        /// What happened.
        cause: ApiError,
    },
    /// The Lease.
    #[error("cannot use Lease {0}: {1}{advice}", advice = namespace_advice(.1))]
    Lease(Key, ApiError),
    /// A server's certificate.
    #[error("{0}")]
    Certificate(String),
    /// A part that should run for ever has ended.
    #[error("the {0} stopped unexpectedly: {1}")]
    Crashed(&'static str, String),
}

fn namespace_advice(error: &ApiError) -> &'static str {
    if error.is_not_found() { "; create the namespace, or choose another with --namespace" } else { "" }
}

/// An enabled controller.
pub struct Enabled {
    /// Which.
    pub definition: &'static Definition,
    /// Whether it may act on CRDs that someone else installed.
    pub take_over: bool,
}

/// An enabled controller, once it is built.
struct Member {
    definition: &'static Definition,
    take_over: bool,
    controller: Box<dyn Controller>,
    crds: Vec<String>,
    webhooks: Vec<Webhook>,
    pointings: Vec<watch::Receiver<Pointing>>,
}

type Tasks = JoinSet<Result<(), StartError>>;

/// Runs `controllers` on the runtime `work` until `stop`, and all else on the caller's. `flags` holds
/// the controllers' own settings.
pub async fn run(
    options: Options,
    controllers: Vec<Enabled>,
    flags: &ArgMatches,
    work: &Handle,
    stop: CancellationToken,
) -> Result<(), StartError> {
    match stop.run_until_cancelled(Manager::start(&options, controllers, flags, work, &stop)).await {
        Some(manager) => manager?.run(options.shutdown_timeout).await,
        None => Ok(()),
    }
}

struct Manager {
    hub: Arc<Hub>,
    installed: Arc<InstalledCrds>,
    controllers: JoinSet<()>,
    /// Run until the process exits.
    servers: Tasks,
    /// Have something to finish first: the Lease and the webhook server.
    lingering: Tasks,
    release_lease: CancellationToken,
}

impl Manager {
    fn new(hub: Arc<Hub>, work: &Handle) -> Self {
        Self {
            installed: Arc::new(within(work, || InstalledCrds::watch(&hub.cluster))),
            hub,
            controllers: JoinSet::new(),
            servers: Tasks::new(),
            lingering: Tasks::new(),
            release_lease: CancellationToken::new(),
        }
    }

    async fn start(
        options: &Options,
        enabled: Vec<Enabled>,
        flags: &ArgMatches,
        work: &Handle,
        stop: &CancellationToken,
    ) -> Result<Self, StartError> {
        options.election.check().map_err(StartError::Flag)?;
        if options.metrics_cert_path.is_some() && !options.metrics_secure {
            return Err(StartError::Flag(
                "--metrics-cert-path has no effect without --metrics-secure".to_owned(),
            ));
        }
        let config = load_config(options.kubeconfig.as_deref(), options.context.as_deref()).await?;
        let metrics = servers::listen("metrics", "--metrics-bind-address", options.metrics_bind_address)?;
        let health =
            servers::listen("health", "--health-probe-bind-address", options.health_probe_bind_address)?;
        let webhooks = servers::listen("webhook", "--webhook-bind-address", options.webhook.bind_address)?;

        let (fence, role) = (Fence::default(), watch::Sender::new(Role::Standby));
        // It has connections of its own, and may write without leading.
        let own = Cluster::connect(&config, None)?;
        let identity = identity();
        let hub = new_hub(options, &config, &enabled, (&fence, &role), &identity, work, stop)?;
        let mut members = build_members(enabled, flags, &hub).await?;
        contact(&own, &config).await?;

        let mut manager = Self::new(hub, work);
        let instance = Key::new(&manager.hub.namespace, &options.instance);
        let webhook = webhooks
            .map(|port| manager.serve_webhooks(port, &members, options, &instance, &own))
            .transpose()?;
        let address = Address { instance: instance.clone(), url: options.webhook.url.clone() };
        let conversions = manager.point_crds(&mut members, webhook.as_ref(), &address, &own);
        let registrations =
            manager.register_webhooks(&mut members, webhook.as_ref(), &address, &own, options).await?;
        if options.election.enabled {
            let lease = Key::new(
                instance.namespace(),
                options.election.resource_name.as_deref().unwrap_or(instance.name()),
            );
            let elector = Elector::new(&own, lease.clone(), identity, options.election.clone(), fence, role);
            let election = elector.run(manager.release_lease.clone());
            manager
                .lingering
                .spawn(async { election.await.map_err(|cause| StartError::Lease(lease, cause)) });
        } else {
            fence.open();
            role.send_replace(Role::Leader(0));
            manager.servers.spawn(async move {
                role.closed().await;
                Ok(())
            });
        }
        let probes = Probes {
            conversions,
            registrations,
            controllers: within(work, || manager.supervise(members)),
            webhook,
            stop: stop.clone(),
        };
        if let Some(port) = metrics {
            manager.serve_metrics(
                port,
                servers::metrics_routes(&probes.controllers),
                options,
                &instance,
                &own,
            )?;
        }
        if let Some(port) = health {
            manager.serve_plainly("health", port, probes.routes());
        }
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            controllers = Vec::from_iter(manager.hub.enabled.iter().map(|it| it.name)).join(","),
            "connected to {}",
            config.cluster_url
        );
        Ok(manager)
    }

    fn supervise(&mut self, members: Vec<Member>) -> Vec<(&'static str, Arc<Status>)> {
        let spawn = |Member { definition, take_over, controller, crds, pointings, .. }| {
            let status = Arc::new(Status::new(self.hub.role.clone()));
            let context = Context {
                hub: self.hub.clone(),
                crds: self.installed.clone(),
                name: definition.name,
                status: status.clone(),
            };
            let uses = definition.uses;
            self.controllers
                .spawn(Supervisor { context, controller, crds, uses, take_over, pointings }.run());
            (definition.name, status)
        };
        members.into_iter().map(spawn).collect()
    }

    /// The order matters: the Lease is released only when nothing can write any more.
    async fn run(mut self, patience: Duration) -> Result<(), StartError> {
        let result = tokio::select! {
            biased;
            () = self.hub.stop.cancelled() => Ok(()),
            Some(ended) = self.servers.join_next() => ended.map_err(crashed("server")).flatten(),
            Some(ended) = self.lingering.join_next() => ended.map_err(crashed("server")).flatten(),
            Some(ended) = self.controllers.join_next() => ended.map_err(crashed("controller")),
        };
        self.hub.stop.cancel();
        if result.is_ok() {
            tracing::info!("shutting down");
        }
        if timeout(patience, async { while self.controllers.join_next().await.is_some() {} }).await.is_err() {
            tracing::warn!("cancelling the passes that have not finished; the next leader repeats them");
        }
        self.controllers.shutdown().await;
        let _ = timeout(EVENT_FLUSH, self.hub.events.flush()).await;
        self.release_lease.cancel();
        while self.lingering.join_next().await.is_some() {}
        result
    }
}

fn new_hub(
    options: &Options,
    config: &Config,
    enabled: &[Enabled],
    (fence, role): (&Fence, &watch::Sender<Role>),
    identity: &str,
    work: &Handle,
    stop: &CancellationToken,
) -> Result<Arc<Hub>, ConfigError> {
    let cluster = within(work, || Cluster::connect(config, Some(fence.clone())))?;
    let namespace = options.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
    Ok(Arc::new(Hub {
        instance: Key::new(&namespace, &options.instance).to_string(),
        events: within(work, || Recorder::start(cluster.rest().clone(), identity.to_owned())),
        work: work.clone(),
        cluster,
        namespace,
        namespaces: Namespaces::only(&options.watch_namespaces),
        guards: options.guards.clone(),
        enabled: enabled.iter().map(|controller| controller.definition).collect(),
        fence: fence.clone(),
        role: role.subscribe(),
        stop: stop.clone(),
        reconcile_timeout: options.reconcile_timeout,
        others: parking_lot::Mutex::default(),
        remote: options.remote.clone(),
        remotes: parking_lot::Mutex::default(),
    }))
}

async fn build_members(
    enabled: Vec<Enabled>,
    flags: &ArgMatches,
    hub: &Hub,
) -> Result<Vec<Member>, StartError> {
    let mut members = Vec::new();
    for Enabled { definition, take_over } in enabled {
        let controller = (definition.build)(flags, hub).await?;
        let crds = (definition.crds)().into_iter().filter_map(|crd| crd.metadata.name).collect();
        let (webhooks, pointings) = (controller.webhooks(), Vec::new());
        members.push(Member { definition, take_over, controller, crds, webhooks, pointings });
    }
    Ok(members)
}

/// Discovery is open to everyone who can log in, so this tests the address, CA and credentials.
async fn contact(cluster: &Cluster, config: &Config) -> Result<(), StartError> {
    let answer = timeout(FIRST_CONTACT, cluster.rest().get_path::<IgnoredAny>("/api")).await;
    let server = config.cluster_url.to_string();
    answer.unwrap_or(Err(ApiError::Timeout)).map(drop).map_err(|cause| StartError::Contact { server, cause })
}

/// The tasks that `start` spawns run on `runtime`.
pub(crate) fn within<T>(runtime: &Handle, start: impl FnOnce() -> T) -> T {
    let _entered = runtime.enter();
    start()
}

fn crashed<E: std::fmt::Display>(part: &'static str) -> impl Fn(E) -> StartError {
    move |cause| StartError::Crashed(part, cause.to_string())
}

/// Unique even when a pod restarts under the same name.
pub(crate) fn identity() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}_{:016x}", host.to_string_lossy(), crate::links::digest(std::process::id()))
}
