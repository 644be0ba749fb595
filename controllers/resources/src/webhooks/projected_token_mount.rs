//! The `projected-token-mount` webhook: a pod whose account mounts no token gets one with a lifetime
//! that the API server does not extend.

use std::{ops::RangeInclusive, sync::Arc};

use clap::{ArgMatches, Args};
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    admission::{Answer, Request},
    client::{Query, RawObject, Resource},
    controller::{Built, Definition, Hub},
};
use futures::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Lookup, Narrow, new_pods, pod, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "projected-token-mount";
const SKIP: &str = "projected-token-mount.resources.gardener.cloud/skip";
const EXPIRATION: &str = "projected-token-mount.resources.gardener.cloud/expiration-seconds";
/// Kubernetes' own token volumes start the same way.
const VOLUME_PREFIX: &str = "kube-api-access-";
const VOLUME: &str = "kube-api-access-gardener";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// What the API server accepts, in seconds.
const LIFETIMES: RangeInclusive<i64> = 600..=1 << 32;

/// Mounts an expiring token into new pods whose ServiceAccount mounts none.
pub const PROJECTED_TOKEN_MOUNT: Definition =
    Definition::opt_in(NAME, Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = "projected-token-mount")]
struct Flags {
    /// The lifetime of a mounted token, unless the pod asks for another. At least 600
    #[arg(long, value_name = "SECONDS", default_value = "43200", value_parser = lifetime)]
    projected_token_mount_expiration_seconds: i64,
}

fn lifetime(text: &str) -> Result<i64, String> {
    (text.parse().ok().filter(|seconds| LIFETIMES.contains(seconds))).ok_or_else(|| {
        format!("expected a whole number of seconds from {} to {}", LIFETIMES.start(), LIFETIMES.end())
    })
}

#[derive(Deserialize, PartialEq)]
struct Account {
    #[serde(rename = "automountServiceAccountToken")]
    automount: Option<bool>,
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let seconds = read_flags::<Flags>(flags)?.projected_token_mount_expiration_seconds;
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let accounts = Lookup::new(&target, Resource::service_accounts(), Query::all(), |object: &RawObject| {
        object.parse().ok()
    });
    let handler = {
        let accounts = accounts.clone();
        move |request| admit(request, accounts.clone(), seconds)
    };
    let webhook = webhook(NAME, "mount-projected-service-account-token", new_pods(), &target, handler);
    serve(webhook.unless_labelled(SKIP), vec![accounts])
}

async fn admit(request: Request, accounts: Arc<Lookup<Account>>, seconds: i64) -> Answer {
    let Request { namespace, object: pod, .. } = request;
    let name = json::text(&pod["spec"]["serviceAccountName"]);
    if matches!(name, "" | "default") {
        return Answer::allow();
    }
    let account = format!("ServiceAccount {name:?} in namespace {namespace:?}");
    match accounts.get(&Key::new(&namespace, name)).await {
        Ok(Some(found)) if found.automount == Some(false) => {
            mount(pod, seconds).map_or_else(Answer::deny, Answer::change)
        }
        Ok(Some(_)) => Answer::allow(),
        Ok(None) => Answer::deny(format!("there is no {account}; create it before the pod")),
        Err(error) => Answer::deny(format!("cannot read {account}: {error}")),
    }
}

fn mount(mut pod: Value, default_seconds: i64) -> Result<Value, String> {
    let spec = &pod["spec"];
    let is_token = |volume: &Value| json::text(&volume["name"]).starts_with(VOLUME_PREFIX);
    if spec["automountServiceAccountToken"] == false || json::items(&spec["volumes"]).iter().any(is_token) {
        return Ok(pod);
    }
    let seconds = match pod["metadata"]["annotations"][EXPIRATION].as_str() {
        Some(text) => {
            lifetime(text).map_err(|why| format!("annotation {EXPIRATION}: {why}, not {text:?}"))?
        }
        None => default_seconds,
    };
    pod::append(&mut pod, &["spec"], "volumes", volume(seconds));
    pod::for_each_container(&mut pod, |container| {
        let is_there = |mount: &Value| json::text(&mount["mountPath"]).trim_end_matches('/') == MOUNT_PATH;
        if !json::items(&container["volumeMounts"]).iter().any(is_there) {
            let mount = json!({ "name": VOLUME, "mountPath": MOUNT_PATH, "readOnly": true });
            pod::append(container, &[], "volumeMounts", mount);
        }
    });
    Ok(pod)
}

fn volume(seconds: i64) -> Value {
    let namespace = json!({ "apiVersion": "v1", "fieldPath": "metadata.namespace" });
    let sources = json!([
        { "serviceAccountToken": { "path": "token", "expirationSeconds": seconds } },
        { "configMap": { "name": "kube-root-ca.crt", "items": [{ "key": "ca.crt", "path": "ca.crt" }] } },
        { "downwardAPI": { "items": [{ "path": "namespace", "fieldRef": namespace }] } },
    ]);
    json!({ "name": VOLUME, "projected": { "defaultMode": 0o644, "sources": sources } })
}

#[cfg(test)]
#[test]
fn mounting_only_adds_and_adds_nothing_the_second_time() {
    super::samples::assert_only_adds_once(|pod| mount(pod, 600).unwrap(), &[]);
}
