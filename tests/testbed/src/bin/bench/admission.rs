//! The admission workload: pods that each of the four pod webhooks changes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use fleetwright_testbed::{Client, ControlPlane, Options, PATIENCE, wait_until};
use serde_json::{Value, json};

use crate::Common;
use crate::bundles::upstream;
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{Contest, Subject};

const JSON: &str = "application/json";
const ADMISSION_API: &str = "admissionregistration.k8s.io/v1";
const CONFIGURATION: &str = "MutatingWebhookConfiguration";
const HOST: &str = "api.example.com";
const CONTROLLERS: &str =
    "projected-token-mount,seccomp-profile,kubernetes-service-host,pod-topology-spread-constraints";
/// The path of each webhook, and a text that only it adds to a pod's spec.
const WEBHOOKS: [(&str, &str); 4] = [
    ("mount-projected-service-account-token", "kube-api-access-gardener"),
    ("seccomp-profile", "RuntimeDefault"),
    ("kubernetes-service-host", HOST),
    ("pod-topology-spread-constraints", "pod-template-hash"),
];
const SERVED: &str = "served";
/// No webhook is called for this namespace.
const EXEMPT: &str = "exempt";
const EXEMPTIONS: [(&str, &str); 2] = [
    ("gardener.cloud/purpose", "kube-system"),
    ("apiserver-proxy.networking.gardener.cloud/inject", "disable"),
];

#[derive(Args)]
#[group(id = "admission")]
pub struct Settings {
    /// How many pods each phase admits, after a tenth as many to warm up
    #[arg(long, value_name = "COUNT", default_value = "5000")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=1_000_000))]
    pods: usize,
    /// How many are under way at once
    #[arg(long, value_name = "COUNT", default_value = "4")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=100))]
    callers: usize,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    let mut common = common.clone();
    common.fleetwright_flags.insert(0, format!("--kubernetes-service-host-host={HOST}"));
    let contest = Contest {
        workload: format!("{} pods, {} at once", settings.pods, settings.callers),
        controller: CONTROLLERS,
        upstream: Some(their_subject),
        prepare: &|| prepare(&common),
    };
    contest.run(&common, report, |plane, subject, meter| measure(plane, subject, meter, settings))
}

fn prepare(common: &Common) -> Result<ControlPlane> {
    eprintln!("Starting a control plane");
    let plane = ControlPlane::start(&Options::default())?;
    // Upstream does not start without it.
    plane.install_crds(&common.crds("resources"))?;
    for (name, labels) in [(SERVED, json!({})), (EXEMPT, Value::from_iter(EXEMPTIONS))] {
        let namespace = json!({"metadata": {"name": name, "labels": labels}});
        plane.client().resource("v1", "Namespace").create(&namespace)?;
        let account = json!({"metadata": {"name": "web"}, "automountServiceAccountToken": false});
        plane.client().resource("v1", "ServiceAccount").within(name).create(&account)?;
    }
    Ok(plane)
}

/// It leaves its registration to whoever installs it.
fn their_subject(plane: &ControlPlane, common: &Common) -> Result<Subject> {
    let on = json!({"enabled": true});
    let webhooks = json!({
        "projectedTokenMount": on,
        "seccompProfile": on,
        "kubernetesServiceHost": {"enabled": true, "host": HOST},
        "podTopologySpreadConstraints": on,
    });
    let subject = upstream::configured(plane, common, |config| config["webhooks"] = webhooks)?;
    let exempt = EXEMPTIONS.map(|(key, value)| json!({"key": key, "operator": "NotIn", "values": [value]}));
    let entries = WEBHOOKS.map(|(path, _)| {
        json!({
            "name": format!("{path}.resources.gardener.cloud"),
            "clientConfig": {
                "url": format!("https://{}/webhooks/{path}", subject.webhook_address()),
                "caBundle": BASE64_STANDARD.encode(plane.authority().pem()),
            },
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
            "namespaceSelector": {"matchExpressions": exempt},
            "matchPolicy": "Exact",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        })
    });
    let configuration = json!({"metadata": {"name": "upstream"}, "webhooks": entries});
    plane.client().resource(ADMISSION_API, CONFIGURATION).create(&configuration)?;
    Ok(subject)
}

fn pod() -> Value {
    let container = |name: &str| {
        let env = (0..8).map(|index| json!({"name": format!("SETTING_{index}"), "value": "x".repeat(30)}));
        json!({
            "name": name,
            "image": "example.com/app:1",
            "env": Value::from_iter(env),
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
            "volumeMounts": [{"name": "settings", "mountPath": "/etc/app"}],
        })
    };
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "labels": {"app": "web", "pod-template-hash": "5d4f8c"}},
        "spec": {
            "serviceAccountName": "web",
            "initContainers": [container("prepare")],
            "containers": [container("main"), container("sidecar")],
            "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
            "topologySpreadConstraints": [{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": {"app": "web"}},
            }],
        },
    })
}

fn measure(
    plane: &ControlPlane,
    subject: &mut Subject,
    meter: &mut Meter,
    settings: &Settings,
) -> Result<()> {
    subject.start()?;
    let pod = pod();
    let admit = |namespace: &str, changes: usize| -> Result<(f64, Value)> {
        let (path, start) = (format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), Instant::now());
        let admitted = plane.client().request("POST", &path, JSON, &pod)?;
        let (seconds, spec) = (start.elapsed().as_secs_f64(), admitted["spec"].to_string());
        let made = WEBHOOKS.iter().filter(|(_, mark)| spec.contains(mark)).count();
        ensure!(made == changes, "{made} webhooks changed the pod, not {changes}");
        Ok((seconds, admitted))
    };
    wait_until("the webhooks are called", PATIENCE, || admit(SERVED, WEBHOOKS.len()))?;

    let (caller, review) = (caller(plane, subject)?, review(admit(EXEMPT, 0)?.1));
    let ask_each = || {
        let start = Instant::now();
        for (path, _) in WEBHOOKS {
            let answer = caller.request("POST", &format!("/webhooks/{path}"), JSON, &review)?;
            ensure!(answer["response"]["patch"].is_string(), "{path} sent no patch: {answer}");
        }
        Ok(start.elapsed().as_secs_f64())
    };
    let phases: [(&str, &Job); 3] = [
        ("The four webhooks alone", &ask_each),
        ("Through the API server", &|| Ok(admit(SERVED, WEBHOOKS.len())?.0)),
        ("The API server alone", &|| Ok(admit(EXEMPT, 0)?.0)),
    ];
    for (phase, job) in phases {
        sample(settings.pods / 10, settings.callers, job)?;
        let start = meter.start(phase, Some(subject.id()?))?;
        let samples = sample(settings.pods, settings.callers, job)?;
        let row = meter.finish(start, subject.id()?, Instant::now())?;
        for (unit, percent) in [("µs at p50", 50), ("µs at p90", 90), ("µs at p99", 99)] {
            row.figures.insert(unit, samples[(samples.len() * percent).div_ceil(100) - 1] * 1e6);
        }
    }
    Ok(())
}

/// A client of the subject's webhook server, which trusts what the API server trusts.
pub fn caller(plane: &ControlPlane, subject: &Subject) -> Result<Client> {
    let configurations = Value::from(plane.client().resource(ADMISSION_API, CONFIGURATION).list()?);
    let bundle = configurations[0]["webhooks"][0]["clientConfig"]["caBundle"].as_str();
    let authority = String::from_utf8(BASE64_STANDARD.decode(bundle.context("no webhook has a CA")?)?)?;
    plane.user("caller", None)?.via(subject.webhook_address()).trusting(authority).client()
}

/// `pod` has the API server's defaults, as it would in a real review.
fn review(mut pod: Value) -> Value {
    pod["metadata"]["namespace"] = json!(SERVED);
    let request = json!({
        "uid": "0",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": SERVED,
        "name": "web",
        "operation": "CREATE",
        "object": pod,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// Admits one pod, and gives the seconds that it took.
type Job<'a> = dyn Fn() -> Result<f64> + Sync + 'a;

/// The results of `count` jobs, in ascending order.
fn sample(count: usize, callers: usize, job: &Job) -> Result<Vec<f64>> {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::from_fn(|| (next.fetch_add(1, Ordering::Relaxed) < count).then(job))
            .collect::<Result<Vec<_>>>()
    };
    std::thread::scope(|scope| {
        let mut samples = Vec::new();
        for caller in Vec::from_iter((0..callers).map(|_| scope.spawn(work))) {
            samples.extend(caller.join().map_err(|_| anyhow!("a caller panicked"))??);
        }
        samples.sort_by(f64::total_cmp);
        Ok(samples)
    })
}
