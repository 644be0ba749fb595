//! The process that fleetwright's controllers live in.
//!
//! ```text
//! manager ─┬─ servers    /metrics, /healthz, /readyz
//!          ├─ tls        the servers' certificates
//!          ├─ webhook    the server that the API server calls
//!          ├─ conversion /convert, and pointing CRDs at it
//!          ├─ admission  the controllers' webhooks, and registering them
//!          ├─ remote     clusters behind kubeconfig Secrets
//!          ├─ leader     Lease ──opens and closes──▶ client's fence
//!          └─ controller ── watch (caches) ──keys──▶ runner ──▶ reconcile ──▶ client, events
//! ```

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod admission;
pub mod beat;
pub mod blocking;
pub mod certificates;
pub mod client;
pub mod clock;
pub mod cluster;
pub mod controller;
pub mod conversion;
pub mod crds;
pub mod discovery;
pub mod duration;
pub mod events;
pub mod fight;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
pub mod guards;
mod key;
mod leader;
pub mod links;
pub mod manager;
pub mod metrics;
pub mod names;
pub mod options;
pub mod packed;
pub mod pem;
pub mod plan;
mod rate;
pub mod remote;
pub mod runner;
pub mod selector;
mod servers;
mod supervisor;
pub mod text;
mod tls;
pub mod token;
pub mod verdict;
pub mod watch;
mod webhook;

pub use key::Key;

/// The name under which our writes appear in `managedFields` and Events.
pub const FIELD_MANAGER: &str = "fleetwright";
