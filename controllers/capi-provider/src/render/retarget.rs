//! Moves a release into the provider's namespace. Nothing is renamed.

use std::collections::{HashMap, HashSet};

use fleetwright_apply::json::{self, text};
use serde_json::Value;

use super::object::{
    CERTIFICATE, CLUSTER_ROLE_BINDING, CRD, INJECT_CA_FROM, NAMESPACE, Object, ROLE_BINDING, callees,
};

pub(super) fn retarget(
    mut objects: Vec<Object>,
    namespace: &str,
    is_namespaced: &dyn Fn(&str, &str) -> Option<bool>,
) -> Result<Vec<Object>, String> {
    let mut namespaces = objects.iter().filter(|object| object.is(NAMESPACE));
    if let (Some(first), Some(second)) = (namespaces.next(), namespaces.next()) {
        return Err(format!(
            "a provider lives in one namespace, but there are {first} and {second}; remove one"
        ));
    }
    objects.retain(|object| !object.is(NAMESPACE));
    keep_last_of_each(&mut objects);

    let scopes = scopes(&objects, is_namespaced);
    for (object, namespaced) in objects.iter_mut().zip(scopes) {
        redirect_references(object, namespace)?;
        object.set(&["metadata", "namespace"], namespaced.then_some(namespace));
    }
    Ok(objects)
}

/// As if they were applied in turn, which lets an additional manifest replace one of the release's.
fn keep_last_of_each(objects: &mut Vec<Object>) {
    let last: HashMap<_, _> = objects.iter().map(|object| (object.identity(), object.number)).collect();
    let kept: HashSet<_> = last.into_values().collect();
    objects.retain(|object| kept.contains(&object.number));
}

/// Whether each object is namespaced.
fn scopes(objects: &[Object], is_namespaced: &dyn Fn(&str, &str) -> Option<bool>) -> Vec<bool> {
    let defined: HashMap<_, _> = objects
        .iter()
        .filter(|object| object.is(CRD))
        .map(|crd| &crd.value["spec"])
        .map(|spec| ((text(&spec["group"]), text(&spec["names"]["kind"])), spec["scope"] != "Cluster"))
        .collect();
    let scope = |object: &Object| {
        let served = || is_namespaced(text(&object.value["apiVersion"]), object.kind().1);
        defined.get(&object.kind()).copied().or_else(served).unwrap_or(true)
    };
    objects.iter().map(scope).collect()
}

fn redirect_references(object: &mut Object, namespace: &str) -> Result<(), String> {
    let target = Value::from(namespace);
    if object.is(ROLE_BINDING) || object.is(CLUSTER_ROLE_BINDING) {
        for subject in json::items_mut(&mut object.value, &["subjects"]) {
            if !text(&subject["namespace"]).is_empty() {
                json::set(subject, &["namespace"], &target);
            }
        }
    }
    if object.is(CERTIFICATE) {
        let (old, new) = (format!(".{}.", object.namespace()), format!(".{namespace}."));
        for name in json::items_mut(&mut object.value, &["spec", "dnsNames"]) {
            if let Value::String(name) = name {
                *name = name.replacen(&old, &new, 1);
            }
        }
    }

    let callees = callees(&mut object.value);
    let calls = !callees.is_empty();
    for callee in callees.into_iter().filter(|callee| callee["service"].is_object()) {
        json::set(callee, &["service", "namespace"], &target);
    }
    if (calls || object.is(CRD))
        && let Some(source) = json::at(&object.value, &INJECT_CA_FROM).as_str()
    {
        let Some((_, name)) = source.split_once('/').filter(|(_, name)| !name.contains('/')) else {
            return Err(format!("annotation {} of {object} must be <namespace>/<name>", INJECT_CA_FROM[2]));
        };
        object.set(&INJECT_CA_FROM, format!("{namespace}/{name}"));
    }
    Ok(())
}
