//! A CAPIProvider's status, in a form that every release of its CRD accepts. Pure.

use fleetwright_apply::json::{self, entries, items};
use fleetwright_runtime::verdict::{self, Verdict, conforming, upsert};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Map, Value, json};

use crate::config::Variables;

pub(crate) const PREFLIGHT: &str = "PreflightCheckPassed";
pub(crate) const INSTALLED: &str = "ProviderInstalled";
pub(crate) const UPGRADED: &str = "ProviderUpgraded";
pub(crate) const READY: &str = "Ready";
pub(crate) const RANCHER_CERTIFICATES: &str = "WranglerManagedCertificates";

/// `True`, `False` or `Unknown`.
pub(crate) fn of_condition(object: &Value, kind: &str) -> &'static str {
    let found = items(&object["status"]["conditions"]).iter().find(|it| it["type"] == kind);
    ["True", "False"]
        .into_iter()
        .find(|status| found.is_some_and(|it| it["status"] == *status))
        .unwrap_or("Unknown")
}

/// The next status.
pub(crate) struct Status {
    conditions: Vec<Condition>,
    before: Vec<Condition>,
    fields: Map<String, Value>,
}

impl Status {
    pub(crate) fn of(object: &Value) -> Self {
        let conditions = Vec::from_iter(items(&object["status"]["conditions"]).iter().map(conforming));
        Self { before: conditions.clone(), conditions, fields: Map::new() }
    }

    pub(crate) fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.fields.insert(field.to_owned(), value.into());
    }

    pub(crate) fn set_variables(&mut self, variables: &Variables) {
        self.set("variables", json!(variables));
    }

    pub(crate) fn say(&mut self, verdict: &Verdict) {
        verdict.set(&mut self.conditions, verdict::now());
    }

    /// Takes over what the operator says of its own object.
    pub(crate) fn copy(&mut self, mirrored: &Value) {
        for field in ["contract", "installedVersion", "observedGeneration"]
            .into_iter()
            .filter(|it| !mirrored[it].is_null())
        {
            self.set(field, mirrored[field].clone());
        }
        items(&mirrored["conditions"]).iter().for_each(|it| upsert(&mut self.conditions, &conforming(it)));
    }

    /// `deployments` are the release's, by name. Each is null if it does not exist.
    pub(crate) fn set_readiness(&mut self, deployments: &[(String, Value)]) {
        let available = |deployment: &Value| {
            items(&deployment["status"]["conditions"])
                .iter()
                .find(|it| it["type"] == "Available")
                .map(conforming)
        };
        let all = deployments.iter().map(|(name, deployment)| (name, available(deployment)));
        let worst = all.min_by_key(|(_, condition)| condition.as_ref().is_some_and(|it| it.status == "True"));
        let Some((name, Some(mut ready))) = worst else {
            let why = worst.map_or("The release has no Deployment".to_owned(), |(name, _)| {
                format!("Deployment {name} has not yet said whether it is available")
            });
            return self.say(&Verdict::new(READY, "False", "NoDeploymentAvailableConditionReason", why));
        };
        ready.type_ = READY.to_owned();
        if ready.status != "True" {
            (ready.status, ready.message) =
                ("False".to_owned(), format!("Deployment {name} is not available: {}", ready.message));
        }
        let since = verdict::find(&self.conditions, READY).filter(|it| it.status == ready.status);
        ready.last_transition_time.0 = since.map_or_else(verdict::now, |it| it.last_transition_time.0);
        upsert(&mut self.conditions, &ready);
    }

    /// The merge patch from `stored`, if anything differs.
    pub(crate) fn patch(&self, stored: &Value) -> Option<Value> {
        let is_refused = verdict::find(&self.conditions, PREFLIGHT).is_some_and(|it| it.status == "False");
        let phase = match verdict::is_true(&self.conditions, INSTALLED) {
            true => "Ready",
            false if is_refused => "Failed",
            false => "Provisioning",
        };
        let mut patch = self.fields.clone();
        patch.insert("phase".to_owned(), phase.into());
        patch.retain(|field, value| stored[field] != *value);
        if let Some(variables) = patch.get_mut("variables").and_then(|it| json::map_at(it, &[])) {
            for (name, _) in entries(&stored["variables"]) {
                variables.entry(name).or_insert(Value::Null);
            }
        }
        // Also with any other change, since the CRD may refuse the conditions as an older controller left them.
        if self.conditions != self.before || !patch.is_empty() {
            // The Message column shows the first that is False, and an available update is the least of troubles.
            let mut conditions = self.conditions.clone();
            conditions.sort_by_key(|it| it.reason == "UpdateAvailable");
            patch.insert("conditions".to_owned(), json!(conditions));
        }
        (!patch.is_empty()).then(|| patch.into())
    }

    /// The conditions that are worth an Event, and whether each is a warning.
    pub(crate) fn news(&self) -> impl Iterator<Item = (&Condition, bool)> {
        self.conditions.iter().filter(|it| !self.before.contains(it)).filter_map(|it| {
            let was_true = verdict::is_true(&self.before, &it.type_);
            match (&*it.type_, &*it.status, &*it.reason) {
                (_, _, "UpdateAvailable" | "VersionUpdated") | (INSTALLED | UPGRADED, "True", _) => {
                    Some((it, false))
                }
                (READY, "False", "Deleting" | "OldComponentsDeletionError") => Some((it, true)),
                // No provider is ready at first.
                (READY, "False", _) if !was_true => None,
                (_, "False", _) => Some((it, true)),
                _ => None,
            }
        })
    }
}

/// Shorter values are flags and numbers.
const SHORTEST_CREDENTIAL: usize = 6;

/// The variables that are only in the config Secret.
pub(crate) fn credentials<'a>(
    all: &'a Variables,
    public: &'a Variables,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    all.iter().filter(|(name, value)| public.get(*name) != Some(value) && value.len() >= SHORTEST_CREDENTIAL)
}

/// A message may name an object, into whose name a credential may have been substituted.
pub(crate) fn without_secrets(message: &str, variables: &Variables, public: &Variables) -> String {
    let lines = credentials(variables, public)
        .flat_map(|(name, value)| value.lines().map(move |line| (name, line.trim())));
    let mut hidden = Vec::from_iter(lines.filter(|(_, line)| line.len() >= SHORTEST_CREDENTIAL));
    hidden.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    hidden.iter().fold(message.to_owned(), |message, (name, line)| {
        let (stand_in, quoted) = (format!("${{{name}}}"), json!(line).to_string());
        message.replace(line, &stand_in).replace(&quoted[1..quoted.len() - 1], &stand_in)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_replaced_by_its_name_even_where_it_is_quoted() {
        let of = |pairs: &[(&str, &str)]| {
            Variables::from_iter(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())))
        };
        let all = of(&[("KEY", "s3\"cret\nsecond line"), ("REGION", "eu-north-1"), ("ON", "true")]);
        let message = r#"true: "s3\"cret\nsecond line" or s3"cret in eu-north-1"#;
        assert_eq!(
            without_secrets(message, &all, &of(&[("REGION", "eu-north-1")])),
            r#"true: "${KEY}\n${KEY}" or ${KEY} in eu-north-1"#
        );
    }
}
