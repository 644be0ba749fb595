//! Which conditions of clusters, placements and works are failures. Recording rules stand in for the counts.

use std::collections::BTreeSet;

use fleetwright_testbed::{Prometheus, eventually};
use serde_json::json;

use super::watcher::{Rendered, lacks_prometheus, text};
use crate::support::Manifest;

/// The alert's value shows which of them it has added up, and that it counts no replica twice.
const COUNTS: [(&str, u32); 3] = [("True", 1), ("False", 2), ("Unknown", 4)];

#[test]
fn a_kind_without_an_alert_of_its_own_fires_for_failures_and_for_nothing_else() {
    if lacks_prometheus() {
        return;
    }
    let table: [(&str, &str, &[&str]); 8] = [
        ("ManagedCluster", "ManagedClusterConditionAvailable", &["False", "Unknown"]),
        ("ManagedCluster", "Imported", &["False"]),
        ("Placement", "PlacementMisconfigured", &["True"]),
        ("Placement", "PlacementSatisfied", &[]),
        ("ManifestWork", "Applied", &["False"]),
        ("ManifestWork", "Degraded", &["True"]),
        ("ManifestWork", "Progressing", &[]),
        ("ManagedResource", "ResourcesApplied", &[]),
    ];
    let rendered = Rendered::new("hubs", "east", json!({}));
    let (mut rules, mut expected) = (Vec::new(), BTreeSet::new());
    for (kind, condition, failures) in table {
        for (status, count) in COUNTS {
            for instance in ["leader", "standby"] {
                let labels =
                    json!({"instance": instance, "kind": kind, "condition": condition, "status": status});
                rules.push(json!({
                    "record": "fleetwright_object_conditions",
                    "expr": format!("vector({count})"),
                    "labels": rendered.target_labels().with(labels),
                }));
            }
        }
        let sum: u32 =
            COUNTS.iter().filter(|(status, _)| failures.contains(status)).map(|(_, count)| count).sum();
        expected.extend((sum > 0).then(|| format!("{kind} {condition} {sum}")));
    }
    let prometheus =
        Prometheus::start(&[], &[json!({"groups": [{"name": "counts", "rules": rules}]})]).unwrap();
    eventually("every count is recorded", || {
        prometheus.query("fleetwright_object_conditions").unwrap().len() == rules.len()
    });

    let alert = rendered.rules().iter().find(|rule| rule["alert"] == "FleetwrightObjectsFailing").unwrap();
    let samples = prometheus.query(text(&alert["expr"])).unwrap();
    let firing = samples
        .iter()
        .map(|it| [&it["metric"]["kind"], &it["metric"]["condition"], &it["value"][1]].map(text).join(" "));
    assert_eq!(BTreeSet::from_iter(firing), expected);
}
