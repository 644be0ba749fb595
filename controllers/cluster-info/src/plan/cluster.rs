//! What a ManagedCluster gets from its Info.

use fleetwright_apply::json;
use fleetwright_apply::quantity;
use fleetwright_runtime::{names::is_label_value, verdict};
use serde_json::{Value, json};

use super::{Feed, Patch, is_abandoned, lists_all_nodes};
use crate::objects::{AVAILABLE, ClientConfig, FINALIZER, Info, ManagedCluster};

/// Its finalizer and labels. No label is ever removed.
pub(crate) fn cluster_metadata(cluster: &ManagedCluster, info: &Info, feed: &Feed) -> Option<Value> {
    let mut patch = Patch::default();
    if !cluster.finalizers.iter().any(|finalizer| finalizer == FINALIZER) {
        patch.set(&["metadata", "finalizers"], [&cluster.finalizers[..], &[FINALIZER.to_owned()]].concat());
    }
    let mut label = |key: &str, value: &str| {
        if is_label_value(value) && cluster.labels.get(key).is_none_or(|stored| stored != value) {
            patch.set(&["metadata", "labels", key], value);
        }
    };
    // The answer is final, and a new cluster is `Other` only until its first node is ready to tell.
    let can_tell = matches!(feed, Feed::Nothing | Feed::Agent)
        || feed.report().and_then(|it| it.nodes).is_some_and(|it| it.any_initialized);
    let is_asked = |key: &str, answer: &str| {
        cluster.labels.get(key).is_some_and(|value| value == "auto-detect") && (can_tell || answer != "Other")
    };
    if is_asked("cloud", &info.cloud) {
        label("cloud", &info.cloud);
    }
    match info.vendor.as_str() {
        vendor if !is_asked("vendor", vendor) => {}
        "OpenShiftDedicated" => {
            label("vendor", "OpenShift");
            label("managed-by", "platform");
        }
        vendor => label("vendor", vendor),
    }
    label("clusterID", &info.cluster_id);

    // What we collect is newer than any claim that a former agent has left.
    let (openshift, microshift) = match feed {
        Feed::Collector(report) => {
            let microshift = report
                .as_ref()
                .map(|report| report.microshift.as_ref().map(|it| or(it, &cluster.microshift)));
            (or(&info.ocp_version, &cluster.openshift), microshift.flatten().unwrap_or(""))
        }
        Feed::Offline => ("", ""),
        Feed::Nothing if is_abandoned(info) => ("", ""),
        Feed::Nothing | Feed::Agent => (&*cluster.openshift, &*cluster.microshift),
    };
    let mut parts = openshift.split('.');
    let (major, minor) = (parts.next().unwrap_or(""), parts.next());
    label("openshiftVersion", openshift);
    label("openshiftVersion-major", major);
    if let Some(minor) = minor {
        label("openshiftVersion-major-minor", &format!("{major}.{minor}"));
    }
    label("microshiftVersion", microshift);
    patch.finish()
}

fn or<'a>(first: &'a str, second: &'a str) -> &'a str {
    if first.is_empty() { second } else { first }
}

/// For its status.
pub(crate) fn capacity(cluster: &ManagedCluster, info: &Info, feed: &Feed) -> Option<Value> {
    if !verdict::is_true(&cluster.conditions, AVAILABLE) {
        return None;
    }
    let wanted = match feed.report().and_then(|report| report.nodes) {
        _ if !info.is_ocp => [cluster.cpu.unwrap_or(0), 0],
        Some(nodes) => [nodes.worker_cores, 0],
        None => lists_all_nodes(info).then_some(info.workers)?,
    };
    let [cores, sockets] = wanted.map(quantity::text);
    (cluster.workers != wanted.map(Some))
        .then(|| json!({"capacity": {"core_worker": cores, "socket_worker": sockets}}))
}

/// The entry that the reported client config replaces.
fn replaced<'a>(mut urls: impl Iterator<Item = &'a str>, info: &Info) -> Option<usize> {
    urls.position(|url| url == info.config.0 || (!url.is_empty() && url == info.last_applied_url))
}

pub(crate) fn lacks_client_config(cluster: &ManagedCluster, info: &Info) -> bool {
    let ClientConfig(url, ca) = &info.config;
    let stored =
        replaced(cluster.configs.iter().map(|config| &*config.0), info).map(|at| &cluster.configs[at]);
    !url.is_empty() && stored.is_none_or(|stored| stored.0 != *url || (*ca != 0 && stored.1 != *ca))
}

/// The whole list, with `reported` in it. A CA is replaced, but never removed.
pub(crate) fn client_configs(stored: &[Value], reported: &Value, info: &Info) -> Vec<Value> {
    let mut configs = stored.to_vec();
    let at = replaced(stored.iter().map(|config| json::text(&config["url"])), info).unwrap_or_else(|| {
        configs.insert(0, json!({}));
        0
    });
    for field in ["url", "caBundle"].into_iter().filter(|field| !json::text(&reported[field]).is_empty()) {
        json::set(&mut configs[at], &[field], &reported[field]);
    }
    configs
}
