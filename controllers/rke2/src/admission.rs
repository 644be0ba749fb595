//! What the API server asks about our four kinds: conversion, defaults and validation.

use std::future::ready;

use fleetwright_apis::rke2::{self, Findings};
use fleetwright_apply::json::text;
use fleetwright_runtime::{
    admission::{Answer, Cause, Operation, Phase, Request, Rule, Webhook},
    crds::InstalledCrds,
};
use serde_json::Value;

use crate::userdata::check_butane;

const OPERATIONS: &[Operation] = &[Operation::Create, Operation::Update];

/// The old versions name the version of what they refer to, which the labels of its CRD give.
pub(crate) fn convert(object: Value, to: &str, crds: &InstalledCrds) -> Result<Value, String> {
    rke2::convert(object, to, &|name| {
        let crd = crds.get(name)?;
        rke2::contract_version(|key| crd.label(key)).map(str::to_owned)
    })
}

pub(crate) fn control_plane_webhooks() -> Vec<Webhook> {
    webhooks("controlplane.cluster.x-k8s.io", ["rke2controlplane", "rke2controlplanetemplate"])
}

pub(crate) fn bootstrap_webhooks() -> Vec<Webhook> {
    webhooks("bootstrap.cluster.x-k8s.io", ["rke2config", "rke2configtemplate"])
}

fn webhooks(group: &'static str, kinds: [&str; 2]) -> Vec<Webhook> {
    let webhook = |kind: &str, phase, verb: &str, handler: fn(Request) -> Answer| {
        let rule =
            Rule { group, versions: &["v1beta2"], resource: format!("{kind}s"), operations: OPERATIONS };
        let name = format!("{verb}.{kind}.fleetwright.dev");
        let path = format!("/{verb}-{}-v1beta2-{kind}", group.replace('.', "-"));
        Webhook::new(phase, name, path, vec![rule], move |request| ready(handler(request)))
    };
    let both = |kind| {
        [
            webhook(kind, Phase::Mutating, "mutate", mutate),
            webhook(kind, Phase::Validating, "validate", validate),
        ]
    };
    kinds.into_iter().flat_map(both).collect()
}

fn mutate(Request { mut object, .. }: Request) -> Answer {
    rke2::set_defaults(&mut object);
    Answer::change(object)
}

fn validate(Request { object, old_object, .. }: Request) -> Answer {
    let Findings { errors, warnings } = findings(&object, old_object.as_ref());
    Answer::unless(errors.into_iter().map(|(field, message)| Cause { field, message }).collect())
        .warn(warnings)
}

/// As with the other checks, what was admitted earlier stays writable, so that finalizers can go.
fn findings(object: &Value, old: Option<&Value>) -> Findings {
    let mut found = rke2::validate(object, old);
    let is_new = |butane: &Butane| old.and_then(Butane::of).as_ref() != Some(butane);
    if let Some(Butane { spec_path, text, strict }) = Butane::of(object).filter(is_new) {
        let field = format!("{spec_path}.agentConfig.additionalUserData.config");
        match check_butane(text, strict) {
            Ok(warnings) => {
                found.warnings.extend(warnings.iter().map(|warning| format!("{field}: {warning}")))
            }
            Err(why) => found.errors.push((field, why)),
        }
    }
    found
}

#[derive(PartialEq)]
struct Butane<'a> {
    spec_path: &'static str,
    text: &'a str,
    strict: bool,
}

impl<'a> Butane<'a> {
    fn of(object: &'a Value) -> Option<Self> {
        let (spec_path, spec) = if text(&object["kind"]).ends_with("Template") {
            ("spec.template.spec", &object["spec"]["template"]["spec"])
        } else {
            ("spec", &object["spec"])
        };
        let (agent, user_data) = (&spec["agentConfig"], &spec["agentConfig"]["additionalUserData"]);
        let butane =
            Self { spec_path, text: text(&user_data["config"]), strict: user_data["strict"] == true };
        (agent["format"] == "ignition" && !butane.text.trim().is_empty()).then_some(butane)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(format: &str, config: &str, strict: bool) -> Value {
        let agent = json!({ "format": format, "additionalUserData": { "config": config, "strict": strict } });
        json!({ "kind": "RKE2ConfigTemplate", "spec": { "template": { "spec": { "agentConfig": agent } } } })
    }

    #[test]
    fn butane_is_checked_only_for_ignition_and_only_when_it_changes() {
        let broken = template("ignition", "storage: [", false);
        let errors = findings(&broken, None).errors;
        let fields: Vec<_> = errors.iter().map(|(field, _)| field).collect();
        assert_eq!(fields, ["spec.template.spec.agentConfig.additionalUserData.config"]);

        let as_cloud_config = template("cloud-config", "storage: [", false);
        assert_eq!(findings(&as_cloud_config, None), Findings::default());
        assert_eq!(findings(&broken, Some(&as_cloud_config)).errors, errors);
        assert_eq!(findings(&broken, Some(&broken)), Findings::default());
    }

    #[test]
    fn a_butane_warning_refuses_only_a_strict_config() {
        let config = "variant: fcos\nversion: 1.4.0\nunheard_of: 1\n";
        let lenient = findings(&template("ignition", config, false), None);
        assert!(lenient.errors.is_empty() && lenient.warnings.concat().contains("unheard_of"), "{lenient:?}");
        assert_eq!(findings(&template("ignition", config, true), None).errors.len(), 1);
    }
}
