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
    let text = causes(error).last().unwrap_or(error).to_string();
    // rustls explains this everyday event with a link to its manual.
    if text.contains("without sending TLS close_notify") {
        "the connection was closed".into()
    } else {
        one_line(&text, 500)
    }
}

/// An error, its source, the source of that, and so on.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// Whether two messages differ in more than their numbers, which may be times or ports.
pub fn differs_in_words(one: &str, other: &str) -> bool {
    let is_kept = |c: &char| !c.is_ascii_digit();
    !one.chars().filter(is_kept).eq(other.chars().filter(is_kept))
}

/// What stays of a failure's message from one attempt to the next: all before its first `: `, which names
/// the object, and then the words without a digit, since the others may be times, ports or request IDs.
pub fn lasting_words(message: &str) -> (&str, Vec<&str>) {
    let (subject, cause) = message.split_once(": ").unwrap_or((message, ""));
    (subject, cause.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect())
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

    #[test]
    fn a_time_or_an_id_in_the_cause_does_not_last_but_a_number_in_the_subject_does() {
        for (one, other, is_same) in [
            ("web-1: closed at 2030-01-01T10:00:00Z", "web-1: closed at 2030-01-01T10:00:01.5Z", true),
            ("web-1: denied (request 9f-abcd)", "web-1: denied (request e0-77fe)", true),
            ("web-1: denied", "web-2: denied", false),
            ("web-1: denied", "web-1: too large", false),
            ("key 1 is missing", "key 2 is missing", false),
        ] {
            assert_eq!(lasting_words(one) == lasting_words(other), is_same, "{one} / {other}");
        }
    }
}
