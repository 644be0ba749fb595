//! The rest of the `resources.gardener.cloud` API: tokens, network policies and admission webhooks.

mod harness;
mod network_policy;
mod placement;
mod pods;
mod registration;
mod tokens;
