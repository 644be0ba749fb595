//! Expands Lists, and checks the fields that every object needs.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::error::{Cause, Failure};

/// A group, a version and a kind at their longest.
const MAX_TYPE_BYTES: usize = 253 + 1 + 63 + 63;

const MISSING: &str = "is missing or empty";
const NOT_TEXT: &str = "must be a string; quote it";
const NOT_MAPPING: &str = "must be a mapping";

/// One step from a document's root towards a field.
pub(super) enum Step {
    Field(&'static str),
    Item(usize),
    /// A key of the user's: it finds the line, and is never shown.
    Key(String),
}

impl Step {
    pub fn is(&self, key: &str) -> bool {
        match self {
            Self::Field(name) => *name == key,
            Self::Key(name) => name == key,
            Self::Item(_) => false,
        }
    }
}

pub(super) struct Invalid {
    pub path: Vec<Step>,
    problem: &'static str,
}

impl Invalid {
    fn new(problem: &'static str) -> Self {
        Self { path: Vec::new(), problem }
    }

    fn under(mut self, step: Step) -> Self {
        self.path.insert(0, step);
        self
    }

    fn field(name: &'static str, problem: &'static str) -> Self {
        Self::new(problem).under(Step::Field(name))
    }

    pub fn at(self, line: usize) -> Failure {
        let mut field = String::new();
        for step in &self.path {
            let _ = match step {
                Step::Field(name) => write!(field, ".{name}"),
                Step::Item(index) => write!(field, "[{index}]"),
                Step::Key(_) => Ok(()),
            };
        }
        let field = field.strip_prefix('.').unwrap_or("the document").to_owned();
        Cause::Field { field, problem: self.problem }.at(line)
    }
}

/// The objects in a document, or `None` if it is empty.
pub(super) fn expand(document: Value) -> Result<Option<Vec<Value>>, Invalid> {
    if document.is_null() {
        return Ok(None);
    }
    let mut objects = Vec::new();
    collect(document, &mut objects)?;
    Ok(Some(objects))
}

fn collect(value: Value, objects: &mut Vec<Value>) -> Result<(), Invalid> {
    let Value::Object(mut object) = value else {
        return Err(Invalid::new("must be a mapping with apiVersion, kind and metadata"));
    };
    let kind = required(&object, "kind")?;
    if kind == "List" || kind.ends_with("List") && object.contains_key("items") {
        return collect_items(object, objects);
    }
    required(&object, "apiVersion")?;
    match object.get_mut("metadata") {
        Some(Value::Object(metadata)) => check_metadata(metadata),
        None | Some(Value::Null) => Err(Invalid::field("name", MISSING)),
        Some(_) => Err(Invalid::new(NOT_MAPPING)),
    }
    .map_err(|invalid| invalid.under(Step::Field("metadata")))?;
    objects.push(Value::Object(object));
    Ok(())
}

fn collect_items(mut list: Map<String, Value>, objects: &mut Vec<Value>) -> Result<(), Invalid> {
    let items = match list.remove("items") {
        Some(Value::Array(items)) => items,
        Some(Value::Null) => Vec::new(),
        Some(_) => return Err(Invalid::field("items", "must be a list")),
        None => return Err(Invalid::field("items", "is missing")),
    };
    let item_kind = required(&list, "kind")?.strip_suffix("List").unwrap_or_default();
    let api_version = list.get("apiVersion").and_then(Value::as_str).unwrap_or_default();
    for (index, mut item) in items.into_iter().enumerate() {
        // The server leaves the type out of the items of a typed list.
        if let Value::Object(item) = &mut item
            && required(item, "kind").is_err()
            && required(item, "apiVersion").is_err()
        {
            // No real type is this long, and copying one into every item would be a bomb.
            if item_kind.len() + api_version.len() > MAX_TYPE_BYTES {
                return Err(Invalid::field("kind", "or apiVersion is too long"));
            }
            item.insert("kind".into(), item_kind.into());
            item.insert("apiVersion".into(), api_version.into());
        }
        collect(item, objects)
            .map_err(|invalid| invalid.under(Step::Item(index)).under(Step::Field("items")))?;
    }
    Ok(())
}

fn required<'a>(object: &'a Map<String, Value>, name: &'static str) -> Result<&'a str, Invalid> {
    match object.get(name) {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        None | Some(Value::Null | Value::String(_)) => Err(Invalid::field(name, MISSING)),
        Some(_) => Err(Invalid::field(name, NOT_TEXT)),
    }
}

/// Null means absent for a field, and the empty string for a label or an annotation.
fn check_metadata(metadata: &mut Map<String, Value>) -> Result<(), Invalid> {
    required(metadata, "name")?;
    match metadata.get("namespace") {
        None | Some(Value::String(_)) => {}
        Some(Value::Null) => drop(metadata.remove("namespace")),
        Some(_) => return Err(Invalid::field("namespace", NOT_TEXT)),
    }
    for name in ["labels", "annotations"] {
        match metadata.get_mut(name) {
            None => {}
            Some(Value::Null) => drop(metadata.remove(name)),
            Some(Value::Object(entries)) => {
                check_strings(entries).map_err(|invalid| invalid.under(Step::Field(name)))?;
            }
            Some(_) => return Err(Invalid::field(name, NOT_MAPPING)),
        }
    }
    Ok(())
}

fn check_strings(entries: &mut Map<String, Value>) -> Result<(), Invalid> {
    for (key, value) in entries {
        match value {
            Value::String(_) => {}
            Value::Null => *value = "".into(),
            _ => {
                let invalid = Invalid::new("has a value that is not a string; quote it");
                return Err(invalid.under(Step::Key(key.clone())));
            }
        }
    }
    Ok(())
}
