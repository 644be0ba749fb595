//! What a user does with one family of controllers.

use std::fmt::Debug;

use anyhow::Result;
use fastrand::Rng;
use serde_json::Value;

use super::{Rig, World};

/// Every run uses the same names, so that its outcome can be compared with another's. The manager or the API
/// server may be down at any moment: so methods return errors, never wait, and can be repeated.
pub trait Scenario: Sized {
    /// One state that a user can ask for.
    type Spec: Clone + Debug;

    const CONTROLLERS: &[&str];
    /// Those of our CRDs that it needs, the one that users write first.
    const CRDS: &[&str];
    /// Whether what the manager has made stays when such a CRD is deleted.
    const OUTLIVES_CRDS: bool = false;
    /// kube-controller-manager's controllers on the hub.
    const KUBE_CONTROLLERS: &[&str] = &["garbagecollector"];
    /// Patterns for text that differs from run to run, beyond times, UIDs, keys and tokens.
    const VARYING: &[&str] = &[];
    /// The plurals of what is made for a later write, and rightly deleted again while that write is forbidden.
    const PREPARED: &[&str] = &[];

    /// Creates what outlasts all runs, and chooses the manager's settings. No manager runs yet.
    fn set_up(world: &mut World) -> Self;

    /// What is created, and what it is then changed to.
    fn specs(&self) -> [Self::Spec; 2];

    fn random_spec(&self, random: &mut Rng) -> Self::Spec;

    /// Writes the user's objects, whatever they were before. `None` deletes them.
    fn ask(&self, goal: Option<&Self::Spec>) -> Result<()>;

    /// Makes a mistake that the API server lets through, and that the next [`Self::ask`] undoes.
    fn spoil(&self, random: &mut Rng) -> Result<()>;

    /// Whether all is as the user asked, including what Kubernetes' own controllers do about it.
    fn reached(&self, goal: Option<&Self::Spec>) -> Result<()>;

    /// Takes a step for each of the other actors, such as kubelets and agents.
    fn play(&self) -> Result<()> {
        Ok(())
    }

    /// Panics if a rule that must hold at all times was broken since the last call.
    fn check(&self) {}

    /// Removes from an object what rightly depends on its history. Making it null leaves it out.
    fn blur(_object: &mut Value) {}

    /// The CRDs of which a garbled object must stall nothing else.
    fn garbled_crds() -> &'static [&'static str] {
        Self::CRDS
    }

    /// Faults that only this family has, such as a certificate near its end. Starts and ends with nothing created.
    fn own_mishaps(_rig: &mut Rig<Self>) {}
}
