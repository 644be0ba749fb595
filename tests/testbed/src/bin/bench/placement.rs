//! The placement workload: a fleet and three Placements that exist before the start.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use fleetwright_testbed::fleet::{CLUSTER_API, PLACEMENT_API};
use fleetwright_testbed::{Client, ControlPlane, Options, Resource};
use serde_json::{Value, json};

use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::report::Report;
use crate::subject::{Contest, Subject};
use crate::workers::in_parallel;
use crate::{Common, seconds};

const SET_API: &str = "cluster.open-cluster-management.io/v1beta2";
const NAMESPACE: &str = "default";
const REGIONS: usize = 4;
const FEW: usize = 3;

#[derive(Args)]
#[group(id = "placement")]
pub struct Settings {
    /// How many ManagedClusters
    #[arg(long, value_name = "COUNT", default_value = "3500")]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(8..=50_000))]
    placed_clusters: usize,
    /// How long to observe the subject at rest, and after a restart
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "15")]
    settled: Duration,
}

pub fn run(common: &Common, settings: &Settings, report: &mut Report) -> Result<()> {
    let contest = Contest {
        workload: format!("3 Placements over {} clusters", settings.placed_clusters),
        controller: "placement",
        upstream: None,
        prepare: &|| prepare(common, settings.placed_clusters),
    };
    contest.run(common, report, |plane, subject, meter| {
        Driver { client: plane.client(), count: settings.placed_clusters, timeout: common.timeout }.measure(
            subject,
            meter,
            settings.settled,
        )
    })
}

fn prepare(common: &Common, count: usize) -> Result<ControlPlane> {
    eprintln!("Starting a control plane with {count} clusters");
    let plane = ControlPlane::start(&Options::default())?;
    plane.install_crds(&common.crds("cluster"))?;
    let client = plane.client();
    in_parallel(count, |number| {
        client.create(&cluster(number))?;
        Ok(client
            .resource(CLUSTER_API, "ManagedCluster")
            .patch_status(&name(number), &status(number))
            .map(drop)?)
    })
    .context("cannot create the clusters")?;

    let all = json!({"clusterSelector": {"selectorType": "LabelSelector", "labelSelector": {}}});
    let by_claim = json!({"matchExpressions": [{"key": "region", "operator": "In", "values": ["region-0"]}]});
    for object in [
        object(SET_API, "ManagedClusterSet", "global", all),
        object(SET_API, "ManagedClusterSetBinding", "global", json!({"clusterSet": "global"})),
        everywhere("all"),
        placement(
            "region",
            json!({"predicates": [{"requiredClusterSelector": {"claimSelector": by_claim}}]}),
        ),
        placement("few", json!({"numberOfClusters": FEW})),
    ] {
        client.create(&object)?;
    }
    Ok(plane)
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn placement(name: &str, spec: Value) -> Value {
    object(PLACEMENT_API, "Placement", name, spec)
}

/// Selects each cluster that is in production, with a group of canaries.
fn everywhere(name: &str) -> Value {
    let labelled = |key: &str, value| json!({"labelSelector": {"matchLabels": {key: value}}});
    let canary = json!({"groupName": "canary", "groupClusterSelector": labelled("canary", "true")});
    let predicate = json!({"requiredClusterSelector": labelled("environment", "production")});
    placement(
        name,
        json!({"predicates": [predicate], "decisionStrategy": {"groupStrategy": {"decisionGroups": [canary]}}}),
    )
}

fn name(number: usize) -> String {
    format!("cluster-{number:05}")
}

fn cluster(number: usize) -> Value {
    let mut cluster = object(CLUSTER_API, "ManagedCluster", &name(number), json!({"hubAcceptsClient": true}));
    cluster["metadata"]["labels"] = json!({
        "name": name(number),
        "environment": "production",
        "canary": number.is_multiple_of(100).to_string(),
        "cloud": "Amazon",
        "vendor": "RKE2",
    });
    cluster
}

fn status(number: usize) -> Value {
    let claim = |name, value: String| json!({"name": name, "value": value});
    let room = json!({"cpu": "48", "memory": "196608Mi", "pods": "660"});
    json!({
        "clusterClaims": [claim("id.k8s.io", name(number)), claim("region", format!("region-{}", number % REGIONS))],
        "capacity": room,
        "allocatable": room,
        "version": {"kubernetes": "v1.34.3"},
        "conditions": conditions("It answers"),
    })
}

fn conditions(message: &str) -> Value {
    let kinds = ["HubAcceptedManagedCluster", "ManagedClusterJoined", "ManagedClusterConditionAvailable"];
    let since = "2026-01-01T00:00:00Z";
    let condition = |kind| json!({"type": kind, "status": "True", "reason": "Fine", "message": message, "lastTransitionTime": since});
    Value::from_iter(kinds.map(condition))
}

struct Driver<'a> {
    client: &'a Client,
    count: usize,
    timeout: Duration,
}

impl Driver<'_> {
    fn measure(&self, subject: &mut Subject, meter: &mut Meter, window: Duration) -> Result<()> {
        let (count, clusters) = (self.count, self.client.resource(CLUSTER_API, "ManagedCluster"));
        let feed = Feed::open(self.client, &self.kind("Placement"), "")?;
        let start = meter.start("From the start to settled decisions", None)?;
        subject.start()?;
        let is_satisfied = |it: &Value| has_condition(it, "PlacementSatisfied", "True");
        let end = feed.until_all(3, self.timeout, || subject.check(), is_satisfied)?;
        meter.finish(start, subject.id()?, end)?;
        for (placement, expected) in [("all", count), ("region", count.div_ceil(REGIONS)), ("few", FEW)] {
            self.check(placement, expected)?;
        }
        meter.rest("At rest", subject, window)?;

        // Each later name moves up by one, so this rewrites every decision but the canaries'.
        let label =
            |value: &str| clusters.patch(&name(1), &json!({"metadata": {"labels": {"environment": value}}}));
        let start = meter.start("One cluster's label changes", Some(subject.id()?))?;
        label("staging")?;
        meter.finish(start, subject.id()?, self.until_count(&feed, subject, "all", count - 1)?)?;
        self.check("all", count - 1)?;

        let start = meter.start("A status update of every cluster", Some(subject.id()?))?;
        let heartbeat = json!({"conditions": conditions("It still answers")});
        in_parallel(count, |number| Ok(clusters.patch_status(&name(number), &heartbeat).map(drop)?))?;
        meter.finish(start, subject.id()?, Instant::now())?;

        let start = meter.start("A new Placement of all clusters", Some(subject.id()?))?;
        self.client.create(&everywhere("new"))?;
        meter.finish(start, subject.id()?, self.until_count(&feed, subject, "new", count - 1)?)?;
        self.check("new", count - 1)?;

        meter.restart(subject, window)?;
        // A process that never got to work would have the best figures of all.
        label("production")?;
        self.until_count(&feed, subject, "all", count)?;
        self.check("all", count)
    }

    fn kind(&self, kind: &str) -> Resource {
        self.client.resource(PLACEMENT_API, kind).within(NAMESPACE)
    }

    fn until_count(&self, feed: &Feed, subject: &Subject, placement: &str, count: usize) -> Result<Instant> {
        let has_count = |it: &Value| {
            it["metadata"]["name"] == placement && it["status"]["numberOfSelectedClusters"] == count
        };
        feed.until(self.timeout, || subject.check(), has_count)
    }

    fn check(&self, placement: &str, expected: usize) -> Result<()> {
        let selector = format!("cluster.open-cluster-management.io/placement={placement}");
        let decisions = self.kind("PlacementDecision").labelled(&selector).list()?;
        let listed = decisions.iter().filter_map(|it| it["status"]["decisions"].as_array()).flatten();
        let found = BTreeSet::from_iter(listed.map(|it| it["clusterName"].as_str())).len();
        ensure!(found == expected, "the decisions of {placement} list {found} clusters, not {expected}");
        Ok(())
    }
}
