//! Makes foreign text fit for a message.

use std::error::Error;

/// `text` on one line, without control characters, and cut to about `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    let kept = &text[..text.floor_char_boundary(limit)];
    let mut line: String = kept.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if kept.len() < text.len() {
        line.push('…');
    }
    line
}

/// The innermost cause of an error, which is the one that says what went wrong.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    one_line(&innermost.to_string(), 500)
}

/// Whether two messages differ in more than their numbers, which may be times or ports.
pub fn differs_in_words(one: &str, other: &str) -> bool {
    let is_kept = |c: &char| !c.is_ascii_digit();
    !one.chars().filter(is_kept).eq(other.chars().filter(is_kept))
}

/// Lower-case hexadecimal, as checksums are written.
pub fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_go_and_a_cut_never_splits_a_character() {
        assert_eq!(one_line("a\n\u{1b}[31mb", 100), "a  [31mb");
        assert_eq!(one_line("aéé", 4), "aé…");
        assert_eq!(one_line("aé", 3), "aé");
    }
}
