//! Every controller under faults. A [`rig::Scenario`] says what a user does, and the rig disturbs it.

mod addons;
mod bundles;
mod control_planes;
mod delivery;
mod extras;
mod handling;
mod inventory;
mod providers;
mod rig;
mod witness;
