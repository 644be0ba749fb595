//! The `capi-provider` controller. No pod runs, so the tests report for the Deployments.

mod certificates;
mod configuration;
mod crds;
mod credentials;
mod customising;
mod deleting;
mod drift;
mod harness;
mod installing;
mod inventory;
mod mirror;
mod preflight;
mod real_releases;
mod rendering;
mod rolling;
mod takeover;
mod upgrading;
mod versions;
