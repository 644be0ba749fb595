//! Finds the Jinja tags in a text. cloud-init renders them before it reads any YAML, and one that is
//! malformed costs the machine all of its user data. So what only looks like one, such as the shell's
//! `${#list}` or Go's `{{ .Name }}`, must be told apart and hidden.

/// Bounds the search for a tag's end, which starts again at each brace.
const MAX_TAG_BYTES: usize = 2048;
const STATEMENTS: [&str; 17] = [
    "if",
    "elif",
    "else",
    "endif",
    "for",
    "endfor",
    "set",
    "endset",
    "do",
    "with",
    "endwith",
    "filter",
    "endfilter",
    "macro",
    "endmacro",
    "call",
    "endcall",
];

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    /// Must come out of Jinja as it is.
    Text(&'a str),
    /// Must go into Jinja as it is.
    Tag(&'a str),
}

impl Piece<'_> {
    /// Whether Jinja removes white space next to it.
    pub fn trims(self) -> bool {
        matches!(self, Self::Tag(tag) if !tag.starts_with("{{") || tag.starts_with("{{-") || tag.ends_with("-}}"))
    }
}

/// Whether Jinja would take the start of `text` for the start of a tag.
pub(super) fn opens(text: &str) -> bool {
    matches!(text.as_bytes(), [b'{', b'{' | b'%' | b'#', ..])
}

pub(super) fn has_tags(text: &str) -> bool {
    pieces(text).iter().any(|piece| matches!(piece, Piece::Tag(_)))
}

/// Text and tags in turn, starting and ending with text, which may be empty.
pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    // The tag that opened a raw block, which counts once the block is closed.
    let mut raw = None;
    for (start, _) in text.match_indices('{') {
        if start < raw.map_or(done, |(_, end)| end)
            || !opens(&text[start..])
            || text[..start].ends_with('$') && text[start..].starts_with("{#")
        {
            continue;
        }
        let end = match scan(&text[start..]) {
            Scan::Tag(length) => start + length,
            // Its `{{ end }}` would pass for Jinja.
            Scan::GoTemplate if raw.is_none() => return vec![Piece::Text(text)],
            _ => continue,
        };
        let tags = match (keyword(&text[start..end]), raw) {
            (Some("endraw"), Some(opening)) => [Some(opening), Some((start, end))],
            (Some("raw"), None) => {
                raw = Some((start, end));
                continue;
            }
            (_, Some(_)) => continue,
            (Some(keyword), None) if !STATEMENTS.contains(&keyword) => continue,
            _ => [None, Some((start, end))],
        };
        raw = None;
        for (start, end) in tags.into_iter().flatten() {
            pieces.extend([Piece::Text(&text[done..start]), Piece::Tag(&text[start..end])]);
            done = end;
        }
    }
    pieces.push(Piece::Text(&text[done..]));
    pieces
}

/// Removes the white space that cloud-init's Jinja would, had it not been escaped.
pub(super) fn trim(pieces: &mut [Piece<'_>]) {
    for index in 1..pieces.len() {
        let Some([Piece::Text(before), Piece::Tag(tag), Piece::Text(after)]) =
            pieces.get_mut(index - 1..index + 2)
        else {
            continue;
        };
        let inside = &tag[2..tag.len() - 2];
        if inside.starts_with('-') {
            *before = before.trim_end();
        }
        if inside.ends_with('-') {
            *after = after.trim_start();
        } else if !tag.starts_with("{{") && !inside.ends_with('+') && keyword(tag) != Some("raw") {
            *after = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).unwrap_or(after);
        }
    }
}

fn keyword(tag: &str) -> Option<&str> {
    let inside = tag.strip_prefix("{%")?.trim_start_matches(['-', '+']).trim_start();
    inside.split(|c: char| !c.is_ascii_alphanumeric()).next()
}

enum Scan {
    /// Of this length.
    Tag(usize),
    GoTemplate,
    Stray,
}

/// What `text` starts with, given that it [`opens`].
fn scan(text: &str) -> Scan {
    let bytes = &text.as_bytes()[..text.len().min(MAX_TAG_BYTES)];
    let close: &[u8] = match bytes {
        [_, b'{', ..] => b"}}",
        [_, b'%', ..] => b"%}",
        [_, _, b' ' | b'\n' | b'-', rest @ ..] => {
            return rest
                .windows(2)
                .position(|pair| pair == b"#}")
                .map_or(Scan::Stray, |at| Scan::Tag(at + 5));
        }
        _ => return Scan::Stray,
    };
    let (mut quote, mut escaped, mut depth, mut said) = (None, false, 0_usize, false);
    for (at, &byte) in bytes.iter().enumerate().skip(2) {
        let before = bytes[at - 1];
        match (quote, byte) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) => quote = (byte != open).then_some(open),
            _ if depth == 0 && bytes[at..].starts_with(close) => {
                return if said { Scan::Tag(at + 2) } else { Scan::Stray };
            }
            (_, b'"' | b'\'') => quote = Some(byte),
            (_, b'.' | b'$') if close == b"}}" && b" ({".contains(&before) => return Scan::GoTemplate,
            (_, b'{') if before == b'{' => break,
            (_, b'{' | b'[' | b'(') => depth += 1,
            (_, b'}' | b']' | b')') if depth > 0 => depth -= 1,
            // A no-break space, as pasted from a web page, is a space to Jinja.
            (_, 0xc2 | 0xa0) => {}
            _ if byte.is_ascii_alphanumeric() || b" \t\r\n_.,:|~+-*/%<>=!".contains(&byte) => {}
            _ => break,
        }
        said |= byte.is_ascii_alphanumeric() || quote.is_some();
    }
    Scan::Stray
}
