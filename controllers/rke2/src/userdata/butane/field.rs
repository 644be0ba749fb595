//! A part of a config, with the name that a message calls it by.

use fleetwright_apply::json::text;
use serde_json::Value;

use super::join;

/// A value, and the field that it is in.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub(super) value: &'a Value,
    pub(super) name: String,
}

impl<'a> Field<'a> {
    pub(super) fn get(&self, key: &str) -> Self {
        Self { value: &self.value[key], name: join(&self.name, key) }
    }

    pub(super) fn items(&self, key: &str) -> Vec<Self> {
        let list = self.get(key);
        let item = |(index, value)| Self { value, name: format!("{}[{index}]", list.name) };
        list.value.as_array().into_iter().flatten().enumerate().map(item).collect()
    }

    pub(super) fn text(&self) -> &'a str {
        text(self.value)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        !self.value[key].is_null()
    }

    pub(super) fn number(&self, key: &str) -> u64 {
        self.value[key].as_u64().unwrap_or(0)
    }
}
