//! What a workload keeps: its scale, what cannot be changed, and the mark of a manual restart.

use serde_json::Value;

use super::{Scaled, keep, with_namesakes};
use crate::{json, order::pod_template_path};

const RESTARTED_AT: [&str; 3] = ["metadata", "annotations", "kubectl.kubernetes.io/restartedAt"];

pub(super) fn keep_live_parts(group: &str, kind: &str, merged: &mut Value, live: &Value, scaled: Scaled) {
    let Some(path) = pod_template_path(group, kind).filter(|_| !group.is_empty() && kind != "ReplicaSet")
    else {
        return;
    };
    if matches!(kind, "Deployment" | "StatefulSet")
        && (scaled.replicas || merged["spec"]["replicas"].is_null())
    {
        keep(merged, live, &["spec", "replicas"]);
    }
    match kind {
        "StatefulSet" => keep(merged, live, &["spec", "volumeClaimTemplates"]),
        "Job" => keep(merged, live, &["spec", "selector"]),
        _ => {}
    }

    let (Some(template), live) = (json::at_mut(merged, path), json::at(live, path)) else { return };
    if kind == "Job"
        && let Some(labels) = json::map_at(template, &["metadata", "labels"])
    {
        for (key, value) in json::entries(&live["metadata"]["labels"]) {
            labels.entry(key).or_insert_with(|| value.clone());
        }
    }
    keep_if_live(template, live, &RESTARTED_AT);
    if scaled.resources {
        with_namesakes(template, live, &["spec", "containers"], |container, live| {
            for bound in ["requests", "limits"] {
                for resource in ["cpu", "memory"] {
                    keep_if_live(container, live, &["resources", bound, resource]);
                }
            }
        });
    }
}

fn keep_if_live(merged: &mut Value, live: &Value, path: &[&str]) {
    if !json::at(live, path).is_null() {
        keep(merged, live, path);
    }
}
