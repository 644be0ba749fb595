//! What a YAML scalar means to kubectl: YAML 1.1 with Go's number syntax, then a trip through JSON.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use super::error::Cause;

/// How a scalar asks to be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tag {
    /// Unquoted and untagged: its spelling decides.
    Bare,
    /// Quoted, a block scalar, `!!str`, or a tag that means nothing to kubectl.
    Text,
    Merge,
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Binary,
}

impl Tag {
    pub fn new(tag: Option<&str>, bare: bool) -> Self {
        let Some(tag) = tag else { return if bare { Self::Bare } else { Self::Text } };
        match tag.strip_prefix("tag:yaml.org,2002:") {
            Some("null") => Self::Null,
            Some("bool") => Self::Bool,
            Some("int") => Self::Int,
            Some("float") => Self::Float,
            Some("timestamp") => Self::Timestamp,
            Some("binary") => Self::Binary,
            Some("merge") => Self::Merge,
            _ if tag == "!" => Self::Merge,
            _ => Self::Text,
        }
    }
}

pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// Above `i64`, within `u64`.
    BigInt(u64),
    Float(f64),
    Text(Cow<'a, str>),
}

pub(super) fn is_merge_key(text: &str, tag: Tag) -> bool {
    text == "<<" && matches!(tag, Tag::Bare | Tag::Merge)
}

pub(super) fn resolve(text: &str, tag: Tag) -> Result<Scalar<'_>, Cause> {
    match tag {
        Tag::Bare => Ok(by_spelling(text)),
        Tag::Text | Tag::Merge => Ok(Scalar::Text(text.into())),
        Tag::Timestamp if is_timestamp(text) => Ok(Scalar::Text(text.into())),
        Tag::Binary => binary(text).map(|text| Scalar::Text(text.into())).ok_or(Cause::Tag),
        _ => match (tag, by_spelling(text)) {
            (Tag::Float, Scalar::Int(int)) => Ok(Scalar::Float(int as f64)),
            (Tag::Null, scalar @ Scalar::Null)
            | (Tag::Bool, scalar @ Scalar::Bool(_))
            | (Tag::Int, scalar @ (Scalar::Int(_) | Scalar::BigInt(_)))
            | (Tag::Float, scalar @ Scalar::Float(_)) => Ok(scalar),
            _ => Err(Cause::Tag),
        },
    }
}

impl Scalar<'_> {
    pub fn into_value(self) -> Result<Value, Cause> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Int(value) => value.into(),
            Self::BigInt(value) => number(value as f64),
            Self::Float(value) if value.is_finite() => number(value),
            Self::Float(_) => return Err(Cause::NotFinite),
            Self::Text(text) => text.into(),
        })
    }

    pub fn into_key(self) -> Result<String, Cause> {
        match self {
            Self::Null | Self::BigInt(_) => Err(Cause::ScalarKey),
            Self::Bool(key) => Ok(key.to_string()),
            Self::Int(key) => Ok(key.to_string()),
            Self::Float(key) => Ok(float_key(key as f32)),
            Self::Text(key) => Ok(key.into_owned()),
        }
    }
}

/// A whole float reaches the server as an integer, in the shortest digits that identify it.
pub(super) fn number(float: f64) -> Value {
    let whole = (float.fract() == 0.0 && float.abs() < 1e19).then(|| float.to_string().parse::<i64>());
    whole.and_then(Result::ok).map_or_else(|| float.into(), Value::from)
}

fn by_spelling(text: &str) -> Scalar<'_> {
    let number = match text {
        "" | "~" | "null" | "Null" | "NULL" => return Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            return Scalar::Bool(true);
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            return Scalar::Bool(false);
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => return Scalar::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => return Scalar::Float(f64::NAN),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') => {
            let digits = without_underscores(text);
            integer(&digits).or_else(|| float(&digits))
        }
        _ if text.starts_with('.') && underscores_join_digits(text) => float(&without_underscores(text)),
        _ => None,
    };
    number.unwrap_or(Scalar::Text(text.into()))
}

fn without_underscores(text: &str) -> Cow<'_, str> {
    if text.contains('_') { text.replace('_', "").into() } else { text.into() }
}

fn underscores_join_digits(text: &str) -> bool {
    !text.ends_with('_')
        && text.as_bytes().windows(3).all(|w| w[1] != b'_' || w[0].is_ascii_digit() && w[2].is_ascii_digit())
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with(['+', '-']) {
        // kubectl takes a sign after this one prefix.
        return i64::from_str_radix(text.strip_prefix("0b")?, 2).ok().map(Scalar::Int);
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let value = if text.starts_with('-') { -i128::from(magnitude) } else { magnitude.into() };
    match i64::try_from(value) {
        Ok(value) => Some(Scalar::Int(value)),
        Err(_) => (text == unsigned).then_some(Scalar::BigInt(magnitude)),
    }
}

/// What overflows stays text, as do the words that Rust would read (`+inf`, `-nan`).
fn float(text: &str) -> Option<Scalar<'static>> {
    text.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float)
}

/// Single precision, with an exponent of at least two digits outside 0.0001 to 999999.
fn float_key(key: f32) -> String {
    let scientific = format!("{key:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => key.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}

/// Each byte that is not UTF-8 becomes U+FFFD, since the result has to be a JSON string.
fn binary(text: &str) -> Option<String> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let bytes = BASE64.decode(text.replace(['\r', '\n'], "")).ok()?;
    let mut decoded = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Some(decoded)
}

/// A timestamp stays text, so this matters only after an explicit `!!timestamp`.
fn is_timestamp(text: &str) -> bool {
    let formats = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%dT%H:%M:%S%.f%:z"];
    let text = text.replacen('t', "T", 1);
    text.find(|c: char| !c.is_ascii_digit()) == Some(4)
        && formats
            .iter()
            .any(|format| jiff::fmt::strtime::parse(format, &text).and_then(|time| time.to_date()).is_ok())
}
