//! This controller's settings.

use clap::Args;
use fleetwright_runtime::options::concurrency;

#[derive(Args, Clone)]
#[group(id = "work")]
pub(crate) struct Flags {
    /// How many ManifestWorks are worked on at once. One cluster gets at most a fifth of that
    #[arg(
        id = "work-concurrency", long = "work-concurrency", value_name = "N", default_value = "20",
        value_parser = concurrency
    )]
    pub(crate) concurrency: usize,
}
