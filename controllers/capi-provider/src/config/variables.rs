//! The variables that a provider's spec asks for. Pure.

use std::collections::BTreeMap;

use fleetwright_apply::json::{entries, text};

use super::Variables;
use crate::provider::{Fault, Provider};

/// Each field of `spec.features`, and its variable.
const FEATURES: [(&str, &str); 3] = [
    ("clusterResourceSet", "EXP_CLUSTER_RESOURCE_SET"),
    ("clusterTopology", "CLUSTER_TOPOLOGY"),
    ("machinePool", "EXP_MACHINE_POOL"),
];

/// What a provider wants under one key of its Secret.
#[cfg_attr(test, derive(Debug, PartialEq))]
pub(super) enum Wish {
    /// Nobody asked for it, so it gives way in a shared Secret.
    Default(Vec<u8>),
    Set(Vec<u8>),
    /// The right value is not known, so the present one stays. If there is none, this one is written.
    Keep(Option<Vec<u8>>),
}

pub(super) type Wishes = BTreeMap<String, Wish>;

/// The variables that anybody may see, and the same as wishes.
pub(super) fn of(provider: &Provider) -> Result<(Variables, Wishes), Fault> {
    let spec = provider.spec();
    let mut chosen: Variables =
        entries(&spec["variables"]).map(|(name, value)| (name.clone(), text(value).to_owned())).collect();
    let invalid: Vec<_> =
        chosen.keys().filter(|name| !is_secret_key(name)).map(|name| format!("{name:?}")).collect();
    if !invalid.is_empty() {
        let message = format!(
            "spec.variables has names that cannot be keys of a Secret: {}; use up to 253 letters, digits, '_', '-' and '.'",
            invalid.join(", ")
        );
        return Err(Fault::new("InvalidVariableName", message));
    }
    if spec["features"].is_object() {
        let is_on = |field: &str| spec["features"][field] == true;
        chosen.extend(FEATURES.map(|(field, name)| (name.to_owned(), is_on(field).to_string())));
    }
    let implied = match provider.name() {
        "azure" => Some("EXP_AKS_RESOURCE_HEALTH"),
        "gcp" => Some("EXP_CAPG_GKE"),
        _ => None,
    };
    chosen.extend(implied.map(|name| (name.to_owned(), "true".to_owned())));

    let mut wishes: Wishes =
        chosen.iter().map(|(name, value)| (name.clone(), Wish::Set(value.clone().into()))).collect();
    for (_, name) in FEATURES {
        chosen.entry(name.to_owned()).or_insert_with(|| "true".to_owned());
        wishes.entry(name.to_owned()).or_insert_with(|| Wish::Default("true".into()));
    }
    Ok((chosen, wishes))
}

fn is_secret_key(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    (1..=253).contains(&name.len()) && name.bytes().all(is_allowed) && name != "." && !name.starts_with("..")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::example;

    #[test]
    fn later_layers_win() {
        let topology = json!({"CLUSTER_TOPOLOGY": "no", "A": ""});
        for (name, spec, [topology, resource_set, pool], others) in [
            ("x", json!({}), ["true", "true", "true"], vec![]),
            ("x", json!({"variables": topology}), ["no", "true", "true"], vec![("A", "")]),
            ("x", json!({"features": {}}), ["false", "false", "false"], vec![]),
            (
                "x",
                json!({"variables": topology, "features": {"machinePool": true}}),
                ["false", "false", "true"],
                vec![("A", "")],
            ),
            ("x", json!({"name": "azure"}), ["true"; 3], vec![("EXP_AKS_RESOURCE_HEALTH", "true")]),
            (
                "gcp",
                json!({"variables": {"EXP_CAPG_GKE": "false"}}),
                ["true"; 3],
                vec![("EXP_CAPG_GKE", "true")],
            ),
        ] {
            let features = [
                ("CLUSTER_TOPOLOGY", topology),
                ("EXP_CLUSTER_RESOURCE_SET", resource_set),
                ("EXP_MACHINE_POOL", pool),
            ];
            let expected: Variables =
                features.into_iter().chain(others).map(|(k, v)| (k.into(), v.into())).collect();
            let (public, wishes) = of(&example(name, spec)).unwrap();
            assert_eq!(public, expected);
            assert!(wishes.keys().eq(expected.keys()));
        }
    }

    #[test]
    fn names_that_no_secret_can_hold_are_refused_without_their_values() {
        for name in ["", "a b", "a/b", ".", "..a", "é", &"a".repeat(254)] {
            let fault =
                of(&example("x", json!({"variables": {name: "hunter2", "github-token.1": ""}}))).unwrap_err();
            assert!(fault.message.contains(&format!(": {name:?};")), "{}", fault.message);
            assert!(!fault.message.contains("hunter2"));
        }
    }
}
