//! Reads a bundle's Secrets into manifests.

use std::{borrow::Cow, collections::BTreeMap};

use aws_lc_rs::digest::{Context, SHA256};
use fleetwright_apply::decode;
use fleetwright_runtime::{
    Key,
    blocking::aside,
    client::{ApiError, Resource, Rest},
    links::digest,
};
use k8s_openapi::ByteString;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::manifest::{Additions, Item};

/// More would not fit in the bundle's status. It also bounds the checksum, which reads a key once per object.
const MOST_OBJECTS: usize = 10_000;
/// Of all keys together, after decompression and with aliases expanded.
const MOST_TEXT_BYTES: usize = 128 << 20;
/// Less than this is decoded faster than it could be handed to another thread.
const SMALL_BYTES: usize = 64 << 10;
/// Large bundles take turns, which bounds memory and leaves cores for the rest.
static LARGE_BUNDLES: Semaphore = Semaphore::const_new(2);

/// One key of one Secret.
struct Stored {
    secret: Key,
    key: String,
    value: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Content {
    /// In the order of decoding.
    pub(super) items: Vec<Item>,
    /// Where each failed, and why. They quote no value.
    pub(super) errors: Vec<String>,
    pub(super) snapshot: Snapshot,
}

/// The Secrets as they were read.
#[derive(Default)]
pub(super) struct Snapshot {
    versions: Vec<(Key, String)>,
    /// Each value, and how many of the bundle's objects it holds.
    values: Vec<(Vec<u8>, usize)>,
}

impl Snapshot {
    /// Equal for two snapshots of unchanged Secrets.
    pub(super) fn id(&self) -> u64 {
        digest(&self.versions)
    }

    /// Secrets are read one after another, so only a second look shows that they ever were like this together.
    pub(super) async fn is_current(&self, rest: &Rest) -> Result<bool, ApiError> {
        for (secret, version) in &self.versions {
            if rest.get(&Resource::secrets(), secret).await?.is_none_or(|now| now.version() != version) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The stored format: SHA-256 over each key's whole value, once for each object in it.
    pub(super) async fn checksum(&mut self) -> String {
        let values = std::mem::take(&mut self.values);
        let is_large =
            values.iter().map(|(value, count)| value.len() * count).sum::<usize>() > 16 * SMALL_BYTES;
        let hash = move || {
            let mut checksum = Context::new(&SHA256);
            values.iter().for_each(|(value, count)| (0..*count).for_each(|_| checksum.update(value)));
            fleetwright_runtime::text::hex(checksum.finish())
        };
        compute(is_large, hash).await
    }
}

/// Keeps long work off the controllers' thread.
async fn compute<T: Send + 'static>(is_large: bool, work: impl FnOnce() -> T + Send + 'static) -> T {
    if !is_large {
        return work();
    }
    let turn = LARGE_BUNDLES.acquire().await;
    aside(move || (work(), turn).0).await
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("Secret \"{0}\" does not exist; create it, or remove it from spec.secretRefs")]
    Missing(Key),
    #[error("Secret \"{0}\" cannot be read: {1}")]
    Failed(Key, ApiError),
}

impl ReadError {
    /// Whether the bundle's own pass would fail in the same way, however often it tried.
    pub(super) fn is_lasting(&self) -> bool {
        match self {
            Self::Missing(_) | Self::Failed(_, ApiError::Invalid(_)) => true,
            Self::Failed(_, error) => error.code() == Some(403),
        }
    }
}

pub(super) async fn read(rest: &Rest, secrets: Vec<Key>, additions: Additions) -> Result<Content, ReadError> {
    #[derive(Deserialize)]
    struct Secret {
        data: Option<BTreeMap<String, Option<ByteString>>>,
    }
    let (mut stored, mut versions, mut bytes) = (Vec::new(), Vec::new(), 0);
    for secret in secrets {
        let failed = |error| ReadError::Failed(secret.clone(), error);
        let found = rest.get(&Resource::secrets(), &secret).await.map_err(failed)?;
        let found = found.ok_or_else(|| ReadError::Missing(secret.clone()))?;
        let data = found.parse::<Secret>().map_err(failed)?.data.unwrap_or_default();
        versions.push((secret.clone(), found.version().to_owned()));
        for (key, value) in data {
            let value = value.unwrap_or_default().0;
            bytes += value.len();
            stored.push(Stored { secret: secret.clone(), key, value });
        }
        if bytes > MOST_TEXT_BYTES {
            return Ok(Content::too_large());
        }
    }
    let is_large = bytes > SMALL_BYTES || stored.iter().any(Stored::is_compressed);
    let mut content = compute(is_large, move || decode_all(stored, &additions)).await;
    content.snapshot.versions = versions;
    Ok(content)
}

impl Stored {
    fn is_compressed(&self) -> bool {
        self.key.ends_with(".br")
    }
}

impl Content {
    fn too_large() -> Self {
        let mebibytes = MOST_TEXT_BYTES >> 20;
        let error = format!(
            "The Secrets hold over {MOST_OBJECTS} objects or {mebibytes} MiB; split them between ManagedResources"
        );
        Self { errors: vec![error], ..Self::default() }
    }
}

fn decode_all(stored: Vec<Stored>, additions: &Additions) -> Content {
    decode_up_to(MOST_TEXT_BYTES, stored, additions)
}

fn decode_up_to(most_bytes: usize, stored: Vec<Stored>, additions: &Additions) -> Content {
    let (mut content, mut bytes) = (Content::default(), 0);
    for source in stored {
        let Content { items, errors, snapshot } = &mut content;
        let mut fail =
            |error| errors.push(format!("Secret \"{}\", key {:?}: {error}", source.secret, source.key));
        let text = if source.is_compressed() {
            decode::decompress(&source.value).map(Cow::from)
        } else {
            Ok(Cow::from(&source.value))
        };
        // A refused value has cost up to the limit too.
        let read = text.as_ref().map_or(decode::MAX_TEXT_BYTES / 8, |text| text.len());
        bytes += read;
        let before = items.len();
        match text {
            _ if bytes > most_bytes && text.is_ok() => return Content::too_large(),
            Ok(text) => decode::objects(&text, |object| match object {
                Ok(object) if items.len() <= MOST_OBJECTS => items.push(Item::new(object, additions)),
                Ok(_) => {}
                Err(error) => fail(error),
            }),
            Err(error) => fail(error),
        }
        // The decoder limits aliases for each key only, and a Secret has room for thousands of keys.
        let added =
            items[before..].iter().map(|item| item.manifest.size()).sum::<usize>().saturating_sub(read);
        bytes += added;
        if items.len() > MOST_OBJECTS || (added > 0 && bytes > most_bytes) {
            return Content::too_large();
        }
        snapshot
            .values
            .push((source.value, items[before..].iter().filter(|item| !item.is_released()).count()));
        if bytes > most_bytes {
            break;
        }
    }
    content
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(values: &[&str]) -> Content {
        let stored = |(n, value): (usize, &&str)| Stored {
            secret: Key::new("n", "s"),
            key: format!("k{n}"),
            value: value.as_bytes().into(),
        };
        let additions = Additions::default();
        decode_all(values.iter().enumerate().map(stored).collect(), &additions)
    }

    const A: &str = r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}"#;

    #[tokio::test]
    async fn the_checksum_reads_a_key_once_per_object_that_is_not_released() {
        let two = format!("{A}{}", A.replace("\"a\"", "\"b\""));
        let released = A.replace("\"a\"", r#""c","annotations":{"resources.gardener.cloud/mode":"Ignore"}"#);
        let expected = "773b1c710c7183db53dd22f99912b1eac84b5de3e2bd05eeba67bf74e4367c65";
        assert_eq!(decode(&["# nothing", &two, &released]).snapshot.checksum().await, expected);
    }

    #[test]
    fn the_aliases_of_all_keys_count_towards_the_size() {
        let (long, aliases) = ("x".repeat(1000), "*a,".repeat(40));
        let text = format!("{{apiVersion: v1, kind: A, metadata: {{name: a}}, v: [&a {long}, {aliases}]}}");
        let key = |n| Stored { secret: Key::new("n", "s"), key: format!("k{n}"), value: text.clone().into() };
        let objects =
            |keys| decode_up_to(100_000, (0..keys).map(key).collect(), &Additions::default()).items.len();
        assert_eq!([objects(2), objects(3)], [2, 0]);
    }

    #[test]
    fn too_many_objects_are_refused_as_a_whole() {
        let content = decode(&[A, &A.repeat(MOST_OBJECTS)]);
        assert!(content.items.is_empty() && content.errors[0].contains("over 10000 objects"));
    }
}
