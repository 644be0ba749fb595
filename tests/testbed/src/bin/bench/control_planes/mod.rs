//! The control-planes workload: RKE2 control planes of three simulated Machines each.
//!
//! They all share one workload API server and one etcd of three members, and so the names of their Nodes.

pub mod nursery;
pub mod repairs;
mod steps;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use fleetwright_testbed::rke2::{Boot, Contract, SimCluster};
use fleetwright_testbed::{ControlPlane, Options};

use self::nursery::Nursery;
use self::repairs::Repairs;
use crate::feed::Feed;
use crate::meter::Meter;
use crate::report::{Growth, Report};
use crate::subject::{Contest, Subject};
use crate::{Common, procfs, seconds};

const CONTRACT: Contract = Contract::V1Beta2;
const NAMESPACE: &str = "fleet";
const NODES: [&str; 3] = ["server-0", "server-1", "server-2"];
const SETTLING: Duration = Duration::from_secs(5);

#[derive(Args)]
#[group(id = "control-planes-workload")]
pub struct Settings {
    /// How many control planes of three Machines
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "200")]
    control_planes: usize,
    /// How many of them come up at the same time
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "4")]
    at_once: usize,
    /// How many more then need all their keys at the same time
    #[arg(long, value_name = "COUNT", value_parser = count(), default_value = "20")]
    keyless: usize,
    /// How long to observe the subject at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    calm: Duration,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1000)
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    ensure!(
        common.upstream.is_none(),
        "the control-planes workload has no upstream side; leave out --upstream"
    );
    let prepare = &|| {
        eprintln!("Starting a hub");
        let hub = ControlPlane::start(&Options::default())?;
        hub.install_crds(&common.crds("resources"))?;
        nursery::prepare(&hub, common)?;
        Ok(hub)
    };
    let site = nursery::start_site()?;
    let workload = format!("{} control planes", settings.control_planes);
    let controller = "rke2-control-plane,rke2-bootstrap,managed-resource";
    Contest { workload, controller, upstream: None, prepare }.run(common, report, |hub, subject, meter| {
        subject.start()?;
        Trial {
            hub,
            nursery: Nursery::start(hub.client(), &site)?,
            subject,
            settings,
            timeout: common.timeout,
        }
        .run(meter)
    })
}

struct Trial<'a> {
    hub: &'a ControlPlane,
    nursery: Nursery<'a>,
    subject: &'a mut Subject,
    settings: &'a Settings,
    timeout: Duration,
}

impl Trial<'_> {
    fn run(self, meter: &mut Meter) -> Result<()> {
        let repairs = Repairs::prepare(self.hub, self.subject, self.timeout)?;
        let _clusters = self.create_all(meter)?;
        meter.rest("At rest", self.subject, self.settings.calm)?;
        meter.restart(self.subject, self.settings.calm)?;
        // These also show that the process which wrote nothing is at work.
        self.repair_alone(&repairs, meter)?;
        self.repair_beside_keys(&repairs, meter)
    }

    fn create_all(&self, meter: &mut Meter) -> Result<Vec<SimCluster>> {
        let (process, count) = (self.subject.id()?, self.settings.control_planes);
        self.settle();
        let before = procfs::resident_mebibytes(process)?;
        let start =
            meter.start(&format!("Create, {} at a time", self.settings.at_once.min(count)), Some(process))?;
        let clusters = self.nursery.raise(0..count, self.settings.at_once, self.subject, self.timeout)?;
        let end = Instant::now();
        self.settle();
        let growth = Growth::new(before, procfs::resident_mebibytes(process)?, count, "control plane");
        let row = meter.finish(start, process, end)?;
        row.growth = Some(growth);
        self.nursery.timeline.report(row)?;
        Ok(clusters)
    }

    fn repair_alone(&self, repairs: &Repairs, meter: &mut Meter) -> Result<()> {
        let process = self.subject.id()?;
        let start = meter.start("Repair an edited ConfigMap, median", Some(process))?;
        let samples = (0..5).map(|_| repairs.time_next(self.subject)).collect::<Result<_>>()?;
        meter.finish(start, process, Instant::now())?.set_samples(samples);
        Ok(())
    }

    fn repair_beside_keys(&self, repairs: &Repairs, meter: &mut Meter) -> Result<()> {
        const KEYS_EACH: usize = 5;
        let (client, process, count) = (self.hub.client(), self.subject.id()?, self.settings.keyless);
        let clusters: Vec<_> = (0..count)
            .map(|number| self.nursery.cluster(&format!("keyless-{number}")))
            .collect::<Result<_>>()?;
        clusters.iter().for_each(|cluster| cluster.set_boot(Boot::Held));
        let secrets = Feed::open(client, &client.resource("v1", "Secret").within(NAMESPACE), "")?;
        let phase = format!("The same while {} RSA keys are made", count * KEYS_EACH);
        let start = meter.start(&phase, Some(process))?;
        clusters.iter().for_each(SimCluster::release_infrastructure);

        let (subject, timeout) = (&*self.subject, self.timeout);
        let (samples, end) = std::thread::scope(|scope| {
            // The kubeconfig's key is the last.
            let keys = scope.spawn(move || {
                secrets.until_all(
                    count,
                    timeout,
                    || subject.check(),
                    |secret| {
                        secret["metadata"]["name"].as_str().is_some_and(|name| name.ends_with("-kubeconfig"))
                    },
                )
            });
            let mut samples = vec![repairs.time_next(subject)?];
            while !keys.is_finished() && repairs.has_next() {
                samples.push(repairs.time_next(subject)?);
            }
            anyhow::Ok((samples, keys.join().ok().context("the watch has panicked")??))
        })?;
        let row = meter.finish(start, process, end)?;
        row.figures.insert("ms until the last key", row.seconds * 1000.0);
        row.figures.insert("repairs", samples.len() as f64);
        row.set_samples(samples);
        Ok(())
    }

    fn settle(&self) {
        sleep(SETTLING.min(self.settings.calm));
    }
}
