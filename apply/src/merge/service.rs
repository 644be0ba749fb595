//! A Service keeps the addresses and ports that were allocated to it.

use serde_json::Value;

use super::{keep, keep_if_unset};
use crate::json;

pub(super) fn keep_allocations(merged: &mut Value, live: &Value) {
    let (wanted_type, live_type) =
        (json::text(&merged["spec"]["type"]).to_owned(), json::text(&live["spec"]["type"]));
    if merged["spec"]["clusterIP"] != "None" && wanted_type != "ExternalName" && live_type != "ExternalName" {
        keep(merged, live, &["spec", "clusterIP"]);
        // The list must start with that address. Left out, it is kept by the server.
        if merged["spec"]["clusterIPs"].get(0).is_some_and(|first| *first != live["spec"]["clusterIP"]) {
            keep(merged, live, &["spec", "clusterIPs"]);
        }
    }
    if matches!(wanted_type.as_str(), "NodePort" | "LoadBalancer") {
        keep_if_unset(merged, live, &["spec", "loadBalancerIP"]);
        let live_ports = json::items(&live["spec"]["ports"]);
        for port in json::items_mut(merged, &["spec", "ports"]) {
            let likeness = |live: &&Value| {
                u8::from(live["port"] == port["port"])
                    + u8::from(json::text(&live["name"]) == json::text(&port["name"]))
            };
            // The last among equals. Matching on both comes first, so TCP and UDP on one port keep their own.
            if let Some(live) = live_ports.iter().filter(|live| likeness(live) > 0).max_by_key(likeness) {
                keep_if_unset(port, live, &["nodePort"]);
            }
        }
    }
    let is_local_balancer = |service: &Value| {
        service["spec"]["type"] == "LoadBalancer" && service["spec"]["externalTrafficPolicy"] == "Local"
    };
    if is_local_balancer(merged) && is_local_balancer(live) {
        keep_if_unset(merged, live, &["spec", "healthCheckNodePort"]);
    }
}
