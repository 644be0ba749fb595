//! The rest of the `resources.gardener.cloud` API: tokens, network policies and admission webhooks.

pub mod harness;
pub mod network_policy;
mod placement;
mod pods;
mod registration;
pub mod tokens;
