//! Reads bootstrap data, in either format, without running any of it.

use std::collections::HashMap;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::authorities::Authorities;
use super::site::Role;
use super::{items, text};
use crate::pki::Authority;

pub(super) struct UserData {
    /// RKE2's `config.yaml`.
    pub(super) config: Value,
    pub(super) role: Role,
    files: HashMap<String, String>,
}

impl UserData {
    pub(super) fn of(secret: &Value) -> Result<Self> {
        let data = unzip(BASE64_STANDARD.decode(text(&secret["data"]["value"]))?)?;
        let (files, commands) = if data.starts_with('{') { ignition(&data)? } else { cloud_config(&data)? };
        let config = files.get("/etc/rancher/rke2/config.yaml").context("the data has no config.yaml")?;
        let config: Value = serde_saphyr::from_str(config)?;
        let role = if commands.contains("INSTALL_RKE2_TYPE") {
            Role::Agent
        } else if config["datastore-endpoint"].is_null() {
            Role::Server
        } else {
            Role::ServerWithoutEtcd
        };
        ensure!(commands.contains("rke2-"), "the data does not start RKE2");
        Ok(Self { config, role, files })
    }

    /// Whether it founds the cluster.
    pub(super) fn is_first(&self) -> bool {
        self.config["server"].is_null()
    }

    /// RKE2 makes up each one that it is not given.
    pub(super) fn authorities(&self) -> Result<Authorities> {
        let read = |name: &str| {
            let file =
                |extension| self.files.get(&format!("/var/lib/rancher/rke2/server/tls/{name}.{extension}"));
            file("crt")
                .zip(file("key"))
                .map_or_else(Authority::new, |(crt, key)| Authority::from_pem(crt, key))
        };
        Ok(Authorities {
            server: read("server-ca")?,
            client: read("client-ca")?,
            etcd: read("etcd/server-ca")?,
            peer: read("etcd/peer-ca")?,
        })
    }
}

/// The files by path, and the commands.
type Contents = (HashMap<String, String>, String);

fn cloud_config(data: &str) -> Result<Contents> {
    let document: Value = serde_saphyr::from_str(data).context("the data is not cloud-config")?;
    let file = |it: &Value| (text(&it["path"]).to_owned(), text(&it["content"]).to_owned());
    Ok((items(&document["write_files"]).iter().map(file).collect(), document["runcmd"].to_string()))
}

fn ignition(data: &str) -> Result<Contents> {
    let document: Value = serde_json::from_str(data).context("the data is not Ignition")?;
    if let Some(url) = document["ignition"]["config"]["replace"]["source"].as_str() {
        return ignition(&data_url(url)?);
    }
    let file =
        |it: &Value| Some((text(&it["path"]).to_owned(), data_url(text(&it["contents"]["source"])).ok()?));
    let files: HashMap<_, _> = items(&document["storage"]["files"]).iter().filter_map(file).collect();
    let commands = files.get("/etc/rke2-install.sh").cloned().unwrap_or_default();
    Ok((files, commands))
}

fn data_url(url: &str) -> Result<String> {
    let (kind, data) = url.strip_prefix("data:").and_then(|it| it.split_once(',')).context("no data URL")?;
    let mut parts = data.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).context("a broken escape")?;
        bytes.push(u8::from_str_radix(digits, 16)?);
        bytes.extend(rest.as_bytes());
    }
    unzip(if kind.ends_with(";base64") { BASE64_STANDARD.decode(bytes)? } else { bytes })
}

fn unzip(bytes: Vec<u8>) -> Result<String> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(String::from_utf8(bytes)?);
    }
    let mut plain = String::new();
    flate2::read::GzDecoder::new(bytes.as_slice()).read_to_string(&mut plain)?;
    Ok(plain)
}
