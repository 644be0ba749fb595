//! The settings for add-ons.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use fleetwright_runtime::{duration, options::https_url, token::SHORTEST_LIFETIME};

#[derive(Args, Clone)]
#[group(id = "work-addons")]
pub(crate) struct AddonFlags {
    /// Where add-ons reach the hub's API server [default: from ConfigMap kube-public/cluster-info]
    #[arg(id = "work-hub-url", long = "work-hub-url", value_name = "URL", value_parser = https_url)]
    pub(super) hub_url: Option<http::Uri>,

    /// The CA that add-ons trust there, as PEM [default: that ConfigMap's, or the one that we trust]
    #[arg(id = "work-hub-ca-file", long = "work-hub-ca-file", value_name = "FILE")]
    pub(super) hub_ca_file: Option<PathBuf>,

    /// How long an add-on's token for the hub is valid. It is renewed after half of that
    #[arg(
        id = "work-token-validity", long = "work-token-validity", value_name = "DURATION",
        default_value = "720h", value_parser = token_validity
    )]
    pub(super) token_validity: Duration,

    /// How old an add-on's Lease may get before the add-on counts as unavailable
    #[arg(
        id = "work-lease-grace", long = "work-lease-grace", value_name = "DURATION", default_value = "5m",
        value_parser = duration::parse_positive
    )]
    pub(super) lease_grace: Duration,
}

fn token_validity(text: &str) -> Result<Duration, String> {
    let validity = duration::parse(text).map_err(|error| error.to_string())?;
    Some(validity).filter(|it| *it >= SHORTEST_LIFETIME).ok_or_else(|| "must be at least 10m".to_owned())
}
