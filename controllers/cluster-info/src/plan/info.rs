//! What an Info gets from its ManagedCluster and its collector.

use fleetwright_runtime::{
    links::digest,
    verdict::{self, Verdict, upsert},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};

use super::{Feed, NO_SECRET, Patch, lists_all_nodes};
use crate::{
    caches::Schema,
    collector::{NodeCount, Report},
    fields::{Field, PATHS},
    objects::{AVAILABLE, Info, MIRRORED, ManagedCluster, NODE_LIST_COMPLETE, SYNCED, UPGRADEABLE},
};

/// With this label, Argo CD would take the Info for its own and prune it.
const UNCOPIED_LABEL: &str = "app.kubernetes.io/instance";
/// These can only have come from the ManagedCluster, so they need no record.
const USUAL_CONDITIONS: [&str; 6] = [
    "HubAcceptedManagedCluster",
    "HubDeniedManagedCluster",
    "ManagedClusterConditionClockSynced",
    "ManagedClusterImportSucceeded",
    "ManagedClusterJoined",
    AVAILABLE,
];

/// Its labels, annotation and spec. `logging_ca` is in base64.
pub(crate) fn info_spec(cluster: &ManagedCluster, info: &Info, logging_ca: Option<&String>) -> Option<Value> {
    let mut patch = Patch::default();
    for key in cluster.labels.keys().chain(info.labels.keys()) {
        let wanted = cluster.labels.get(key).filter(|_| key != UNCOPIED_LABEL);
        if info.labels.get(key) != wanted {
            patch.set(&["metadata", "labels", key], wanted.cloned());
        }
    }
    let unusual =
        || mirrorable(cluster).map(|it| it.type_.as_str()).filter(|kind| !USUAL_CONDITIONS.contains(kind));
    if !unusual().all(|kind| is_mirrored(info, kind)) {
        let lingering =
            info.mirrored.split(',').filter(|kind| verdict::find(&info.conditions, kind).is_some());
        let kinds: std::collections::BTreeSet<&str> = unusual().chain(lingering).collect();
        patch.set(&["metadata", "annotations", MIRRORED], Vec::from_iter(kinds).join(","));
    }
    if let Some(url) =
        cluster.configs.first().map(|it| &it.0).filter(|url| !url.is_empty() && **url != info.endpoint)
    {
        patch.set(&["spec", "masterEndpoint"], url.as_str());
    }
    if let Some(ca) = logging_ca.filter(|ca| digest(ca.as_str()) != info.logging_ca) {
        patch.set(&["spec", "loggingCA"], ca.as_str());
    }
    patch.finish()
}

fn mirrorable(cluster: &ManagedCluster) -> impl Iterator<Item = &Condition> {
    let is_own = |kind: &str| [SYNCED, NODE_LIST_COMPLETE, UPGRADEABLE].contains(&kind);
    cluster.conditions.iter().filter(move |it| !is_own(&it.type_) && !it.type_.contains(','))
}

fn is_mirrored(info: &Info, kind: &str) -> bool {
    USUAL_CONDITIONS.contains(&kind) || info.mirrored.split(',').any(|mirrored| mirrored == kind)
}

pub(crate) fn status(
    cluster: &ManagedCluster,
    info: &Info,
    feed: &Feed,
    schema: Schema,
    now: Timestamp,
) -> Option<Value> {
    let (mut patch, mut conditions) = (Patch::default(), info.conditions.clone());
    conditions.retain(|it| {
        !is_mirrored(info, &it.type_) || verdict::find(&cluster.conditions, &it.type_).is_some()
    });
    mirrorable(cluster).for_each(|condition| upsert(&mut conditions, condition));

    let was_collected = verdict::find(&conditions, NODE_LIST_COMPLETE).is_some();
    let mut count = if lists_all_nodes(info) && !was_collected {
        Some(info.listed).filter(|n| *n > 0)
    } else {
        info.node_count
    };
    let mut verdicts = Vec::new();
    match feed {
        Feed::Nothing if was_collected => {
            verdicts.extend([Verdict::remove(NODE_LIST_COMPLETE), not_synced(NO_SECRET)])
        }
        Feed::Agent => verdicts.push(Verdict::remove(NODE_LIST_COMPLETE)),
        Feed::Offline => {
            let why = "The ManagedCluster is not available, so it is not read and no node is listed";
            verdicts.push(Verdict::new(NODE_LIST_COMPLETE, "Unknown", "ClusterOffline", why));
        }
        Feed::Collector(Some(report)) => {
            // No cluster goes back to OpenShift 3.
            let lost_version = report.seems_openshift_3 && !matches!(&*info.ocp_version, "" | "3");
            set_fields(&mut patch, info, report, lost_version);
            match report.upgradeable.as_ref().filter(|_| !lost_version) {
                Some(Some(condition)) => upsert(&mut conditions, condition),
                Some(None) => verdicts.push(Verdict::remove(UPGRADEABLE)),
                None => {}
            }
            verdicts.push(synced(report, lost_version));
            count = report.nodes.map(|nodes| nodes.total).or(count);
            // An earlier verdict still describes the list that is kept.
            let describes_list =
                verdict::find(&conditions, NODE_LIST_COMPLETE).is_some_and(|it| it.status != "Unknown");
            verdicts.extend((report.nodes.is_some() || !describes_list).then(|| completeness(report.nodes)));
        }
        Feed::Nothing | Feed::Collector(_) => {}
    }
    if cluster.is_offline() {
        count = None;
        if info.listed > 0 {
            patch.set(&["nodeList"], Value::Null);
        }
    }
    if schema.node_count && count != info.node_count {
        patch.set(&["nodeCount"], count);
    }
    for verdict in verdicts {
        verdict.set(&mut conditions, now);
    }
    if conditions != info.conditions {
        patch.set(&["conditions"], json!(conditions));
    }
    patch.finish()
}

fn set_fields(patch: &mut Patch, info: &Info, report: &Report, lost_version: bool) {
    for ((field, path), stored) in PATHS.iter().zip(info.digests) {
        let Some(content) = report.fields.get(field).filter(|content| content.digest != stored) else {
            continue;
        };
        // Having no nodes for a while does not move a cluster to another cloud.
        let is_forgetting = report.lacks_evidence
            && stored != 0
            && (*field == Field::CloudVendor || (*field == Field::KubeVendor && info.vendor == "AKS"))
            && content.value() == "Other";
        let is_from_version =
            *field == Field::ClusterId || (Field::OcpVersion..=Field::UpgradeFailed).contains(field);
        if !(is_forgetting || lost_version && is_from_version) {
            patch.set(path, content.value());
        }
    }
}

fn synced(report: &Report, lost_version: bool) -> Verdict {
    let lost = lost_version.then_some("the cluster no longer has ClusterVersion version");
    let errors = Vec::from_iter(report.errors.iter().map(String::as_str).chain(lost));
    if errors.is_empty() {
        Verdict::new(SYNCED, "True", SYNCED, "Managed cluster info is synced")
    } else {
        not_synced(&errors.join("; "))
    }
}

/// The reason is spelt as the agent spells it.
fn not_synced(why: &str) -> Verdict {
    Verdict::new(SYNCED, "False", "ReasonManagedClusterInfoSyncedFailed", why)
}

fn completeness(nodes: Option<NodeCount>) -> Verdict {
    let (status, reason, message) = match nodes {
        None => ("Unknown", "NodesNotRead", format!("The nodes have not been read; see {SYNCED}")),
        Some(NodeCount { total, listed, .. }) if listed == total => {
            ("True", "AllNodesListed", format!("All {total} nodes are listed"))
        }
        Some(NodeCount { total, listed, .. }) => (
            "False",
            "NodeListTruncated",
            format!(
                "{listed} of {total} nodes are listed; the rest, by name, do not fit in --cluster-info-node-list-bytes"
            ),
        ),
    };
    Verdict::new(NODE_LIST_COMPLETE, status, reason, message)
}
