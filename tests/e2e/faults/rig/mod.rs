//! Runs a scenario undisturbed, then under each kind of fault, and demands the same outcome.

pub mod ageing;
mod anchors;
mod leadership;
mod mishaps;
mod plans;
mod replicas;
mod run;
mod scenario;
mod script;
mod settings;
mod snapshot;
mod trials;
mod world;

pub use anchors::Anchors;
pub use run::Rig;
pub use scenario::Scenario;
pub use settings::is_thorough;
pub use snapshot::GARBLED;
pub use trials::withstands_faults;
pub use world::{NAMESPACE as MANAGER_NAMESPACE, World};
