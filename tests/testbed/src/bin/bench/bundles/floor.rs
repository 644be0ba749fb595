//! The least that converging can cost: for each bundle a finalizer, ten creations and one status.

use std::time::Instant;

use anyhow::Result;
use fleetwright_testbed::ControlPlane;
use serde_json::{Value, json};

use super::objects;
use crate::meter::Meter;
use crate::subject;
use crate::workers::in_parallel;

pub fn run(plane: &ControlPlane, meter: &mut Meter, bundles: usize) -> Result<()> {
    let client = subject::access(plane)?.client()?;
    let managed_resources = objects::managed_resources(&client);
    let finalizer =
        json!({"metadata": {"finalizers": ["resources.gardener.cloud/gardener-resource-manager"]}});

    // Discovery and making up the objects are not part of the floor.
    managed_resources.path()?;
    for manifest in objects::manifests(0) {
        client.resource_of(&manifest).path()?;
    }
    let manifests: Vec<_> = (0..bundles).map(objects::manifests).collect();
    let statuses: Vec<_> = manifests.iter().map(|manifests| applied_status(manifests)).collect();

    let driver = std::process::id();
    let start = meter.start("The floor: only the necessary writes", Some(driver))?;
    in_parallel(bundles, |bundle| {
        let name = objects::name(bundle);
        managed_resources.patch(&name, &finalizer)?;
        for manifest in &manifests[bundle] {
            client.create(manifest)?;
        }
        managed_resources.patch_status(&name, &statuses[bundle])?;
        Ok(())
    })?;
    meter.finish(start, driver, Instant::now()).map(drop)
}

fn applied_status(manifests: &[Value]) -> Value {
    let entry = |manifest: &Value| {
        let mut entry = manifest["metadata"].clone();
        entry["apiVersion"] = manifest["apiVersion"].clone();
        entry["kind"] = manifest["kind"].clone();
        entry
    };
    let time = "2026-01-01T00:00:00Z";
    json!({
        "observedGeneration": 1,
        "resources": manifests.iter().map(entry).collect::<Vec<_>>(),
        "conditions": [{
            "type": "ResourcesApplied",
            "status": "True",
            "reason": "ApplySucceeded",
            "message": "Applied by the benchmark.",
            "lastTransitionTime": time,
            "lastUpdateTime": time,
        }],
    })
}
