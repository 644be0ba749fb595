//! The controller's flags.

use clap::Args;
use fleetwright_apply::json;
use fleetwright_runtime::{cluster::Namespaces, options::concurrency};
use serde_json::Value;

use crate::structured;
use fleetwright_apply::selector::{self, Labels, Selectors};

#[derive(Args)]
#[group(id = "network-policy")]
pub(super) struct Flags {
    /// How many Services are worked on at once
    #[arg(long, value_name = "N", default_value = "20", value_parser = concurrency)]
    pub(super) network_policy_concurrency: usize,

    /// Serve only the namespaces that match one of this list of label selectors, and delete the
    /// policies of Services elsewhere [default: all]
    #[arg(long, value_name = "YAML", value_parser = namespace_selectors)]
    network_policy_namespace_selectors: Option<Selectors>,

    /// The `namespace` and `podSelector` of the pods that may reach the backends of Ingresses
    #[arg(long, value_name = "YAML", value_parser = ingress_controller)]
    network_policy_ingress_controller_selector: Option<IngressController>,
}

#[derive(Clone, Debug)]
pub(super) struct IngressController {
    pub(super) namespace: String,
    /// As the API server would store it.
    pub(super) pod_selector: Value,
}

#[derive(Default)]
pub(super) struct Settings {
    /// Nothing is read or written outside them.
    pub(super) limit: Namespaces,
    pub(super) served: Selectors,
    pub(super) ingress_controller: Option<IngressController>,
}

impl Settings {
    pub(super) fn new(flags: Flags, limit: Namespaces) -> Self {
        Self {
            limit,
            served: flags.network_policy_namespace_selectors.unwrap_or_default(),
            ingress_controller: flags.network_policy_ingress_controller_selector,
        }
    }

    /// Whether the Services of a namespace with these labels get policies.
    pub(super) fn serves(&self, labels: &Labels) -> bool {
        self.served.is_empty() || self.served.any_matches(labels)
    }
}

pub(super) fn namespace_selectors(text: &str) -> Result<Selectors, String> {
    Selectors::read(&structured(text)?)
}

pub(super) fn ingress_controller(text: &str) -> Result<IngressController, String> {
    let value: Value = structured(text)?;
    let namespace = json::text(&value["namespace"]);
    if !selector::is_dns_label(namespace) || json::entries(&value).count() != 2 {
        return Err("expected {namespace: NAME, podSelector: LABEL_SELECTOR}".to_owned());
    }
    let pods = selector::read(&value["podSelector"]).map_err(|why| format!("podSelector: {why}"))?;
    let pod_selector = serde_json::to_value(pods).map_err(|error| error.to_string())?;
    Ok(IngressController { namespace: namespace.to_owned(), pod_selector })
}
