//! Translates Butane, read as `fcos` 1.4.0, into Ignition 3.3.0. No crate does.
//!
//! ```text
//! text ─ schema ─ rules ─ sugar ─▶ config ─ merge ─ to_ignition
//! ```
//!
//! A config keeps Butane's names until the last step, so that messages use the user's own.

mod devices;
mod field;
mod merge;
mod rules;
mod schema;
mod sugar;

use serde_json::{Value, json};

pub(super) use merge::merge;
pub(super) use sugar::data_url;

/// Keeps a message fit for a condition.
const MAX_NOTES: usize = 8;

pub(super) struct Butane {
    /// Only fields that Ignition has.
    pub config: Value,
    pub is_flatcar: bool,
    pub warnings: Vec<String>,
}

pub(super) fn read(text: &str, strict: bool) -> Result<Butane, String> {
    // The schema gives the types: `inline: 1.10` is text.
    let document =
        super::document(text, |spelling, value| if value.is_null() { value } else { spelling.into() })?;
    if !document.is_object() && !document.is_null() {
        return Err("must be a Butane mapping, such as `passwd: {users: [...]}`".into());
    }
    let mut report = Report::default();
    let mut config = schema::typed(&document, &mut report);
    if report.errors.is_empty() {
        rules::check(&config, &mut report);
    }
    let warnings = report.verdict(strict)?;
    let is_flatcar = config["variant"] == "flatcar";
    sugar::expand(&mut config);
    Ok(Butane { config, is_flatcar, warnings })
}

/// Two valid configs can make an invalid one.
pub(super) fn check_merged(config: &Value) -> Result<(), String> {
    let mut report = Report::default();
    rules::check(config, &mut report);
    report.verdict(false).map(drop)
}

pub(super) fn to_ignition(config: Value) -> Value {
    let mut config = renamed(config);
    merge(&mut config, json!({ "ignition": { "version": "3.3.0" } }));
    config
}

fn renamed(value: Value) -> Value {
    let camel = |key: &str| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |name, word| match word.split_at_checked(1) {
            _ if word == "mib" => name + "MiB",
            Some((initial, rest)) => name + &initial.to_uppercase() + rest,
            None => name,
        })
    };
    match value {
        Value::Object(map) => map.into_iter().map(|(key, value)| (camel(&key), renamed(value))).collect(),
        Value::Array(list) => list.into_iter().map(renamed).collect(),
        other => other,
    }
}

/// Each note names a field, and none quotes a file's content, a password or a URL.
#[derive(Default)]
struct Report {
    errors: Vec<String>,
    warnings: Vec<String>,
}

impl Report {
    fn error(&mut self, field: &str, problem: &str) {
        note(&mut self.errors, field, problem);
    }

    fn warn(&mut self, field: &str, problem: &str) {
        note(&mut self.warnings, field, problem);
    }

    fn verdict(self, strict: bool) -> Result<Vec<String>, String> {
        if !self.errors.is_empty() {
            Err(self.errors.join("; "))
        } else if strict && !self.warnings.is_empty() {
            Err(format!("{} (strict makes warnings errors)", self.warnings.join("; ")))
        } else {
            Ok(self.warnings)
        }
    }
}

fn note(notes: &mut Vec<String>, field: &str, problem: &str) {
    if notes.len() < MAX_NOTES {
        notes.push(format!("{field} {problem}"));
    } else if notes.len() == MAX_NOTES {
        notes.push("there are more".into());
    }
}

fn join(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.into() } else { format!("{parent}.{key}") }
}
