//! `fleetwright status`.

mod controllers;
mod doubt;
mod plugin;
mod program;
mod screen;
mod stage;
mod watching;

use fleetwright_testbed::{Access, Proxy};

use self::{program::*, stage::*};
use super::harness::*;

/// `state/reason` of the item called `name` in a section of a JSON document.
fn verdict(document: &Value, section: &str, name: &str) -> String {
    let item = item(document, section, name);
    ["state", "reason"].map(|field| item[field].as_str().unwrap_or_default()).join("/")
}

/// Null if there is none.
fn item<'a>(document: &'a Value, section: &str, name: &str) -> &'a Value {
    let items = items(&document["sections"][section]["items"]);
    items.iter().find(|item| item["name"] == name).unwrap_or(&Value::Null)
}

/// What docs/status.md prints for `command`, as it would be on the hub that `access` reaches.
fn documented(command: &str, access: &Access) -> String {
    let page = std::fs::read_to_string(repository("docs/status.md")).unwrap();
    let (_, rest) = page.split_once(&format!("$ {command}\n")).unwrap();
    rest.split_once("```").unwrap().0.replace("hub.example.com:6443", &access.server.to_string())
}
