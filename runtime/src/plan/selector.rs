//! Whether a server would list an object for a query.

use serde_json::Value;

use crate::{client::Query, selector::Selector};

pub(super) fn matches(query: &Query, object: &Value) -> bool {
    let labels = Selector::parse(query.labels.as_deref().unwrap_or(""));
    labels.is_some_and(|labels| labels.matches(&object["metadata"]["labels"]))
        && terms(query.fields.as_deref().unwrap_or("")).iter().all(|term| field_holds(term.trim(), object))
}

/// Splits a field selector at the commas that are not escaped, and undoes the escapes.
fn terms(selector: &str) -> Vec<String> {
    let (mut terms, mut term) = (Vec::new(), String::new());
    let mut characters = selector.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => term.extend(characters.next()),
            ',' => terms.push(std::mem::take(&mut term)),
            _ => term.push(character),
        }
    }
    terms.push(term);
    terms.retain(|term| !term.trim().is_empty());
    terms
}

/// The two sides of `=`, `==` or `!=`, and whether they are to be equal.
fn comparison(term: &str) -> Option<(&str, &str, bool)> {
    let (left, right) = term.split_once('=')?;
    Some(match left.strip_suffix('!') {
        Some(left) => (left.trim(), right.trim(), false),
        None => (left.trim(), right.strip_prefix('=').unwrap_or(right).trim(), true),
    })
}

fn field_holds(term: &str, object: &Value) -> bool {
    comparison(term).is_some_and(|(path, value, is_equal)| {
        let found = match path.split('.').fold(object, |parent, field| &parent[field]) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        (found == value) == is_equal
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_pick_what_the_server_would() {
        let object =
            json!({"metadata": {"name": "a,b=c", "labels": {"x/y": "1", "z": ""}}, "type": "Opaque"});
        let labels = |selector: &str| matches(&Query::all().labels(selector), &object);
        for selector in ["", "x/y", "x/y=1,z=", "x/y==1", "w!=1", "!w", "x/y in (0, 1),z", "w notin (1)"] {
            assert!(labels(selector), "{selector}");
        }
        for selector in ["w", "x/y=2", "x/y=1,w=", "x/y!=1", "!z", "w in (1)", "x/y notin (0,1)"] {
            assert!(!labels(selector), "{selector}");
        }
        let fields = |selector: &str| matches(&Query::all().fields(selector), &object);
        assert!(fields("type=Opaque,spec.nodeName=") && !fields("type!=Opaque"));
        assert!(
            matches(&Query::all().named("a,b=c"), &object) && !matches(&Query::all().named("a"), &object)
        );
    }
}
