//! Reads JSON and YAML that others wrote. Use it wherever the result may hold a [`Value`].
//!
//! When serde_json builds a `Value` and meets [`RESERVED_KEY`], it parses the string under that key as
//! JSON, and counts its nesting from zero. So a short text can overflow the stack, which ends the
//! process. axum needs the feature that does this, so the key is refused here.

#![warn(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod yaml;

use serde::{Deserialize, de::Error as _};
use serde_json::{Error, Value};
pub use yaml::check_yaml;

/// The one key that no map may have.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// Why it is refused.
pub const REFUSAL: &str = "the key $serde_json::private::RawValue is reserved; rename it";

/// Like [`serde_json::from_str`].
pub fn from_str<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    let Some(before) = before_reserved_key(text) else { return serde_json::from_str(text) };
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().map_or(0, str::len) + 1);
    // serde_json takes an error's position from these words.
    Err(Error::custom(format_args!("{REFUSAL} at line {line} column {column}")))
}

/// Like [`serde_json::from_slice`].
pub fn from_slice<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    from_str(str::from_utf8(bytes).map_err(Error::custom)?)
}

/// One document of YAML 1.2. The error may quote the text.
pub fn from_yaml(text: &str) -> Result<Value, Box<serde_saphyr::Error>> {
    check_yaml(text)?;
    Ok(serde_saphyr::from_str(text)?)
}

fn before_reserved_key(text: &str) -> Option<&str> {
    // Every object passes here, and these two searches are far faster than parsing.
    if !text.contains(RESERVED_KEY) && !text.contains("\\u00") {
        return None;
    }
    let mut rest = text;
    while let Some((string, after)) = next_string(rest) {
        if string.len() > RESERVED_KEY.len()
            && matches!(string.as_bytes()[1], b'$' | b'\\')
            && after.trim_ascii_start().starts_with(':')
            && serde_json::from_str::<String>(string).is_ok_and(|key| key == RESERVED_KEY)
        {
            return Some(&text[..text.len() - after.len() - string.len()]);
        }
        rest = after;
    }
    None
}

/// The first string with its quotes, and what follows it.
fn next_string(text: &str) -> Option<(&str, &str)> {
    let text = &text[text.find('"')?..];
    let is_escaped = |at: usize| text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
    let (end, _) = text.match_indices('"').skip(1).find(|&(at, _)| !is_escaped(at))?;
    Some(text.split_at(end + 1))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_reserved_key_is_refused_however_it_is_spelt() {
        for text in [
            r#"[{"$serde_json::private::RawValue":"[1]"}]"#,
            r#"[{"\u0024serde_json::private::RawValue" : "[1]"}]"#,
            r#"["\"\\", {"$serde_json::private::RawValu\u0065": "[1]"}]"#,
        ] {
            let unguarded: Value = serde_json::from_str(text).unwrap();
            assert_eq!(unguarded.as_array().unwrap().last(), Some(&json!([1])), "the guard can go");
            assert!(from_str::<Value>(text).unwrap_err().to_string().starts_with(REFUSAL));
            assert!(from_yaml(text).is_err(), "{text}");
        }
        for text in
            ["a:\n  $serde_json::private::RawValue: '1'", r#""\x24serde_json::private::RawValue": '1'"#]
        {
            assert!(from_yaml(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_text_may_mention_the_key() {
        let quoted = json!({RESERVED_KEY: "1"}).to_string();
        let value = json!({"a": quoted, format!("\"{RESERVED_KEY}"): [1, -1, 0.5, true, null, "\u{1}"]});
        assert_eq!(from_str::<Value>(&value.to_string()).unwrap(), value);
        assert_eq!(from_yaml(&value.to_string()).unwrap(), value);
        assert_eq!(from_str::<Value>(&json!([RESERVED_KEY]).to_string()).unwrap(), json!([RESERVED_KEY]));
    }

    #[test]
    fn nesting_under_the_key_cannot_overflow_the_stack() {
        let wrap = |inner: String, _| {
            let inner = inner.replace('\\', "\\u005c").replace('"', "\\u0022");
            format!("{}{{\"{RESERVED_KEY}\":\"{inner}\"}}{}", "[".repeat(120), "]".repeat(120))
        };
        let text = (0..100).fold("1".to_owned(), wrap);
        assert!(text.len() < 256 << 10, "it fits in an annotation");
        assert!(from_str::<Value>(&text).is_err());
    }
}
