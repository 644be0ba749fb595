//! Replaces `{{NAME}}` inside the strings of a parsed manifest, so that a value is only ever text.

use std::collections::HashMap;

use fleetwright_apply::json::{self, items, text};
use serde_json::Value;

use super::Budget;
use crate::subject::Sources;

pub(super) struct Variables<'a>(HashMap<&'a str, &'a str>);

impl<'a> Variables<'a> {
    pub(super) fn new(sources: Sources<'a>, cluster: &'a str, namespace: Option<&'a str>) -> Self {
        let mut values = HashMap::new();
        if sources.template["registration"].is_array() {
            values.insert("HUB_KUBECONFIG", "/managed/hub-kubeconfig/kubeconfig");
        }
        let customized = sources.config.map_or(&[][..], |config| items(&config["customizedVariables"]));
        values.extend(customized.iter().map(|variable| (text(&variable["name"]), text(&variable["value"]))));
        values.insert("CLUSTER_NAME", cluster);
        values.extend(namespace.map(|namespace| ("INSTALL_NAMESPACE", namespace)));
        Self(values)
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).copied()
    }

    /// A copy of `value` with the variables in its strings and keys replaced.
    pub(super) fn fill(&self, value: &Value, budget: &mut Budget) -> Result<Value, String> {
        match value {
            Value::String(string) => self.fill_text(string, budget).map(Value::String),
            Value::Array(list) => list.iter().map(|item| self.fill(item, budget)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| match self.fill_text(key, budget)? {
                    key if key == json::RESERVED_KEY => Err(json::REFUSAL.to_owned()),
                    key => Ok((key, self.fill(value, budget)?)),
                })
                .collect(),
            other => Ok(other.clone()),
        }
    }

    /// One pass: what a value holds is never looked at again.
    fn fill_text(&self, mut rest: &str, budget: &mut Budget) -> Result<String, String> {
        let mut filled = String::with_capacity(rest.len());
        while let Some((before, after)) = rest.split_once('{') {
            filled.push_str(before);
            let Some((name, after)) = after.strip_prefix('{').and_then(closed_name) else {
                filled.push('{');
                rest = after;
                continue;
            };
            let value = self.get(name).ok_or_else(|| {
                format!(
                    "variable {name} has no value; set it in the customizedVariables of an AddOnDeploymentConfig"
                )
            })?;
            budget.spend(value.len())?;
            filled.push_str(value);
            rest = after;
        }
        filled.push_str(rest);
        Ok(filled)
    }
}

/// Splits `NAME}}rest`.
fn closed_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    name.starts_with(|c: char| !c.is_ascii_digit()).then_some((name, rest.strip_prefix("}}")?))
}
