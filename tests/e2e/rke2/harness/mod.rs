//! What the RKE2 tests share. Each begins with [`Tenant::new`].

mod hub;
mod kubeconfig;
mod names;
mod objects;
mod servers;
mod tenant;

pub use fleetwright_testbed::eventually;
pub use fleetwright_testbed::rke2::{BOOTSTRAP_API, CONTROL_PLANE_API, Contract, INFRASTRUCTURE_API};
pub use hub::*;
pub use kubeconfig::*;
pub use names::*;
pub use objects::*;
pub use serde_json::{Value, json};
pub use servers::*;
pub use tenant::*;

pub use crate::support::{
    Audited, Live, Manifest, State, assert_mentions, cluster_object, condition, items, message, repository,
    shows,
};
