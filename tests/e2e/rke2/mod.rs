//! `rke2-control-plane` and `rke2-bootstrap`, beside a simulated Cluster API and simulated machines.

mod admission;
mod bootstrap;
mod control_plane;
mod examples;
pub mod harness;
mod secrets;
mod takeover;
mod versions;
