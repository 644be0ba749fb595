//! Keeps a provider's rendered objects in a Secret.
//!
//! While its spec or source is broken nothing can be rendered, yet what runs must still be repaired, and
//! its certificates renewed.

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use fleetwright_apply::json::text;
use fleetwright_runtime::{Key, text::hex};
use serde_json::{Value, json};

use super::draft::Draft;

const DATA_KEY: &str = "objects.json.gz";
/// What a Secret can hold.
const MOST_BYTES: usize = 1 << 20;
/// Bounds what a forged one can unpack to.
const MOST_JSON_BYTES: u64 = 64 << 20;

pub(super) struct Snapshot {
    gzip: Vec<u8>,
    /// The record has it too, so that neither a stale Secret nor an edited one is applied.
    pub(super) checksum: String,
}

impl Snapshot {
    pub(super) fn key(provider: &Key) -> Key {
        let name = provider.name();
        let kept = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        Key::new(provider.namespace(), &format!("fleetwright-applied-{kept}"))
    }

    /// `None` if it does not fit.
    pub(super) fn of(draft: &Draft) -> Option<Self> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
        std::io::Write::write_all(&mut encoder, &serde_json::to_vec(draft).ok()?).ok()?;
        Some(Self::new(encoder.finish().ok()?)).filter(|it| it.gzip.len() <= MOST_BYTES)
    }

    /// `None` unless `secret` holds the one with that checksum.
    pub(super) fn open(secret: &Value, checksum: &str) -> Option<(Draft, Self)> {
        let snapshot = Self::new(BASE64_STANDARD.decode(text(&secret["data"][DATA_KEY])).ok()?);
        let json = std::io::Read::take(GzDecoder::new(&snapshot.gzip[..]), MOST_JSON_BYTES);
        let draft = (snapshot.checksum == checksum)
            .then(|| serde_json::from_reader(std::io::BufReader::new(json)))?
            .ok()?;
        Some((draft, snapshot))
    }

    pub(super) fn secret(&self, provider: &Key, draft: &Draft) -> Value {
        let mut secret = draft.secret(Self::key(provider).name(), "Opaque");
        secret["data"] = json!({DATA_KEY: BASE64_STANDARD.encode(&self.gzip)});
        secret
    }

    fn new(gzip: Vec<u8>) -> Self {
        Self { checksum: hex(digest(&SHA256, &gzip)), gzip }
    }
}
