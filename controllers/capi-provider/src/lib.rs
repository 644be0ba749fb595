//! The `capi-provider` controller: installs, upgrades and removes Cluster API providers.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(dead_code)]

mod config;
mod flags;
mod inputs;
mod mirror;
mod provider;
mod release;
mod render;
