//! What the add-on tests share. A test begins with [`Addon::new`], and often [`Addon::install`].

mod fleet;
mod hub;
mod objects;
mod status;

pub use fleetwright_testbed::{Report, eventually};
pub use hub::*;
pub use objects::*;
pub use serde_json::{Value, json};
pub use status::*;

pub use crate::support::{Audited, Live, Manifest, State, cluster_object, condition, items, message, shows};
