//! Label selectors as `kubectl --selector` takes them.

use fleetwright_apply::json::text;
use serde_json::Value;

/// Keys, each with what it must meet.
pub(super) struct Selector<'a>(Vec<(&'a str, Test<'a>)>);

enum Test<'a> {
    Present,
    Absent,
    In(Vec<&'a str>),
    NotIn(Vec<&'a str>),
    Above(i64),
    Below(i64),
}

impl<'a> Selector<'a> {
    /// An empty one selects everything.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self(Vec::new()));
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        });
        terms.map(|term| requirement(term.trim())).collect::<Option<_>>().map(Self)
    }

    pub(super) fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key).map(text);
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(set) => value.is_some_and(|value| set.contains(&value)),
                Test::NotIn(set) => !value.is_some_and(|value| set.contains(&value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn requirement(term: &str) -> Option<(&str, Test<'_>)> {
    if let Some(key) = term.strip_prefix('!') {
        return Some((word(key).filter(|key| !key.is_empty())?, Test::Absent));
    }
    let (key, rest) = term.split_at(term.find(|c| !is_in_word(c)).unwrap_or(term.len()));
    let rest = rest.trim_start();
    let test = if rest.is_empty() {
        Test::Present
    } else if let Some(value) = rest.strip_prefix("==").or_else(|| rest.strip_prefix('=')) {
        Test::In(vec![word(value)?])
    } else if let Some(value) = rest.strip_prefix("!=") {
        Test::NotIn(vec![word(value)?])
    } else if let Some(bound) = rest.strip_prefix('>') {
        Test::Above(bound.trim().parse().ok()?)
    } else if let Some(bound) = rest.strip_prefix('<') {
        Test::Below(bound.trim().parse().ok()?)
    } else if let Some(values) = rest.strip_prefix("notin") {
        Test::NotIn(set(values)?)
    } else {
        Test::In(set(rest.strip_prefix("in")?)?)
    };
    (!key.is_empty()).then_some((key, test))
}

fn set(text: &str) -> Option<Vec<&str>> {
    text.trim_start().strip_prefix('(')?.strip_suffix(')')?.split(',').map(word).collect()
}

fn word(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|word| word.chars().all(is_in_word))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./".contains(c)
}
