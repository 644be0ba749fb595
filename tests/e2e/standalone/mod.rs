//! A hub that runs no Open Cluster Management, and clusters that run no agent.

#[allow(dead_code, unused_imports)]
mod harness;
mod status;
