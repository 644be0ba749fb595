//! This controller's settings.

use clap::{Args, ValueEnum, value_parser};
use fleetwright_runtime::{
    Key,
    options::{concurrency, object_key},
};

#[derive(Args, Clone)]
#[group(id = "cluster-info")]
pub(crate) struct Flags {
    /// How many ManagedClusters are worked on at once
    #[arg(
        id = "cluster-info-concurrency", long = "cluster-info-concurrency", value_name = "N", default_value = "20",
        value_parser = concurrency
    )]
    pub(crate) concurrency: usize,

    /// How much JSON a collected nodeList may be. The object must fit in etcd
    #[arg(
        long = "cluster-info-node-list-bytes", value_name = "BYTES", default_value = "1048576",
        value_parser = value_parser!(u32).range(1024..=2_097_152)
    )]
    pub(crate) node_list_bytes: u32,

    /// The order of a collected OpenShift versionHistory
    #[arg(
        long = "cluster-info-history-order",
        value_name = "ORDER",
        default_value = "version",
        ignore_case = true
    )]
    pub(crate) history_order: HistoryOrder,

    /// The Secret on the hub whose ca.crt becomes spec.loggingCA
    #[arg(
        long = "cluster-info-logging-ca-secret", value_name = "[NAMESPACE/]NAME",
        default_value = "ocm-klusterlet-self-signed-secrets", value_parser = object_key
    )]
    pub(crate) logging_ca_secret: Key,

    /// An Ingress on the collected clusters that gives their logging endpoint
    #[arg(long = "cluster-info-logging-ingress", value_name = "NAMESPACE/NAME", value_parser = namespaced)]
    pub(crate) logging_ingress: Option<Key>,

    /// Failing that, a Service of type LoadBalancer, which also gives the port
    #[arg(long = "cluster-info-logging-service", value_name = "NAMESPACE/NAME", value_parser = namespaced)]
    pub(crate) logging_service: Option<Key>,

    /// Failing that, an OpenShift Route
    #[arg(long = "cluster-info-logging-route", value_name = "NAMESPACE/NAME", value_parser = namespaced)]
    pub(crate) logging_route: Option<Key>,

    /// The logging port behind an Ingress or Route
    #[arg(
        long = "cluster-info-logging-port", value_name = "PORT", default_value = "443",
        value_parser = value_parser!(u16).range(1..)
    )]
    pub(crate) logging_port: u16,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum HistoryOrder {
    /// By version as text, as the agent writes it: 4.10 comes before 4.9
    Version,
    /// As OpenShift lists it
    NewestFirst,
}

fn namespaced(text: &str) -> Result<Key, String> {
    Some(object_key(text)?)
        .filter(|key| !key.namespace().is_empty())
        .ok_or_else(|| "expected NAMESPACE/NAME".to_owned())
}
