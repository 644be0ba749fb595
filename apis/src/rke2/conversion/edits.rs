//! Applies to a v1beta2 object the edits that were made to an older view of it.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value};

use crate::rke2::fields::{entries, is_blank, items, take};

/// `base` with whatever differs between `shown` and `edited`. All three are v1beta2.
///
/// A spec or status that `edited` lacks stays away: server-side apply converts parts of objects, and a
/// new object must not get the status of the one that it was copied from.
pub(super) fn apply(base: &Value, shown: &Value, edited: &Value) -> Value {
    let parts = entries(edited).map(|(name, part)| (name.clone(), merge(&base[name], &shown[name], part)));
    Value::Object(parts.filter(|(_, part)| !part.is_null()).collect())
}

/// Null stands for absent.
fn merge(base: &Value, shown: &Value, edited: &Value) -> Value {
    if shown == edited {
        return base.clone();
    }
    if ![base, shown, edited].iter().all(|value| value.is_object() || value.is_null()) {
        return edited.clone();
    }
    let names: BTreeSet<_> =
        [base, shown, edited].into_iter().flat_map(entries).map(|(name, _)| name).collect();
    let fields = names.into_iter().map(|name| {
        let (base, shown, edited) = (&base[name], &shown[name], &edited[name]);
        let merged = match name.as_str() {
            "files" if edited.is_array() => merge_files(base, shown, edited),
            // Shown either whole or not at all.
            "deprecated" if shown != edited => edited.clone(),
            _ => merge(base, shown, edited),
        };
        (name.clone(), merged)
    });
    let fields: Map<_, _> = fields.filter(|(_, field)| !field.is_null()).collect();
    if fields.is_empty() && edited.is_null() { Value::Null } else { fields.into() }
}

/// A file is known by its path, or failing that by its place, so it can be moved or renamed.
fn merge_files(base: &Value, shown: &Value, edited: &Value) -> Value {
    let mut unclaimed: Vec<_> = items(shown).map(Some).collect();
    let kept: HashSet<_> = items(edited).map(|file| &file["path"]).collect();
    // For each path its places, the first one last.
    let mut places = HashMap::<_, Vec<_>>::new();
    for place in (0..unclaimed.len()).rev() {
        places.entry(&shown[place]["path"]).or_default().push(place);
    }
    let files = items(edited).enumerate().map(|(place, file)| {
        let is_gone = |old: &Value| !kept.contains(&old["path"]);
        let by_path = places.get_mut(&file["path"]).and_then(Vec::pop);
        let by_place = || unclaimed.get(place)?.is_some_and(is_gone).then_some(place);
        match by_path.or_else(by_place) {
            Some(index) => {
                unclaimed[index] = None;
                merge_file(&base[index], &shown[index], file)
            }
            None => file.clone(),
        }
    });
    files.collect()
}

/// A file has one source, so a new one replaces the one that was not shown.
fn merge_file(base: &Value, shown: &Value, edited: &Value) -> Value {
    let mut file = merge(base, shown, edited);
    let (source, was) = (&edited["contentFrom"], &shown["contentFrom"]);
    if source.is_null() {
        take(&mut file, "contentFrom");
    } else if source != was && source["configMap"].is_null() && !file["contentFrom"]["configMap"].is_null() {
        // A Go client of v1alpha1 writes a blank secret.
        take(&mut file, if is_blank(source) { "contentFrom.secret" } else { "contentFrom.configMap" });
    }
    file
}
