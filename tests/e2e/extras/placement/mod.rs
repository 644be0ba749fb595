//! The webhooks that decide how many pods run, where, and which get traffic. Most tests share one manager.

mod bundles;
mod high_availability;
mod slice_hints;
mod system_components;

use std::sync::{LazyLock, Mutex};

use fleetwright_testbed::{eventually, parse_yaml};
use serde_json::{Value, json};

use super::harness::*;
use crate::support::*;

const HA: &str = "high-availability-config";
const SYSTEM: &str = "system-components-config";
const HINTS: &str = "endpoint-slice-hints";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
const TOLERANCE: &str = "failure-tolerance-type";
const POOL: &str = "example.com/pool";

/// Namespaces that the shared manager serves, and that no test has taken yet.
static SPARE: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn shared() -> &'static Extras {
    static SHARED: LazyLock<Extras> = LazyLock::new(|| {
        let extras = Extras::new(&[HA, SYSTEM, HINTS]);
        let pool = extras.namespace.clone();
        let reserved = [taint("node.kubernetes.io/x", ""), taint("ToBeDeletedByClusterAutoscaler", "1")];
        node(&extras, &pool, json!([taint("z", ""), taint("a", "b"), reserved[0], reserved[1]]));
        node(&extras, &pool, json!([taint("a", "b")]));
        node(&extras, "another", json!([taint("elsewhere", "")]));
        let system = json!({
            "nodeSelector": {POOL: pool},
            "podNodeSelector": {"role": "system"},
            "podTolerations": [{"key": "m", "operator": "Exists"}],
        });
        let seconds =
            json!({"defaultNotReadyTolerationSeconds": 60, "defaultUnreachableTolerationSeconds": 0});
        let mut extras = extras.set(SYSTEM, system).set(HA, seconds);
        *SPARE.lock().unwrap() = (0..12).map(|_| extras.add_namespace()).collect();
        extras.run()
    });
    &SHARED
}

fn key(webhook: &str, name: &str) -> String {
    format!("{webhook}.resources.gardener.cloud/{name}")
}

fn taint(key: &str, value: &str) -> Value {
    json!({"key": key, "value": value, "effect": "NoSchedule"})
}

fn node(site: &Site, pool: &str, taints: Value) -> Live {
    let node = cluster_object("v1", "Node", &unique_name()).labelled(POOL, pool);
    site.create(&node.with_spec(json!({"taints": taints})))
}

fn example(path: &str) -> Vec<Value> {
    parse_yaml(&std::fs::read_to_string(repository("examples").join(path)).unwrap()).unwrap()
}

fn typed(object: &Value, role: &str) -> Value {
    object.labelled(&key(HA, "type"), role)
}

fn pod_spec(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

/// The metadata of a namespace that asks for high availability.
fn asking(annotations: &[(&str, &str)]) -> Value {
    let annotations: Value = annotations.iter().map(|(name, value)| (key(HA, name), *value)).collect();
    json!({"labels": {key(HA, "consider"): "true"}, "annotations": annotations})
}

/// Gives a namespace that metadata, and waits until the API server goes by its new label.
fn consider(extras: &Extras, namespace: &str, metadata: Value) {
    extras.namespace_object(namespace).edit(json!({"metadata": metadata}));
    let probe = typed(&extras.deployment("probe").in_namespace(namespace), "server");
    let probe = probe.labelled("resources.gardener.cloud/managed-by", "gardener");
    eventually("the webhook acts in the namespace", || extras.admit(&probe)["spec"]["replicas"] == 2);
}

/// Every part of `object` but its metadata comes through admission as it is.
#[track_caller]
fn assert_final(admitted: &Value) {
    let body = |object: &Value| object.with(json!({"metadata": null}));
    assert_eq!(body(&shared().admit(&admitted.with(json!({"metadata": {"uid": null}})))), body(admitted));
}
