//! The two files of a release, and how a ConfigMap holds them.

use std::io::{Read, Write};

use aws_lc_rs::digest::{Context, SHA256};
use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use fleetwright_apply::json::annotation;
use fleetwright_runtime::text::hex;
use serde_json::{Value, json};

pub(super) const MAX_COMPONENTS_BYTES: usize = 16 << 20;
pub(super) const MAX_METADATA_BYTES: usize = 1 << 20;
/// The API server's limit.
const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;
const COMPRESSED: &str = "provider.cluster.x-k8s.io/compressed";
const CHECKSUM: &str = "fleetwright.dev/checksum";

/// Neither is empty, or has a byte order mark or CRLF.
#[derive(Debug, PartialEq)]
pub(super) struct Files {
    pub(super) metadata: String,
    pub(super) components: String,
}

impl Files {
    pub(super) fn new(metadata: Vec<u8>, components: Vec<u8>) -> Result<Self, String> {
        Ok(Self { metadata: text("metadata", metadata)?, components: text("components", components)? })
    }

    pub(super) fn unpack(config_map: &Value) -> Result<Self, String> {
        let plain = |key: &str| {
            config_map["data"][key].as_str().map(Vec::from).ok_or_else(|| format!("data.{key} is missing"))
        };
        let components = match (annotation(config_map, COMPRESSED), &config_map["binaryData"]["components"]) {
            ("true", Value::String(encoded)) => gunzip(encoded)?,
            ("true", _) => {
                return Err(format!("it is annotated {COMPRESSED}, but has no binaryData.components"));
            }
            (_, Value::String(_)) => {
                return Err(format!(
                    "binaryData.components needs annotation {COMPRESSED}=true if it is gzip; any other must be saved as UTF-8"
                ));
            }
            _ => plain("components")?,
        };
        Self::new(plain("metadata")?, components)
    }

    /// What [`Self::pack`] was given, unless the ConfigMap has changed since.
    pub(super) fn unpack_intact(config_map: &Value) -> Option<Self> {
        Self::unpack(config_map).ok().filter(|files| files.checksum() == annotation(config_map, CHECKSUM))
    }

    /// A ConfigMap that has yet to be named.
    pub(super) fn pack(&self) -> Result<Value, String> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let compressed = encoder.write_all(self.components.as_bytes()).and_then(|()| encoder.finish());
        let compressed = compressed.map_err(|error| error.to_string())?;
        if compressed.len() + self.metadata.len() > MAX_CONFIG_MAP_BYTES {
            return Err("even compressed, it is larger than the 1 MiB that a ConfigMap holds".to_owned());
        }
        Ok(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"annotations": {COMPRESSED: "true", CHECKSUM: self.checksum()}},
            "data": {"metadata": self.metadata},
            "binaryData": {"components": STANDARD.encode(compressed)},
        }))
    }

    fn checksum(&self) -> String {
        checksum(&[&self.metadata, &self.components])
    }
}

pub(super) fn checksum(parts: &[&str]) -> String {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_be_bytes());
        digest.update(part.as_bytes());
    }
    hex(digest.finish())
}

pub(super) fn text(name: &str, bytes: Vec<u8>) -> Result<String, String> {
    let text = String::from_utf8(bytes).map_err(|_| format!("its {name} file is not UTF-8 text"))?;
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    if text.contains('\r') {
        text = text.split_inclusive('\n').flat_map(without_carriage_return).collect();
    }
    match text.trim_start().chars().next() {
        None => Err(format!("its {name} file is empty")),
        // As from a login page, which must not be kept as the release.
        Some('<') => Err(format!("its {name} file is a web page, not YAML")),
        Some(_) => Ok(text),
    }
}

fn without_carriage_return(line: &str) -> [&str; 2] {
    line.strip_suffix('\n').map_or([line, ""], |line| [line.trim_end_matches('\r'), "\n"])
}

fn gunzip(encoded: &str) -> Result<Vec<u8>, String> {
    let broken = || "binaryData.components is truncated, or is not gzip".to_owned();
    let (compressed, mut bytes) = (STANDARD.decode(encoded).map_err(|_| broken())?, Vec::new());
    let mut decoder = MultiGzDecoder::new(compressed.as_slice()).take(MAX_COMPONENTS_BYTES as u64 + 1);
    if decoder.read_to_end(&mut bytes).map_err(|_| broken())? > MAX_COMPONENTS_BYTES {
        let limit = MAX_COMPONENTS_BYTES >> 20;
        return Err(format!("binaryData.components unpacks to more than the limit of {limit} MiB"));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(components: &str) -> Files {
        Files { metadata: "m: 1\n".into(), components: components.into() }
    }

    #[test]
    fn text_from_windows_is_read_and_what_is_no_yaml_is_not() {
        assert_eq!(text("x", "\u{feff}a: 1\r\nb: 2\r\r\nc".into()).unwrap(), "a: 1\nb: 2\nc");
        for (bytes, cause) in
            [(&b"\xff\xfea"[..], "UTF-8"), (b" \r\n", "empty"), (b"\n<!DOCTYPE", "web page")]
        {
            assert!(text("x", bytes.into()).unwrap_err().contains(cause), "{cause}");
        }
    }

    #[test]
    fn an_edit_to_a_packed_release_is_noticed() {
        let mut packed = files("a: 1\n").pack().unwrap();
        assert_eq!(Files::unpack_intact(&packed), Some(files("a: 1\n")));
        packed["data"]["metadata"] = "m: 2\n".into();
        assert!(Files::unpack(&packed).is_ok());
        assert_eq!(Files::unpack_intact(&packed), None);
    }

    #[test]
    fn a_config_map_of_the_wrong_shape_is_explained() {
        let packed = files("a: 1\n").pack().unwrap();
        let whole = STANDARD.decode(packed["binaryData"]["components"].as_str().unwrap()).unwrap();
        for (patch, cause) in [
            (json!({"data": null}), "data.metadata is missing"),
            (json!({"metadata": null}), "needs annotation"),
            (json!({"binaryData": null}), "has no binaryData.components"),
            (json!({"metadata": null, "binaryData": null}), "data.components is missing"),
            (json!({"binaryData": {"components": STANDARD.encode(&whole[..whole.len() - 1])}}), "truncated"),
            (json!({"binaryData": {"components": STANDARD.encode("a: 1")}}), "not gzip"),
        ] {
            let mut config_map = packed.clone();
            json_patch::merge(&mut config_map, &patch);
            assert!(Files::unpack(&config_map).unwrap_err().contains(cause), "{cause}");
        }
    }
}
