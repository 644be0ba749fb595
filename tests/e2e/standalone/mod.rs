//! A hub that runs no Open Cluster Management, and clusters that run no agent.

mod chart;
mod fleet;
pub mod harness;
pub mod import;
mod monitoring;
pub mod placement;
mod plan;
mod status;
pub mod work;
