//! What the subject is put through.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_testbed::{Client, ControlPlane, Resource};
use serde_json::{Value, json};

use super::{Phase, Settings, objects};
use crate::feed::{Feed, has_condition};
use crate::meter::Meter;
use crate::subject::Subject;
use crate::workers::in_parallel;

const REPAIRS: usize = 5;
/// Edits keep to a timetable. If each waited for the last repair, they would fall in step with a subject
/// that repairs periodically.
const BETWEEN_EDITS: Duration = Duration::from_millis(500);

struct Trial<'a> {
    client: &'a Client,
    subject: &'a mut Subject,
    bundles: usize,
    timeout: Duration,
}

pub fn run(
    plane: &ControlPlane,
    subject: &mut Subject,
    meter: &mut Meter,
    settings: &Settings,
    timeout: Duration,
) -> Result<()> {
    let mut trial = Trial { client: plane.client(), subject, bundles: settings.bundles, timeout };
    trial.converge(meter)?;
    if settings.wants_any(&[Phase::Healthy, Phase::Rest, Phase::Repair, Phase::Restart]) {
        trial.turn_healthy(meter)?;
    }
    if settings.wants_any(&[Phase::Rest]) {
        meter.rest("At rest", trial.subject, settings.rest)?;
    }
    if settings.wants_any(&[Phase::Repair]) {
        trial.repair(meter)?;
    }
    if settings.wants_any(&[Phase::Restart]) {
        meter.restart(trial.subject, settings.restart)?;
        trial.check_that_it_works()?;
    }
    trial.check_that_all_objects_exist()
}

impl Trial<'_> {
    fn converge(&mut self, meter: &mut Meter) -> Result<()> {
        let feed = Feed::open(self.client, &objects::managed_resources(self.client), "")?;
        let start = meter.start("Converge", None)?;
        self.subject.start()?;
        let end = self.await_all(&feed, "ResourcesApplied")?;
        meter.finish(start, self.subject.id()?, end).map(drop)
    }

    fn turn_healthy(&self, meter: &mut Meter) -> Result<()> {
        let start = meter.start("Turn healthy", Some(self.subject.id()?))?;
        let feed = Feed::open(self.client, &objects::managed_resources(self.client), "")?;
        let (deployments, available) = (self.targets("apps/v1", "Deployment"), objects::available_status());
        in_parallel(self.bundles, |bundle| {
            deployments.patch_status(&objects::name(bundle), &available)?;
            Ok(())
        })?;
        let end = self.await_all(&feed, "ResourcesHealthy")?;
        meter.finish(start, self.subject.id()?, end).map(drop)
    }

    fn repair(&self, meter: &mut Meter) -> Result<()> {
        let count = REPAIRS.min(self.bundles);
        let phase = format!("Repair an edited ConfigMap, median of {count}");
        let start = meter.start(&phase, Some(self.subject.id()?))?;
        let samples = in_parallel(count, |edit| {
            sleep(BETWEEN_EDITS * u32::try_from(edit + 1)?);
            let bundle = (2 * edit + 1) * self.bundles / (2 * count);
            self.time_repair(&objects::config_map_name(bundle, 0))
        })?;
        meter.finish(start, self.subject.id()?, Instant::now())?.set_samples(samples);
        Ok(())
    }

    fn time_repair(&self, name: &str) -> Result<f64> {
        let config_maps = self.targets("v1", "ConfigMap");
        let original = config_maps.get(name)?["data"].take();
        let feed = Feed::open(self.client, &config_maps, &format!("metadata.name={name}"))?;
        let sent = Instant::now();
        config_maps.patch(name, &json!({"data": {"settings": "edited"}}))?;
        let mut was_edited = false;
        let is_repaired = |object: &Value| {
            was_edited |= object["data"] != original;
            was_edited && object["data"] == original
        };
        let repaired = feed.until(self.timeout, || self.subject.check(), is_repaired);
        Ok(repaired.with_context(|| format!("{name} was not repaired"))?.duration_since(sent).as_secs_f64())
    }

    /// A process that never got to work would have the best figures of all.
    fn check_that_it_works(&self) -> Result<()> {
        let (config_maps, name) = (self.targets("v1", "ConfigMap"), objects::config_map_name(0, 1));
        let feed = Feed::open(self.client, &config_maps, &format!("metadata.name={name}"))?;
        config_maps.delete(&name)?;
        let recreated = feed.until(self.timeout, || self.subject.check(), |_| true);
        recreated.map(drop).context("a ConfigMap that was deleted after the restart did not come back")
    }

    fn check_that_all_objects_exist(&self) -> Result<()> {
        let mut expected = BTreeMap::<_, usize>::new();
        for manifest in objects::manifests(0) {
            *expected.entry(self.client.resource_of(&manifest).path()?).or_default() += self.bundles;
        }
        for (path, expected) in expected {
            let page = self.client.get(&format!("{path}?limit=1"))?;
            let remaining = page["metadata"]["remainingItemCount"].as_u64().unwrap_or_default();
            let found = page["items"].as_array().map_or(0, Vec::len) + usize::try_from(remaining)?;
            ensure!(found == expected, "{path} has {found} objects, not {expected}");
        }
        Ok(())
    }

    /// When every bundle had `condition` True at once.
    fn await_all(&self, feed: &Feed, condition: &str) -> Result<Instant> {
        let has_reached = |bundle: &Value| has_condition(bundle, condition, "True");
        feed.until_all(self.bundles, self.timeout, || self.subject.check(), has_reached)
            .with_context(|| format!("not every bundle reached {condition}"))
    }

    fn targets(&self, api_version: &str, kind: &str) -> Resource {
        self.client.resource(api_version, kind).within(objects::TARGET)
    }
}
