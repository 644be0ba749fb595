//! What the subject is put through.

use std::collections::HashMap;
use std::ops::Range;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use fleetwright_testbed::{Access, Client, ControlPlane};
use serde_json::{Value, json};

use super::objects::{self, INSTANCE_TYPE, NODES};
use super::{LONE, Remotes, Settings};
use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::procfs;
use crate::report::Growth;
use crate::subject::{self, Subject};
use crate::workers::in_parallel;

const SYNCED: &str = "ManagedClusterInfoSynced";
const CHANGES: usize = 5;
const HEARTBEATS: usize = 3;
/// Between two changes, or two rounds of heartbeats.
const PAUSE: Duration = Duration::from_secs(1);
const SETTLING: Duration = Duration::from_secs(5);

struct Trial<'a> {
    hub: &'a Client,
    remotes: &'a Remotes,
    subject: &'a mut Subject,
    settings: &'a Settings,
    timeout: Duration,
    /// How many node changes there have been.
    changes: usize,
}

pub fn run(
    hub: &Client,
    remotes: &Remotes,
    subject: &mut Subject,
    meter: &mut Meter,
    settings: &Settings,
    timeout: Duration,
) -> Result<()> {
    let mut trial = Trial { hub, remotes, subject, settings, timeout, changes: 0 };
    trial.converge(meter)?;
    meter.rest("At rest", trial.subject, settings.observe)?;
    meter.restart(trial.subject, settings.observe)?;

    // Shows that the new process works, and keeps one-off costs out of the memory per cluster.
    trial.collect(LONE..LONE + 1, &remotes.lone)?;
    trial.collect_many(meter)?;
    trial.change_nodes(meter, "")?;
    trial.send_heartbeats(meter)?;
    meter.rest("At rest, collecting", trial.subject, 2 * settings.observe)?;

    trial.hang(meter)?;
    trial.change_nodes(meter, &format!(" while {} hang", settings.hanging))
}

impl Trial<'_> {
    fn converge(&mut self, meter: &mut Meter) -> Result<()> {
        let feeds = self.open_feeds()?;
        let start = meter.start("Converge", None)?;
        self.subject.start()?;
        let end = self.await_both(
            feeds,
            self.settings.managed_clusters,
            |info| has_condition(info, "ManagedClusterConditionAvailable", "True"),
            |cluster| {
                cluster["metadata"]["labels"]["openshiftVersion"].is_string()
                    && !cluster["status"]["capacity"]["core_worker"].is_null()
            },
        )?;
        meter.finish(start, self.subject.id()?, end).map(drop)
    }

    fn collect_many(&self, meter: &mut Meter) -> Result<()> {
        let (process, clusters) = (self.subject.id()?, self.settings.collected);
        let before = procfs::resident_mebibytes(process)?;
        let start = meter.start(&format!("Collect {clusters} clusters"), Some(process))?;
        let end = self.collect(self.settings.collected_numbers(), &self.remotes.shared)?;
        self.settle();
        let after = procfs::resident_mebibytes(process)?;
        meter.finish(start, process, end)?.growth = Some(Growth::new(before, after, clusters, "cluster"));
        Ok(())
    }

    /// When each cluster's Info listed the nodes of `remote`, and its labels named their cloud.
    fn collect(&self, numbers: Range<usize>, remote: &ControlPlane) -> Result<Instant> {
        let (feeds, count) = (self.open_feeds()?, numbers.len());
        self.create_secrets(numbers, &subject::access(remote)?)?;
        self.await_both(
            feeds,
            count,
            |info| {
                has_condition(info, SYNCED, "True") && listed_nodes(info).len() == NODES && names_cloud(info)
            },
            names_cloud,
        )
    }

    /// The lone cluster gives the subject's latency. A shared node costs a hub write for every collected
    /// cluster, so that figure is mostly the API server's.
    fn change_nodes(&mut self, meter: &mut Meter, circumstance: &str) -> Result<()> {
        let (process, clusters) = (self.subject.id()?, self.settings.collected);
        let phase = format!("Change a node of one cluster{circumstance}, median of {CHANGES}");
        let start = meter.start(&phase, Some(process))?;
        let mut samples = Vec::new();
        for _ in 0..CHANGES {
            sleep(PAUSE);
            samples.extend(self.time_change(&self.remotes.lone, 1)?);
        }
        meter.finish(start, process, Instant::now())?.set_samples(samples);

        let phase = format!("Change a node that {clusters} share{circumstance}, median (first to last)");
        let start = meter.start(&phase, Some(process))?;
        let samples = self.time_change(&self.remotes.shared, clusters)?;
        meter.finish(start, process, Instant::now())?.set_samples(samples);
        Ok(())
    }

    /// For each of `clusters`, the seconds from sending a node's new label until its Info showed it.
    fn time_change(&mut self, remote: &ControlPlane, clusters: usize) -> Result<Vec<f64>> {
        self.changes += 1;
        let (node, value) = (objects::node_name(NODES - 1), format!("type-{}", self.changes));
        let feed = Feed::open(self.hub, &objects::infos(self.hub), "")?;
        let sent = Instant::now();
        objects::nodes(remote.client())
            .patch(&node, &json!({"metadata": {"labels": {INSTANCE_TYPE: value}}}))?;
        let shows_it =
            |info: &Value| listed_nodes(info).iter().any(|node| node["labels"][INSTANCE_TYPE] == value);
        let mut shown = HashMap::new();
        while shown.len() < clusters {
            let mut name = String::new();
            let is_shown = |info: &Value| {
                name = info["metadata"]["name"].to_string();
                shows_it(info)
            };
            let time = (feed.until(self.timeout, || self.subject.check(), is_shown))
                .with_context(|| format!("only {} of {clusters} Infos showed a node change", shown.len()))?;
            shown.entry(name).or_insert(time.duration_since(sent).as_secs_f64());
        }
        Ok(shown.into_values().collect())
    }

    fn send_heartbeats(&self, meter: &mut Meter) -> Result<()> {
        let phase = format!("{HEARTBEATS} heartbeats of every node");
        let start = meter.start(&phase, Some(self.subject.id()?))?;
        for minute in 1..=HEARTBEATS {
            for remote in [&self.remotes.lone, &self.remotes.shared] {
                let nodes = objects::nodes(remote.client());
                for node in 0..NODES {
                    nodes.patch_status(&objects::node_name(node), &objects::heartbeat(minute))?;
                }
            }
            sleep(PAUSE);
        }
        self.settle();
        self.subject.check()?;
        meter.finish(start, self.subject.id()?, Instant::now()).map(drop)
    }

    /// Ends when each hanging cluster has timed out once. The subject keeps trying them.
    fn hang(&self, meter: &mut Meter) -> Result<()> {
        let clusters = self.settings.hanging;
        let access = subject::access(&self.remotes.shared)?.via(self.remotes.frozen.address());
        let feed = Feed::open(self.hub, &objects::infos(self.hub), "")?;
        let start = meter.start(&format!("Report {clusters} hanging clusters"), Some(self.subject.id()?))?;
        self.create_secrets(self.settings.hanging_numbers(), &access)?;
        let end = feed
            .until_all(
                clusters,
                self.timeout,
                || self.subject.check(),
                |info| has_condition(info, SYNCED, "False"),
            )
            .context("not every hanging cluster was reported")?;
        meter.finish(start, self.subject.id()?, end).map(drop)
    }

    fn create_secrets(&self, numbers: Range<usize>, access: &Access) -> Result<()> {
        let create =
            |index| Ok(self.hub.create(&objects::kubeconfig_secret(numbers.start + index, access))?);
        in_parallel(numbers.len(), create).map(drop)
    }

    fn settle(&self) {
        sleep(SETTLING.min(self.settings.observe));
    }

    fn open_feeds(&self) -> Result<(Feed, Feed)> {
        let open = |kind| Feed::open(self.hub, &kind, "");
        Ok((open(objects::infos(self.hub))?, open(objects::managed_clusters(self.hub))?))
    }

    /// When `count` Infos and as many ManagedClusters were done.
    fn await_both(
        &self,
        (infos, clusters): (Feed, Feed),
        count: usize,
        info_is_done: fn(&Value) -> bool,
        cluster_is_done: fn(&Value) -> bool,
    ) -> Result<Instant> {
        let wait =
            |feed: Feed, is_done| feed.until_all(count, self.timeout, || self.subject.check(), is_done);
        // Side by side, or one feed would pile up in memory.
        scope(|scope| {
            let clusters = scope.spawn(|| wait(clusters, cluster_is_done));
            let infos = wait(infos, info_is_done).context("not every Info was filled")?;
            let clusters = clusters.join().map_err(|_| anyhow!("a worker panicked"))?;
            Ok(infos.max(clusters.context("not every ManagedCluster was updated")?))
        })
    }
}

fn names_cloud(object: &Value) -> bool {
    object["metadata"]["labels"]["cloud"] == "Amazon"
}

fn listed_nodes(info: &Value) -> &[Value] {
    info["status"]["nodeList"].as_array().map_or(&[], Vec::as_slice)
}
