//! Paths into an object: JSON pointers, and the parts of kubectl's JSONPath and of jq that only select.
//!
//! The JSONPath crates follow RFC 9535, which is not kubectl's dialect.

use std::{cmp::Ordering, collections::HashMap};

use fleetwright_apply::json::{self, entries, items};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path(Vec<Step>);

#[derive(Clone, Debug, PartialEq)]
enum Step {
    /// In a list, an index as a JSON pointer writes it.
    Key(String),
    /// From the end, if it is negative.
    Index(i64),
    Every,
    /// Keeps the values whose field is there, and compares as asked.
    Select(Vec<String>, Option<(&'static [Ordering], Value)>),
}

#[derive(Clone)]
enum Place {
    Key(String),
    Index(usize),
}

const UNEQUAL: &[Ordering] = &[Ordering::Less, Ordering::Greater];
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", UNEQUAL),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

impl Path {
    /// Reads JSONPath or jq.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser(text.trim());
        parser.eat("$");
        parser.steps().filter(|steps| !steps.is_empty()).map(Self).ok_or_else(|| {
            format!(
                "path {text:?} is malformed or not supported; use only fields, indexes, [*] and filters such as \
                 [?(@.type==\"Ready\")]"
            )
        })
    }

    pub(super) fn pointer(text: &str) -> Result<Self, String> {
        let is_well_escaped = text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
        let step = |segment: &str| Step::Key(segment.replace("~1", "/").replace("~0", "~"));
        match text.strip_prefix('/') {
            Some(segments) if is_well_escaped => Ok(Self(segments.split('/').map(step).collect())),
            _ => Err(format!("{text:?} is not a JSON pointer such as /spec/replicas")),
        }
    }

    /// Whether it leads through these fields, and so to nothing outside them.
    pub(super) fn starts_with(&self, fields: &[&str]) -> bool {
        let is_field = |(step, field): (&Step, &&str)| matches!(step, Step::Key(key) if key == field);
        self.0.len() >= fields.len() && self.0.iter().zip(fields).all(is_field)
    }

    pub(super) fn rename_root(&mut self, from: &str, to: &str) {
        if self.starts_with(&[from]) {
            self.0[0] = Step::Key(to.to_owned());
        }
    }

    pub(super) fn select<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        self.locate(object).into_iter().map(|(_, value)| value).collect()
    }

    /// Gives what it selects in `manifest` the live value, or removes it if there is none.
    pub(super) fn keep_live(&self, manifest: &mut Value, live: &Value) {
        let mut indexes = Indexes::new();
        for places in self.places(manifest) {
            if let Some(value) = counterpart(&places, manifest, live, &mut indexes) {
                put(manifest, &places, value);
            }
        }
    }

    pub(super) fn remove(&self, manifest: &mut Value) {
        self.places(manifest).iter().for_each(|places| put(manifest, places, &Value::Null));
    }

    /// The last comes first, so that removing one moves no other.
    fn places(&self, object: &Value) -> Vec<Vec<Place>> {
        self.locate(object).into_iter().rev().map(|(places, _)| places).collect()
    }

    fn locate<'a>(&self, object: &'a Value) -> Vec<(Vec<Place>, &'a Value)> {
        let mut found = vec![(Vec::new(), object)];
        for step in &self.0 {
            let below = |(places, value): (Vec<Place>, &'a Value)| {
                let extended = move |(place, value): (Option<Place>, _)| {
                    (places.iter().cloned().chain(place).collect(), value)
                };
                step.take(value).into_iter().map(extended)
            };
            found = found.into_iter().flat_map(below).filter(|(_, value)| !value.is_null()).collect();
        }
        found
    }
}

impl Step {
    fn take<'a>(&self, value: &'a Value) -> Vec<(Option<Place>, &'a Value)> {
        let item = |index: usize| (Some(Place::Index(index)), &value[index]);
        let field = |key: &String| (Some(Place::Key(key.clone())), &value[key]);
        match self {
            Self::Key(key) if value.is_array() => key.parse().into_iter().map(item).collect(),
            Self::Key(key) => vec![field(key)],
            Self::Index(index) => {
                let from = if *index < 0 { items(value).len() as i64 } else { 0 };
                usize::try_from(from + index).into_iter().map(item).collect()
            }
            Self::Every => {
                (0..items(value).len()).map(item).chain(entries(value).map(|(key, _)| field(key))).collect()
            }
            Self::Select(keys, test) => {
                let found = keys.iter().fold(value, |value, key| &value[key]);
                let passes = |(accepted, other): &(&[Ordering], Value)| match compare(found, other) {
                    Some(ordering) => accepted.contains(&ordering),
                    None => *accepted == UNEQUAL,
                };
                Vec::from_iter(
                    (!found.is_null() && test.as_ref().is_none_or(passes)).then_some((None, value)),
                )
            }
        }
    }
}

fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    match (one, other) {
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        (Value::Bool(one), Value::Bool(other)) => Some(one.cmp(other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

/// The items of each live list by name, under that list's address.
type Indexes<'a> = HashMap<*const Value, HashMap<&'a Value, &'a Value>>;

/// Items are matched by name where they have one. `None` within an item that is new.
fn counterpart<'a>(
    places: &[Place],
    mut manifest: &Value,
    mut live: &'a Value,
    indexes: &mut Indexes<'a>,
) -> Option<&'a Value> {
    for (depth, place) in places.iter().enumerate() {
        match place {
            Place::Key(key) => (manifest, live) = (&manifest[key], &live[key]),
            Place::Index(index) => {
                manifest = &manifest[index];
                let found = match &manifest["name"] {
                    Value::Null => live.get(index),
                    name => indexes.entry(live).or_insert_with(|| json::by_name(live)).get(name).copied(),
                };
                live = found.or((depth + 1 == places.len()).then_some(&Value::Null))?;
            }
        }
    }
    Some(live)
}

/// Null removes.
fn put(object: &mut Value, places: &[Place], new: &Value) {
    match (places, object) {
        ([], object) => object.clone_from(new),
        ([Place::Key(key)], Value::Object(map)) if new.is_null() => _ = map.remove(key),
        ([Place::Index(index)], Value::Array(list)) if new.is_null() && *index < list.len() => {
            list.remove(*index);
        }
        ([first, rest @ ..], object) => {
            let child = match first {
                Place::Key(key) => object.get_mut(key),
                Place::Index(index) => object.get_mut(index),
            };
            child.into_iter().for_each(|child| put(child, rest, new));
        }
    }
}

/// What is left to read.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn steps(&mut self) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        while !self.0.is_empty() {
            if self.eat("[?(@") {
                steps.extend([Step::Every, self.test()?]);
                self.expect("]")?;
            } else if self.eat("[*]") || self.eat("[]") || self.eat(".*") {
                steps.push(Step::Every);
            } else if self.eat("[") || self.eat(".[") {
                steps.push(self.subscript()?);
            } else if self.eat(".") {
                steps.push(Step::Key(self.name()?));
            } else if self.eat("|") {
                if self.eat("select(") {
                    steps.push(self.test()?);
                } else if !self.0.trim_start().starts_with('.') {
                    return None;
                }
            } else if steps.is_empty() || !self.eat("?") {
                return None;
            }
        }
        Some(steps)
    }

    /// After the opening bracket.
    fn subscript(&mut self) -> Option<Step> {
        if self.eat("]") {
            return Some(Step::Every);
        }
        let step = match self.literal()? {
            Value::String(key) => Step::Key(key),
            index => Step::Index(index.as_i64()?),
        };
        self.expect("]").map(|()| step)
    }

    /// Up to and with the closing parenthesis.
    fn test(&mut self) -> Option<Step> {
        let mut keys = Vec::new();
        while self.eat(".") {
            keys.push(self.name()?);
        }
        let test = match OPERATORS.into_iter().find(|(operator, _)| self.eat(operator)) {
            Some((_, accepted)) => Some((accepted, self.literal()?)),
            None => None,
        };
        self.expect(")").map(|()| Step::Select(keys, test))
    }

    fn name(&mut self) -> Option<String> {
        if self.0.starts_with('"') {
            return self.literal()?.as_str().map(str::to_owned);
        }
        Some(self.until(|c| !c.is_alphanumeric() && !"-_/".contains(c))).filter(|name| !name.is_empty())
    }

    fn literal(&mut self) -> Option<Value> {
        let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) else {
            let value: Value = json::from_str(&self.until(|c| "])".contains(c))).ok()?;
            return (value.is_number() || value.is_boolean()).then_some(value);
        };
        let text = self.until(|c| quote.contains(c));
        self.expect(quote).map(|()| text.into())
    }

    /// A backslash makes the next character plain.
    fn until(&mut self, ends: impl Fn(char) -> bool) -> String {
        let (mut text, mut chars) = (String::new(), self.0.chars());
        loop {
            match chars.next() {
                Some('\\') => text.extend(chars.next()),
                Some(c) if !ends(c) => text.push(c),
                _ => return text,
            }
            self.0 = chars.as_str();
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_dialect_selects_the_same_values() {
        let object = json!({
            "labels": {"a.b/c": "dotted"},
            "list": [{"name": "x", "n": 1, "on": true}, {"name": "y z", "n": 2}, {"n": 3}],
        });
        for (text, expected) in [
            (r".labels.a\.b/c", json!(["dotted"])),
            ("$.labels['a.b/c']", json!(["dotted"])),
            (r#".labels."a.b/c""#, json!(["dotted"])),
            (".labels.*", json!(["dotted"])),
            (".list[0].n", json!([1])),
            (".list[-1].n", json!([3])),
            (".list[-4].n", json!([])),
            (".list[*].name", json!(["x", "y z"])),
            (".list[]?.n", json!([1, 2, 3])),
            (r#".list[?(@.name=="y z")].n"#, json!([2])),
            (".list[?(@.name != 'x')].n", json!([2])),
            (".list[?(@.n>=2)].n", json!([2, 3])),
            (".list[?(@.on==true)].n", json!([1])),
            (".list[?(@.name)].n", json!([1, 2])),
            (r#".list[] | select(.name == "x") | .n"#, json!([1])),
            (r#".list | .[] | select(.n < 2).name"#, json!(["x"])),
            (".missing.field", json!([])),
        ] {
            assert_eq!(json!(Path::parse(text).unwrap().select(&object)), expected, "{text}");
        }
        assert_eq!(Path::pointer("/labels/a.b~1c").unwrap().select(&object), ["dotted"]);
        assert_eq!(Path::pointer("/list/1/n").unwrap().select(&object), [2]);
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for text in
            ["", ".", "a", "..a", ".a[0:2]", ".a[0,1]", ".a, .b", ".a | length", ".a[?(@.b=~'c')]", ".a |"]
        {
            assert!(Path::parse(text).is_err(), "{text}");
        }
        assert!(Path::pointer("spec").is_err() && Path::pointer("/a~2").is_err());
    }

    #[test]
    fn no_fragment_of_a_path_causes_a_panic() {
        let text = r#".é\.b[?(@.t=="ü")][-9223372036854775808]['k'][] | select(.n >= 1.5).*"#;
        let cuts: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        for (from, to) in cuts.iter().flat_map(|from| cuts.iter().map(move |to| (*from, *to))) {
            if let Some(Ok(path)) = text.get(from..to).map(Path::parse) {
                path.keep_live(&mut json!([[1], {"k": [2]}]), &json!({"k": 1}));
            }
        }
        assert!(Path::parse(text).is_ok());
    }

    #[test]
    fn a_live_value_is_kept_by_the_name_of_its_item() {
        let mut manifest = json!({"c": [{"name": "a", "image": "1"}, {"name": "b", "image": "1"}, {"name": "new", "image": "1"}]});
        let live =
            json!({"c": [{"name": "injected", "image": "9"}, {"name": "a", "image": "2"}, {"name": "b"}]});
        Path::parse(".c[*].image").unwrap().keep_live(&mut manifest, &live);
        assert_eq!(
            manifest,
            json!({"c": [{"name": "a", "image": "2"}, {"name": "b"}, {"name": "new", "image": "1"}]})
        );
        Path::parse(".c[?(@.image)]").unwrap().remove(&mut manifest);
        assert_eq!(manifest, json!({"c": [{"name": "b"}]}));
    }
}
