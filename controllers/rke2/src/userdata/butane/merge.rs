//! Ignition's rules for laying one config over another, for the lists that the lower one can have here.

use std::collections::{HashMap, HashSet};

use fleetwright_apply::json::{items, text};
use serde_json::Value;

/// These share one space of paths.
pub(super) const NODES: [&str; 3] = ["files", "directories", "links"];

pub(in crate::userdata) fn merge(lower: &mut Value, upper: Value) {
    for list in NODES {
        let others = NODES.iter().filter(|other| **other != list);
        let taken: HashSet<_> = others
            .flat_map(|other| items(&upper["storage"][other]))
            .map(|node| text(&node["path"]))
            .collect();
        if let Some(Value::Array(nodes)) = lower.get_mut("storage").and_then(|storage| storage.get_mut(list))
        {
            nodes.retain(|node| !taken.contains(text(&node["path"])));
        }
    }
    overlay("", lower, upper);
}

fn overlay(field: &str, lower: &mut Value, upper: Value) {
    match (lower, upper) {
        // An owner is replaced whole, since Ignition refuses one with both a name and an id.
        (Value::Object(lower), Value::Object(upper)) if !matches!(field, "user" | "group") => {
            for (key, value) in upper {
                overlay(&key, lower.entry(&key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(lower), Value::Array(upper)) => {
            let key = match field {
                "files" | "directories" | "links" => "path",
                "filesystems" => "device",
                "units" | "dropins" => "name",
                _ => return lower.extend(upper),
            };
            let places: HashMap<_, _> =
                lower.iter().map(|item| text(&item[key]).to_owned()).zip(0_usize..).collect();
            for item in upper {
                match places.get(text(&item[key])) {
                    Some(&place) => overlay("", &mut lower[place], item),
                    None => lower.push(item),
                }
            }
        }
        (lower, upper) => *lower = upper,
    }
}
