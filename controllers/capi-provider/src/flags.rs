//! This controller's settings.

use std::{path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};
use fleetwright_runtime::{
    duration,
    options::{Switch, allowed_namespace, concurrency, https_url, validity},
};

#[derive(Args, Clone)]
#[group(id = "capi-provider")]
pub(crate) struct Flags {
    /// How many CAPIProviders are worked on at once
    #[arg(
        id = "capi-provider-concurrency", long = "capi-provider-concurrency", value_name = "N", default_value = "4",
        value_parser = concurrency
    )]
    pub(crate) concurrency: usize,

    /// Honour only the CAPIProviders in these namespaces, and refuse the others [default: all]
    #[arg(
        id = "capi-provider-namespaces", long = "capi-provider-namespaces", value_name = "NAMES",
        value_delimiter = ',', value_parser = allowed_namespace
    )]
    pub(crate) namespaces: Vec<String>,

    /// Who installs the providers
    #[arg(long = "capi-provider-mode", value_name = "MODE", default_value = "install", ignore_case = true)]
    pub(crate) mode: Mode,

    /// Who issues the certificates of the providers' webhooks
    #[arg(
        long = "capi-provider-certificates",
        value_name = "ISSUER",
        default_value = "auto",
        ignore_case = true
    )]
    pub(crate) certificates: Issuer,

    /// The lifetime of those that we issue
    #[arg(long = "capi-provider-certificate-validity", value_name = "DURATION", default_value = "8760h", value_parser = validity)]
    pub(crate) certificate_validity: Duration,

    /// Take images from Rancher's system-default-registry, unless ClusterctlConfig gives a repository
    #[arg(long = "capi-provider-rancher-registry", switch(false))]
    pub(crate) rancher_registry: bool,

    /// PEM certificates to trust for downloads, besides the system's
    #[arg(long = "capi-provider-ca-file", value_name = "FILE")]
    pub(crate) ca_file: Option<PathBuf>,

    /// Where releases whose URL is on github.com are downloaded from
    #[arg(long = "capi-provider-github-url", value_name = "URL", default_value = "https://github.com", value_parser = https_url)]
    pub(crate) github_url: http::Uri,

    /// Where GitHub's API is
    #[arg(long = "capi-provider-github-api-url", value_name = "URL", default_value = "https://api.github.com", value_parser = https_url)]
    pub(crate) github_api_url: http::Uri,

    /// How long one download may take
    #[arg(long = "capi-provider-download-timeout", value_name = "DURATION", default_value = "2m", value_parser = duration::parse_positive)]
    pub(crate) download_timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Mode {
    /// This controller
    Install,
    /// The Cluster API Operator, for which each CAPIProvider is mirrored
    Mirror,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, ValueEnum)]
pub(crate) enum Issuer {
    /// cert-manager if it is installed, else builtin
    Auto,
    /// cert-manager, from the release's own Issuers and Certificates
    CertManager,
    /// Rancher
    Rancher,
    /// This controller
    Builtin,
}
