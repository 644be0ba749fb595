//! What the tests share. Each begins with [`Hub::shared`] or [`Hub::alone`], and then may take a [`Remote`].

mod cluster;
mod hub;
mod objects;
mod remote;

pub use cluster::*;
pub use fleetwright_testbed::eventually;
pub use hub::*;
pub use objects::*;
pub use remote::*;
pub use serde_json::{Value, json};

pub use crate::support::{
    Audited, Live, Manifest, State, assert_mentions, cluster_object, condition, items, message, repository,
    shows,
};
