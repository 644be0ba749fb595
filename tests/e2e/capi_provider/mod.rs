//! The `capi-provider` controller. No pod runs, so the tests report for the Deployments.

mod certificates;
mod crds;
mod customising;
mod deleting;
mod drift;
mod harness;
mod installing;
mod inventory;
mod preflight;
mod real_releases;
mod rendering;
mod rolling;
mod takeover;
mod upgrading;
