//! The providers workload: a core and smaller providers, downloaded from a web server on loopback.

mod releases;

use std::ops::Range;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use fleetwright_testbed::{Client, ControlPlane, Options, Resource};
use serde_json::{Value, json};

use self::releases::Release;
pub use self::releases::Site;
use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::report::{Growth, Report, Row};
use crate::subject::{Contest, Subject};
use crate::{Common, existing, procfs, seconds};

pub const API: &str = "turtles-capi.cattle.io/v1alpha1";
const INSTALLED: &str = "ProviderInstalled";
const CORE: usize = 0;
const SETTLING: Duration = Duration::from_secs(5);

#[derive(Args)]
#[group(id = "providers-workload")]
pub struct Settings {
    /// A core provider's metadata.yaml and components.yaml[.gz] [default: a generated one of 1.1 MiB]
    #[arg(long, value_name = "DIR", value_parser = existing)]
    release: Option<PathBuf>,
    /// How many providers: the core, and generated ones of 300 KiB
    #[arg(long, value_name = "COUNT", value_parser = count(2), default_value = "10")]
    providers: usize,
    /// How often the core's release is rendered
    #[arg(long, value_name = "COUNT", value_parser = count(1), default_value = "20")]
    renders: usize,
    /// How long to observe the subject at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "20")]
    idle: Duration,
}

fn count(least: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=1000)
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    ensure!(common.upstream.is_none(), "the providers workload has no upstream side; leave out --upstream");
    let core = settings.release.as_deref().map_or_else(generated_core, Release::read)?;
    let workload = format!("{} providers, a core of {} KiB", settings.providers, core.components.len() >> 10);
    let site = publish(core, settings.providers)?;
    let prepare = &|| {
        eprintln!("Starting a control plane");
        let hub = ControlPlane::start(&Options::default())?;
        hub.install_crds(&common.crds("turtles-capi"))?;
        (0..settings.providers).try_for_each(|number| hub.create_namespace(&name(number)))?;
        Ok(hub)
    };
    Contest { workload, controller: "capi-provider", upstream: None, prepare }.run(
        common,
        report,
        |hub, subject, meter| {
            Trial { hub, site: &site, subject, settings, timeout: common.timeout }.run(meter)
        },
    )
}

/// Of a provider, and of its namespace.
pub fn name(number: usize) -> String {
    format!("provider-{number}")
}

pub fn generated_core() -> Result<Release> {
    Release::generate(&name(CORE), 1110)
}

pub fn publish(core: Release, providers: usize) -> Result<Site> {
    let others = (CORE + 1..providers).map(|number| Release::generate(&name(number), 290));
    Site::start([Ok(core)].into_iter().chain(others).collect::<Result<_>>()?)
}

/// The core first, as the others wait for it.
pub fn install(
    client: &Client,
    site: &Site,
    subject: &Subject,
    providers: usize,
    timeout: Duration,
) -> Result<Instant> {
    install_some(client, site, subject, CORE..CORE + 1, timeout)?;
    install_some(client, site, subject, CORE + 1..providers, timeout)
}

/// When all were Ready. The driver stands in for their pods.
fn install_some(
    client: &Client,
    site: &Site,
    subject: &Subject,
    numbers: Range<usize>,
    timeout: Duration,
) -> Result<Instant> {
    let feed = Feed::open(client, &client.resource(API, "CAPIProvider"), "")?;
    for number in numbers.clone() {
        let mut spec = json!({"type": "infrastructure", "fetchConfig": {"url": site.url(number)}});
        if number == CORE {
            (spec["type"], spec["name"]) = ("core".into(), "cluster-api".into());
        }
        let metadata = json!({"namespace": name(number), "name": name(number)});
        client.create(
            &json!({"apiVersion": API, "kind": "CAPIProvider", "metadata": metadata, "spec": spec}),
        )?;
    }
    let await_all = |condition| {
        let is_done = |provider: &Value| {
            numbers.clone().any(|number| provider["metadata"]["name"] == name(number))
                && has_condition(provider, condition, "True")
        };
        (feed.until_all(numbers.len(), timeout, || subject.check(), is_done))
            .with_context(|| format!("not every provider has {condition}"))
    };
    await_all(INSTALLED)?;
    let available = json!({"conditions": [{"type": "Available", "status": "True", "reason": "Benchmark"}]});
    for number in numbers.clone() {
        let deployments = client.resource("apps/v1", "Deployment").within(&name(number));
        for deployment in deployments.list()? {
            deployments
                .patch_status(deployment["metadata"]["name"].as_str().unwrap_or_default(), &available)?;
        }
    }
    await_all("Ready")
}

struct Trial<'a> {
    hub: &'a ControlPlane,
    site: &'a Site,
    subject: &'a mut Subject,
    settings: &'a Settings,
    timeout: Duration,
}

impl Trial<'_> {
    fn run(self, meter: &mut Meter) -> Result<()> {
        self.subject.start()?;
        self.install_all(meter)?;
        self.render(meter)?;
        meter.rest("At rest", self.subject, self.settings.idle)?;
        self.count_downloads(meter.last_row()?);
        meter.restart(self.subject, self.settings.idle)?;
        self.count_downloads(meter.last_row()?);
        // A process that does nothing would also write nothing.
        self.fail_render(self.settings.renders).map(drop)
    }

    fn install_all(&self, meter: &mut Meter) -> Result<()> {
        let (process, providers) = (self.subject.id()?, self.settings.providers);
        self.settle();
        let before = procfs::resident_mebibytes(process)?;
        let start = meter.start(&format!("Install {providers} providers"), Some(process))?;
        let end = install(self.hub.client(), self.site, self.subject, providers, self.timeout)?;
        self.settle();
        let after = procfs::resident_mebibytes(process)?;
        let row = meter.finish(start, process, end)?;
        row.growth = Some(Growth::new(before, after, providers, "provider"));
        self.count_downloads(row);
        Ok(())
    }

    fn render(&self, meter: &mut Meter) -> Result<()> {
        let (process, renders) = (self.subject.id()?, self.settings.renders);
        let start = meter.start(&format!("Render the core {renders} times, median"), Some(process))?;
        let samples = (0..renders).map(|round| self.fail_render(round)).collect::<Result<_>>()?;
        let row = meter.finish(start, process, Instant::now())?;
        row.set_samples(samples);
        row.figures.insert("ms of CPU each", row.cpu_seconds.subject * 1000.0 / renders as f64);

        self.patch_core(&Value::Null, "ProviderInstalled")?;
        self.settle();
        Ok(())
    }

    /// A patch that matches nothing ends the pass once the release is read, unpacked, filled in, parsed
    /// and customised. Images and certificates come later.
    fn fail_render(&self, round: usize) -> Result<f64> {
        let patches = json!([{"patch": "{\"data\": {}}", "target": {"name": format!("absent-{round}")}}]);
        self.patch_core(&patches, "ComponentsPatchError")
    }

    /// The seconds until the core's status answered with `reason`.
    fn patch_core(&self, patches: &Value, reason: &str) -> Result<f64> {
        let (feed, sent) = (self.open_feed()?, Instant::now());
        let patch = json!({"spec": {"patches": patches}});
        let edited = self.providers().within(&name(CORE)).patch(&name(CORE), &patch)?;
        let is_answer = |provider: &Value| {
            let mut conditions = provider["status"]["conditions"].as_array().into_iter().flatten();
            provider["metadata"]["uid"] == edited["metadata"]["uid"]
                && provider["status"]["observedGeneration"] == edited["metadata"]["generation"]
                && conditions.any(|it| it["type"] == INSTALLED && it["reason"] == reason)
        };
        let answered = (feed.until(self.timeout, || self.subject.check(), is_answer))
            .with_context(|| format!("the core did not report {reason}"))?;
        Ok(answered.duration_since(sent).as_secs_f64())
    }

    fn count_downloads(&self, row: &mut Row) {
        row.figures.insert("files downloaded", self.site.take_requests() as f64);
    }

    fn providers(&self) -> Resource {
        self.hub.client().resource(API, "CAPIProvider")
    }

    fn open_feed(&self) -> Result<Feed> {
        Feed::open(self.hub.client(), &self.providers(), "")
    }

    fn settle(&self) {
        sleep(SETTLING.min(self.settings.idle));
    }
}
