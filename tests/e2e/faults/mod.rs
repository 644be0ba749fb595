//! Every controller under faults. A [`rig::Scenario`] says what a user does, and the rig disturbs it.

mod addons;
mod bundles;
mod control_planes;
mod handling;
mod rig;
mod witness;
