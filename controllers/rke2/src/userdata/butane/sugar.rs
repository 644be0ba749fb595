//! Spells out what Butane adds to Ignition: inline content and mount units.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetwright_apply::json::{items, items_mut, text};
use serde_json::{Value, json};

pub(in crate::userdata) fn data_url(content: &[u8]) -> String {
    if content.is_empty() { "data:,".into() } else { format!("data:;base64,{}", STANDARD.encode(content)) }
}

pub(super) fn expand(config: &mut Value) {
    let over_network: HashSet<_> = (items(&config["storage"]["luks"]).iter())
        .filter(|volume| !volume["clevis"]["tang"].is_null())
        .flat_map(|volume| {
            ["/dev/mapper/", "/dev/disk/by-id/dm-name-"].map(|at| [at, text(&volume["name"])].concat())
        })
        .collect();
    let mut units = Vec::new();
    for filesystem in items_mut(config, &["storage", "filesystems"]) {
        if take(filesystem, "with_mount_unit") == true {
            units.push(mount_unit(filesystem, over_network.contains(text(&filesystem["device"]))));
        }
    }
    take(config, "variant");
    take(config, "version");
    inline(config);

    // Underneath, so that the user can add to a mount unit or replace it.
    let mut expanded = if units.is_empty() { json!({}) } else { json!({ "systemd": { "units": units } }) };
    if config.is_object() {
        super::merge(&mut expanded, config.take());
    }
    *config = expanded;
}

fn take(map: &mut Value, key: &str) -> Value {
    map.as_object_mut().and_then(|map| map.remove(key)).unwrap_or_default()
}

fn inline(value: &mut Value) {
    if let Value::String(content) = take(value, "inline") {
        value["source"] = data_url(content.as_bytes()).into();
    }
    match value {
        Value::Object(map) => map.values_mut().for_each(inline),
        Value::Array(list) => list.iter_mut().for_each(inline),
        _ => {}
    }
}

fn mount_unit(filesystem: &Value, over_network: bool) -> Value {
    // A percent sign starts a specifier in a unit.
    let setting = |key: &str, value: &str| format!("{key}={}\n", value.replace('%', "%%"));
    let [device, path, format] = ["device", "path", "format"].map(|key| text(&filesystem[key]));
    let options: Vec<_> = items(&filesystem["mount_options"])
        .iter()
        .map(text)
        .chain(over_network.then_some("_netdev"))
        .collect();
    let options = if options.is_empty() { String::new() } else { setting("Options", &options.join(",")) };
    let what = setting("What", device);
    let (name, body, target) = if format == "swap" {
        (unit_name(device) + ".swap", format!("[Swap]\n{what}"), "swap")
    } else {
        let check = format!("systemd-fsck@{}.service", unit_name(device));
        let place = setting("Where", path);
        let body =
            format!("[Unit]\nRequires={check}\nAfter={check}\n\n[Mount]\n{place}{what}Type={format}\n");
        (unit_name(path) + ".mount", body, if over_network { "remote-fs" } else { "local-fs" })
    };
    let contents = format!("{body}{options}\n[Install]\nRequiredBy={target}.target\n");
    json!({ "name": name, "enabled": true, "contents": contents })
}

/// What `systemd-escape --path` gives.
fn unit_name(path: &str) -> String {
    let path = path.trim_matches('/');
    let escape = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".into(),
        b'.' if at > 0 => ".".into(),
        _ if byte.is_ascii_alphanumeric() || byte == b'_' || byte == b':' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    if path.is_empty() { "-".into() } else { path.bytes().enumerate().map(escape).collect() }
}
