//! Harnesses for `fuzz/`.

use fleetwright_runtime::fuzzing::{Harness, parts};
use serde_json::json;

use super::settings::{PREFIX, Topology};

pub(crate) const HARNESSES: &[Harness] = &[SETTINGS];

const SETTINGS: Harness = Harness {
    name: "availability-annotations",
    seeds: &[b"zone@@a, b,@@true@@3", b"@@@@@@"],
    check: |input| {
        let [tolerance, zones, flag, replicas] = parts(input)?;
        let annotations = [
            ("failure-tolerance-type", tolerance),
            ("zones", zones),
            ("zone-pinning", flag),
            ("replicas", replicas),
        ];
        let annotations = annotations.map(|(key, value)| (format!("{PREFIX}{key}"), json!(value)));
        let object = json!({"metadata": {
            "annotations": serde_json::Map::from_iter(annotations),
            "labels": {format!("{PREFIX}type"): "server"},
        }});
        let topology = Topology::of(&object).ok()?;
        assert!(topology.zones.iter().all(|zone| zones.contains(zone) && (1..=63).contains(&zone.len())));
        let count = topology.replicas_for(&object, &json!(1)).ok()??;
        assert!(count >= 0 && count == replicas.parse().unwrap_or(2));
        Some(())
    },
};
