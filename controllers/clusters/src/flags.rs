//! This controller's settings.

use std::time::Duration;

use clap::Args;
use fleetwright_runtime::{duration, options::concurrency};

#[derive(Args, Clone)]
#[group(id = "cluster-import")]
pub(crate) struct Flags {
    /// How many clusters have their hub objects written at once
    #[arg(
        id = "cluster-import-concurrency", long = "cluster-import-concurrency", value_name = "N",
        default_value = "20", value_parser = concurrency
    )]
    pub(crate) concurrency: usize,

    /// How long the token for an imported cluster lasts. It is renewed after half of that
    #[arg(
        id = "cluster-import-token-validity", long = "cluster-import-token-validity", value_name = "DURATION",
        default_value = "24h", value_parser = token_validity
    )]
    pub(crate) token_validity: Duration,

    /// How long a cluster must fail to answer before it is no longer Available
    #[arg(
        id = "cluster-import-unavailable-after", long = "cluster-import-unavailable-after",
        value_name = "DURATION", default_value = "20s", value_parser = duration::parse
    )]
    pub(crate) unavailable_after: Duration,

    /// How long a detach that is to delete the workloads waits for a cluster that does not answer
    #[arg(
        id = "cluster-import-detach-timeout", long = "cluster-import-detach-timeout", value_name = "DURATION",
        default_value = "5m", value_parser = duration::parse
    )]
    pub(crate) detach_timeout: Duration,
}

fn token_validity(text: &str) -> Result<Duration, String> {
    let validity = duration::parse(text).map_err(|error| error.to_string())?;
    if !(Duration::from_mins(10)..=Duration::from_hours(8760)).contains(&validity) {
        return Err("must be between 10m, the least that Kubernetes grants, and 8760h".to_owned());
    }
    Ok(validity)
}
