//! End-to-end tests: the real binary against a real API server.

mod addon;
mod admission;
mod capi_provider;
mod chart;
mod cluster_info;
mod conversion;
mod extras;
mod faults;
mod garbage_collector;
mod leaks;
mod managed_resource;
mod manager;
mod rke2;
mod standalone;
mod support;
mod testbed;
mod yaml_parity;
