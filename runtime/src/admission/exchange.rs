//! What a handler is asked, and what it can answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is being done to an object.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    /// It is new.
    Create,
    /// It is replaced or patched.
    Update,
    /// It is deleted.
    Delete,
    /// A stream to it is opened.
    Connect,
}

/// One request to the API server.
#[derive(Clone, Debug)]
pub struct Request {
    /// What is being done.
    pub operation: Operation,
    /// Empty if the object has none. A new object may not state its own yet.
    pub namespace: String,
    /// Empty for the object itself.
    pub subresource: String,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The object as it is to be; null for a deletion.
    pub object: Value,
    /// The object as it is, if it exists.
    pub old_object: Option<Value>,
}

/// What is wrong with one field.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Cause {
    /// Its path, as in `spec.files[0].path`.
    pub field: String,
    /// What is wrong, and what would be right.
    pub message: String,
}

/// A handler's decision.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub(super) decision: Decision,
    pub(super) warnings: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    Allow,
    Change(Value),
    Deny(String),
    Invalid(Vec<Cause>),
}

impl Answer {
    fn new(decision: Decision) -> Self {
        Self { decision, warnings: Vec::new() }
    }

    /// The request goes ahead as it is.
    pub fn allow() -> Self {
        Self::new(Decision::Allow)
    }

    /// It goes ahead with this object, of which only the differences are sent. For mutating webhooks.
    pub fn change(object: Value) -> Self {
        Self::new(Decision::Change(object))
    }

    /// It is refused, for a reason that lies in no one field.
    pub fn deny(why: impl Into<String>) -> Self {
        Self::new(Decision::Deny(why.into()))
    }

    /// It is refused as invalid if there are any `causes`.
    pub fn unless(causes: Vec<Cause>) -> Self {
        Self::new(if causes.is_empty() { Decision::Allow } else { Decision::Invalid(causes) })
    }

    /// Adds lines that kubectl prints, whatever the decision.
    #[must_use]
    pub fn warn(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }
}
