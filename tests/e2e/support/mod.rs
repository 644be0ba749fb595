//! What the end-to-end tests share.
#![allow(dead_code)]

mod clusters;

pub use clusters::*;
