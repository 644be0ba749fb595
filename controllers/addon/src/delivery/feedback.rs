//! Judges the objects of a work by the values that the agent reports for them.

use fleetwright_apply::json::{items, text};
use serde_json::Value;

use super::manifest::Identity;

/// Of a workload or a hook. The worst of a work's objects stands for the work.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Outcome {
    Good,
    /// Some pods are ready and some are not, as when old ones outlive a bad update.
    Partial,
    /// Nothing is reported yet, or a hook still runs.
    Open,
    /// The text holds no counts, so that it does not change with every pod.
    Bad(Box<str>),
}

pub(super) fn of_agents(spec: &Value, status: &Value) -> Outcome {
    let is_probed =
        |manifest: &&Value| Identity::of(manifest).is_agent() && manifest["spec"]["replicas"] != 0;
    let outcomes = items(&spec["workload"]["manifests"]).iter().filter(is_probed).map(|manifest| {
        let identity = Identity::of(manifest);
        let values = values(status, identity);
        let number = |name| field(values, name)["integer"].as_i64();
        let bad = |why| Outcome::Bad(format!("{identity} {why}").into());
        match (identity.kind, number("NumberReady"), number("DesiredNumberScheduled")) {
            _ if values.is_empty() => Outcome::Open,
            ("Deployment", ..) if number("ReadyReplicas") < Some(1) => bad("has no ready replica"),
            ("Deployment", ..) if number("ReadyReplicas") < number("Replicas") => Outcome::Partial,
            ("Deployment", ..) => Outcome::Good,
            (_, _, None) => Outcome::Open,
            (_, ready, Some(desired)) if ready.unwrap_or(0) == desired => Outcome::Good,
            _ => bad("is not ready on every node"),
        }
    });
    outcomes.max().unwrap_or(Outcome::Good)
}

pub(super) fn of_hooks(spec: &Value, status: &Value) -> Outcome {
    let hooks = items(&spec["workload"]["manifests"]).iter().map(Identity::of);
    let outcomes = hooks.filter(|identity| identity.can_be_hook()).map(|identity| {
        let says = |name, expected: &str| field(values(status, identity), name)["string"] == expected;
        if says("JobComplete", "True") || says("PodPhase", "Succeeded") {
            Outcome::Good
        } else if says("JobFailed", "True") || says("PodPhase", "Failed") {
            Outcome::Bad(format!("{identity} failed").into())
        } else {
            Outcome::Open
        }
    });
    outcomes.max().unwrap_or(Outcome::Open)
}

fn values<'a>(status: &'a Value, identity: Identity<'_>) -> &'a [Value] {
    let resource = identity.resource();
    let found = items(&status["resourceStatus"]["manifests"]).iter().find(|entry| {
        let meta = |field| text(&entry["resourceMeta"][field]);
        (meta("name"), meta("namespace"), meta("group"))
            == (identity.name, identity.namespace, identity.group)
            && (meta("resource") == resource || meta("kind") == identity.kind)
    });
    found.map_or(&[], |entry| items(&entry["statusFeedback"]["values"]))
}

fn field<'a>(values: &'a [Value], name: &str) -> &'a Value {
    values.iter().find(|value| value["name"] == name).map_or(&Value::Null, |value| &value["fieldValue"])
}
