//! Reads a bundle's Secrets into manifests.

use std::{borrow::Cow, collections::BTreeMap};

use aws_lc_rs::digest::{Context, SHA256};
use fleetwright_apply::decode;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Rest},
};
use k8s_openapi::ByteString;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::manifest::{Additions, Item};

/// More would not fit in the bundle's status. It also bounds the checksum, which reads a key once per object.
const MOST_OBJECTS: usize = 10_000;
/// Of all keys together, after decompression.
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
    pub(super) checksum: String,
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
    let (mut stored, mut bytes) = (Vec::new(), 0);
    for secret in secrets {
        let found = rest
            .get(&Resource::secrets(), &secret)
            .await
            .and_then(|raw| raw.map(|raw| raw.parse::<Secret>()).transpose());
        let data = match found {
            Ok(Some(found)) => found.data.unwrap_or_default(),
            Ok(None) => return Err(ReadError::Missing(secret)),
            Err(error) => return Err(ReadError::Failed(secret, error)),
        };
        for (key, value) in data {
            let value = value.unwrap_or_default().0;
            bytes += value.len();
            stored.push(Stored { secret: secret.clone(), key, value });
        }
        if bytes > MOST_TEXT_BYTES {
            return Ok(Content::too_large());
        }
    }
    if bytes < SMALL_BYTES && !stored.iter().any(Stored::is_compressed) {
        return Ok(decode_all(&stored, &additions));
    }
    let turn = LARGE_BUNDLES.acquire().await;
    let decoding = tokio::task::spawn_blocking(move || (decode_all(&stored, &additions), turn).0);
    Ok(decoding.await.unwrap_or_else(|_| {
        Content::failed("The manifests cannot be decoded, because of a bug in fleetwright".to_owned())
    }))
}

impl Stored {
    fn is_compressed(&self) -> bool {
        self.key.ends_with(".br")
    }
}

impl Content {
    fn failed(error: String) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }

    fn too_large() -> Self {
        let mebibytes = MOST_TEXT_BYTES >> 20;
        Self::failed(format!(
            "The Secrets hold over {MOST_OBJECTS} objects or {mebibytes} MiB; split them between ManagedResources"
        ))
    }
}

fn decode_all(stored: &[Stored], additions: &Additions) -> Content {
    let (mut content, mut counts, mut bytes) = (Content::default(), Vec::new(), 0);
    for source in stored {
        let Content { items, errors, .. } = &mut content;
        let mut fail =
            |error| errors.push(format!("Secret \"{}\", key {:?}: {error}", source.secret, source.key));
        let text = if source.is_compressed() {
            decode::decompress(&source.value).map(Cow::from)
        } else {
            Ok(Cow::from(&source.value))
        };
        // A refused value has cost up to the limit too.
        bytes += text.as_ref().map_or(decode::MAX_TEXT_BYTES / 8, |text| text.len());
        let before = items.len();
        match text {
            _ if bytes > MOST_TEXT_BYTES && text.is_ok() => return Content::too_large(),
            Ok(text) => decode::objects(&text, |object| match object {
                Ok(object) if items.len() <= MOST_OBJECTS => items.push(Item::new(object, additions)),
                Ok(_) => {}
                Err(error) => fail(error),
            }),
            Err(error) => fail(error),
        }
        if items.len() > MOST_OBJECTS {
            return Content::too_large();
        }
        counts.push(items[before..].iter().filter(|item| !item.is_released()).count());
        if bytes > MOST_TEXT_BYTES {
            break;
        }
    }
    // The stored format: each key's whole value, once for each object in it.
    let mut checksum = Context::new(&SHA256);
    for (source, count) in stored.iter().zip(counts) {
        (0..count).for_each(|_| checksum.update(&source.value));
    }
    content.checksum = checksum.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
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
        let additions = Additions { labels: BTreeMap::new(), origin: "n/b".to_owned() };
        decode_all(&values.iter().enumerate().map(stored).collect::<Vec<_>>(), &additions)
    }

    const A: &str = r#"{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}"#;

    #[test]
    fn the_checksum_reads_a_key_once_per_object_that_is_not_released() {
        let two = format!("{A}{}", A.replace("\"a\"", "\"b\""));
        let released = A.replace("\"a\"", r#""c","annotations":{"resources.gardener.cloud/mode":"Ignore"}"#);
        let expected = "773b1c710c7183db53dd22f99912b1eac84b5de3e2bd05eeba67bf74e4367c65";
        assert_eq!(decode(&["# nothing", &two, &released]).checksum, expected);
    }

    #[test]
    fn too_many_objects_are_refused_as_a_whole() {
        let content = decode(&[A, &A.repeat(MOST_OBJECTS)]);
        assert!(content.items.is_empty() && content.errors[0].contains("over 10000 objects"));
    }
}
