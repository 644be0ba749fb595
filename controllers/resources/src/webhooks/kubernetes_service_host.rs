//! The `kubernetes-service-host` webhook: containers reach the API server directly, not through its Service.

use std::{future::ready, net::IpAddr};

use clap::{ArgMatches, Args};
use fleetwright_apply::json;
use fleetwright_runtime::{
    admission::{Answer, FailurePolicy, LabelSelector},
    controller::{Built, Definition, Hub},
    manager::StartError,
};
use futures::FutureExt;
use serde_json::{Value, json};

use super::{new_pods, pod, require, serve, webhook};
use crate::{read_flags, target_cluster::TargetFlags};

const NAME: &str = "kubernetes-service-host";
const INJECT: &str = "apiserver-proxy.networking.gardener.cloud/inject";
const VARIABLE: &str = "KUBERNETES_SERVICE_HOST";

/// Sets `KUBERNETES_SERVICE_HOST` in the containers of new pods.
pub const KUBERNETES_SERVICE_HOST: Definition =
    Definition::opt_in(NAME, Flags::augment_args, |flags, hub| build(flags, hub).boxed());

#[derive(Args)]
#[group(id = "kubernetes-service-host")]
struct Flags {
    /// The API server's DNS name or IP address, as pods are to reach it. The webhook needs it
    #[arg(long, value_name = "HOST", value_parser = host)]
    kubernetes_service_host_host: Option<String>,
}

/// Clients put it into a URL, and the kubelet would expand a `$(NAME)` in it.
fn host(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
    };
    let is_name = text.len() <= 253 && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label);
    if is_name || text.parse::<IpAddr>().is_ok() {
        Ok(text.to_owned())
    } else {
        Err("expected a DNS name or an IP address, without a scheme or port")
    }
}

async fn build(flags: &ArgMatches, hub: &Hub) -> Built {
    let host = read_flags::<Flags>(flags)?.kubernetes_service_host_host.ok_or_else(|| {
        StartError::Flag(format!("{NAME} needs the API server's address; set --{NAME}-host"))
    })?;
    let target = read_flags::<TargetFlags>(flags)?.connect(hub).await?;
    let mut webhook = webhook(NAME, NAME, new_pods(), &target, move |request| {
        ready(Answer::change(point(request.object, &host)))
    });
    // A pod works without it, so it holds up none, and need not spare the system's namespaces.
    webhook.failure_policy = FailurePolicy::Ignore;
    webhook.timeout = std::time::Duration::from_secs(2);
    webhook.namespace_selector = LabelSelector::default();
    for selector in [&mut webhook.namespace_selector, &mut webhook.object_selector] {
        require(selector, INJECT, "NotIn", &["disable"]);
    }
    serve(webhook, Vec::new())
}

fn point(mut pod: Value, host: &str) -> Value {
    pod::for_each_container(&mut pod, |container| {
        if !json::items(&container["env"]).iter().any(|variable| variable["name"] == VARIABLE) {
            pod::append(container, &[], "env", json!({ "name": VARIABLE, "value": host }));
        }
    });
    pod
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointing_only_adds_and_adds_nothing_the_second_time() {
        crate::webhooks::samples::assert_only_adds_once(|pod| point(pod, "api.example"), &[]);
    }

    #[test]
    fn a_host_is_a_name_or_an_address_and_nothing_more() {
        for good in ["api.example.com", "api.example.com.", "api", "10.0.0.1", "fd00::1"] {
            assert_eq!(host(good).as_deref(), Ok(good));
        }
        for bad in ["", ".", "a..b", "https://api", "api:443", "[fd00::1]", "$(HOME)", "a b"] {
            assert!(host(bad).is_err(), "{bad}");
        }
    }
}
