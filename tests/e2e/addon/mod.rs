//! The `addon` controller, with stand-ins for the work agents and the placement controller.

mod bad_input;
mod budget;
mod configuration;
pub mod harness;
mod health;
mod hooks;
mod hosted;
mod install;
mod registration;
mod rendering;
mod rollout;
mod works;
