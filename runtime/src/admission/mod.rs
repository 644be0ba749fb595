//! Admission webhooks: what a controller offers, answering them, and making the API server ask us.

mod configuration;
mod exchange;
mod registrar;
mod review;
mod withdrawal;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub(crate) use configuration::{configuration_key, withdraw};
pub use exchange::{Answer, Cause, Operation, Request};
use futures::{FutureExt, future::BoxFuture};
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
pub(crate) use registrar::{Offer, Registrar};
pub(crate) use review::routes;
use serde::Serialize;
pub use withdrawal::{Withdrawal, WithdrawalError};

use crate::cluster::Namespaces;

type Handler = Arc<dyn Fn(Request) -> BoxFuture<'static, Answer> + Send + Sync>;

/// One admission webhook. Every replica serves it, from before its controller runs.
#[derive(Clone)]
pub struct Webhook {
    /// At least three DNS labels. The API server shows it in denials.
    pub name: String,
    /// Where it is served.
    pub path: String,
    /// Whether it may change objects.
    pub phase: Phase,
    /// The requests that it is asked about.
    pub rules: Vec<Rule>,
    /// The kubeconfig of the cluster that calls it, if that is not the hub.
    pub kubeconfig: Option<PathBuf>,
    /// The namespaces that it is limited to, if not those of `--watch-namespaces`.
    pub namespaces: Option<Namespaces>,
    /// Narrows those further.
    pub namespace_selector: LabelSelector,
    /// Narrows the objects.
    pub object_selector: LabelSelector,
    /// What becomes of a request that it does not answer.
    pub failure_policy: FailurePolicy,
    /// Whether requests in other versions are converted for it.
    pub match_policy: MatchPolicy,
    /// From 1 to 30 whole seconds.
    pub timeout: Duration,
    handler: Handler,
}

impl Webhook {
    /// A webhook that fails closed after 10 seconds, and sees its resources in every version.
    ///
    /// `handler` must have no side effects, and must not block: it shares a thread with the Lease.
    pub fn new<F: Future<Output = Answer> + Send + 'static>(
        phase: Phase,
        name: impl Into<String>,
        path: impl Into<String>,
        rules: Vec<Rule>,
        handler: impl Fn(Request) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            path: path.into(),
            phase,
            rules,
            kubeconfig: None,
            namespaces: None,
            namespace_selector: LabelSelector::default(),
            object_selector: LabelSelector::default(),
            failure_policy: FailurePolicy::Fail,
            match_policy: MatchPolicy::Equivalent,
            timeout: Duration::from_secs(10),
            handler: Arc::new(move |request| handler(request).boxed()),
        }
    }
}

/// When the API server calls a webhook.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Phase {
    /// Before the schema is checked.
    Mutating,
    /// Last.
    Validating,
}

/// Some operations on a resource.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Empty for the core group.
    pub group: &'static str,
    /// Its versions, or `*`.
    pub versions: &'static [&'static str],
    /// A plural, with `/subresource` if it is one.
    pub resource: String,
    /// Which operations.
    pub operations: &'static [Operation],
}

/// See [`Webhook::failure_policy`].
#[derive(Clone, Copy, Debug, Serialize)]
pub enum FailurePolicy {
    /// It is refused.
    Fail,
    /// It goes ahead.
    Ignore,
}

/// See [`Webhook::match_policy`].
#[derive(Clone, Copy, Debug, Serialize)]
pub enum MatchPolicy {
    /// They pass unseen.
    Exact,
    /// They are.
    Equivalent,
}
