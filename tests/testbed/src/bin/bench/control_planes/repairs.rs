//! Work for another controller in the same process: edits that `managed-resource` repairs.

use std::cell::Cell;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleetwright_testbed::{Client, ControlPlane};
use serde_json::{Value, json};

use crate::feed::{Feed, has_condition};
use crate::subject::Subject;

const API: &str = "resources.gardener.cloud/v1alpha1";
/// Each is edited once, since the controller backs off from a rival that keeps editing.
const BUNDLES: usize = 45;
const BETWEEN_EDITS: Duration = Duration::from_millis(200);

pub struct Repairs {
    client: Client,
    edited: Cell<usize>,
    timeout: Duration,
}

impl Repairs {
    /// Returns once bundles of one ConfigMap each are applied.
    pub fn prepare(hub: &ControlPlane, subject: &Subject, timeout: Duration) -> Result<Self> {
        let client = hub.client().clone();
        let feed = Feed::open(&client, &client.resource(API, "ManagedResource"), "")?;
        for name in (0..BUNDLES).map(name) {
            let object = |api_version: &str, kind: &str, field: &str, content: Value| {
                let metadata = json!({"namespace": "default", "name": name});
                json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, field: content})
            };
            let config_map = object("v1", "ConfigMap", "data", json!({"state": "wanted"}));
            client.create(&object(
                "v1",
                "Secret",
                "stringData",
                json!({"objects": config_map.to_string()}),
            ))?;
            client.create(&object(
                API,
                "ManagedResource",
                "spec",
                json!({"secretRefs": [{"name": name}]}),
            ))?;
        }
        feed.until_all(
            BUNDLES,
            timeout,
            || subject.check(),
            |it| has_condition(it, "ResourcesApplied", "True"),
        )?;
        Ok(Self { client, edited: Cell::new(0), timeout })
    }

    pub fn has_next(&self) -> bool {
        self.edited.get() < BUNDLES
    }

    /// In seconds.
    pub fn time_next(&self, subject: &Subject) -> Result<f64> {
        let name = name(self.edited.replace(self.edited.get() + 1));
        let config_maps = self.client.resource("v1", "ConfigMap").within("default");
        let feed = Feed::open(&self.client, &config_maps, &format!("metadata.name={name}"))?;
        let sent = Instant::now();
        config_maps.patch(&name, &json!({"data": {"state": "edited"}}))?;
        let repaired = (feed.until(self.timeout, || subject.check(), |it| it["data"]["state"] == "wanted"))
            .with_context(|| format!("{name} was not repaired"))?;
        sleep(BETWEEN_EDITS);
        Ok(repaired.duration_since(sent).as_secs_f64())
    }
}

fn name(bundle: usize) -> String {
    format!("bundle-{bundle}")
}
