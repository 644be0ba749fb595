//! Every controller under faults. A [`rig::Scenario`] says what a user does, and the rig disturbs it.

mod bundles;
mod rig;
