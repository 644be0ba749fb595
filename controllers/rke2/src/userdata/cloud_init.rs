//! The cloud-config document.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fleetwright_apply::json::{entries, items, text};
use serde_json::{Map, Value, json};

use super::jinja::{self, Piece};
use super::{File, Node, USER_CONFIG, commands, document, writer};

const HEADER: &str = "## template: jinja\n#cloud-config\n";
const OUR_KEYS: [&str; 3] = ["write_files", "ntp", "runcmd"];
const MAX_EXPANDED_BYTES: usize = 64 << 20;
const NODE_BYTES: usize = 64;

pub(super) fn render(node: &Node) -> Result<String, String> {
    let additional = &node.agent()["additionalUserData"];
    let budget = &mut Budget(MAX_EXPANDED_BYTES);
    let mut config =
        match parse(text(&additional["config"]), budget).map_err(|why| format!("{USER_CONFIG}: {why}"))? {
            Value::Null => Map::new(),
            Value::Object(config) => config,
            _ => return Err(format!("{USER_CONFIG} must be a cloud-config mapping, such as `users: [...]`")),
        };
    config.retain(|key, _| !OUR_KEYS.contains(&key.as_str()));
    let mut data = Map::new();
    for (key, value) in entries(&additional["data"]) {
        if !OUR_KEYS.contains(&key.as_str()) && !config.contains_key(key) {
            let explain = |why| format!("spec.agentConfig.additionalUserData.data[{key:?}]: {why}");
            data.insert(key.clone(), parse(text(value), budget).map_err(explain)?);
        }
    }
    let files = node.files.iter().map(file).collect::<Result<Vec<_>, _>>()?;
    let servers = node.ntp_servers()?;
    let sections = [
        (!files.is_empty()).then(|| json!({ "write_files": files })),
        (!servers.is_empty()).then(|| json!({ "ntp": { "enabled": true, "servers": servers } })),
        (!data.is_empty()).then(|| data.into()),
        Some(json!({ "runcmd": commands::for_cloud_init(node)? })),
        (!config.is_empty()).then(|| config.into()),
    ];
    Ok(sections.iter().flatten().fold(HEADER.to_owned(), |all, section| all + &writer::template(section)))
}

fn file(file: &File) -> Result<Value, String> {
    file.check_path()?;
    let (encoding, content) = match (file.encoding.as_str(), str::from_utf8(&file.content)) {
        ("", Ok(text)) => ("", text.to_owned()),
        ("", Err(_)) => ("base64", STANDARD.encode(&file.content)),
        (encoding @ ("base64" | "gzip+base64"), Ok(text)) if jinja::has_tags(text) => {
            (encoding, text.to_owned())
        }
        (encoding @ ("base64" | "gzip+base64"), _) => (encoding, STANDARD.encode(file.unbase64()?)),
        ("gzip", _) if file.content.starts_with(&[0x1f, 0x8b]) => {
            ("gzip+base64", STANDARD.encode(&file.content))
        }
        ("gzip", _) => {
            return Err(file.problem("content is not gzip; as text, it needs encoding gzip+base64"));
        }
        _ => return Err(file.problem("encoding must be base64, gzip or gzip+base64")),
    };
    let permissions = if jinja::has_tags(&file.permissions) {
        file.permissions.clone()
    } else {
        file.mode()?.map(|mode| format!("{mode:04o}")).unwrap_or_default()
    };
    let mut entry = json!({ "path": file.path, "content": content });
    for (key, value) in [("encoding", encoding), ("owner", &file.owner), ("permissions", &permissions)] {
        if !value.is_empty() {
            entry[key] = value.into();
        }
    }
    Ok(entry)
}

/// What is left for all of the user's YAML. Aliases, tags and indentation each multiply a short text.
struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| {
            format!(
                "additionalUserData expands to more than {} MiB; use fewer aliases",
                MAX_EXPANDED_BYTES >> 20
            )
        })?;
        Ok(())
    }

    fn spend_on(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        let lines = 1 + text(value).matches('\n').count();
        let keys: usize = entries(value).map(|(key, _)| key.len()).sum();
        self.spend(NODE_BYTES + keys + text(value).len() + lines * 2 * depth)?;
        let mut children = items(value).iter().chain(entries(value).map(|(_, child)| child));
        children.try_for_each(|child| self.spend_on(child, depth + 1))
    }
}

/// Also reads `hostname: {{ v1.local_hostname }}`, which is YAML only after Jinja.
fn parse(text: &str, budget: &mut Budget) -> Result<Value, String> {
    let value = document(text, like_cloud_init).or_else(|why| {
        let mut tags = Vec::new();
        let mut masked = String::new();
        for piece in jinja::pieces(text) {
            match piece {
                Piece::Tag(tag) if tag.starts_with("{{") => {
                    masked.push_str(&format!("{MASK}{}{MASK}", tags.len()));
                    tags.push(tag);
                }
                Piece::Tag(text) | Piece::Text(text) => masked.push_str(text),
            }
        }
        if tags.is_empty() || text.contains(MASK) {
            return Err(why);
        }
        document(&masked, like_cloud_init).and_then(|value| unmask(value, &tags, budget))
    })?;
    budget.spend_on(&value, 1).map(|()| value)
}

/// On both sides of a tag's number. Unicode sets it aside for a program's internal use.
const MASK: char = '\u{fdef}';

fn unmask(value: Value, tags: &[&str], budget: &mut Budget) -> Result<Value, String> {
    let restore = |text: &str, budget: &mut Budget| -> Result<String, String> {
        let tag = |number: &str| tags.get(number.parse::<usize>().ok()?).copied();
        let parts =
            text.split(MASK).enumerate().map(|(n, part)| tag(part).filter(|_| n % 2 == 1).unwrap_or(part));
        parts.map(|part| budget.spend(part.len()).map(|()| part)).collect()
    };
    match value {
        Value::String(text) => restore(&text, budget).map(Value::from),
        Value::Array(list) => list.into_iter().map(|item| unmask(item, tags, budget)).collect(),
        Value::Object(map) => (map.into_iter())
            .map(|(key, value)| Ok((restore(&key, budget)?, unmask(value, tags, budget)?)))
            .collect(),
        other => Ok(other),
    }
}

/// Where cloud-init's reader and kubectl's differ: `y`, `n`, `1e3` and `089` are text, and `1.0` is no integer.
fn like_cloud_init(spelling: &str, value: Value) -> Value {
    let digits = spelling.trim_start_matches(['+', '-']);
    match value {
        Value::Bool(_) if spelling.len() == 1 => spelling.into(),
        Value::Number(_) if digits.starts_with("0x") => value,
        Value::Number(_) if digits.contains('.') => value.as_f64().into(),
        Value::Number(_) if digits.contains(['e', 'E']) || value.is_f64() => spelling.into(),
        Value::Number(_) if digits.starts_with('0') && digits.contains(['8', '9']) => spelling.into(),
        _ => value,
    }
}
