//! Converts between v1alpha1 and v1beta1.
//!
//! This works on raw JSON, and moves only the fields that differ. One object that failed would fail
//! every list of its kind, so whatever has an unexpected shape is left where it is.

mod cluster_management;
mod fields;
mod managed_cluster;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::fields::{Object, annotate, take_annotation};
use super::names::{CARRIED_FIELDS, V1ALPHA1, V1BETA1};

/// The API server refuses a converted object whose annotations are larger.
const ANNOTATIONS_LIMIT: usize = 256 * 1024;

/// `object` in the version `desired`. Fails only if either version is not one of this group's.
pub fn convert(object: Value, desired: &str) -> Result<Value, String> {
    let Value::Object(mut object) = object else { return Err("expected an object".to_owned()) };
    let text = |field| object.get(field).and_then(Value::as_str).unwrap_or_default();
    match (text("apiVersion"), desired, text("kind")) {
        (V1ALPHA1, V1BETA1, "ClusterManagementAddOn") => upgrade(&mut object, cluster_management::upgrade),
        (V1BETA1, V1ALPHA1, "ClusterManagementAddOn") => {
            downgrade(&mut object, cluster_management::downgrade)
        }
        (V1ALPHA1, V1BETA1, "ManagedClusterAddOn") => upgrade(&mut object, managed_cluster::upgrade),
        (V1BETA1, V1ALPHA1, "ManagedClusterAddOn") => downgrade(&mut object, managed_cluster::downgrade),
        (V1ALPHA1 | V1BETA1, V1ALPHA1 | V1BETA1, _) => {}
        (current, ..) => {
            return Err(format!(
                "cannot convert {current:?} to {desired:?}: the versions are {V1ALPHA1} and {V1BETA1}"
            ));
        }
    }
    object.insert("apiVersion".to_owned(), desired.into());
    Ok(object.into())
}

/// `rules` puts what v1beta1 has no field for into its second argument.
fn upgrade(object: &mut Object, rules: fn(&mut Object, &mut Object)) {
    let mut carried = Object::new();
    take_annotation(object, CARRIED_FIELDS);
    rules(object, &mut carried);
    if carried.is_empty() {
        return;
    }
    let carried = Value::from(carried).to_string();
    let others = object.get("metadata").and_then(|metadata| metadata.get("annotations")?.as_object());
    let used: usize =
        others.into_iter().flatten().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if used + CARRIED_FIELDS.len() + carried.len() <= ANNOTATIONS_LIMIT {
        annotate(object, CARRIED_FIELDS, carried);
    }
}

fn downgrade(object: &mut Object, rules: fn(&mut Object, &mut Object)) {
    let carried =
        take_annotation(object, CARRIED_FIELDS).and_then(|text| fleetwright_json::from_str(&text).ok());
    rules(object, &mut carried.unwrap_or_default());
}
