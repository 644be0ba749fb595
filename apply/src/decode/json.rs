//! A stream of JSON values, read within the limits.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::error::{Cause, Failure};
use super::limits::{TreeSize, check_key, descend};
use super::scalar;
use super::text::count_lines;

/// One well-formed value, not yet turned into a tree.
pub(super) struct Document<'a> {
    text: &'a str,
    pub line: usize,
}

/// Where the text stopped being JSON.
pub(super) struct Broken<'a> {
    pub failure: Failure,
    /// All that follows the last good value, and the line on which that starts.
    pub rest: &'a str,
    pub rest_line: usize,
}

impl Broken<'_> {
    /// Whether its author meant JSON rather than flow-style YAML, and so needs JSON's error.
    pub fn looks_like_json(&self) -> bool {
        let start = self.rest.trim_start();
        start.starts_with([',', '}', ']'])
            || start.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'))
    }
}

pub(super) fn documents(text: &str) -> impl Iterator<Item = Result<Document<'_>, Broken<'_>>> {
    let mut stream = Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut end, mut end_line) = (0, 1);
    std::iter::from_fn(move || {
        let rest = &text[end..];
        Some(match stream.next()? {
            Ok(raw) => {
                let line = end_line + count_lines(&rest[..rest.len() - rest.trim_start().len()]);
                (end, end_line) = (stream.byte_offset(), line + count_lines(raw.get()));
                Ok(Document { text: raw.get(), line })
            }
            Err(error) => {
                let rest = rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
                Err(Broken { failure: syntax_cause(&error).at(error.line()), rest, rest_line: end_line })
            }
        })
    })
}

impl Document<'_> {
    pub fn value(&self) -> Result<Value, Failure> {
        let mut state = State::default();
        Tree { state: &mut state, depth: 0 }.deserialize(&mut Deserializer::from_str(self.text)).map_err(
            |error| {
                let cause = state.exceeded.unwrap_or_else(|| syntax_cause(&error));
                cause.at(self.line + error.line().saturating_sub(1))
            },
        )
    }
}

/// Only serde's type errors quote their input, and nothing here asks for a type.
fn syntax_cause(error: &serde_json::Error) -> Cause {
    if error.is_eof() {
        return Cause::Json("the text ends inside a value".into());
    }
    let message = error.to_string();
    Cause::Json(message.split(" at line ").next().unwrap_or_default().into())
}

#[derive(Default)]
struct State {
    size: TreeSize,
    /// serde's errors cannot carry a cause of ours.
    exceeded: Option<Cause>,
}

struct Tree<'a> {
    state: &'a mut State,
    depth: usize,
}

impl Tree<'_> {
    fn check<T, E: de::Error>(
        &mut self,
        limit: impl FnOnce(&mut TreeSize) -> Result<T, Cause>,
    ) -> Result<T, E> {
        limit(&mut self.state.size).map_err(|cause| {
            self.state.exceeded = Some(cause);
            E::custom("limit exceeded")
        })
    }

    fn scalar<E: de::Error>(mut self, value: Value) -> Result<Value, E> {
        self.check(|size| size.add_node(value.as_str().map_or(0, str::len)))?;
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for Tree<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Tree<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.scalar(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.scalar(value.into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.scalar(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.scalar(i64::try_from(value).map_or_else(|_| scalar::number(value as f64), Value::from))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.scalar(scalar::number(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.scalar(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let outer = self.depth;
        let depth = self.check(|size| size.add_node(0).and(descend(outer)))?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(Tree { state: self.state, depth })? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let outer = self.depth;
        let depth = self.check(|size| size.add_mapping().and(descend(outer)))?;
        let mut entries = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            self.check(|size| size.add_node(key.len()).and(check_key(&key)))?;
            entries.insert(key, access.next_value_seed(Tree { state: self.state, depth })?);
        }
        Ok(Value::Object(entries))
    }
}
