//! One Kubernetes cluster, as all controllers share it.

use std::sync::Arc;

use kube::Config;
use tracing::Span;

use crate::{
    client::{ConfigError, Fence, Peer, Rest},
    discovery::Discovery,
    watch::Streams,
};

/// A client, the watches on it and what it serves. Cheap to clone.
#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    rest: Rest,
    discovery: Discovery,
    streams: Streams,
}

impl Cluster {
    pub(crate) fn connect(config: &Config, fence: Option<Fence>) -> Result<Self, ConfigError> {
        Ok(Self::new(Rest::connect(config, fence, Peer::Trusted)?, Span::none()))
    }

    /// What its watches log carries the caller's span.
    pub(crate) fn connect_remote(config: &Config, fence: Fence) -> Result<Self, ConfigError> {
        Ok(Self::new(Rest::connect(config, Some(fence), Peer::Remote)?, Span::current()))
    }

    fn new(rest: Rest, span: Span) -> Self {
        Self(Arc::new(Shared { discovery: Discovery::new(rest.clone()), streams: Streams::new(span), rest }))
    }

    /// Whether both are clones of one.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Its writes fail unless this replica leads.
    pub fn rest(&self) -> &Rest {
        &self.0.rest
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
