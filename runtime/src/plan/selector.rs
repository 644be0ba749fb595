//! Whether a server would list an object for a query. kube can write selectors, but not read them.

use serde_json::Value;

use crate::client::Query;

pub(super) fn matches(query: &Query, object: &Value) -> bool {
    let all = |selector: &Option<String>, holds: fn(&str, &Value) -> bool| {
        terms(selector.as_deref().unwrap_or("")).iter().all(|term| holds(term.trim(), object))
    };
    all(&query.labels, label_holds) && all(&query.fields, field_holds)
}

/// Splits at the commas that are neither escaped nor in brackets, and undoes the escapes.
fn terms(selector: &str) -> Vec<String> {
    let (mut terms, mut term) = (Vec::new(), String::new());
    let (mut characters, mut is_in_set) = (selector.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '\\' => term.extend(characters.next()),
            ',' if !is_in_set => terms.push(std::mem::take(&mut term)),
            _ => {
                is_in_set = character == '(' || (is_in_set && character != ')');
                term.push(character);
            }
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

fn label_holds(term: &str, object: &Value) -> bool {
    let label = |key: &str| object["metadata"]["labels"][key.trim()].as_str();
    if let Some((head, set)) = term.split_once('(') {
        let (key, operator) = head.trim().split_once(' ').unwrap_or_default();
        let is_in = set.trim_end_matches(')').split(',').any(|value| label(key) == Some(value.trim()));
        return is_in == (operator.trim() == "in");
    }
    match (comparison(term), term.strip_prefix('!')) {
        (Some((key, value, is_equal)), _) => (label(key) == Some(value)) == is_equal,
        (None, Some(key)) => label(key).is_none(),
        (None, None) => label(term).is_some(),
    }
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
