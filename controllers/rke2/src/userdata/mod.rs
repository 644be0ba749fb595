//! What a machine boots with: its files and commands, as cloud-init or Ignition. Pure.
//!
//! ```text
//! Node ─ commands ─┬─ cloud_init ─ writer ─ jinja
//!                  └─ ignition ─── butane
//! ```

mod butane;
mod cis;
mod cloud_init;
mod commands;
mod file;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod ignition;
mod jinja;
mod writer;

#[cfg(test)]
mod tests;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use fleetwright_apply::decode;
use fleetwright_apply::json::{items, text};
use serde_json::Value;

pub(crate) use cis::cis_script;
pub(crate) use file::File;
pub(crate) use writer::yaml;

/// What a Secret holds, less room for its `format`.
const MAX_BYTES: usize = (1 << 20) - 32;
const USER_CONFIG: &str = "spec.agentConfig.additionalUserData.config";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Server,
    Agent,
}

pub(crate) struct Node<'a> {
    pub role: Role,
    pub version: &'a str,
    /// The RKE2Config's spec. Its `files` are not read: they come resolved, below.
    pub spec: &'a Value,
    /// Every file, in order. Of two with the same path, the later wins.
    pub files: Vec<File>,
}

/// The two keys of the bootstrap Secret. Not `Debug`: it holds the cluster's keys.
pub(crate) struct Data {
    pub format: &'static str,
    pub value: Vec<u8>,
}

/// The same node always gives the same bytes. An error names the field and never quotes a file's content.
pub(crate) fn render(node: &Node) -> Result<Data, String> {
    let compress = node.spec["gzipUserData"] == true;
    let data = match text(&node.agent()["format"]) {
        "" | "cloud-config" => {
            let plain = cloud_init::render(node)?.into_bytes();
            Data { format: "cloud-config", value: if compress { gzip(&plain)? } else { plain } }
        }
        "ignition" => {
            let plain = ignition::render(node)?.into_bytes();
            let value = if compress { ignition::wrap(&gzip(&plain)?).into_bytes() } else { plain };
            Data { format: "ignition", value }
        }
        other => return Err(format!("spec.agentConfig.format is {other:?}; use cloud-config or ignition")),
    };
    if data.value.len() > MAX_BYTES {
        let fix = if compress { "" } else { ", or set spec.gzipUserData" };
        let size = data.value.len() >> 10;
        return Err(format!(
            "the user data takes {size} KiB, and a Secret holds 1024; shorten spec.files{fix}"
        ));
    }
    Ok(data)
}

/// The warnings about a Butane config, or why it cannot be used. If `strict`, a warning is a reason.
pub(crate) fn check_butane(text: &str, strict: bool) -> Result<Vec<String>, String> {
    butane::read(text, strict).map(|butane| butane.warnings)
}

impl Node<'_> {
    fn agent(&self) -> &Value {
        &self.spec["agentConfig"]
    }

    fn ntp_servers(&self) -> Result<Vec<&str>, String> {
        let servers: Vec<_> = items(&self.agent()["ntp"]["servers"]).iter().map(|s| text(s).trim()).collect();
        // Each becomes a line of the time daemon's configuration.
        match servers.iter().position(|server| server.is_empty() || server.contains(char::is_control)) {
            Some(index) => {
                Err(format!("spec.agentConfig.ntp.servers[{index}] must be one line, and not empty"))
            }
            None => Ok(servers),
        }
    }
}

/// The one YAML document of a user's text, or null if it has none.
fn document(text: &str, bare: decode::Bare) -> Result<Value, String> {
    let unmarked = text.trim_start_matches('\u{feff}');
    let mut documents = decode::values_with(unmarked, bare).map_err(|error| error.to_string())?;
    if documents.len() > 1 {
        return Err("holds several YAML documents; join them into one".into());
    }
    let document = documents.pop().unwrap_or_default();
    // The decoder has only text to give, and puts U+FFFD for other bytes.
    if text.contains("!!binary") && document.to_string().contains(char::REPLACEMENT_CHARACTER) {
        return Err("a !!binary value is not UTF-8; put it in spec.files, with encoding base64".into());
    }
    Ok(document)
}

fn gzip(plain: &[u8]) -> Result<Vec<u8>, String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder
        .write_all(plain)
        .and_then(|()| encoder.finish())
        .map_err(|error| format!("spec.gzipUserData: {error}"))
}
