//! The changes to a workload and to an autoscaler. Pure.

use fleetwright_apply::json;
use serde_json::{Value, json};

use super::settings::{Malformed, Topology};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED_TERMS: [&str; 4] =
    ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

/// How many seconds pods stay on a Node that has failed. `None` leaves that to Kubernetes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Eviction {
    pub(super) not_ready: Option<u32>,
    pub(super) unreachable: Option<u32>,
}

pub(super) fn autoscaler(object: &mut Value, topology: &Topology) -> Result<(), Malformed> {
    if let Some(wanted) = topology.replicas_for(object, &object["spec"]["minReplicas"])? {
        for bound in ["minReplicas", "maxReplicas"] {
            if object["spec"][bound].as_i64().unwrap_or(0) < wanted {
                json::set(object, &["spec", bound], &wanted.into());
            }
        }
    }
    Ok(())
}

/// Whether it makes any difference to [`workload`] that an autoscaler targets this one.
pub(super) fn heeds_autoscaler(object: &Value, topology: &Topology) -> Result<bool, Malformed> {
    let (current, wanted) = counts(object, topology)?;
    Ok(wanted < current || (wanted > 1 && topology.spreads_over_zones()))
}

/// `ceiling` is the `maxReplicas` of the autoscaler that targets it, if one does.
pub(super) fn workload(
    object: &mut Value,
    topology: &Topology,
    ceiling: Option<i64>,
    eviction: Eviction,
) -> Result<(), Malformed> {
    let (current, wanted) = counts(object, topology)?;
    let insists_on_hosts = topology.insists_on_hosts(object)?;
    let replicas = if ceiling.is_some() { wanted.max(current) } else { wanted };
    if replicas != current {
        json::set(object, &["spec", "replicas"], &replicas.into());
    }
    let labels = object["spec"]["template"]["metadata"]["labels"].clone();
    let Some(pod) = json::at_mut(object, &["spec", "template", "spec"]) else { return Ok(()) };
    if topology.is_pinned && !topology.zones.is_empty() {
        pin(pod, topology);
    }
    if replicas > 1 {
        let most = replicas.max(ceiling.unwrap_or(0));
        let ours = constraints(&labels, topology, insists_on_hosts, most);
        replace(pod, "topologySpreadConstraints", ours, |it| {
            it["topologyKey"] == HOST || it["topologyKey"] == ZONE
        });
    }
    tolerate(pod, "node.kubernetes.io/not-ready", eviction.not_ready);
    tolerate(pod, "node.kubernetes.io/unreachable", eviction.unreachable);
    Ok(())
}

/// What a workload has, and what it would have without an autoscaler.
fn counts(object: &Value, topology: &Topology) -> Result<(i64, i64), Malformed> {
    let replicas = &object["spec"]["replicas"];
    let current = replicas.as_i64().unwrap_or(0);
    Ok((current, topology.replicas_for(object, replicas)?.unwrap_or(current)))
}

/// Terms are alternatives, so each of them has to name the zones.
fn pin(pod: &mut Value, topology: &Topology) {
    if json::items(json::at(pod, &REQUIRED_TERMS)).is_empty() {
        json::set(pod, &REQUIRED_TERMS, &json!([{}]));
    }
    for term in json::items_mut(pod, &REQUIRED_TERMS) {
        let within = json!({"key": ZONE, "operator": "In", "values": topology.zones});
        replace(term, "matchExpressions", [within], |expression| expression["key"] == ZONE);
    }
}

fn constraints(labels: &Value, topology: &Topology, insists_on_hosts: bool, most: i64) -> Vec<Value> {
    let mut selector = json!({});
    json::set(&mut selector, &["matchLabels"], labels);
    let mut constraints = vec![json!({
        "topologyKey": HOST,
        "maxSkew": 1,
        "whenUnsatisfiable": if insists_on_hosts { "DoNotSchedule" } else { "ScheduleAnyway" },
        "labelSelector": selector,
    })];
    if topology.spreads_over_zones() {
        let zones = i64::try_from(topology.zones.len()).unwrap_or(i64::MAX);
        constraints.push(json!({
            "topologyKey": ZONE,
            "maxSkew": if most / 2 >= zones { 2 } else { 1 },
            "minDomains": zones.min(most),
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": selector,
        }));
    }
    constraints
}

fn tolerate(pod: &mut Value, key: &str, seconds: Option<u32>) {
    let decides = |it: &Value| it["key"] == key && matches!(json::text(&it["effect"]), "" | "NoExecute");
    if seconds.is_some() && !json::items(&pod["tolerations"]).iter().any(decides) {
        let ours =
            json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
        replace(pod, "tolerations", [ours], |_| false);
    }
}

/// Drops some items of a list, and appends `ours`. The order is part of a template's hash, so any other
/// would restart the pods that gardener-resource-manager has placed.
fn replace(
    parent: &mut Value,
    list: &str,
    ours: impl IntoIterator<Item = Value>,
    goes: impl Fn(&Value) -> bool,
) {
    let items = json::items(&parent[list]).iter().filter(|item| !goes(item)).cloned().chain(ours).collect();
    json::set(parent, &[list], &items);
}
