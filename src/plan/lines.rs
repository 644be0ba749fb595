//! An object as lines of YAML that hold no secret, and still differ where a secret does.

use fleetwright_runtime::links::digest;
use serde_json::Value;

use super::secrets::{self, HIDDEN, Secrets};

/// One of these tells the items of a list apart, so it comes first.
const IDENTIFYING: [&str; 3] = ["name", "type", "kind"];

#[derive(Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Line {
    /// A digest of the path, so that equal text in two fields is not taken for the same line.
    pub place: u64,
    /// The indentation, and any dash and key.
    pub label: String,
    pub value: String,
    /// A digest of the true value, if some of it is hidden.
    pub hidden: Option<u64>,
}

#[derive(Default)]
pub struct Lines {
    pub lines: Vec<Line>,
    /// For each line, the one that it is nested in.
    pub parents: Vec<Option<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Spot {
    place: u64,
    parent: Option<usize>,
    indent: usize,
    is_secret: bool,
}

struct Writer<'a> {
    secrets: &'a Secrets,
    written: Lines,
}

impl Lines {
    /// Null has none.
    pub fn of(object: &Value, secrets: &Secrets) -> Self {
        let mut writer = Writer { secrets, written: Self::default() };
        writer.fields(object, Spot::default(), false);
        writer.written
    }
}

impl Writer<'_> {
    fn push(&mut self, spot: Spot, label: String, value: String, hidden: Option<u64>) -> Option<usize> {
        self.written.lines.push(Line { place: spot.place, label, value, hidden });
        self.written.parents.push(spot.parent);
        Some(self.written.lines.len() - 1)
    }

    /// The first field of an item shares its line with the dash.
    fn fields(&mut self, object: &Value, mut spot: Spot, is_item: bool) {
        let mut fields: Vec<_> = object.as_object().into_iter().flatten().collect();
        if is_item {
            fields.sort_by_key(|(key, _)| IDENTIFYING.iter().position(|it| it == key).unwrap_or(usize::MAX));
        }
        for (index, (key, value)) in fields.into_iter().enumerate() {
            let has_dash = is_item && index == 0;
            let label = format!("{:>1$}{2}: ", if has_dash { "- " } else { "" }, spot.indent, quoted(key));
            let is_secret = spot.is_secret || secrets::is_secret_field(object, key);
            let line = self.written.lines.len();
            self.value(value, Spot { place: digest((spot.place, key)), is_secret, ..spot }, label);
            if has_dash {
                spot.parent = Some(line);
            }
        }
    }

    fn value(&mut self, value: &Value, spot: Spot, label: String) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                let inner = self.open(spot, label, "");
                self.fields(value, inner, false);
            }
            Value::Array(items) if !items.is_empty() => {
                let inner = self.open(spot, label, "");
                items.iter().for_each(|item| self.item(item, inner));
            }
            Value::Object(_) | Value::Array(_) | Value::Null => {
                self.push(spot, label, value.to_string(), None);
            }
            Value::String(text) => self.text(text, true, spot, label),
            Value::Bool(_) | Value::Number(_) => self.text(&value.to_string(), false, spot, label),
        }
    }

    fn open(&mut self, spot: Spot, label: String, marker: &str) -> Spot {
        Spot { parent: self.push(spot, label, marker.to_owned(), None), indent: spot.indent + 2, ..spot }
    }

    fn item(&mut self, item: &Value, spot: Spot) {
        if item.as_object().is_none_or(|fields| fields.is_empty()) {
            return self.value(item, spot, format!("{}- ", " ".repeat(spot.indent)));
        }
        let identity = IDENTIFYING.iter().find_map(|key| item[key].as_str());
        self.fields(
            item,
            Spot { place: digest((spot.place, identity)), indent: spot.indent + 2, ..spot },
            true,
        );
    }

    fn text(&mut self, text: &str, is_string: bool, spot: Spot, label: String) {
        if spot.is_secret || secrets::is_confidential(text) {
            self.push(spot, label, HIDDEN.to_owned(), Some(digest(text)));
            return;
        }
        let shown = self.secrets.scrub(text);
        let hidden = (shown != text).then(|| digest(text));
        if !shown.contains('\n') {
            let value = if is_string && shown != HIDDEN { quoted(&shown) } else { shown };
            self.push(spot, label, value, hidden);
            return;
        }
        let (body, marker) = shown.strip_suffix('\n').map_or((shown.as_str(), "|-"), |body| (body, "|"));
        let inner = self.open(spot, label, marker);
        for line in body.split('\n') {
            self.push(
                inner,
                " ".repeat(inner.indent),
                line.to_owned(),
                hidden.filter(|_| line.contains(HIDDEN)),
            );
        }
    }
}

/// Quotes all that could be read as something else.
fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=+".contains(c))
        && !text.ends_with(':')
        && text.parse::<f64>().is_err()
        && !["true", "false", "null"].contains(&text.to_ascii_lowercase().as_str());
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}
