//! End-to-end tests: the real binary against a real API server.

mod chart;
mod support;
mod testbed;
mod yaml_parity;
