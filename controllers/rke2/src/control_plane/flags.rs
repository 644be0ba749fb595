//! This controller's settings.

use std::time::Duration;

use clap::Args;
use fleetwright_runtime::{duration, options::concurrency};

#[derive(Args, Clone)]
#[group(id = "rke2-control-plane")]
pub(super) struct Flags {
    /// How many RKE2ControlPlanes are worked on at once
    #[arg(
        id = "rke2-control-plane-concurrency", long = "rke2-control-plane-concurrency", value_name = "N",
        default_value = "20", value_parser = concurrency
    )]
    pub(super) concurrency: usize,

    /// How often the members of a healthy etcd are asked. They are also asked before every change
    #[arg(
        long = "rke2-control-plane-etcd-check-period", value_name = "DURATION", default_value = "30s",
        value_parser = duration::parse_positive
    )]
    pub(super) etcd_check_period: Duration,

    /// How long RKE2 gets to remove a departing server's etcd member, before it is removed directly
    #[arg(
        long = "rke2-control-plane-member-removal-wait", value_name = "DURATION", default_value = "2m",
        value_parser = duration::parse
    )]
    pub(super) member_removal_wait: Duration,
}
