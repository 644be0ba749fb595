//! The fields of a control plane's spec that moved: the version, the reference and the timeouts.

use serde_json::{Map, Value, json};

use super::Conversion;
use crate::rke2::{
    fields::{get, is_blank, put, shift, take, text},
    kind::Version,
};

/// What was written, by the path of its field in the older version.
pub(super) type Spelling = Map<String, Value>;

/// For a reference whose CRD cannot be found. Cluster API corrects a wrong one by itself.
const LIKELIEST_VERSION: &str = "v1beta1";

/// Stands for a timeout that cannot be read, so that it is refused rather than replaced by the default.
const MALFORMED: i32 = -1;

#[derive(Clone, Copy)]
enum Form {
    Reference,
    Timeout,
}

/// Each field's form, its path in v1beta2, and its homes in v1beta1 with the preferred one first.
const MOVED: [(Form, &str, &[&str]); 4] = [
    (
        Form::Reference,
        "machineTemplate.spec.infrastructureRef",
        &["machineTemplate.infrastructureRef", "infrastructureRef"],
    ),
    (
        Form::Timeout,
        "machineTemplate.spec.deletion.nodeDrainTimeoutSeconds",
        &["machineTemplate.nodeDrainTimeout", "nodeDrainTimeout"],
    ),
    (
        Form::Timeout,
        "machineTemplate.spec.deletion.nodeVolumeDetachTimeoutSeconds",
        &["machineTemplate.nodeVolumeDetachTimeout"],
    ),
    (
        Form::Timeout,
        "machineTemplate.spec.deletion.nodeDeletionTimeoutSeconds",
        &["machineTemplate.nodeDeletionTimeout"],
    ),
];

fn homes_in(version: Version, homes: &[&'static str]) -> Vec<&'static str> {
    homes
        .iter()
        .copied()
        .filter(|home| version > Version::V1Alpha1 || !home.starts_with("machineTemplate"))
        .collect()
}

/// `base` is the spec that the annotation holds.
pub(super) fn raise(
    conversion: &Conversion,
    spec: &mut Value,
    from: Version,
    base: &Value,
    spelling: &mut Spelling,
) {
    if from == Version::V1Alpha1 {
        shift(spec, "agentConfig.version", "version");
    }
    for (form, path, homes) in MOVED {
        let homes = homes_in(from, homes).into_iter().map(|home| (home, take(spec, home)));
        let homes: Vec<_> = homes.map(|(home, written)| (home, form.meaning(&written), written)).collect();
        let said = || homes.iter().map(|(_, meaning, _)| meaning).filter(|meaning| !meaning.is_null());
        let winner = said().find(|meaning| *meaning != get(base, path)).or(said().next()).cloned();
        let winner = winner.unwrap_or_default();
        for (home, meaning, written) in homes {
            spelling.remove(home);
            let is_usual = || form.usual(conversion, &winner).unwrap_or_else(|guess| guess) == written;
            if !winner.is_null() && meaning == winner && !is_usual() {
                spelling.insert(home.to_owned(), written);
            }
        }
        put(spec, path, winner);
    }
}

pub(super) fn lower(conversion: &Conversion, spec: &mut Value, to: Version, spelling: &mut Spelling) {
    if to == Version::V1Alpha1 {
        shift(spec, "version", "agentConfig.version");
        // Left unset, any write in this version would default it to another method.
        if is_blank(&spec["registrationMethod"]) {
            put(spec, "registrationMethod", "control-plane-endpoint");
        }
    }
    for (form, path, homes) in MOVED {
        let value = take(spec, path);
        let as_written = |home: &str| spelling.get(home).filter(|it| form.meaning(it) == value).cloned();
        let usual = form
            .usual(conversion, &value)
            .unwrap_or_else(|guess| homes.iter().find_map(|home| as_written(home)).unwrap_or(guess));
        let shown: Vec<_> = homes_in(to, homes).into_iter().map(|home| (home, as_written(home))).collect();
        for (home, written) in shown {
            spelling.remove(home);
            if !value.is_null() {
                let mut shown = written.unwrap_or_else(|| usual.clone());
                // No other namespace is ever read.
                if !is_blank(&shown["namespace"]) && !conversion.namespace.is_empty() {
                    put(&mut shown, "namespace", conversion.namespace);
                }
                put(spec, home, shown);
            }
        }
    }
}

impl Form {
    /// The value for v1beta2. Null if it says nothing.
    fn meaning(self, written: &Value) -> Value {
        match self {
            Self::Timeout if written.is_null() => Value::Null,
            Self::Timeout => written.as_str().and_then(seconds).unwrap_or(MALFORMED).into(),
            Self::Reference => {
                let group = text(written, "apiVersion").split_once('/').map_or("", |(group, _)| group);
                let parts =
                    [("apiGroup", group), ("kind", text(written, "kind")), ("name", text(written, "name"))];
                let parts = parts.into_iter().filter(|(_, part)| !part.is_empty());
                let parts: Map<_, _> = parts.map(|(name, part)| (name.to_owned(), part.into())).collect();
                if parts.is_empty() { Value::Null } else { parts.into() }
            }
        }
    }

    /// How an older version writes a value of v1beta2. The error is a guess, for want of a CRD.
    fn usual(self, conversion: &Conversion, value: &Value) -> Result<Value, Value> {
        match self {
            Self::Timeout => Ok(value.as_i64().map(duration).into()),
            Self::Reference => {
                let mut reference = json!({});
                put(&mut reference, "kind", value["kind"].clone());
                put(&mut reference, "name", value["name"].clone());
                put(&mut reference, "namespace", Some(conversion.namespace).filter(|name| !name.is_empty()));
                let group = text(value, "apiGroup");
                if group.is_empty() {
                    return Ok(reference);
                }
                let version = (conversion.version_of)(&format!("{}.{group}", plural(text(value, "kind"))));
                let api_version = format!("{group}/{}", version.as_deref().unwrap_or(LIKELIEST_VERSION));
                put(&mut reference, "apiVersion", api_version);
                if version.is_some() { Ok(reference) } else { Err(reference) }
            }
        }
    }
}

/// Cluster API's contract makes a CRD's name follow from its kind.
fn plural(kind: &str) -> String {
    let kind = kind.to_ascii_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if kind.ends_with(['s', 'x', 'z']) || kind.ends_with("ch") || kind.ends_with("sh") => {
            format!("{kind}es")
        }
        _ => format!("{kind}s"),
    }
}

/// Whole seconds, and no more than v1beta2 can hold.
fn seconds(duration: &str) -> Option<i32> {
    let seconds = match duration.parse::<kube::core::Duration>() {
        Ok(parsed) => i32::try_from(std::time::Duration::from(parsed).as_secs()).unwrap_or(i32::MAX),
        // Well-formed, so it overflowed.
        Err(_) if duration.strip_suffix(['h', 'm', 's'])?.parse::<i128>().is_ok() => i32::MAX,
        Err(_) => return None,
    };
    Some(if duration.starts_with('-') { -seconds } else { seconds })
}

/// As Go writes it.
fn duration(seconds: i64) -> String {
    let (sign, all) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (all / 3600, all / 60 % 60, all % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
