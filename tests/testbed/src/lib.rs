//! A real control plane on loopback, for the tests, the demo and the benchmarks.
//!
//! Everything is synchronous and speaks [`serde_json::Value`]. Start a [`ControlPlane`], talk to it with
//! a [`Client`], run a [`Manager`] against it, wait with [`eventually`], and count requests in the
//! [`AuditLog`]. No process or folder outlives the program that started it, however that program ends.

mod access;
mod audit;
pub mod capi;
mod client;
mod control_plane;
pub mod faults;
pub mod fleet;
mod front;
mod github;
pub mod leaks;
mod manager;
mod pki;
mod port;
mod process;
mod prometheus;
mod proxy;
mod registry;
mod resource;
pub mod rke2;
mod tools;
mod wait;
mod web;
mod webhook;
mod work_agent;

pub use access::Access;
pub use audit::{AuditLog, AuditMark, AuditedRequest, Cost};
pub use client::{ApiError, Client, Watch, http_get};
pub use control_plane::{ControlPlane, Options};
pub use front::Front;
pub use github::GitHub;
pub use manager::{Launch, Manager, Metrics};
pub use nix::sys::signal::Signal;
pub use pki::{Authority, Issued, Requested};
pub use port::Port;
pub use process::{Process, Scratch};
pub use prometheus::Prometheus;
pub use proxy::Proxy;
pub use registry::Registry;
pub use resource::Resource;
pub use tools::{Tool, parse_yaml, tool_path};
pub use wait::{Outcome, PATIENCE, eventually, wait_until};
pub use web::{Answer, Delivery, Visit, WebServer};
pub use webhook::{Verdict, Webhook};
pub use work_agent::Report;
