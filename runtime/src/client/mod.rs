//! Talking to an API server.

mod error;
mod fence;
mod kinds;
mod kubeconfig;
mod limit;
mod port_forward;
mod query;
mod raw;
mod resource;
mod rest;
mod stack;
mod withhold;

pub use error::ApiError;
pub(crate) use fence::Fence;
pub use kubeconfig::ConfigError;
pub(crate) use kubeconfig::{explain as explain_kubeconfig, load_config, usable_token};
pub use port_forward::Forwarded;
pub use query::Query;
pub(crate) use raw::Fetched;
pub use raw::RawObject;
pub use resource::{Resource, split_api_version};
pub use rest::{Rest, Write};
pub(crate) use stack::Peer;
