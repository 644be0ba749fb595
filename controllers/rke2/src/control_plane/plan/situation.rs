//! All that the plan is made from.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::remediation::{Remediation, Retries};
use crate::{
    capi::Hook,
    workload::{Etcd, Member, Node},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Situation {
    pub(crate) replicas: usize,
    /// How many Machines a rollout may add: 0 or 1.
    pub(crate) surge: usize,
    pub(crate) is_initialized: bool,
    pub(crate) domains: Vec<String>,
    /// Oldest first.
    pub(crate) servers: Vec<Server>,
    /// The Nodes that are labelled as servers, or that a member is named after.
    pub(crate) nodes: Vec<String>,
    /// Why the workload cluster cannot be read.
    pub(crate) unreachable: Option<Arc<str>>,
    pub(crate) datastore: Datastore,

    pub(crate) removal_wait: Duration,
    pub(crate) retries: Retries,
    /// The last remediation, until a Machine has replaced its victim.
    pub(crate) remediation: Option<Remediation>,
    /// Why no Machine may be made or deleted.
    pub(crate) halt: Option<Wait>,
    /// Why none can be made.
    pub(crate) cannot_create: Option<Wait>,
    pub(crate) now: Timestamp,
}

/// Why the next step is not taken.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wait {
    /// The reason of its Event, which is a warning. `None` for a wait that is routine.
    pub(crate) warning: Option<&'static str>,
    pub(crate) message: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Datastore {
    /// Not etcd, so there is no quorum to keep.
    External,
    /// A legacy cluster's, whose CA we do not hold. A Ready Node then stands for a healthy member.
    #[default]
    Closed,
    /// No member has answered, and why.
    Silent(Arc<str>),
    Open(Etcd),
}

/// A Machine of the control plane.
#[derive(Clone, Debug, Default)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) created: Timestamp,
    pub(crate) deleted: Option<Timestamp>,
    pub(crate) domain: String,
    pub(crate) is_ready: bool,
    /// The parts of the spec that it does not match.
    pub(crate) outdated: Vec<&'static str>,
    pub(crate) is_deleted_first: bool,
    pub(crate) is_remediated_first: bool,
    /// Since when a health check has asked for its remediation.
    pub(crate) failed: Option<Timestamp>,
    /// The remediation that it was made for.
    pub(crate) replaces: Option<Remediation>,
    /// Whether core has been given its bootstrap data. Until then no host runs for it.
    pub(crate) has_data: bool,
    /// Why its config cannot be rendered.
    pub(crate) bootstrap_fault: Option<String>,
    pub(crate) node: NodeState,
    pub(crate) waits_at: Option<Hook>,
    pub(crate) has_drain_hook: bool,
    pub(crate) has_termination_hook: bool,
    /// A pre-terminate hook of somebody else's.
    pub(crate) foreign_hook: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum NodeState {
    #[default]
    Awaited,
    /// Its cluster cannot be read.
    Unseen(String),
    Gone(String),
    Present(Node),
}

impl Wait {
    pub(crate) fn routine(message: impl Into<String>) -> Self {
        Self { warning: None, message: message.into() }
    }

    pub(crate) fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: Some(reason), message: message.into() }
    }
}

impl Server {
    pub(crate) fn node_name(&self) -> Option<&str> {
        match &self.node {
            NodeState::Awaited => None,
            NodeState::Unseen(name) | NodeState::Gone(name) => Some(name),
            NodeState::Present(node) => Some(&node.name),
        }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.deleted.is_none()
    }

    pub(crate) fn is_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    pub(crate) fn runs(&self, member: &Member) -> bool {
        self.node_name() == Some(&member.node)
    }
}

impl Situation {
    pub(crate) fn server(&self, name: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.name == name)
    }

    pub(crate) fn is_rolling(&self) -> bool {
        self.servers.iter().any(Server::is_outdated)
    }

    /// Whether the next change of size is upwards.
    pub(crate) fn wants_more(&self) -> bool {
        self.servers.len() < self.replicas + if self.is_rolling() { self.surge } else { 0 }
    }

    /// Whether a rollout's next change is to give up a server that is still to be replaced.
    pub(crate) fn deletes_before_it_creates(&self) -> bool {
        self.is_rolling()
            && !self.wants_more()
            && self.servers.len() == self.replicas
            && self.servers.iter().all(Server::is_live)
    }

    pub(crate) fn bootstrap_fault(&self) -> Option<Wait> {
        let live = self.servers.iter().filter(|server| server.is_live());
        let (server, why) =
            live.filter_map(|server| Some((server, server.bootstrap_fault.as_ref()?))).next()?;
        Some(Wait::warning(
            "NoBootstrapData",
            format!("Machine {} gets no bootstrap data: {why}", server.name),
        ))
    }

    /// etcd, if it has answered.
    pub(super) fn open_etcd(&self) -> Option<&Etcd> {
        match &self.datastore {
            Datastore::Open(etcd) => Some(etcd),
            _ => None,
        }
    }
}
