//! The two annotations in which one version carries what another has no field for.

use serde_json::{Map, Value};

use crate::rke2::{
    fields::{self, entries, get_mut},
    kind::Kind,
};

/// On an older version: the v1beta2 object, less its metadata.
pub(super) const NEWEST: &str = "cluster.x-k8s.io/conversion-data";
/// On v1beta2: fields of an older version that converting would not give back as they were written.
pub(super) const SPELLING: &str = "fleetwright.dev/as-written";

/// The API server refuses a converted object whose annotations are larger.
const LIMIT: usize = 256 * 1024;

/// Removes it even if it cannot be read.
pub(super) fn take(metadata: &mut Value, key: &str) -> Option<Map<String, Value>> {
    let all = metadata.get_mut("annotations")?.as_object_mut()?;
    let text = all.remove(key)?;
    if all.is_empty() {
        fields::take(metadata, "annotations");
    }
    fleetwright_json::from_str(text.as_str()?).ok()
}

/// False if there is no room for it.
pub(super) fn put(metadata: &mut Value, key: &str, value: &Value) -> bool {
    let text = value.to_string();
    let others = entries(&metadata["annotations"]);
    let used: usize = others.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if used + key.len() + text.len() > LIMIT {
        return false;
    }
    if metadata.is_null() {
        *metadata = Map::new().into();
    }
    let mut all = metadata["annotations"].as_object().cloned().unwrap_or_default();
    all.insert(key.to_owned(), text.into());
    fields::put(metadata, "annotations", all);
    true
}

/// If it is too large, leaves out the long texts, which every version has a field for.
pub(super) fn put_newest(metadata: &mut Value, kind: Kind, mut object: Value) {
    if put(metadata, NEWEST, &object) {
        return;
    }
    let Some(spec) = get_mut(&mut object, kind.spec_path()) else { return };
    for path in ["preRKE2Commands", "postRKE2Commands", "agentConfig.additionalUserData"] {
        fields::take(spec, path);
    }
    for file in spec.get_mut("files").and_then(Value::as_array_mut).into_iter().flatten() {
        fields::take(file, "content");
    }
    put(metadata, NEWEST, &object);
}
