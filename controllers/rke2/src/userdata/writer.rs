//! Writes YAML that means the same to readers of 1.1 and 1.2, before Jinja and after it. A library's
//! writer would fold or escape the inside of a tag.

use serde_json::Value;

use super::jinja::{self, Piece};

/// A reader gives up on finding the colon after 1024 characters.
const MAX_SIMPLE_KEY: usize = 1000;

/// A file's worth of YAML, with sorted keys. It reads back as `value` whether or not Jinja will see it.
pub(crate) fn yaml(value: &Value) -> String {
    Writer::write(value, false)
}

/// YAML that Jinja is sure to see first, so a tag is never escaped, even if only Jinja's result is valid.
pub(super) fn template(value: &Value) -> String {
    Writer::write(value, true)
}

struct Writer {
    out: String,
    jinja_is_certain: bool,
}

impl Writer {
    fn write(value: &Value, jinja_is_certain: bool) -> String {
        let mut writer = Self { out: String::new(), jinja_is_certain };
        writer.value(value, 0);
        writer.out
    }

    /// Starts where the output ends, and ends its last line. Further lines are indented by `indent`.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Object(map) if !map.is_empty() => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by_key(|(key, _)| *key);
                for (key, value) in entries {
                    self.indent(indent);
                    self.key(key, indent);
                    let nests = value.as_object().is_some_and(|map| !map.is_empty())
                        || value.as_array().is_some_and(|list| !list.is_empty());
                    self.out.push(if nests { '\n' } else { ' ' });
                    self.value(value, indent + 2);
                }
            }
            Value::Array(list) if !list.is_empty() => {
                for item in list {
                    self.indent(indent);
                    self.out.push_str("- ");
                    self.value(item, indent + 2);
                }
            }
            Value::String(text) => self.text(text, indent),
            Value::Number(number) if number.is_f64() => self.line(&float(&number.to_string())),
            other => self.line(&other.to_string()),
        }
    }

    fn indent(&mut self, indent: usize) {
        if self.out.ends_with('\n') {
            self.out.extend(std::iter::repeat_n(' ', indent));
        }
    }

    fn line(&mut self, text: &str) {
        self.out.extend([text, "\n"]);
    }

    fn key(&mut self, key: &str, indent: usize) {
        let key = self.one_line(key, jinja::pieces(key));
        if key.len() > MAX_SIMPLE_KEY {
            self.line(&format!("? {key}"));
            self.indent(indent);
        } else {
            self.out.push_str(&key);
        }
        self.out.push(':');
    }

    fn text(&mut self, text: &str, indent: usize) {
        let pieces = jinja::pieces(text);
        // In a block, a tag and its result may hold any quotes. But Jinja would take our indentation for
        // the user's white space, and nothing can be hidden from it there.
        let undisturbed = pieces.iter().all(|piece| match piece {
            Piece::Text(text) => !text.match_indices('{').any(|(at, _)| jinja::opens(&text[at..])),
            tag => !tag.trims(),
        });
        let wants_block = if undisturbed {
            pieces.len() > 1 || text.contains('\n')
        } else {
            !self.jinja_is_certain && !quotable(&pieces)
        };
        let fits_block =
            !text.trim().is_empty() && text.chars().all(|c| c == '\n' || c == '\t' || printable(c));
        if wants_block && fits_block && indent > 0 {
            self.block(text, indent);
            if text.ends_with("%}") || text.ends_with("#}") {
                // For Jinja to remove, in place of the one that ends the block.
                self.out.push('\n');
            }
        } else {
            self.line(&self.one_line(text, pieces));
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        // Readers take the depth from the first line, unless told.
        let depth = if text.starts_with([' ', '\t', '\n', '{']) { "2" } else { "" };
        let (lines, ending) = match text.strip_suffix('\n') {
            None => (text, "-"),
            Some(lines) => (lines, if lines.ends_with('\n') { "+" } else { "" }),
        };
        self.line(&format!("|{depth}{ending}"));
        for line in lines.split('\n') {
            self.indent(if line.is_empty() { 0 } else { indent });
            self.line(line);
        }
    }

    fn one_line<'a>(&self, text: &'a str, mut pieces: Vec<Piece<'a>>) -> String {
        if is_plain(text) {
            return text.into();
        }
        if self.jinja_is_certain {
            jinja::trim(&mut pieces);
        } else if !quotable(&pieces) {
            pieces = vec![Piece::Text(text)];
        }
        let mut quoted = String::from('"');
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Tag(tag) => quoted.push_str(tag),
                Piece::Text(text) => escape(text, index + 1 < pieces.len(), &mut quoted),
            }
        }
        quoted + "\""
    }
}

/// Whether every tag can stand between double quotes as it is.
fn quotable(pieces: &[Piece]) -> bool {
    let awkward = |c| c == '"' || c == '\\' || !printable(c);
    !pieces.iter().any(|piece| matches!(piece, Piece::Tag(tag) if tag.contains(awkward)))
}

fn escape(text: &str, tag_follows: bool, out: &mut String) {
    for (at, c) in text.char_indices() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '{' if jinja::opens(&text[at..]) || tag_follows && at + 1 == text.len() => out.push_str("\\x7b"),
            _ if printable(c) => out.push(c),
            ..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push_str(&format!("\\U{:08x}", u32::from(c))),
        }
    }
}

/// Leaves out YAML 1.1's further line breaks, and what PyYAML refused before 5.1.
fn printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}'..)
}

/// Errs towards quotes: whatever starts like a number, a date or an indicator gets them.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " -_./:=+@,|>".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// YAML 1.1 needs a point, and a sign on the exponent.
fn float(json: &str) -> String {
    let Some((digits, power)) = json.split_once('e') else { return json.into() };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if power.starts_with(['+', '-']) { "" } else { "+" };
    format!("{digits}{point}e{sign}{power}")
}
