//! What the tests share. Each begins with [`Hub::start`], and most go on with [`Hub::ready_core`].

mod hub;
mod names;
mod provider;
mod sample;
mod spare;
mod trust;

pub use fleetwright_testbed::eventually;
pub use hub::*;
pub use names::*;
pub use provider::*;
pub use sample::*;
pub use serde_json::{Value, json};
pub use spare::*;
pub use trust::*;

pub use crate::support::{
    Audited, Live, Manifest, State, assert_mentions, cluster_object, condition, items, open_crd, repository,
    shows, stream,
};
