//! The API types that fleetwright serves, and their CRDs. Nothing here does I/O.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod addon;
pub mod cluster_info;
#[cfg(test)]
mod comparison;
pub mod ocm;
pub mod resources;
pub mod rke2;
mod schema;
mod shape;
pub mod turtles;
