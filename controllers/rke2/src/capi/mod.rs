//! Cluster API's own kinds, read alike under both of its contracts.

mod cluster;
mod condition;
mod contract;
mod machine;
mod meta;

pub(crate) use cluster::Cluster;
pub(crate) use condition::Condition;
pub(crate) use contract::{CRDS, Contract};
pub(crate) use machine::{Hook, Machine, Reference};
pub(crate) use meta::{Meta, owner_reference};

pub(crate) const GROUP: &str = "cluster.x-k8s.io";
pub(crate) const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
pub(crate) const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub(crate) const PAUSED: &str = "cluster.x-k8s.io/paused";
pub(crate) const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";
