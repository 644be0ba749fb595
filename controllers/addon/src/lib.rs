//! The `addon` controller.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(dead_code)]

mod delivery;
mod registration;
mod subject;
mod verdict;
