//! The `seccomp-profile` webhook: pods that choose no profile get the container runtime's.

use std::future::ready;

use clap::ArgMatches;
use fleetwright_apply::json;
use fleetwright_runtime::{
    admission::Answer,
    controller::{Built, Definition, Hub},
};
use futures::FutureExt;
use serde_json::{Value, json};

use super::{Narrow, new_pods, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "seccomp-profile";
const SKIP: &str = "seccompprofile.resources.gardener.cloud/skip";

/// Gives new pods the container runtime's default seccomp profile.
pub const SECCOMP_PROFILE: Definition =
    Definition::opt_in(NAME, std::convert::identity, |flags, hub| build(flags, hub).boxed());

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let webhook =
        webhook(NAME, NAME, new_pods(), &target, |request| ready(Answer::change(confine(request.object))));
    serve(webhook.unless_labelled(SKIP), Vec::new())
}

fn confine(mut pod: Value) -> Value {
    let path = ["spec", "securityContext", "seccompProfile", "type"];
    // The API server refuses a Windows pod that has one.
    if json::text(json::at(&pod, &path)).is_empty() && pod["spec"]["os"]["name"] != "windows" {
        json::set(&mut pod, &path, &json!("RuntimeDefault"));
    }
    pod
}

#[cfg(test)]
#[test]
fn confining_only_adds_and_adds_nothing_the_second_time() {
    super::samples::assert_only_adds_once(confine, &[]);
}

#[cfg(test)]
#[test]
fn a_windows_pod_is_left_alone() {
    let pod = json!({"spec": {"os": {"name": "windows"}}});
    assert_eq!(confine(pod.clone()), pod);
}
