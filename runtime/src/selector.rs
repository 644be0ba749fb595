//! Label selectors as `kubectl --selector` takes them. kube can write them, but not read them.

use serde_json::Value;

/// Keys, each with what it must meet.
pub struct Selector<'a>(Vec<(&'a str, Test<'a>)>);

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
    pub fn parse(text: &'a str) -> Option<Self> {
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

    /// Whether it selects an object with these labels.
    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key).map(|value| value.as_str().unwrap_or(""));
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn selectors_are_read_as_kubectl_reads_them() {
        let matches = |text| Selector::parse(text).map(|it| it.matches(&json!({"a": "1", "e": ""})));
        for text in
            ["", "a", "!b", "a=1", "a == 1, e=", "b!=1", "a in (2, 1),a notin(3)", "b notin (1)", "a>0,a<2"]
        {
            assert_eq!(matches(text), Some(true), "{text}");
        }
        for text in ["b", "!a", "a=2", "b=", "a!=1", "a in (2,3)", "a notin (1)", "a>1", "e<1", "a,b"] {
            assert_eq!(matches(text), Some(false), "{text}");
        }
        for text in ["!", "=1", "a,", "a in 1", "a in (1", "a=1=2", "a>x", "é"] {
            assert_eq!(matches(text), None, "{text}");
        }
    }
}
