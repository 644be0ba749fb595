//! What the operator's object should be, and the write that gets it there. Pure.
//!
//! The operator writes to the spec too. So we record which fields we set, and change or remove only those.

use aws_lc_rs::digest::{SHA256, digest};
use fleetwright_apply::json::{self, annotation, entries, items, text};
use fleetwright_runtime::text::hex;
use serde_json::{Map, Value, json};

use super::{API_VERSION, FAILED};
use crate::provider::{Fault, Provider};

/// The fields that we set, as JSON without their values.
const FIELDS: &str = "fleetwright.dev/mirrored-fields";
/// A digest of a spec that we sent and of what was stored instead.
const ACCEPTED: &str = "fleetwright.dev/mirrored-as";
const NOT_MIRRORED: [&str; 6] =
    ["name", "type", "credentials", "features", "variables", "enableAutomaticUpdate"];

pub(super) fn spec(provider: &Provider, secret: &str, version: Option<&str>) -> Value {
    let mirrored = entries(provider.spec()).filter(|(field, _)| !NOT_MIRRORED.contains(&field.as_str()));
    let mut spec: Value = mirrored.map(|(field, value)| (field.clone(), value.clone())).collect();
    spec["configSecret"] = json!({"name": secret, "namespace": provider.key.namespace()});
    json::set(&mut spec, &["version"], &version.into());
    if provider.name() == "azure" {
        let mut containers = items(&spec["deployment"]["containers"]).to_vec();
        if containers.iter().all(|container| container["name"] != "manager") {
            containers.push(json!({"name": "manager"}));
        }
        let managers = containers.iter_mut().filter(|container| container["name"] == "manager");
        for args in managers.filter_map(|container| json::map_at(container, &["args"])) {
            args.entry("--bootstrap-config-gvk")
                .or_insert("RKE2Config.v1beta1.bootstrap.cluster.x-k8s.io".into());
        }
        json::set(&mut spec, &["deployment", "containers"], &containers.into());
    }
    spec
}

pub(super) fn new(provider: &Provider, spec: &Value) -> Value {
    let metadata = json!({
        "namespace": provider.key.namespace(),
        "name": provider.name(),
        "annotations": {FIELDS: fields(spec).to_string()},
        "ownerReferences": [provider.controller_reference()],
        // The garbage collector removes it, once what the operator installed is gone.
        "finalizers": ["foregroundDeletion"],
    });
    json!({"apiVersion": API_VERSION, "kind": provider.r#type.kind, "metadata": metadata, "spec": spec})
}

/// The merge patch that `live` needs, if any.
pub(super) fn patch(provider: &Provider, spec: &Value, live: &Value) -> Result<Option<Value>, Fault> {
    let (kind, name) = (provider.r#type.kind, provider.name());
    // An owner of our name with another UID is this provider, deleted and made again.
    let is_us = |owner: &Value| owner["kind"] == "CAPIProvider" && owner["name"] == provider.key.name();
    if let Some(owner) = controller(live).filter(|owner| !is_us(owner)) {
        let owner = format!("{} {}", text(&owner["kind"]), text(&owner["name"]));
        return Err(Fault::new(
            "MoreThanOneExists",
            format!("{kind} {name} belongs to {owner}; delete one of the two"),
        ));
    }
    if is_leaving(live) {
        let message =
            format!("{kind} {name} is being deleted, and is made again once the operator lets it go");
        return Err(Fault::new(FAILED, message));
    }

    let mut patch = Value::Null;
    if controller(live).is_none_or(|owner| owner["uid"] != provider.uid()) {
        let others = json::owners(live).iter().filter(|owner| !is_us(owner));
        patch["metadata"]["ownerReferences"] =
            others.cloned().chain([provider.controller_reference()]).collect();
    }
    if recorded(live) != fields(spec) {
        patch["metadata"]["annotations"][FIELDS] = fields(spec).to_string().into();
    }
    if let Some(change) = unexplained(spec, live) {
        patch["spec"] = change;
    }
    Ok(Some(patch).filter(|patch| !patch.is_null()))
}

/// The operator's webhook respells values (`10m` as `10m0s`), and an older CRD drops fields. If that
/// happened to what we just wrote, this patch notes it, so that we do not send the same again.
pub(super) fn acceptance(spec: &Value, written: &Value) -> Option<Value> {
    unexplained(spec, written)
        .map(|_| json!({"metadata": {"annotations": {ACCEPTED: pair_digest(spec, written)}}}))
}

pub(super) fn controller(object: &Value) -> Option<&Value> {
    json::owners(object).iter().find(|owner| owner["controller"] == true)
}

pub(super) fn is_leaving(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn unexplained(spec: &Value, live: &Value) -> Option<Value> {
    difference(spec, &recorded(live), &live["spec"])
        .filter(|_| annotation(live, ACCEPTED) != pair_digest(spec, live))
}

fn pair_digest(spec: &Value, live: &Value) -> String {
    hex(digest(&SHA256, json!([spec, live["spec"]]).to_string().as_bytes()))
}

fn recorded(live: &Value) -> Value {
    serde_json::from_str(annotation(live, FIELDS)).unwrap_or_default()
}

fn fields(value: &Value) -> Value {
    entries(value).map(|(field, value)| (field.clone(), fields(value))).collect()
}

/// A merge patch that gives `live` all of `wanted`, and takes away what else was set `before`.
fn difference(wanted: &Value, before: &Value, live: &Value) -> Option<Value> {
    if !wanted.is_object() || !live.is_object() {
        return (wanted != live).then(|| wanted.clone());
    }
    let removed = entries(before).filter(|(field, _)| wanted[field].is_null() && !live[field].is_null());
    let changed = entries(wanted)
        .filter_map(|(field, value)| Some((field.clone(), difference(value, &before[field], &live[field])?)));
    let patch: Map<_, _> = removed.map(|(field, _)| (field.clone(), Value::Null)).chain(changed).collect();
    (!patch.is_empty()).then(|| patch.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::example;

    #[test]
    fn the_spec_is_ours_without_what_only_we_read() {
        let provider = example(
            "p",
            json!({
                "name": "x", "version": "v1.0.0", "variables": {"A": "1"}, "features": {}, "credentials": {},
                "enableAutomaticUpdate": true, "configSecret": {"name": "s", "namespace": "other"}, "manager": {},
            }),
        );
        let expected =
            json!({"version": "v2.0.0", "configSecret": {"name": "s", "namespace": "n"}, "manager": {}});
        assert_eq!(spec(&provider, "s", Some("v2.0.0")), expected);
    }

    #[test]
    fn azure_learns_of_rke2_unless_it_is_told_otherwise() {
        let manager = |kind: &str| json!({"name": "manager", "args": {"--bootstrap-config-gvk": kind}});
        let rke2 = manager("RKE2Config.v1beta1.bootstrap.cluster.x-k8s.io");
        for (given, expected) in [
            (json!([{"name": "proxy"}]), json!([{"name": "proxy"}, rke2])),
            (json!([{"name": "manager"}]), json!([rke2])),
            (json!([manager("Other")]), json!([manager("Other")])),
        ] {
            let provider = example("azure", json!({"deployment": {"containers": given}}));
            assert_eq!(spec(&provider, "s", None)["deployment"]["containers"], expected);
        }
    }

    #[test]
    fn only_fields_that_we_set_are_restored_or_removed() {
        let provider = example("p", json!({}));
        let gates = |gates: Value| json!({"manager": {"featureGates": gates}});
        let before = gates(json!({"A": true, "B": true}));
        for (by_others, wanted, expected) in [
            (json!({"version": "v1.0.0", "manager": {"verbosity": 1}}), before.clone(), None),
            (gates(json!({"A": false})), before.clone(), Some(gates(json!({"A": true})))),
            (json!({"version": "v1.0.0"}), gates(json!({"A": true})), Some(gates(json!({"B": null})))),
            (json!({"manager": {"verbosity": 1}}), json!({}), Some(json!({"manager": null}))),
        ] {
            let mut live = new(&provider, &before);
            json_patch::merge(&mut live["spec"], &by_others);
            let change = patch(&provider, &wanted, &live).unwrap();
            assert_eq!(change.as_ref().map(|change| &change["spec"]), expected.as_ref());
            json_patch::merge(&mut live, &change.unwrap_or(json!({})));
            assert_eq!((patch(&provider, &wanted, &live), acceptance(&wanted, &live)), (Ok(None), None));
        }
    }

    #[test]
    fn a_respelt_value_is_accepted_but_a_later_edit_is_not() {
        let (provider, wanted) = (example("p", json!({})), json!({"manager": {"syncPeriod": "10m"}}));
        let mut live = new(&provider, &wanted);
        live["spec"]["manager"]["syncPeriod"] = "10m0s".into();
        let note = acceptance(&wanted, &live).unwrap();
        json_patch::merge(&mut live, &note);
        assert_eq!(patch(&provider, &wanted, &live), Ok(None));
        live["spec"]["manager"]["syncPeriod"] = "1m0s".into();
        assert_eq!(patch(&provider, &wanted, &live), Ok(Some(json!({"spec": wanted}))));
    }

    #[test]
    fn an_object_without_a_controller_is_adopted_and_anothers_is_left() {
        let (provider, wanted) = (example("p", json!({})), json!({}));
        let adopted = patch(&provider, &wanted, &json!({"spec": {}})).unwrap().unwrap();
        assert_eq!(controller(&adopted), Some(&provider.controller_reference()));
        let theirs = new(&example("o", json!({"name": "p"})), &wanted);
        assert_eq!(patch(&provider, &wanted, &theirs).unwrap_err().reason, "MoreThanOneExists");
    }
}
