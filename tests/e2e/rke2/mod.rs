//! `rke2-control-plane` and `rke2-bootstrap`, beside a simulated Cluster API and simulated machines.

mod control_plane;
mod harness;
mod secrets;
