//! A hub that runs no Open Cluster Management, and clusters that run no agent.

mod chart;
#[allow(dead_code, unused_imports)]
mod harness;
mod monitoring;
