//! JSON pointers to the fields that keep their live value.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::json;

const MOST_POINTERS: usize = 100;

/// A JSON pointer (RFC 6901) in which the segment `*` stands for every key or index.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Pointer(Vec<String>);

/// What is wrong with a list of pointers.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum PointerError {
    /// It starts like a JSON array, but is not one of strings.
    #[error("expected a JSON array of strings, or pointers separated by commas or lines")]
    NotAList,
    /// Counted from 1.
    #[error(
        "item {0} is not a JSON pointer such as /spec/replicas; within a key, write ~1 for / and ~0 for ~"
    )]
    Malformed(usize),
    /// Far more, or far longer, than any object needs.
    #[error("expected at most {MOST_POINTERS} pointers, each of at most {MOST_POINTERS} segments")]
    TooMany,
}

impl Pointer {
    /// Reads a JSON array of pointers, or pointers separated by commas or line breaks.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, PointerError> {
        let items: Vec<String> = if text.trim_start().starts_with('[') {
            serde_json::from_str(text).map_err(|_| PointerError::NotAList)?
        } else {
            text.split([',', '\n'])
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .map(str::to_owned)
                .collect()
        };
        if items.len() > MOST_POINTERS || items.iter().any(|item| item.matches('/').count() > MOST_POINTERS) {
            return Err(PointerError::TooMany);
        }
        items.iter().zip(1..).map(|(item, n)| Self::parse(item).ok_or(PointerError::Malformed(n))).collect()
    }

    fn parse(text: &str) -> Option<Self> {
        let segments = text.strip_prefix('/')?.split('/');
        let well_escaped = text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
        well_escaped
            .then(|| Self(segments.map(|segment| segment.replace("~1", "/").replace("~0", "~")).collect()))
    }

    /// Makes `merged` agree with `live` at this pointer.
    pub(super) fn keep(&self, merged: &mut Value, live: &Value) {
        match self.0.split_first() {
            // The server stores it as `data`.
            Some((first, rest)) if first == "stringData" && merged["kind"] == "Secret" => {
                keep_at(&[&["data".to_owned()], rest].concat(), merged, live);
            }
            _ => keep_at(&self.0, merged, live),
        }
    }
}

fn keep_at(path: &[String], merged: &mut Value, live: &Value) {
    let Some((segment, rest)) = path.split_first() else {
        *merged = live.clone();
        return;
    };
    // Where the live object has nothing at all, such as for a new container, the manifest decides.
    match (merged, live) {
        (Value::Array(items), Value::Array(live)) => {
            let named: HashMap<_, _> =
                live.iter().rev().filter_map(|item| Some((item["name"].as_str()?, item))).collect();
            let chosen = items
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| segment == "*" || segment.parse() == Ok(*index));
            for (index, item) in chosen {
                // By name where there is one, or a new first container would get the old one's image.
                let namesake = || named.get(json::text(&item["name"])).copied();
                let by_name = !rest.is_empty() && item["name"].is_string() && rest != ["name"];
                if let Some(live) = if by_name { namesake() } else { live.get(index) } {
                    keep_at(rest, item, live);
                }
            }
            if rest.is_empty() && segment == "*" {
                items.clone_from(live);
            } else if rest.is_empty() && segment.parse() == Ok(items.len()) {
                items.extend(live.get(items.len()).cloned());
            }
        }
        (merged @ (Value::Object(_) | Value::Null), Value::Object(_)) => {
            // A key that both have must come once, or each `*` would double the work.
            let keys: BTreeSet<String> = match segment.as_str() {
                "*" => json::entries(merged).chain(json::entries(live)).map(|(key, _)| key.clone()).collect(),
                key => [key.to_owned()].into(),
            };
            for key in keys {
                let mut child = merged.get_mut(&key).map(Value::take).unwrap_or_default();
                keep_at(rest, &mut child, &live[&key]);
                json::set(merged, &[&key], &child);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_may_be_written_in_three_ways() {
        let expected = Ok(vec![Pointer(vec!["a".into(), "b/c~".into()]), Pointer(vec!["d".into()])]);
        for text in ["/a/b~1c~0, /d", "/a/b~1c~0\r\n/d\r\n", r#" ["/a/b~1c~0", "/d"]"#] {
            assert_eq!(Pointer::parse_list(text), expected, "{text}");
        }
        assert_eq!(Pointer::parse_list("/a, spec.replicas"), Err(PointerError::Malformed(2)));
        assert_eq!(Pointer::parse_list("/a~"), Err(PointerError::Malformed(1)));
        assert_eq!(Pointer::parse_list("[/a]"), Err(PointerError::NotAList));
        assert_eq!(Pointer::parse_list(&"/a".repeat(101)), Err(PointerError::TooMany));
    }

    #[test]
    fn a_star_at_each_of_many_levels_is_not_exponential() {
        let nested = |leaf: i32| (0..90).fold(json!(leaf), |inner, _| json!({"a": inner}));
        let mut merged = nested(1);
        Pointer::parse(&"/*".repeat(90)).unwrap().keep(&mut merged, &nested(2));
        assert_eq!(merged, nested(2));
    }

    #[test]
    fn the_live_value_wins_at_the_pointer_and_nowhere_else() {
        for (pointer, manifest, live, expected) in [
            ("/a", json!({"a": 1, "b": 1}), json!({"a": 2, "b": 2}), json!({"a": 2, "b": 1})),
            ("/a", json!({"a": 1}), json!({}), json!({})),
            ("/a/b", json!({}), json!({"a": {"b": 2, "c": 2}}), json!({"a": {"b": 2}})),
            ("/a/b", json!({}), json!({"a": {"c": 2}}), json!({})),
            ("/a/*", json!({"a": {"b": 1}}), json!({"a": {"c": 2}}), json!({"a": {"c": 2}})),
            ("/a/1", json!({"a": [1]}), json!({"a": [2, 2]}), json!({"a": [1, 2]})),
            (
                "/a/*/b",
                json!({"a": [{"b": 1}, {"b": 1}]}),
                json!({"a": [{"b": 2}]}),
                json!({"a": [{"b": 2}, {"b": 1}]}),
            ),
            (
                "/a/*/b",
                json!({"a": [{"name": "new", "b": 1}, {"name": "old", "b": 1}]}),
                json!({"a": [{"name": "old", "b": 2}]}),
                json!({"a": [{"name": "new", "b": 1}, {"name": "old", "b": 2}]}),
            ),
            (
                "/stringData/a",
                json!({"kind": "Secret", "data": {"a": 1}}),
                json!({"data": {"a": 2}}),
                json!({"kind": "Secret", "data": {"a": 2}}),
            ),
            ("/a/b", json!({"a": 1}), json!({"a": {"b": 2}}), json!({"a": 1})),
        ] {
            let mut merged = manifest;
            Pointer::parse(pointer).unwrap().keep(&mut merged, &live);
            assert_eq!(merged, expected, "{pointer}");
        }
    }
}
