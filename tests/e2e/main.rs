//! End-to-end tests: the real binary against a real API server.

mod support;
mod testbed;
