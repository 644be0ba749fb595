//! Compares our CRDs with those of the projects that defined the APIs, where a copy is at hand.

use std::{collections::BTreeSet, fs, path::Path};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;

/// Each of `crds` must have the rules of its namesake in `folder`, and besides them only `additions`.
pub fn assert_like_those_in(folder: &str, crds: &[CustomResourceDefinition], additions: &[&str]) {
    let Some(theirs) = read(folder) else { return };
    for crd in crds {
        let ours = behaviour(crd);
        let theirs = behaviour(theirs.iter().find(|other| other.metadata.name == crd.metadata.name).unwrap());
        let (extra, missing): (Vec<_>, Vec<_>) =
            (ours.difference(&theirs).collect(), theirs.difference(&ours).collect());
        let kind = &crd.spec.names.kind;
        assert!(extra == additions && missing.is_empty(), "{kind}: extra {extra:#?}, missing {missing:#?}");
    }
}

/// Each of `crds` must keep every field of its namesake in `folder`, with its default, and have no rule
/// for it that the namesake lacks, except for the CEL rules and patterns in `additions`.
pub fn assert_as_lenient_as_those_in(folder: &str, crds: &[CustomResourceDefinition], additions: &[&str]) {
    for theirs in read(folder).unwrap_or_default() {
        let ours = crds.iter().find(|crd| crd.metadata.name == theirs.metadata.name).unwrap();
        for theirs in &theirs.spec.versions {
            let ours = ours.spec.versions.iter().find(|version| version.name == theirs.name).unwrap();
            let [ours, theirs] = [ours, theirs].map(|version| serde_json::to_value(&version.schema).unwrap());
            assert_lenient("", &ours["openAPIV3Schema"], &theirs["openAPIV3Schema"], additions);
        }
    }
}

fn assert_lenient(path: &str, ours: &Value, theirs: &Value, additions: &[&str]) {
    assert_eq!(ours["type"], theirs["type"], "{path}");
    assert!(
        theirs["default"].is_null() || ours["default"] == theirs["default"],
        "{path} has another default"
    );
    if ours["x-kubernetes-preserve-unknown-fields"] == true {
        return;
    }
    for (key, value) in ours.as_object().unwrap() {
        match key.as_str() {
            "description" | "default" | "properties" => {}
            "items" | "additionalProperties" => {
                assert_lenient(&format!("{path}[]"), value, &theirs[key], additions)
            }
            "required" | "x-kubernetes-validations" => {
                let rules = |list: &Value| -> Vec<Value> {
                    let items = list.as_array().into_iter().flatten();
                    items.map(|item| item.get("rule").unwrap_or(item).clone()).collect()
                };
                for rule in rules(value) {
                    let is_known =
                        rules(&theirs[key]).contains(&rule) || additions.iter().any(|it| rule == *it);
                    assert!(is_known, "{path}: only we have {key} {rule}");
                }
            }
            "enum" => {
                let allowed =
                    theirs[key].as_array().unwrap_or_else(|| panic!("{path}: only we have an enum"));
                assert!(allowed.iter().all(|it| value.as_array().unwrap().contains(it)), "{path} {key}");
            }
            "pattern" if additions.iter().any(|it| value == it) => {}
            _ => assert_eq!(*value, theirs[key], "{path} {key}"),
        }
    }
    for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
        if !path.is_empty() || ["spec", "status"].contains(&name.as_str()) {
            assert_lenient(&format!("{path}.{name}"), &ours["properties"][name], field, additions);
        }
    }
}

fn read(folder: &str) -> Option<Vec<CustomResourceDefinition>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/upstream").join(folder);
    let texts = fs::read_dir(folder).ok()?.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    Some(texts.map(|text| serde_saphyr::from_str(&text).unwrap()).collect())
}

/// One line for each rule of a schema, without the prose.
fn rules(path: &str, schema: &Value, found: &mut BTreeSet<String>) {
    for (key, value) in schema.as_object().unwrap() {
        match key.as_str() {
            "description" | "title" => {}
            // Says again what x-kubernetes-int-or-string says.
            "anyOf" if schema["x-kubernetes-int-or-string"] == true => {}
            "properties" => (value.as_object().unwrap().iter())
                .filter(|(name, _)| !path.is_empty() || ["spec", "status"].contains(&name.as_str()))
                .for_each(|(name, field)| rules(&format!("{path}.{name}"), field, found)),
            "items" | "additionalProperties" => rules(&format!("{path}[{key}]"), value, found),
            "required" | "enum" | "x-kubernetes-validations" => found.extend(
                (value.as_array().unwrap().iter())
                    .map(|item| format!("{path} {key} {}", item.get("rule").unwrap_or(item))),
            ),
            _ => drop(found.insert(format!("{path} {key} {value}"))),
        }
    }
}

fn behaviour(crd: &CustomResourceDefinition) -> BTreeSet<String> {
    let names = &crd.spec.names;
    let short_names = names.short_names.clone().unwrap_or_default();
    let mut all = BTreeSet::from([format!("{} {} {short_names:?}", names.kind, crd.spec.scope)]);
    for version in &crd.spec.versions {
        let has_status = version.subresources.as_ref().is_some_and(|all| all.status.is_some());
        let mut found = BTreeSet::from([format!(" served {}, status {has_status}", version.served)]);
        rules("", &serde_json::to_value(&version.schema).unwrap()["openAPIV3Schema"], &mut found);
        all.extend(found.iter().map(|rule| format!("{}{rule}", version.name)));
    }
    all
}
