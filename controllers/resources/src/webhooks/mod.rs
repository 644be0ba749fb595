//! The mutating webhooks of this API, and what they share: how they are registered, and whom they spare.

mod endpoint_slice_hints;
mod high_availability;
mod kubernetes_service_host;
mod lookup;
mod pod;
mod pod_topology_spread_constraints;
mod projected_token_mount;
#[cfg(test)]
mod samples;
mod seccomp_profile;

#[cfg(feature = "fuzzing")]
pub(crate) use high_availability::fuzzing;
mod system_components;

use std::sync::Arc;

use fleetwright_apis::resources::names;
use fleetwright_runtime::{
    admission::{
        Answer, LabelSelector, LabelSelectorRequirement, MatchPolicy, Operation, Phase, Request, Rule,
        Webhook,
    },
    controller::{Built, Context, Controller},
};
use futures::{FutureExt, future::BoxFuture};

pub(crate) use self::lookup::{Lookup, Watched};
pub use self::{
    endpoint_slice_hints::ENDPOINT_SLICE_HINTS, high_availability::HIGH_AVAILABILITY_CONFIG,
    kubernetes_service_host::KUBERNETES_SERVICE_HOST,
    pod_topology_spread_constraints::POD_TOPOLOGY_SPREAD_CONSTRAINTS,
    projected_token_mount::PROJECTED_TOKEN_MOUNT, seccomp_profile::SECCOMP_PROFILE,
    system_components::SYSTEM_COMPONENTS_CONFIG,
};
use crate::target_cluster::TargetCluster;

/// On the manager's Deployment and pods.
const OWN_LABEL: (&str, &str) = ("app.kubernetes.io/name", "fleetwright");
const PURPOSE: &str = "gardener.cloud/purpose";
const SYSTEM_PURPOSES: &[&str] = &["kube-system", "kubernetes-dashboard"];

/// A webhook that the target cluster calls: on a separate one for the system's namespaces, and on the hub
/// for all others. It never sees the manager's own objects, which must be admitted while it is down.
pub(crate) fn webhook<F: Future<Output = Answer> + Send + 'static>(
    name: &str,
    path: &str,
    rules: Vec<Rule>,
    target: &TargetCluster,
    handler: impl Fn(Request) -> F + Send + Sync + 'static,
) -> Webhook {
    let (name, path) = (format!("{name}.resources.gardener.cloud"), format!("/webhooks/{path}"));
    let mut webhook = Webhook::new(Phase::Mutating, name, path, rules, handler);
    webhook.match_policy = MatchPolicy::Exact;
    webhook.kubeconfig.clone_from(&target.kubeconfig);
    webhook.namespaces = Some(target.namespaces.clone());
    require(&mut webhook.object_selector, OWN_LABEL.0, "NotIn", &[OWN_LABEL.1]);
    let namespaces = &mut webhook.namespace_selector;
    if target.is_separate() {
        require(namespaces, PURPOSE, "In", SYSTEM_PURPOSES);
    } else {
        require(namespaces, PURPOSE, "NotIn", SYSTEM_PURPOSES);
        // Only Gardener labels it, and the manager cannot start without the network's pods there.
        require(namespaces, "kubernetes.io/metadata.name", "NotIn", &["kube-system"]);
    }
    webhook
}

/// The rules of a webhook for new pods.
pub(crate) fn new_pods() -> Vec<Rule> {
    vec![Rule { group: "", versions: &["v1"], resource: "pods".to_owned(), operations: &[Operation::Create] }]
}

fn require(selector: &mut LabelSelector, key: &str, operator: &str, values: &[&str]) {
    selector.match_expressions.get_or_insert_default().push(LabelSelectorRequirement {
        key: key.to_owned(),
        operator: operator.to_owned(),
        // The API server stores no empty list, and the stored selector must compare equal.
        values: (!values.is_empty()).then(|| values.iter().map(ToString::to_string).collect()),
    });
}

/// Narrows what a webhook is asked about.
pub(crate) trait Narrow {
    /// Not objects with this label, whatever its value.
    fn unless_labelled(self, key: &str) -> Self;
    /// Only objects with this label.
    fn only_labelled(self, key: &str, value: &str) -> Self;
    /// Only in namespaces with this label.
    fn only_in_namespaces_labelled(self, key: &str, value: &str) -> Self;
    /// In a separate target cluster, only what bundles have delivered.
    fn only_managed_if_separate(self, target: &TargetCluster) -> Self;
}

impl Narrow for Webhook {
    fn unless_labelled(mut self, key: &str) -> Self {
        require(&mut self.object_selector, key, "DoesNotExist", &[]);
        self
    }

    fn only_labelled(mut self, key: &str, value: &str) -> Self {
        require(&mut self.object_selector, key, "In", &[value]);
        self
    }

    fn only_in_namespaces_labelled(mut self, key: &str, value: &str) -> Self {
        require(&mut self.namespace_selector, key, "In", &[value]);
        self
    }

    fn only_managed_if_separate(self, target: &TargetCluster) -> Self {
        if target.is_separate() { self.only_labelled(names::MANAGED_BY, &target.managed_by) } else { self }
    }
}

/// A controller that only serves `webhook`, and keeps the caches of the `lookups` that its handler uses.
pub(crate) fn serve(webhook: Webhook, lookups: Vec<Arc<dyn Watched>>) -> Built {
    Ok(Box::new(Served { webhook, lookups }))
}

struct Served {
    webhook: Webhook,
    lookups: Vec<Arc<dyn Watched>>,
}

impl Controller for Served {
    fn run<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, ()> {
        async move {
            let watches: Vec<_> = self.lookups.iter().map(|lookup| lookup.watch()).collect();
            context.start(&Vec::from_iter(watches.iter().map(|watch| &watch.progress))).await;
            context.stopping().await;
        }
        .boxed()
    }

    fn webhooks(&self) -> Vec<Webhook> {
        vec![self.webhook.clone()]
    }
}
