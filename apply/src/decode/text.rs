//! From bytes to text, and from text to YAML documents.

use std::borrow::Cow;

/// Like kubectl: UTF-8 unless a byte-order mark says UTF-16, and U+FFFD for what is neither.
pub(super) fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let units = pairs.iter().copied().map(unit).chain(odd.iter().map(|_| 0xfffd));
        char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // The strict check is several times faster than the lossy one.
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map_or_else(|_| String::from_utf8_lossy(rest), Cow::Borrowed)
        }
    }
}

pub(super) fn count_lines(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

/// The text between two separators.
pub(super) struct YamlDocument<'a> {
    pub text: &'a str,
    /// Where `text` starts.
    pub line: usize,
    /// The first line that starts with `---` and goes on with something other than a comment.
    pub bad_separator: Option<usize>,
}

/// Cuts at `---` lines before any parsing, as kubectl does: quotes and brackets do not protect them.
pub(super) fn yaml_documents(mut rest: &str, mut line: usize) -> impl Iterator<Item = YamlDocument<'_>> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (first_line, mut bad_separator) = (line, None);
        let (mut length, mut separator_length) = (0, 0);
        for text in rest.split_inclusive('\n') {
            line += 1;
            if let Some(after) = text.strip_prefix("---").map(str::trim_start) {
                if !after.is_empty() && !after.starts_with('#') {
                    bad_separator.get_or_insert(line - 1);
                } else if length > 0 {
                    separator_length = text.len();
                    break;
                }
            }
            length += text.len();
        }
        let text = &rest[..length];
        rest = &rest[length + separator_length..];
        Some(YamlDocument { text, line: first_line, bad_separator })
    })
}
