//! A hub that runs no Open Cluster Management, and clusters that run no agent.

mod chart;
mod fleet;
mod harness;
mod import;
mod monitoring;
mod placement;
mod plan;
mod status;
mod work;
