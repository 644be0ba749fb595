//! The `capi-provider` controller. No pod runs, so the tests report for the Deployments.

mod certificates;
mod configuration;
mod crds;
mod credentials;
mod customising;
mod deleting;
mod downloads;
mod drift;
pub mod harness;
mod installing;
mod inventory;
mod limits;
mod mirror;
mod oci;
mod preflight;
mod publishing;
mod real_releases;
mod rendering;
mod rolling;
mod sources;
mod takeover;
mod upgrading;
mod versions;
