//! The manager's own Deployment and Lease.

use fleetwright_runtime::Key;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Judgement, Subject, Unused};
use crate::item::{Details, Health, Release};

pub(super) fn release(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        replicas: u64,
        template: serde_json::Value,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Status {
        ready_replicas: u64,
    }
    let (Spec { replicas, template }, Status { ready_replicas }) = subject.parts()?;
    let containers = template["spec"]["containers"].as_array().into_iter().flatten();
    let arguments: Vec<&str> = (containers.filter_map(|container| container["args"].as_array()))
        .find(|arguments| arguments.first().is_some_and(|first| first == "run"))
        .map(|arguments| arguments.iter().filter_map(|it| it.as_str()).collect())
        .unwrap_or_default();
    let key = subject.object.key();
    let name = flag(&arguments, "--leader-elect-resource-name").or(flag(&arguments, "--instance"));
    let namespace = flag(&arguments, "--namespace").unwrap_or(key.namespace());
    let lease = (flag(&arguments, "--leader-elect") != Some("false"))
        .then(|| Key::new(namespace, name.unwrap_or("fleetwright")));
    let version = subject.metadata.labels.get("app.kubernetes.io/version").cloned();
    Ok((Health::fine(), Details::Release(Release { lease, version, replicas, ready_replicas })))
}

/// The last mention wins, as it does for the manager.
fn flag<'a>(arguments: &[&'a str], name: &str) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(index, argument)| match argument.strip_prefix(name)? {
        "" => arguments.get(index + 1).copied(),
        rest => rest.strip_prefix('='),
    })
}

pub(super) fn lease(subject: &Subject<'_>) -> Judgement {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        holder_identity: String,
        renew_time: String,
        lease_duration_seconds: i64,
    }
    let (spec, _) = subject.parts::<Spec, Unused>()?;
    let duration = SignedDuration::from_secs(spec.lease_duration_seconds);
    let expires = spec.renew_time.parse::<Timestamp>().and_then(|at| at.checked_add(duration)).ok();
    Ok((Health::fine(), Details::Lease { holder: spec.holder_identity, expires }))
}
