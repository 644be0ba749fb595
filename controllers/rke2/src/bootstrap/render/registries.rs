//! `registries.yaml`, and the certificates that it names.

use fleetwright_apply::json::entries;
use serde_json::{Value, json};

use super::{CONFIG_DIR, file, put};
use crate::{
    bootstrap::references::{Content, Found, Kind},
    userdata::{self, File},
};

/// The key in a Secret, the setting that names its file, and that file's mode.
const TLS_PARTS: [(&str, &str, &str); 3] =
    [("tls.crt", "cert_file", "0644"), ("tls.key", "key_file", "0600"), ("ca.crt", "ca_file", "0644")];

pub(super) fn files(wanted: &Value, found: &Found<'_>) -> Result<Vec<File>, String> {
    let (mut files, mut registries) = (Vec::new(), json!({"mirrors": {}, "configs": {}}));
    for (name, mirror) in entries(&wanted["mirrors"]) {
        let mut entry = json!({});
        for field in ["endpoint", "rewrite"] {
            put(&mut entry, field, mirror[field].clone());
        }
        // Even an empty one counts: it has the embedded registry share that registry's images.
        registries["mirrors"][name] = entry;
    }
    for (name, config) in entries(&wanted["configs"]) {
        let (mut entry, mut tls) = (json!({}), json!({}));
        if let Some(secret) = found.get(Kind::Secret, &config["authSecret"])? {
            entry["auth"] = auth(secret)?;
        }
        if let Some(secret) = found.get(Kind::Secret, &config["tls"]["tlsConfigSecret"])? {
            if !TLS_PARTS.iter().any(|(key, ..)| secret.has(key)) {
                return Err(format!("{secret} has none of the keys ca.crt, tls.crt and tls.key; add one"));
            }
            for (key, setting, permissions) in TLS_PARTS.into_iter().filter(|(key, ..)| secret.has(key)) {
                let path = format!("{CONFIG_DIR}/tls/{}/{key}", directory(name));
                tls[setting] = path.as_str().into();
                files.push(file(path, secret.bytes(key)?, permissions));
            }
        }
        put(&mut tls, "insecure_skip_verify", config["tls"]["insecureSkipVerify"].clone());
        put(&mut entry, "tls", tls);
        registries["configs"][name] = entry;
    }
    files.push(file(format!("{CONFIG_DIR}/registries.yaml"), userdata::yaml(&registries), "0640"));
    Ok(files)
}

fn auth(secret: &Content) -> Result<Value, String> {
    let mut auth = json!({});
    if let (Ok(_), Ok(_)) = (secret.bytes("username"), secret.bytes("password")) {
        put(&mut auth, "username", secret.text("username")?);
        put(&mut auth, "password", secret.text("password")?);
    }
    if secret.has("identity-token") {
        // The type that RKE2 reads this into spells it one way in YAML, and the other in JSON and TOML.
        for spelling in ["identity_token", "identitytoken"] {
            put(&mut auth, spelling, secret.text("identity-token")?);
        }
    }
    if auth == json!({}) {
        return Err(format!("{secret} needs the keys username and password, or identity-token; add them"));
    }
    Ok(auth)
}

/// One path segment, which no other registry's name gives.
fn directory(registry: &str) -> String {
    let spell = |(index, byte): (usize, u8)| {
        let is_plain = byte.is_ascii_alphanumeric() || byte == b'-' || (byte == b'.' && index > 0);
        if is_plain { char::from(byte).to_string() } else { format!("_{byte:02x}") }
    };
    if registry.is_empty() { "_".to_owned() } else { registry.bytes().enumerate().map(spell).collect() }
}
