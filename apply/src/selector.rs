//! Label selectors that people write, read strictly: with a misspelt key one would select everything.

use std::collections::BTreeMap;

use fleetwright_runtime::names::is_label_value;
pub use fleetwright_runtime::names::{LABEL_LIMIT, is_dns_label, is_label_character};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use crate::json;

/// An object's labels.
pub type Labels = BTreeMap<String, String>;

/// Several selectors, of which one must match.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selectors(Vec<Selector>);

impl Selectors {
    /// Null is an empty list.
    pub fn read(list: &Value) -> Result<Self, String> {
        if !list.is_array() && !list.is_null() {
            return Err("expected a list of label selectors".to_owned());
        }
        let each = |item| Selector::try_from(read(item)?).map_err(|error| error.to_string());
        json::items(list).iter().map(each).collect::<Result<_, _>>().map(Self)
    }

    /// Then nothing matches.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of them selects an object with these labels.
    pub fn any_matches(&self, labels: &Labels) -> bool {
        self.0.iter().any(|selector| selector.matches(labels))
    }
}

/// A selector that the API server would accept, without the empty parts that it would drop.
pub fn read(value: &Value) -> Result<LabelSelector, String> {
    let is_known = |key: &String| key == "matchLabels" || key == "matchExpressions";
    if !value.as_object().is_some_and(|fields| fields.keys().all(is_known)) {
        return Err("a label selector is an object with only matchLabels and matchExpressions".to_owned());
    }
    let mut selector = LabelSelector::deserialize(value).map_err(|error| error.to_string())?;
    selector.match_labels.take_if(|labels| labels.is_empty());
    selector.match_expressions.take_if(|expressions| expressions.is_empty());
    for (key, value) in selector.match_labels.iter().flatten() {
        check_label(key, std::slice::from_ref(value))?;
    }
    for expression in selector.match_expressions.iter_mut().flatten() {
        expression.values.take_if(|values| values.is_empty());
        check_label(&expression.key, expression.values.as_deref().unwrap_or_default())?;
        match (expression.operator.as_str(), &expression.values) {
            ("In" | "NotIn", Some(_)) | ("Exists" | "DoesNotExist", None) => {}
            _ => {
                let rule = "In or NotIn with values, or Exists or DoesNotExist without";
                return Err(format!("the operator for {:?} must be {rule}", expression.key));
            }
        }
    }
    Ok(selector)
}

/// Names the key or value that no label can have.
pub fn check_label(key: &str, values: &[String]) -> Result<(), String> {
    let is_key = match key.split_once('/') {
        Some((prefix, name)) => {
            prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_label_value(name)
        }
        None => is_label_value(key),
    };
    if !is_key {
        return Err(format!("{key:?} is not a label's key"));
    }
    match values.iter().find(|value| !value.is_empty() && !is_label_value(value)) {
        Some(value) => Err(format!("{value:?} is not a label's value")),
        None => Ok(()),
    }
}
