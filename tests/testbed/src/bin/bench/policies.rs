//! The network-policy workload: Services that exist before the start, some with clients in other namespaces.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetwright_testbed::{ControlPlane, Options, Resource};
use serde_json::{Value, json};

use crate::bundles::upstream;
use crate::feed::Feed;
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{Contest, Subject};
use crate::workers::{WORKERS, in_parallel};
use crate::{Common, seconds};

const PREFIX: &str = "networking.resources.gardener.cloud";
/// The first is a namespace of clients from the start, and the second becomes one.
const MONITORING: [&str; 2] = ["monitoring-0", "monitoring-1"];

#[derive(Args)]
#[group(id = "policies")]
pub struct Settings {
    /// How many Services
    #[arg(long, value_name = "COUNT", default_value = "2000")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=50_000))]
    services: usize,
    /// How many namespaces they are spread over
    #[arg(long, value_name = "COUNT", default_value = "200")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=50_000))]
    service_namespaces: usize,
    /// How long to observe the subject at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    still: Duration,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    let Settings { services, service_namespaces, .. } = settings;
    ensure!(service_namespaces <= services, "--service-namespaces is more than --services");
    let contest = Contest {
        workload: format!("{services} Services in {service_namespaces} namespaces"),
        controller: "network-policy",
        upstream: Some(|plane, common| {
            let controller = json!({"enabled": true, "concurrentSyncs": WORKERS});
            upstream::configured(plane, common, |config| config["controllers"]["networkPolicy"] = controller)
        }),
        prepare: &|| prepare(common, settings),
    };
    contest
        .run(common, report, |plane, subject, meter| measure(plane, subject, meter, settings, common.timeout))
}

fn prepare(common: &Common, settings: &Settings) -> Result<ControlPlane> {
    eprintln!("Starting a control plane with {} Services", settings.services);
    let plane = ControlPlane::start(&Options::default())?;
    // Upstream does not start without it.
    plane.install_crds(&common.crds("resources"))?;
    MONITORING.iter().try_for_each(|name| plane.create_namespace(name))?;
    invite(&plane, MONITORING[0])?;
    in_parallel(settings.service_namespaces, |number| plane.create_namespace(&namespace(number)))?;
    in_parallel(settings.services, |number| {
        Ok(plane.client().create(&service(number, settings)).map(drop)?)
    })
    .context("cannot create the Services")?;
    Ok(plane)
}

fn namespace(number: usize) -> String {
    format!("team-{number}")
}

/// It has one port. The first of each namespace also lets the monitoring namespaces in, to a second port too.
fn service(number: usize, settings: &Settings) -> Value {
    let name = format!("app-{number}");
    let mut service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"namespace": namespace(number % settings.service_namespaces), "name": name},
        "spec": {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]},
    });
    if number < settings.service_namespaces {
        service["metadata"]["annotations"] = json!({
            format!("{PREFIX}/namespace-selectors"): r#"[{"matchLabels":{"role":"monitoring"}}]"#,
            format!("{PREFIX}/pod-label-selector-namespace-alias"): "teams",
            format!("{PREFIX}/from-scrape-targets-allowed-ports"): r#"[{"protocol":"TCP","port":9090}]"#,
        });
    }
    service
}

fn invite(plane: &ControlPlane, namespace: &str) -> Result<()> {
    let patch = json!({"metadata": {"labels": {"role": "monitoring"}}});
    Ok(plane.client().resource("v1", "Namespace").patch(namespace, &patch).map(drop)?)
}

fn measure(
    plane: &ControlPlane,
    subject: &mut Subject,
    meter: &mut Meter,
    settings: &Settings,
    timeout: Duration,
) -> Result<()> {
    let policies = plane.client().resource("networking.k8s.io/v1", "NetworkPolicy");
    let local = 2 * settings.services + 2 * settings.service_namespaces;
    let per_client_namespace = 4 * settings.service_namespaces;

    let feed = Feed::open(plane.client(), &policies, "")?;
    let start = meter.start("Converge", None)?;
    subject.start()?;
    let end = feed.until_all(local + per_client_namespace, timeout, || subject.check(), |_| true)?;
    meter.finish(start, subject.id()?, end)?;
    meter.rest("At rest", subject, settings.still)?;

    let feed = Feed::open(plane.client(), &policies, "")?;
    let start = meter.start("A new namespace of clients", Some(subject.id()?))?;
    invite(plane, MONITORING[1])?;
    let end = feed.until_all(per_client_namespace, timeout, || subject.check(), |_| true)?;
    meter.finish(start, subject.id()?, end)?;

    meter.restart(subject, settings.still)?;
    // A process that never got to work would have the best figures of all.
    let (first, name) = (policies.clone().within(&namespace(0)), "ingress-to-app-0-tcp-8080");
    let feed = Feed::open(plane.client(), &first, &format!("metadata.name={name}"))?;
    first.delete(name)?;
    feed.until(timeout, || subject.check(), |_| true).context("a deleted policy did not come back")?;
    check_count(plane, &policies, local + 2 * per_client_namespace)
}

fn check_count(plane: &ControlPlane, policies: &Resource, expected: usize) -> Result<()> {
    let page = plane.client().get(&format!("{}?limit=1", policies.path()?))?;
    let found = 1 + usize::try_from(page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default())?;
    ensure!(found == expected, "there are {found} policies, not {expected}");
    Ok(())
}
