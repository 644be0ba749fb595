//! The parts of a work's spec other than its manifests.

use fleetwright_apply::json::{entries, items, items_mut, set, text};
use serde_json::{Value, json};

use crate::delivery::{manifest::Identity, names::ORPHAN};

/// For the deploy works that hold `manifests`. `namespace` is where the config moved them.
pub(super) fn for_deploy(agent_spec: &Value, manifests: &[Value], namespace: Option<&str>) -> Value {
    let agents = manifests.iter().map(Identity::of).filter(|identity| identity.is_agent());
    let mut configs: Vec<Value> = agents.map(feedback).collect();
    for own in items(&agent_spec["manifestConfigs"]) {
        if !merge(&mut configs, own) {
            configs.push(own.clone());
        }
    }
    let mut options = options(agent_spec, configs);
    set(&mut options, &["deleteOption"], &delete_option(&agent_spec["deleteOption"], manifests, namespace));
    options
}

/// For the work that holds the hooks `manifests`.
pub(super) fn for_hooks(agent_spec: &Value, manifests: &[Value]) -> Value {
    let mut configs: Vec<Value> = manifests.iter().map(Identity::of).map(feedback).collect();
    for own in items(&agent_spec["manifestConfigs"]) {
        merge(&mut configs, own);
    }
    options(agent_spec, configs)
}

fn options(agent_spec: &Value, configs: Vec<Value>) -> Value {
    let mut options = json!({});
    if !configs.is_empty() {
        options["manifestConfigs"] = Value::Array(configs);
    }
    set(&mut options, &["executor"], &agent_spec["executor"]);
    options
}

fn feedback(identity: Identity<'_>) -> Value {
    let mut rules = vec![json!({"type": "WellKnownStatus"})];
    // The well-known values do not tell a Job that has given up from one that still runs.
    if identity.kind == "Job" {
        let path = r#".status.conditions[?(@.type=="Failed")].status"#;
        rules.push(json!({"type": "JSONPaths", "jsonPaths": [{"name": "JobFailed", "path": path}]}));
    }
    json!({"resourceIdentifier": identity.reference(), "feedbackRules": rules})
}

fn is_same_object(a: &Value, b: &Value) -> bool {
    ["name", "namespace", "resource", "group"].iter().all(|field| text(&a[field]) == text(&b[field]))
}

/// Merges `own` into the config for the same object, and says whether there is one.
fn merge(configs: &mut [Value], own: &Value) -> bool {
    let is_same =
        |config: &&mut Value| is_same_object(&config["resourceIdentifier"], &own["resourceIdentifier"]);
    let Some(config) = configs.iter_mut().find(is_same) else { return false };
    let mut rules = items(&config["feedbackRules"]).to_vec();
    for rule in items(&own["feedbackRules"]) {
        if rule["type"] == "JSONPaths" {
            let known = || rules.iter().flat_map(|rule| items(&rule["jsonPaths"]));
            let is_new = |path: &&Value| known().all(|known| known["name"] != path["name"]);
            let paths: Vec<&Value> = items(&rule["jsonPaths"]).iter().filter(is_new).collect();
            if !paths.is_empty() {
                rules.push(json!({"type": "JSONPaths", "jsonPaths": paths}));
            }
        } else if rules.iter().all(|known| known["type"] != rule["type"]) {
            rules.push(rule.clone());
        }
    }
    for (field, value) in entries(own).filter(|(field, _)| *field != "resourceIdentifier") {
        set(config, &[field], value);
    }
    set(config, &["feedbackRules"], &Value::Array(rules));
    true
}

/// Leaves out `ttlSecondsAfterFinished`: a work that deleted itself would be restored, over and over.
fn delete_option(own: &Value, manifests: &[Value], namespace: Option<&str>) -> Value {
    let mut rules = match text(&own["propagationPolicy"]) {
        "Orphan" => return json!({"propagationPolicy": "Orphan"}),
        "SelectivelyOrphan" => json!(items(&own["selectivelyOrphans"]["orphaningRules"])),
        _ => json!([]),
    };
    // A rule follows its object, which would otherwise be deleted.
    if let Some(namespace) = namespace {
        for rule in items_mut(&mut rules, &[]) {
            let field = if rule["resource"] == "namespaces" { "name" } else { "namespace" };
            if !text(&rule[field]).is_empty() {
                set(rule, &[field], &json!(namespace));
            }
        }
    }
    let orphans =
        manifests.iter().filter(|manifest| manifest["metadata"]["annotations"].get(ORPHAN).is_some());
    let annotated = orphans.map(|manifest| Identity::of(manifest).reference());
    let rules: Vec<Value> = items(&rules).iter().cloned().chain(annotated).collect();
    if rules.is_empty() {
        return Value::Null;
    }
    json!({"propagationPolicy": "SelectivelyOrphan", "selectivelyOrphans": {"orphaningRules": rules}})
}
