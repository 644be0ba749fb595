//! Which bundles this instance serves, and the finalizer that says so.

use fleetwright_apis::resources::names::{DEFAULT_CLASS, FINALIZER};

use crate::label_value;

/// What is left of the 63 characters of a finalizer's name.
const LONGEST: usize = 37;

#[derive(Clone, Debug)]
pub(super) struct Class {
    name: String,
    finalizer: String,
}

impl Class {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let name = or_default(text).to_owned();
        if name == DEFAULT_CLASS || name == "*" {
            return Ok(Self { name, finalizer: FINALIZER.to_owned() });
        }
        if name.len() > LONGEST || label_value(&name).is_err() {
            return Err(format!(
                "expected *, or up to {LONGEST} letters, digits, '-', '_' and '.', since it ends a finalizer's name"
            ));
        }
        Ok(Self { finalizer: format!("{FINALIZER}-{name}"), name })
    }

    pub(super) fn serves(&self, class: Option<&str>) -> bool {
        self.name == "*" || self.name == or_default(class.unwrap_or(""))
    }

    pub(super) fn finalizer(&self) -> &str {
        &self.finalizer
    }

    /// The finalizer of another class, whose instance has yet to let the bundle go.
    pub(super) fn predecessor<'a>(&self, finalizers: &'a [String]) -> Option<&'a String> {
        finalizers.iter().find(|finalizer| finalizer.starts_with(FINALIZER) && **finalizer != self.finalizer)
    }
}

fn or_default(class: &str) -> &str {
    if class.is_empty() { DEFAULT_CLASS } else { class }
}
