//! The fields of Butane that we translate, and their types.

use serde_json::Value;

use super::{Report, join};
use Type::{Flag, List, Map, Number, Refused, Text};

#[derive(Clone, Copy)]
enum Type {
    Text,
    Number,
    Flag,
    List(&'static Type),
    Map(&'static [(&'static str, Type)]),
    /// Butane has it and we do not. Ignoring it would leave the machine without what was asked for.
    Refused(&'static str),
}

const TEXTS: Type = List(&Text);
const LOCAL: Type = Refused("is not supported: there are no local files to read; give the content inline");

const RESOURCE: Type = Map(&[
    ("compression", Text),
    ("http_headers", List(&Map(&[("name", Text), ("value", Text)]))),
    ("inline", Text),
    ("local", LOCAL),
    ("source", Text),
    ("verification", Map(&[("hash", Text)])),
]);
const OWNER: Type = Map(&[("id", Number), ("name", Text)]);

const IGNITION: Type = Map(&[
    ("config", Map(&[("merge", List(&RESOURCE)), ("replace", RESOURCE)])),
    ("proxy", Map(&[("http_proxy", Text), ("https_proxy", Text), ("no_proxy", TEXTS)])),
    ("security", Map(&[("tls", Map(&[("certificate_authorities", List(&RESOURCE))]))])),
    ("timeouts", Map(&[("http_response_headers", Number), ("http_total", Number)])),
]);

#[rustfmt::skip]
const USER: Type = Map(&[
    ("name", Text), ("uid", Number), ("gecos", Text), ("home_dir", Text), ("shell", Text),
    ("primary_group", Text), ("groups", TEXTS), ("system", Flag), ("should_exist", Flag),
    ("no_create_home", Flag), ("no_log_init", Flag), ("no_user_group", Flag),
    ("password_hash", Text), ("ssh_authorized_keys", TEXTS), ("ssh_authorized_keys_local", LOCAL),
]);
const GROUP: Type = Map(&[
    ("name", Text),
    ("gid", Number),
    ("password_hash", Text),
    ("system", Flag),
    ("should_exist", Flag),
]);

#[rustfmt::skip]
const FILE: Type = Map(&[
    ("path", Text), ("overwrite", Flag), ("user", OWNER), ("group", OWNER), ("mode", Number),
    ("contents", RESOURCE), ("append", List(&RESOURCE)),
]);
const DIRECTORY: Type =
    Map(&[("path", Text), ("overwrite", Flag), ("user", OWNER), ("group", OWNER), ("mode", Number)]);
const LINK: Type = Map(&[
    ("path", Text),
    ("overwrite", Flag),
    ("user", OWNER),
    ("group", OWNER),
    ("target", Text),
    ("hard", Flag),
]);

#[rustfmt::skip]
const PARTITION: Type = Map(&[
    ("number", Number), ("label", Text), ("start_mib", Number), ("size_mib", Number), ("guid", Text),
    ("type_guid", Text), ("resize", Flag), ("should_exist", Flag), ("wipe_partition_entry", Flag),
]);
const DISK: Type = Map(&[("device", Text), ("wipe_table", Flag), ("partitions", List(&PARTITION))]);
const RAID: Type =
    Map(&[("name", Text), ("level", Text), ("devices", TEXTS), ("spares", Number), ("options", TEXTS)]);

#[rustfmt::skip]
const LUKS: Type = Map(&[
    ("name", Text), ("device", Text), ("label", Text), ("uuid", Text), ("options", TEXTS),
    ("wipe_volume", Flag), ("key_file", RESOURCE), ("clevis", CLEVIS),
]);
const CLEVIS: Type = Map(&[
    ("custom", Map(&[("pin", Text), ("config", Text), ("needs_network", Flag)])),
    ("tang", List(&Map(&[("url", Text), ("thumbprint", Text)]))),
    ("threshold", Number),
    ("tpm2", Flag),
]);

#[rustfmt::skip]
const FILESYSTEM: Type = Map(&[
    ("device", Text), ("format", Text), ("path", Text), ("label", Text), ("uuid", Text), ("options", TEXTS),
    ("mount_options", TEXTS), ("wipe_filesystem", Flag), ("with_mount_unit", Flag),
]);

const STORAGE: Type = Map(&[
    ("directories", List(&DIRECTORY)),
    ("disks", List(&DISK)),
    ("files", List(&FILE)),
    ("filesystems", List(&FILESYSTEM)),
    ("links", List(&LINK)),
    ("luks", List(&LUKS)),
    ("raid", List(&RAID)),
    ("trees", LOCAL),
]);

const DROPIN: Type = Map(&[("name", Text), ("contents", Text), ("contents_local", LOCAL)]);
const UNIT: Type = Map(&[
    ("name", Text),
    ("enabled", Flag),
    ("mask", Flag),
    ("contents", Text),
    ("contents_local", LOCAL),
    ("dropins", List(&DROPIN)),
]);

const CONFIG: Type = Map(&[
    ("variant", Text),
    ("version", Text),
    ("boot_device", Refused("is not supported; spell it out in storage.disks, raid, luks and filesystems")),
    ("grub", Refused("is not supported; write GRUB's user.cfg with storage.files")),
    ("ignition", IGNITION),
    ("kernel_arguments", Map(&[("should_exist", TEXTS), ("should_not_exist", TEXTS)])),
    ("passwd", Map(&[("groups", List(&GROUP)), ("users", List(&USER))])),
    ("storage", STORAGE),
    ("systemd", Map(&[("units", List(&UNIT))])),
]);

/// The known fields of a document whose scalars are all text, each with its type. Empty ones are left out.
pub(super) fn typed(document: &Value, report: &mut Report) -> Value {
    convert(document, CONFIG, "", report)
}

fn convert(value: &Value, wanted: Type, field: &str, report: &mut Report) -> Value {
    let converted = match (wanted, value) {
        (_, Value::Null) => Ok(Value::Null),
        (Refused(why), _) => Err(why),
        (Text, Value::String(_)) | (Flag, Value::Bool(_)) => Ok(value.clone()),
        (Text, _) => Err("must be text"),
        (Flag, _) => value.as_str().and_then(flag).map(Value::from).ok_or("must be true or false"),
        (Number, _) => {
            let number = value.as_u64().or_else(|| number(value.as_str()?));
            number
                .filter(|n| *n <= u32::MAX.into())
                .map(Value::from)
                .ok_or("must be a whole number, not negative")
        }
        (List(item), Value::Array(list)) => Ok((list.iter().enumerate())
            .map(|(index, value)| convert(value, *item, &format!("{field}[{index}]"), report))
            .filter(|value| !value.is_null())
            .collect()),
        (List(_), _) => Err("must be a list"),
        (Map(fields), Value::Object(map)) => {
            let mut known = serde_json::Map::new();
            for (key, value) in map {
                let Some((_, wanted)) = fields.iter().find(|(name, _)| name == key) else {
                    report.warn(
                        &join(field, shown(key)),
                        "is not a field of Butane fcos 1.4.0, and is ignored",
                    );
                    continue;
                };
                let value = convert(value, *wanted, &join(field, key), report);
                let empty = value.as_array().is_some_and(Vec::is_empty)
                    || value.as_object().is_some_and(serde_json::Map::is_empty);
                if !empty && !value.is_null() {
                    known.insert(key.clone(), value);
                }
            }
            Ok(known.into())
        }
        (Map(_), _) => Err("must be a mapping"),
    };
    converted.unwrap_or_else(|problem| {
        report.error(field, problem);
        Value::Null
    })
}

/// A line of a file becomes a key when its indentation slips.
fn shown(key: &str) -> &str {
    let is_name = key.len() <= 32 && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
    if is_name { key } else { "<a key>" }
}

fn flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" => Some(true),
        "false" | "no" | "off" | "n" => Some(false),
        _ => None,
    }
}

fn number(text: &str) -> Option<u64> {
    let text = text.replace('_', "");
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        _ => (if text.starts_with('0') { 8 } else { 10 }, text.as_str()),
    };
    u64::from_str_radix(digits, radix).ok()
}
