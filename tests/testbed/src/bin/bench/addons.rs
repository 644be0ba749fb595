//! The add-on workload: one Placement selects every cluster, three template add-ons are created, and
//! then each one's config is changed. The driver answers each ManifestWork as a work agent would.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::scope;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetwright_testbed::fleet::{self, ADDON_API, DecisionGroup, PLACEMENT_API, WORK_API};
use fleetwright_testbed::{Client, ControlPlane, Launch, Options, Report as AgentReport};
use serde_json::{Value, json};

use crate::feed::Feed;
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{self, Contest, Ports, Subject};
use crate::workers::{WORKERS, in_parallel};
use crate::{Common, floor, seconds};

const GROUP: &str = "addon.open-cluster-management.io";
pub const ADDONS: [&str; 3] = ["logs", "metrics", "policy"];
const NAMESPACE: &str = "default";
const PLACEMENT: &str = "everywhere";

#[derive(Args)]
#[group(id = "addons")]
pub struct Settings {
    /// How many ManagedClusters
    #[arg(long, value_name = "COUNT", default_value = "1000")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=50_000))]
    clusters: usize,
    /// How long to observe the subject at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "30")]
    quiet: Duration,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    let (workload, prepare) =
        (format!("{} clusters", settings.clusters), &|| prepare(common, settings.clusters));
    Contest { workload, controller: "addon", upstream: Some(upstream), prepare }.run(
        common,
        report,
        |plane, subject, meter| measure(plane.client(), subject, meter, settings, common.timeout),
    )
}

/// OCM's `addon` binary, without rate limits. Its conversion webhook is another process, which it is spared.
fn upstream(plane: &ControlPlane, common: &Common) -> Result<Subject> {
    let binary = common.upstream.as_ref().context("--upstream is not set")?;
    floor::stop_conversions(plane)?;
    let ports = Ports::claim()?;
    let launch = Launch::bare(binary)
        .args(["manager", "--disable-leader-election", "--kube-api-qps=100000", "--kube-api-burst=100000"])
        .args([format!("--namespace={NAMESPACE}"), format!("--listen={}", ports.health.address())])
        .args([format!("--kubeconfig={}", subject::access(plane)?.kubeconfig()?.display())]);
    Ok(Subject::new("OCM's add-on manager", launch, ports))
}

fn prepare(common: &Common, clusters: usize) -> Result<ControlPlane> {
    eprintln!("Starting a control plane with {clusters} clusters");
    let plane = ControlPlane::start(&Options::default())?;
    plane.install_crds(&common.crds("addon"))?;
    fleet::install_fleet_crds(&plane, None)?;
    let (client, name) = (plane.client(), |number| format!("cluster-{number:05}"));
    let clusters =
        in_parallel(clusters, |number| fleet::create_cluster(client, &name(number)).map(|_| name(number)))?;
    place(client, clusters)?;
    Ok(plane)
}

/// Has the Placement select exactly these.
pub fn place(client: &Client, clusters: Vec<String>) -> Result<()> {
    client.apply(&object(PLACEMENT_API, "Placement", PLACEMENT, json!({})))?;
    fleet::decide(client, NAMESPACE, PLACEMENT, &[DecisionGroup { name: String::new(), clusters }])
}

/// When all add-ons had been created and were complete.
pub fn install(client: &Client, subject: &Subject, clusters: usize, timeout: Duration) -> Result<Instant> {
    roll_out(client, subject, (1, clusters * ADDONS.len()), timeout, |addon| {
        for object in [template(addon), config(addon, "first"), definition(addon)] {
            client.create(&object)?;
        }
        Ok(())
    })
}

/// When all were complete with another config.
pub fn reconfigure(
    client: &Client,
    subject: &Subject,
    clusters: usize,
    timeout: Duration,
) -> Result<Instant> {
    roll_out(client, subject, (2, clusters * ADDONS.len()), timeout, |addon| {
        Ok(client.apply(&config(addon, "second")).map(drop)?)
    })
}

fn measure(
    client: &Client,
    subject: &mut Subject,
    meter: &mut Meter,
    settings: &Settings,
    timeout: Duration,
) -> Result<()> {
    subject.start()?;
    let start = meter.start("Install", Some(subject.id()?))?;
    meter.finish(start, subject.id()?, install(client, subject, settings.clusters, timeout)?)?;
    let start = meter.start("Config change", Some(subject.id()?))?;
    meter.finish(start, subject.id()?, reconfigure(client, subject, settings.clusters, timeout)?)?;
    meter.rest("At rest", subject, settings.quiet)?;
    meter.restart(subject, settings.quiet)
}

/// Calls `change` on each add-on, and returns when all report Completed, with `expected` works
/// answered at `generation`.
fn roll_out(
    client: &Client,
    subject: &Subject,
    (generation, expected): (u64, usize),
    timeout: Duration,
    change: impl Fn(&str) -> Result<()>,
) -> Result<Instant> {
    let works = Feed::open(client, &client.resource(WORK_API, "ManifestWork"), "")?;
    let addons = Feed::open(client, &client.resource(ADDON_API, "ClusterManagementAddOn"), "")?;
    ADDONS.into_iter().try_for_each(change)?;

    let (sender, receiver) = channel::<Value>();
    let (receiver, refused) = (Mutex::new(receiver), AtomicBool::new(false));
    let last_answer = scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some(work) = receiver.lock().ok().and_then(|receiver| receiver.recv().ok()) {
                    refused.fetch_or(AgentReport::Healthy.send(client, &work).is_err(), Ordering::Relaxed);
                }
            });
        }
        let (sender, mut answered) = (sender, HashSet::new());
        works.until(
            timeout,
            || subject.check(),
            |work| {
                if work["metadata"]["generation"] == generation
                    && answered.insert(work["metadata"]["uid"].to_string())
                {
                    let _ = sender.send(work.clone());
                }
                answered.len() == expected
            },
        )
    })
    .context("not every ManifestWork was written")?;
    ensure!(!refused.into_inner(), "the server refused the status of a ManifestWork");

    let mut completed = HashSet::new();
    let mut all_completed = |addon: &Value| {
        let name = addon["metadata"]["name"].to_string();
        if addon["status"]["installProgressions"][0]["conditions"][0]["reason"] == "Completed" {
            completed.insert(name);
        } else {
            completed.remove(&name);
        }
        completed.len() == ADDONS.len()
    };
    loop {
        let end = addons
            .until(timeout, || subject.check(), &mut all_completed)
            .context("not every add-on completed")?;
        // Right after a change, a status may still say Completed of the old config.
        if end >= last_answer {
            return Ok(end);
        }
    }
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec})
}

fn template(addon: &str) -> Value {
    let labels = json!({"app": addon});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "agent", "image": "agent:1"}]}});
    let manifests = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": addon, "namespace": NAMESPACE}, "data": {"value": "{{VALUE}}"}},
        object("apps/v1", "Deployment", addon, json!({"selector": {"matchLabels": labels}, "template": pod})),
    ]);
    let spec = json!({"addonName": addon, "agentSpec": {"workload": {"manifests": manifests}}});
    object(&format!("{GROUP}/v1alpha1"), "AddOnTemplate", addon, spec)
}

fn config(addon: &str, value: &str) -> Value {
    object(
        ADDON_API,
        "AddOnDeploymentConfig",
        addon,
        json!({"customizedVariables": [{"name": "VALUE", "value": value}]}),
    )
}

fn definition(addon: &str) -> Value {
    let spec = json!({
        "defaultConfigs": [
            {"group": GROUP, "resource": "addontemplates", "name": addon},
            {"group": GROUP, "resource": "addondeploymentconfigs", "namespace": NAMESPACE, "name": addon},
        ],
        "installStrategy": {"type": "Placements", "placements": [{"namespace": NAMESPACE, "name": PLACEMENT}]},
    });
    object(ADDON_API, "ClusterManagementAddOn", addon, spec)
}
