//! A hub that runs no Open Cluster Management, and clusters that run no agent.

mod fleet;
#[allow(dead_code, unused_imports)]
mod harness;
mod import;
mod placement;
mod work;
mod chart;
#[allow(dead_code, unused_imports)]
mod harness;
mod monitoring;
mod status;
