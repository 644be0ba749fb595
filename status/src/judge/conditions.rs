//! Conditions, in a form that fits every API's.

use serde::Deserialize;

use crate::item::{Health, State};

#[derive(Default, Deserialize)]
pub(super) struct Conditions(pub(super) Vec<Condition>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    r#type: String,
    pub(super) status: String,
    pub(super) reason: String,
    pub(super) message: String,
    pub(super) observed_generation: Option<i64>,
}

impl Condition {
    pub(super) fn means(&self, state: State) -> Health {
        state.because(if self.reason.is_empty() { &self.r#type } else { &self.reason }, &self.message)
    }
}

impl Conditions {
    pub(super) fn get(&self, kind: &str) -> Option<&Condition> {
        self.0.iter().find(|it| it.r#type == kind)
    }

    pub(super) fn when(&self, kind: &str, status: &str) -> Option<&Condition> {
        self.get(kind).filter(|it| it.status == status)
    }

    /// `state`, for the reason of the first of `kinds` that has `status`.
    pub(super) fn any(&self, kinds: &[&str], status: &str, state: State) -> Option<Health> {
        kinds.iter().find_map(|kind| self.when(kind, status)).map(|it| it.means(state))
    }

    /// Healthy, if `kind` is True.
    pub(super) fn confirm(&self, kind: &str) -> Option<Health> {
        self.when(kind, "True").map(|_| Health::fine())
    }
}
