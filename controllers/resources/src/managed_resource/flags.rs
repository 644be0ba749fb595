//! This controller's settings.

use std::time::Duration;

use clap::Args;
use fleetwright_runtime::{
    duration,
    options::{Switch, concurrency},
};

use super::{class::Class, permit::Limits};
use crate::target_cluster::TargetFlags;

#[derive(Args)]
#[group(id = "managed-resource")]
pub(super) struct Flags {
    /// How many bundles are worked on at once
    #[arg(id = "managed-resource-concurrency", long = "managed-resource-concurrency", value_name = "N", default_value = "20", value_parser = concurrency)]
    pub(super) concurrency: usize,

    /// Serve the bundles of this class; * is every class
    #[arg(id = "managed-resource-class", long = "managed-resource-class", value_name = "CLASS", default_value = "resources", value_parser = Class::parse)]
    pub(super) class: Class,

    /// A prefix for the origin annotation. <cluster> reads it from ConfigMap kube-system/cluster-identity;
    /// <default> does so if that exists
    #[arg(
        id = "managed-resource-cluster-id",
        long = "managed-resource-cluster-id",
        value_name = "ID",
        default_value = "",
        hide_default_value = true
    )]
    pub(super) cluster_id: String,

    /// Write every object once per sync period, even if nothing differs
    #[arg(id = "managed-resource-always-update", long = "managed-resource-always-update", switch(false))]
    pub(super) always_update: bool,

    /// The period for always-update, and for objects that cannot be watched
    #[arg(id = "managed-resource-sync-period", long = "managed-resource-sync-period", value_name = "DURATION", default_value = "1m", value_parser = duration::parse_positive)]
    pub(super) sync_period: Duration,

    #[command(flatten)]
    pub(super) target: TargetFlags,

    #[command(flatten)]
    pub(super) limits: Limits,
}
