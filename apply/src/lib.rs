//! Decode, compare, apply, prune and health-check Kubernetes manifests.
//!
//! ```text
//! text ─decode─▶ Manifest ─┐
//!                          ├─merge─▶ what a write would send ─drift─▶ same, explained or doubtful
//! watch ─▶ Live (digests) ─┘                                                  │
//!    └─▶ health                                            Target: dry run, write, prune
//! ```
//!
//! Everything outside [`target`] is pure.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod decode;
mod drift;
mod fingerprint;
pub mod health;
mod identity;
pub mod json;
mod manifest;
pub mod merge;
pub mod order;
mod ownership;
pub mod quantity;
pub mod refusal;
pub mod selector;
pub mod target;

pub use identity::{Equivalences, ObjectRef};
pub use manifest::Manifest;
