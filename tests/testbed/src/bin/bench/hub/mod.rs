//! The hub workload: all that the other workloads give to the default controllers, in one process.

mod churn;
mod neighbours;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use fleetwright_testbed::rke2::Site;
use fleetwright_testbed::{ControlPlane, Options, fleet, wait_until};

use self::churn::Churn;
use self::neighbours::Neighbours;
use crate::bundles::objects as bundle;
use crate::cluster_info::objects as cluster;
use crate::control_planes::nursery::{self, Nursery};
use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{Contest, Subject};
use crate::workers::in_parallel;
use crate::{Common, addons, bundles, cluster_info, providers, seconds};

const CONVERSIONS: &str = "fleetwright_conversions_total";

#[derive(Args)]
#[group(id = "hub-workload")]
pub struct Settings {
    /// The share, in thousandths, of 3,500 clusters, 1,000 bundles, 200 control planes and 10 providers
    #[arg(long, value_name = "PERMILLE", default_value = "1000")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=5000))]
    size: usize,
    /// How long to observe the subject at rest
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "120")]
    pause: Duration,
    /// How long to go on replacing clusters, bundles and control planes with new ones
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "0")]
    churn: Duration,
}

#[derive(Clone, Copy)]
struct Size {
    clusters: usize,
    bundles: usize,
    control_planes: usize,
    providers: usize,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    ensure!(common.upstream.is_none(), "the hub workload has no upstream side; leave out --upstream");
    let share = |whole: usize| (whole * settings.size).div_ceil(1000);
    let size = Size {
        clusters: share(3500),
        bundles: share(1000),
        control_planes: share(200),
        providers: share(10).max(2),
    };
    let Size { clusters, bundles, control_planes, providers } = size;

    let empty = Contest {
        workload: "an empty hub".into(),
        controller: "*",
        upstream: None,
        prepare: &|| start_hub(common),
    };
    empty.run(&Common { floor: false, ..common.clone() }, report, |_, subject, meter| {
        subject.start()?;
        subject.await_leading()?;
        meter.rest("At rest", subject, settings.pause / 4)
    })?;

    let workload = format!(
        "{clusters} clusters, {bundles} bundles, {control_planes} control planes, {providers} providers"
    );
    let (site, releases) =
        (nursery::start_site()?, providers::publish(providers::generated_core()?, providers)?);
    let contest = Contest { workload, controller: "*", upstream: None, prepare: &|| prepare(common, size) };
    contest.run(common, report, |hub, subject, meter| {
        Trial { hub, subject, size, settings, timeout: common.timeout }.run(&site, &releases, meter)
    })
}

fn start_hub(common: &Common) -> Result<ControlPlane> {
    eprintln!("Starting a hub");
    let hub = ControlPlane::start(&Options::default())?;
    for family in ["addon", "internal", "resources", "turtles-capi"] {
        hub.install_crds(&common.crds(family))?;
    }
    fleet::install_fleet_crds(&hub, None)?;
    nursery::prepare(&hub, common)?;
    Ok(hub)
}

fn prepare(common: &Common, size: Size) -> Result<ControlPlane> {
    let hub = start_hub(common)?;
    in_parallel(size.clusters, |number| cluster_info::create_cluster(&hub, number))?;
    addons::place(hub.client(), (0..size.clusters).map(cluster::cluster_name).collect())?;
    bundles::create(&hub, size.bundles)?;
    (0..size.providers).try_for_each(|number| hub.create_namespace(&providers::name(number)))?;
    Ok(hub)
}

struct Trial<'a> {
    hub: &'a ControlPlane,
    subject: &'a mut Subject,
    size: Size,
    settings: &'a Settings,
    timeout: Duration,
}

impl Trial<'_> {
    fn run(mut self, site: &Site, releases: &providers::Site, meter: &mut Meter) -> Result<()> {
        let (client, size, timeout) = (self.hub.client(), self.size, self.timeout);
        self.converge(meter)?;
        self.phase(meter, "Install the providers", |subject| {
            providers::install(client, releases, subject, size.providers, timeout)
        })?;
        let (nursery, mut control_planes) = (Nursery::start(client, site)?, Vec::new());
        self.phase(meter, "Create the control planes", |subject| {
            control_planes = nursery.raise(0..size.control_planes, 4, subject, timeout)?;
            Ok(Instant::now())
        })?;
        self.phase(meter, "Install the add-ons", |subject| {
            addons::install(client, subject, size.clusters, timeout)
        })?;

        let neighbours = Neighbours::prepare(self.hub, self.subject, timeout)?;
        let mut figures = Vec::new();
        self.phase(meter, "Change every add-on's config", |subject| {
            let end;
            (end, figures) = neighbours
                .during(subject, || addons::reconfigure(client, subject, size.clusters, timeout))?;
            Ok(end)
        })?;
        meter.last_row()?.figures.extend(figures);

        self.await_conversions(meter, "The API server's conversions end")?;
        self.rest(meter, "At rest", self.settings.pause)?;
        self.restart(meter)?;
        if !self.settings.churn.is_zero() {
            let floors = meter.floors.take();
            let mut churn = Churn::start(self.hub, &nursery, &mut control_planes, size, timeout)?;
            churn.run(self.subject, meter, self.settings.churn)?;
            meter.rest("After the churn", self.subject, self.settings.pause / 4)?;
            meter.floors = floors;
        }
        // A process that does nothing would also write nothing.
        neighbours.assert_at_work(self.subject)
    }

    fn phase(
        &self,
        meter: &mut Meter,
        name: &str,
        work: impl FnOnce(&Subject) -> Result<Instant>,
    ) -> Result<()> {
        let start = meter.start(name, Some(self.subject.id()?))?;
        let end = work(self.subject)?;
        self.subject.await_idle(self.timeout)?;
        meter.finish(start, self.subject.id()?, end).map(drop)
    }

    fn converge(&mut self, meter: &mut Meter) -> Result<()> {
        let (client, Size { clusters, bundles, .. }) = (self.hub.client(), self.size);
        let bundle_feed = Feed::open(client, &bundle::managed_resources(client), "")?;
        let cluster_feed = Feed::open(client, &cluster::managed_clusters(client), "")?;
        let start = meter.start("Apply the bundles and inventory the clusters", None)?;
        self.subject.start()?;
        let check = || self.subject.check();
        bundle_feed
            .until_all(bundles, self.timeout, check, |it| has_condition(it, "ResourcesApplied", "True"))?;
        cluster_feed.until_all(clusters, self.timeout, check, |it| {
            !it["status"]["capacity"]["core_worker"].is_null()
        })?;
        self.subject.await_idle(self.timeout)?;
        meter.finish(start, self.subject.id()?, Instant::now())?;

        self.phase(meter, "The bundles turn healthy", |subject| {
            let (deployments, available) =
                (client.resource("apps/v1", "Deployment").within(bundle::TARGET), bundle::available_status());
            in_parallel(bundles, |number| {
                Ok(deployments.patch_status(&bundle::name(number), &available).map(drop)?)
            })?;
            bundle_feed.until_all(
                bundles,
                self.timeout,
                || subject.check(),
                |it| has_condition(it, "ResourcesHealthy", "True"),
            )
        })
    }

    /// Every few minutes the API server compares its caches with etcd, and converts every add-on for that.
    fn rest(&self, meter: &mut Meter, phase: &str, window: Duration) -> Result<()> {
        let before = self.subject.metric(CONVERSIONS)?;
        meter.rest(phase, self.subject, window)?;
        meter.last_row()?.figures.insert("conversions", self.subject.metric(CONVERSIONS)? - before);
        Ok(())
    }

    /// For its cache of the add-ons' older version, the API server converts one change at a time, and falls behind.
    fn await_conversions(&self, meter: &mut Meter, phase: &str) -> Result<()> {
        let count = || self.subject.metric(CONVERSIONS);
        let (start, began, first) = (meter.start(phase, Some(self.subject.id()?))?, Instant::now(), count()?);
        let (mut last, mut end) = (first, began);
        while end.elapsed() < self.settings.pause / 16 {
            ensure!(began.elapsed() < self.timeout, "the API server goes on converting");
            sleep(Duration::from_millis(500));
            if std::mem::replace(&mut last, count()?) != last {
                end = Instant::now();
            }
        }
        meter.finish(start, self.subject.id()?, end)?.figures.insert("conversions", last - first);
        Ok(())
    }

    fn restart(&mut self, meter: &mut Meter) -> Result<()> {
        self.subject.stop()?;
        let (start, began) =
            (meter.start("Restart, until every object has had its pass", None)?, Instant::now());
        self.subject.start()?;
        let ready = began.elapsed();
        wait_until("it holds the Lease", self.timeout, || {
            self.subject.metric("leader_election_master_status").is_ok_and(|held| held > 0.0)
        })?;
        let leading = began.elapsed();
        self.subject.await_leading()?;
        let running = began.elapsed();
        self.subject.await_idle(self.timeout)?;
        let row = meter.finish(start, self.subject.id()?, Instant::now())?;
        row.figures.insert("ms until it is ready", ready.as_secs_f64() * 1000.0);
        row.figures.insert("ms until it holds the Lease", leading.as_secs_f64() * 1000.0);
        row.figures
            .insert("ms until every controller runs, with full caches", running.as_secs_f64() * 1000.0);
        self.await_conversions(meter, "The conversions that the restart has caused end")?;
        self.rest(meter, "At rest after the restart", self.settings.pause / 2)
    }
}
