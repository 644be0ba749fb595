//! One Kubernetes cluster, as all controllers share it.

use std::{path::Path, sync::Arc};

use kube::Config;
use tracing::Span;

use crate::{
    Key,
    client::{ApiError, ConfigError, Fence, Forwarded, Peer, Rest, load_config},
    discovery::Discovery,
    plan::Busy,
    watch::Streams,
};

/// A client, the watches on it and what it serves. Cheap to clone.
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    rest: Rest,
    discovery: Discovery,
    streams: Streams,
    fence: Option<Fence>,
    /// Only of a remote cluster.
    config: Option<Arc<Config>>,
    authorities: Vec<Vec<u8>>,
}

impl Cluster {
    pub(crate) fn connect(config: &Config, fence: Option<Fence>) -> Result<Self, ConfigError> {
        let rest = Rest::connect(config, fence.clone(), Peer::Trusted)?;
        Ok(Self::new(rest, Span::none(), fence, None, config.root_cert.clone().unwrap_or_default()))
    }

    /// The cluster of the operator's kubeconfig, to which no write is ever sent, and its host and port.
    pub async fn read_only(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<(Self, String), ConfigError> {
        let config = load_config(kubeconfig, context).await?;
        let authority = config.cluster_url.authority().map_or("", |it| it.as_str());
        let address = authority.rsplit_once('@').map_or(authority, |(_, address)| address);
        Ok((Self::connect(&config, Some(Fence::default()))?, address.to_owned()))
    }

    /// What its watches log carries the caller's span.
    pub(crate) fn connect_remote(config: &Arc<Config>, fence: Fence) -> Result<Self, ConfigError> {
        let rest = Rest::connect(config, Some(fence.clone()), Peer::Remote)?;
        Ok(Self::new(rest, Span::current(), Some(fence), Some(config.clone()), Vec::new()))
    }

    fn new(
        rest: Rest,
        span: Span,
        fence: Option<Fence>,
        config: Option<Arc<Config>>,
        authorities: Vec<Vec<u8>>,
    ) -> Self {
        let (discovery, streams) = (Discovery::new(rest.clone()), Streams::new(span));
        Self(Arc::new(Shared { rest, discovery, streams, fence, config, authorities }))
    }

    /// Whether both are clones of one.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Its writes fail unless this replica leads.
    pub fn rest(&self) -> &Rest {
        &self.0.rest
    }

    /// Connects to a port of a pod in a remote cluster. The caller sets the deadline, and asks
    /// [`Self::may_write`] before it changes anything that way.
    pub async fn port_forward(&self, pod: &Key, port: u16) -> Result<Forwarded, ApiError> {
        let not_remote = || ApiError::Invalid("ports are forwarded only from remote clusters".to_owned());
        Forwarded::open(self.0.config.as_ref().ok_or_else(not_remote)?, pod, port).await
    }

    /// Fails unless this replica leads at this moment.
    pub fn may_write(&self) -> Result<(), ApiError> {
        if self.0.fence.as_ref().is_none_or(Fence::is_open) { Ok(()) } else { Err(ApiError::NotLeader) }
    }

    /// If only a plan is being made, adds `action` to it and says so: the caller is to go on as if it had acted.
    /// For what does not go through [`Self::rest`].
    pub fn only_plans(&self, action: String) -> bool {
        self.0.rest.overlay.as_ref().map(|overlay| overlay.act(action)).is_some()
    }

    /// Keeps a plan from ending during work that is neither a pass nor a request of [`Self::rest`].
    pub fn busy_with(&self, what: &str) -> Option<Busy> {
        self.0.rest.overlay.as_ref().map(|overlay| overlay.busy(what))
    }

    /// The CA certificates in the operator's kubeconfig for it, as DER. A remote cluster has none.
    pub fn authorities(&self) -> &[Vec<u8>] {
        &self.0.authorities
    }

    /// Which kinds it serves.
    pub fn discovery(&self) -> &Discovery {
        &self.0.discovery
    }

    pub(crate) fn streams(&self) -> &Streams {
        &self.0.streams
    }
}

/// The namespaces that we may use in a cluster.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Namespaces(Vec<String>);

impl Namespaces {
    /// No limit.
    pub fn all() -> Self {
        Self::default()
    }

    /// These, or all if there are none.
    pub fn only(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut names: Vec<String> =
            names.into_iter().map(Into::into).filter(|name| !name.is_empty()).collect();
        names.sort();
        names.dedup();
        Self(names)
    }

    /// Cluster-scoped objects, whose namespace is empty, are always inside the limit.
    pub fn contains(&self, namespace: &str) -> bool {
        self.0.is_empty() || namespace.is_empty() || self.0.iter().any(|name| name == namespace)
    }

    /// What to list one by one: each namespace, or the empty name that stands for all.
    pub fn scopes(&self) -> Vec<String> {
        if self.0.is_empty() { vec![String::new()] } else { self.0.clone() }
    }
}
