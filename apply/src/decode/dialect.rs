//! Bridges the places where libyaml, our parser, and Go's port of it, kubectl's, have drifted apart.
//!
//! Only the parser knows whether a character is inside a scalar, so the text is not corrected but
//! marked: a character that it does not otherwise hold goes in before parsing, and comes out of each
//! scalar afterwards. With `¤` for the mark:
//!
//! | Text | Marked | Why |
//! |---|---|---|
//! | `"it\'s"` | `"it\\¤'s"` | Go knows this escape |
//! | `[s3:, x]` | `[s3:¤, x]` | Go lets a bare value in brackets end in a colon |
//! | `[!tag, x]` | `[!¤tag, x]` | the parser would panic; now it reports an error |

use std::borrow::Cow;

use super::error::Cause;

/// Code points that Unicode sets aside for a program's internal use.
const MARKS: std::ops::RangeInclusive<char> = '\u{fdd0}'..='\u{fdef}';

pub(super) struct Marked<'a> {
    pub text: Cow<'a, str>,
    mark: Option<char>,
}

impl<'a> Marked<'a> {
    pub fn new(text: &'a str) -> Result<Self, Cause> {
        let mut places = places(text.as_bytes()).peekable();
        if places.peek().is_none() {
            return Ok(Self { text: text.into(), mark: None });
        }
        let mark = unused_mark(text).ok_or(Cause::ControlCharacter)?;
        let (mut marked, mut copied) = (String::with_capacity(text.len() + 64), 0);
        for place in places {
            marked.push_str(&text[copied..=place]);
            if marked.ends_with('\\') {
                marked.push('\\');
            }
            marked.push(mark);
            copied = place + 1;
        }
        marked.push_str(&text[copied..]);
        Ok(Self { text: marked.into(), mark: Some(mark) })
    }

    pub fn unmark(&self, scalar: String) -> String {
        match self.mark {
            Some(mark) if scalar.contains(mark) => scalar.replace(&format!("\\{mark}"), "").replace(mark, ""),
            _ => scalar,
        }
    }
}

/// Neither written out nor as an escape.
fn unused_mark(text: &str) -> Option<char> {
    let lowercase = text.to_ascii_lowercase();
    MARKS.into_iter().find(|&mark| {
        let code = u32::from(mark);
        !text.contains(mark)
            && !lowercase.contains(&format!("\\u{code:04x}"))
            && !lowercase.contains(&format!("\\u{code:08x}"))
    })
}

/// The offsets of the bytes that need a mark after them.
fn places(text: &[u8]) -> impl Iterator<Item = usize> {
    // Each is the end of the last search of its kind, which keeps a run of `!` linear.
    let (mut tag_end, mut verbatim_end) = (0, 0);
    (0..text.len()).filter(move |&at| match text[at] {
        b'\\' => {
            text.get(at + 1) == Some(&b'\'')
                && text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
        }
        b':' => {
            matches!(text.get(at + 1), Some(b',' | b'?' | b'[' | b']' | b'{' | b'}')) && in_word(&text[..at])
        }
        b'!' if text.get(at + 1) == Some(&b'<') => {
            verbatim_end = find_from(text, verbatim_end.max(at), |byte| byte == b'>');
            text.get(verbatim_end..).is_some_and(|rest| rest.starts_with(b">,"))
        }
        b'!' => {
            tag_end = find_from(text, tag_end.max(at), |byte| byte == b',');
            text.get(tag_end) == Some(&b',')
        }
        _ => false,
    })
}

/// After a quote, a bracket or a space, a colon may be the one between a key and its value.
fn in_word(before: &[u8]) -> bool {
    before.last().is_some_and(|byte| !b"\"'[]{},? \t\r\n".contains(byte))
}

/// The first byte that is `wanted` or cannot be part of a tag.
fn find_from(text: &[u8], start: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let length = text[start..].iter().position(|&byte| wanted(byte) || !byte.is_ascii_graphic());
    length.map_or(text.len(), |length| start + length)
}
