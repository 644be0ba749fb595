//! Decides which parts of a Secret must never show, and finds them in a text. No I/O.
//!
//! A value must not show whole, plain or in base64. Its parts may, since a bundle's names belong in a
//! status. The exceptions are private keys, fields named like credentials, and words that tests plant.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

/// Begins a word that is secret wherever in a value it stands.
pub const PLANTED: &str = "planted-";
const CREDENTIAL_FIELDS: [&str; 3] = ["token", "password", "key-data"];
/// Their values say where a credential belongs.
const PUBLIC_KEYS: [&str; 4] = ["namespace", "cluster-name", "agent-name", "format"];
/// A shorter value is a word that may show by chance.
const SHORTEST: usize = 10;
/// Messages are cut, so a long word is known by pieces of this length.
const PIECE: usize = 48;
/// Of a larger value, only this much is looked at.
pub(super) const LONGEST: usize = 48 << 10;

/// Eight bytes from the middle of a canary.
type Anchor = u64;
const ANCHOR: usize = size_of::<Anchor>();
const FILTER_BITS: u32 = 20;

pub(super) struct Canary {
    pub text: Arc<str>,
    pub origin: String,
}

pub(super) struct Canaries {
    by_anchor: HashMap<Anchor, Vec<Canary>>,
    /// Spares most bytes of a text the map, which is slow in a debug build.
    filter: Vec<bool>,
    known: HashSet<Arc<str>>,
    public: HashSet<String>,
}

impl Default for Canaries {
    fn default() -> Self {
        let filter = vec![false; 1 << FILTER_BITS];
        Self { by_anchor: HashMap::new(), filter, known: HashSet::new(), public: HashSet::new() }
    }
}

impl Canaries {
    pub fn learn(&mut self, key: &str, value: &[u8], origin: &str) {
        let text = String::from_utf8_lossy(value);
        let text = text.trim();
        let is_pem = text.contains("BEGIN CERTIFICATE") && text.starts_with('-');
        let is_certificate = (is_pem || key.ends_with(".crt")) && !text.contains("PRIVATE KEY");
        if PUBLIC_KEYS.contains(&key) || is_certificate || text.len() < SHORTEST {
            return;
        }
        let quoted = serde_json::Value::from(text).to_string();
        let whole = [text, &quoted[1..quoted.len() - 1], &BASE64_STANDARD.encode(value)];
        for word in whole.into_iter().chain(secret_parts(text)) {
            pieces(word).into_iter().for_each(|piece| self.add(piece, origin));
        }
    }

    /// For a value that its owner also wrote where everyone can read it.
    pub fn excuse(&mut self, value: &str) {
        self.public.extend(pieces(value.trim()).into_iter().map(str::to_owned));
    }

    fn add(&mut self, text: &str, origin: &str) {
        if text.len() < SHORTEST || self.known.contains(text) {
            return;
        }
        let anchor =
            text.as_bytes()[anchor_at(text)..][..ANCHOR].iter().fold(0, |anchor, byte| shift(anchor, *byte));
        let text = Arc::<str>::from(text);
        self.filter[slot(anchor)] = true;
        self.known.insert(text.clone());
        self.by_anchor.entry(anchor).or_default().push(Canary { text, origin: origin.to_owned() });
    }

    /// Each canary in `text`, and the byte at which it begins.
    pub fn find(&self, text: &[u8]) -> Vec<(&Canary, usize)> {
        let (mut found, mut anchor, mut end, filter) = (Vec::new(), 0, 0, self.filter.as_slice());
        while end < text.len() {
            anchor = shift(anchor, text[end]);
            end += 1;
            if !filter[slot(anchor)] {
                continue;
            }
            for canary in self.by_anchor.get(&anchor).into_iter().flatten() {
                let start = end.checked_sub(ANCHOR + anchor_at(&canary.text));
                let start = start.filter(|start| text[*start..].starts_with(canary.text.as_bytes()));
                found.extend(
                    start.filter(|_| !self.public.contains(&*canary.text)).map(|start| (canary, start)),
                );
            }
        }
        found
    }
}

fn anchor_at(text: &str) -> usize {
    (text.len() - ANCHOR) / 2
}

fn shift(anchor: Anchor, byte: u8) -> Anchor {
    anchor << 8 | byte as Anchor
}

fn slot(anchor: Anchor) -> usize {
    (anchor.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (Anchor::BITS - FILTER_BITS)) as usize
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=_.-".contains(c)
}

fn first_word(text: &str) -> &str {
    text.split(|c| !is_in_word(c)).next().unwrap_or_default()
}

/// Not the first piece, which many tokens and keys have in common.
fn pieces(text: &str) -> Vec<&str> {
    let is_long_word = text.len() > 2 * PIECE && text.chars().take(4 * PIECE).all(is_in_word);
    let ends = || Some(vec![text.get(PIECE..2 * PIECE)?, text.get(text.len() - PIECE..)?]);
    is_long_word.then(ends).flatten().unwrap_or_else(|| vec![text])
}

/// Works on text, because the values that matter most are those that do not parse.
fn secret_parts(text: &str) -> Vec<&str> {
    let mut parts = Vec::from_iter(text.match_indices(PLANTED).map(|(at, _)| first_word(&text[at..])));
    let (lower, is_padding) = (text.to_ascii_lowercase(), |c| " \"'\\".contains(c));
    for (at, field) in CREDENTIAL_FIELDS.iter().flat_map(|field| lower.match_indices(field)) {
        let value = text[at + field.len()..].trim_start_matches(is_padding).strip_prefix([':', '=']);
        parts.extend(value.map(|value| first_word(value.trim_start_matches(is_padding))));
    }
    for block in text.split("-----BEGIN ").skip(1) {
        let Some((_, key)) = block.split_once("-----").filter(|(kind, _)| kind.ends_with("PRIVATE KEY"))
        else {
            continue;
        };
        let lines =
            key.split("-----").next().unwrap_or_default().split("\\n").flat_map(str::split_whitespace);
        parts.extend(lines.filter(|line| line.len() > PIECE));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_found_in_any_form_and_the_names_in_a_bundle_are_not() {
        let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
        let certificate = crate::Authority::new().unwrap().pem();
        let token = format!("{}.{}.{}", "h".repeat(40), "claims".repeat(50), "signature".repeat(9));
        let bundle = "kind: Deployment\nmetadata: {name: the-web-frontend-1}\nnote: [planted-in-a-note\n";
        let user_data = format!("files:\n- content: {:?}\n", format!("{certificate}{key}"));
        let (key_line, certificate_line) = (key.lines().nth(2).unwrap(), certificate.lines().nth(2).unwrap());
        for (name, value, text, shows) in [
            ("a", "correct-horse\n", "it is correct-horse.", true),
            ("a", "correct-horse", "Y29ycmVjdC1ob3JzZQ==", true),
            ("a", "two \"quoted\"\nlines", r#"{"message":"two \"quoted\"\nlines"}"#, true),
            ("a", &token, &token[..200], true),
            ("a", "users: [{user: {token: 's3cr3t-t0k3n'", "near s3cr3t-t0k3n", true),
            ("a", r#"{"DB_PASSWORD":"correct-horse"}"#, "correct-horse", true),
            ("a", &key, key_line, true),
            ("a", &user_data, key_line, true),
            ("a", bundle, "planted-in-a-note", true),
            ("a", bundle, "Deployment the-web-frontend-1", false),
            ("a", &user_data, certificate_line, false),
            ("a", &certificate, &certificate, false),
            ("a", "correct-horse", "correct-hors", false),
            ("a", "true", "true", false),
            ("tls.crt", "a stand-in for one", "a stand-in for one", false),
            ("tls.crt", &key, key_line, true),
            ("namespace", "kube-system", "kube-system", false),
        ] {
            let mut canaries = Canaries::default();
            canaries.learn(name, value.as_bytes(), "a test");
            assert_eq!(!canaries.find(text.as_bytes()).is_empty(), shows, "{value:?} in {text:?}");
        }
    }
}
