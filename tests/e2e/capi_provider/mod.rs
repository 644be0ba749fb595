//! The `capi-provider` controller. No pod runs, so the tests report for the Deployments.

mod harness;
mod installing;
