//! Label selectors that people write, read strictly: with a misspelt key one would select everything.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use crate::json;

/// An object's labels.
pub type Labels = BTreeMap<String, String>;

/// The longest that a label's value, or its name without the prefix, may be.
pub const LABEL_LIMIT: usize = 63;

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
        Some((prefix, name)) => prefix.len() <= 253 && prefix.split('.').all(is_dns_label) && is_word(name),
        None => is_word(key),
    };
    if !is_key {
        return Err(format!("{key:?} is not a label's key"));
    }
    match values.iter().find(|value| !value.is_empty() && !is_word(value)) {
        Some(value) => Err(format!("{value:?} is not a label's value")),
        None => Ok(()),
    }
}

/// Whether it may stand inside a label's value.
pub fn is_label_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

fn is_word(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= LABEL_LIMIT
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(is_label_character)
}

/// Whether it can name a namespace.
pub fn is_dns_label(text: &str) -> bool {
    is_word(text) && !text.contains(|c: char| c.is_ascii_uppercase() || "_.".contains(c))
}
