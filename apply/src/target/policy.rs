//! What a caller asks of an apply, and what it hears back.

use std::time::Duration;

use fleetwright_runtime::client::Resource;
use kube::api::PropagationPolicy;
use serde_json::Value;

use crate::{Equivalences, merge::Rules};

/// How to apply one manifest.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// Whose the object is to be, as the owner annotation says it.
    pub owner: &'a str,
    /// Another owner, from whom it may be taken.
    pub adopt_from: Option<&'a str>,
    /// Create the object but never update it, except to remove this annotation.
    pub create_only: Option<&'static str>,
    /// What stays live.
    pub rules: Rules<'a>,
    /// For matching autoscalers to their workloads.
    pub equivalences: &'a Equivalences<'a>,
    /// The owner's own records show that this very manifest, under these rules, was the last applied.
    pub applied_before: bool,
    /// The manifest may hold a credential although it is no Secret, so no refusal of it is quoted.
    pub is_confidential: bool,
    /// Write even if nothing differs.
    pub always_update: bool,
    /// Given the object that the server has refused as invalid, says how it may be replaced.
    pub on_invalid: fn(&Value) -> Result<Replacement, String>,
}

impl Policy<'_> {
    pub(super) fn hides(&self, resource: &Resource) -> bool {
        self.is_confidential || *resource == Resource::secrets()
    }
}

/// Whether an object that cannot be updated may be deleted and created again.
pub struct Replacement {
    /// An immutable ConfigMap or Secret is replaced even if this is false.
    pub allowed: bool,
    /// What becomes of its dependents.
    pub propagation: Option<PropagationPolicy>,
}

/// What was done.
#[derive(Debug, Eq, PartialEq)]
pub enum Applied {
    /// It needed nothing.
    Unchanged,
    /// It did not exist.
    Created,
    /// The manifest has changed, or the object is new to us.
    Updated,
    /// Somebody had changed or deleted it. The text says who, as in "was changed by …".
    Repaired(String),
}

/// Why an object is not as its manifest says.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    /// A request failed. The text quotes no Secret.
    #[error("{0}")]
    Failed(String),
    /// The server does not know its namespace.
    #[error("its namespace is not found; create it, or add it to the manifests")]
    NoNamespace,
    /// Its owner annotation names somebody else.
    #[error("it belongs to {0}")]
    OwnedBy(String),
    /// Somebody keeps undoing our repairs.
    #[error(
        "it {what} again and again, so repairs are slowed down; stop that writer, or leave the field to it"
    )]
    Contested {
        /// Who does what, as in "was changed by …".
        what: String,
        /// Until the next repair.
        pause: Duration,
    },
    /// It could not be updated, so it was deleted. The next pass creates it.
    #[error("it cannot be updated ({0}), so it is being deleted and created again")]
    Replacing(String),
}
