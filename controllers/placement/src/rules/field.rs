//! A place in a spec. It knows its path, so that every refusal names the field.

use std::fmt::Display;

use fleetwright_apply::json;
use serde_json::Value;

pub(super) struct Field<'a> {
    pub(super) value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub(super) fn spec(value: &'a Value) -> Self {
        Self { value, path: "spec".to_owned() }
    }

    pub(super) fn refuse<T>(&self, why: impl Display) -> Result<T, String> {
        Err(format!("{}: {why}", self.path))
    }

    /// The named fields of an object. Any other must be blank, as typed clients send what is not set.
    pub(super) fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Self; N], String> {
        if !self.value.is_object() && !self.value.is_null() {
            return self.refuse("expected an object");
        }
        let child = |name: &str| Self { value: &self.value[name], path: format!("{}.{name}", self.path) };
        match json::entries(self.value)
            .find(|(name, value)| !names.contains(&name.as_str()) && !is_blank(value))
        {
            Some((name, _)) => child(name).refuse("fleetwright does not support this field; remove it"),
            None => Ok(names.map(child)),
        }
    }

    pub(super) fn each<T>(&self, read: impl FnMut(Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        if !self.value.is_array() && !self.value.is_null() {
            return self.refuse("expected a list");
        }
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        json::items(self.value).iter().enumerate().map(item).map(read).collect()
    }

    /// Empty if it is not set.
    pub(super) fn text(&self) -> Result<&'a str, String> {
        match self.value {
            Value::Null => Ok(""),
            Value::String(text) => Ok(text),
            _ => self.refuse("expected a string"),
        }
    }

    pub(super) fn number(&self) -> Result<Option<i64>, String> {
        match self.value.as_i64() {
            None if !self.value.is_null() => self.refuse("expected a whole number"),
            number => Ok(number),
        }
    }

    pub(super) fn count(&self) -> Result<Option<usize>, String> {
        self.number()?
            .map(|it| usize::try_from(it).or_else(|_| self.refuse("cannot be negative")))
            .transpose()
    }

    pub(super) fn refuse_word<T>(&self, supported: &str) -> Result<T, String> {
        self.refuse(format_args!("{} is not supported; use {supported}", self.value))
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
