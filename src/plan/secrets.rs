//! Knows a secret when it sees one outside a Secret.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub const HIDDEN: &str = "(hidden)";
/// A shorter value, such as `true`, is everywhere.
const SHORTEST: usize = 6;

/// The values of Secrets, plain and in base64, by their first bytes.
#[derive(Default)]
pub struct Secrets(HashMap<[u8; SHORTEST], BTreeSet<String>>);

impl Secrets {
    pub fn add_encoded(&mut self, encoded: &str) {
        let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        if decoded.len() >= SHORTEST {
            self.add(encoded);
            self.add(str::from_utf8(&decoded).unwrap_or(""));
        }
    }

    /// Takes in the Secrets among the manifests that an object carries.
    pub fn add_embedded(&mut self, value: &Value) {
        for child in children(value) {
            if child["kind"] == "Secret" {
                children(&child["data"]).filter_map(Value::as_str).for_each(|it| self.add_encoded(it));
                children(&child["stringData"]).filter_map(Value::as_str).for_each(|it| self.add(it));
            }
            self.add_embedded(child);
        }
    }

    fn add(&mut self, value: &str) {
        let value = value.trim();
        if let Some(start) = value.as_bytes().first_chunk() {
            self.0.entry(*start).or_default().insert(value.to_owned());
        }
    }

    /// `text` with [`HIDDEN`] in the place of every known value.
    pub fn scrub(&self, text: &str) -> String {
        let (mut scrubbed, mut hidden_until) = (String::new(), 0);
        for (at, character) in text.char_indices() {
            let rest = &text[at..];
            let known = rest.as_bytes().first_chunk().and_then(|start: &[u8; SHORTEST]| self.0.get(start));
            let longest =
                known.into_iter().flatten().filter(|value| rest.starts_with(*value)).map(String::len).max();
            match longest {
                _ if at < hidden_until => {}
                Some(_) => scrubbed.push_str(HIDDEN),
                None => scrubbed.push(character),
            }
            // Values may overlap.
            hidden_until = hidden_until.max(at + longest.unwrap_or(0));
        }
        scrubbed
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}

/// Whether a text holds a private key, or the manifest of a Secret in YAML or JSON.
pub fn is_confidential(text: &str) -> bool {
    let is_punctuation = |c: char| c.is_whitespace() || "\"'\\".contains(c);
    let is_secret = |after_key: &str| {
        let value = after_key.trim_start_matches(is_punctuation).strip_prefix(':');
        let rest = value.and_then(|value| value.trim_start_matches(is_punctuation).strip_prefix("Secret"));
        rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    text.contains("PRIVATE KEY-----") || text.split("kind").skip(1).any(is_secret)
}

/// Whether all that is under `field` of `parent` is secret.
pub fn is_secret_field(parent: &Value, field: &str) -> bool {
    match field {
        "data" | "stringData" => parent["kind"] == "Secret",
        // What a ManifestWork reports of one of its objects.
        "statusFeedback" => parent["resourceMeta"]["kind"] == "Secret",
        _ => field.contains("last-applied"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_are_hidden_plain_encoded_and_overlapping() {
        let mut secrets = Secrets::default();
        for value in ["hunter2\n", "ter2-and-more", "true", "pässwörd"] {
            secrets.add_encoded(&BASE64_STANDARD.encode(value));
        }
        for (text, expected) in [
            ("--password=hunter2 --tls=true", "--password=(hidden) --tls=true"),
            ("aHVudGVyMgo=", "(hidden)"),
            ("é hunter2-and-more!", "é (hidden)!"),
            ("pässwördpässwörd hunte", "(hidden)(hidden) hunte"),
        ] {
            assert_eq!(secrets.scrub(text), expected);
        }
    }

    #[test]
    fn a_manifest_in_a_text_is_confidential_only_if_it_is_a_secret() {
        for text in
            ["a: b\nkind: Secret\n", r#"{"kind":"Secret"}"#, r#"{\"kind\": \"Secret\"}"#, "kind: 'Secret'"]
        {
            assert!(is_confidential(text), "{text}");
        }
        for text in ["kind: SecretStore", "a kind Secret", "kind: ConfigMap\nname: Secret"] {
            assert!(!is_confidential(text), "{text}");
        }
    }
}
