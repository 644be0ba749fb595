use serde_json::{Value, json};

use super::*;
use crate::{
    collector::NodeCount,
    fields::{Content, Field},
    objects::{FINALIZER, ManagedCluster, Slim},
};

fn cluster(labels: Value, rest: Value) -> ManagedCluster {
    let mut object = rest;
    object["metadata"] = json!({"labels": labels, "finalizers": [FINALIZER]});
    ManagedCluster::of(&object)
}

fn info(status: Value) -> Info {
    Info::of(&json!({"status": status}))
}

#[test]
fn version_labels_follow_the_claim_as_far_as_it_is_a_label_value() {
    for (claim, expected) in [
        ("4.14.0-rc.1", json!(["4.14.0-rc.1", "4", "4.14"])),
        ("3", json!(["3", "3", null])),
        ("4.15.0+build", json!([null, "4", "4.15"])),
        ("", json!([null, null, null])),
    ] {
        let claims = json!({"status": {"clusterClaims": [{"name": "version.openshift.io", "value": claim}]}});
        let patch = cluster_metadata(&cluster(json!({}), claims), &Info::default(), &Feed::Nothing)
            .unwrap_or_default();
        let labels = ["", "-major", "-major-minor"]
            .map(|end| &patch["metadata"]["labels"][format!("openshiftVersion{end}")]);
        assert_eq!(json!(labels), expected, "{claim}");
    }
}

#[test]
fn a_reported_client_config_replaces_the_first_match_or_comes_first() {
    let config = |url: &str| json!({"url": url, "caBundle": format!("ca{url}")});
    for (stored, last_applied, expected) in [
        ("A X", "A", "B X"),
        ("A X", "", "B A X"),
        ("X B", "A", "X B"),
        ("X A B", "A", "X B B"),
        ("", "", "B"),
    ] {
        let [stored, expected] =
            [stored, expected].map(|urls| Vec::from_iter(urls.split_whitespace().map(config)));
        let ocp = json!({"managedClusterClientConfig": config("B"), "lastAppliedAPIServerURL": last_applied});
        let info = info(json!({"distributionInfo": {"ocp": ocp}}));
        assert_eq!(client_configs(&stored, &config("B"), &info), expected);
        let lacks = |configs| {
            lacks_client_config(
                &cluster(json!({}), json!({"spec": {"managedClusterClientConfigs": configs}})),
                &info,
            )
        };
        assert_eq!((lacks(&stored), lacks(&expected)), (stored != expected, false));
    }
}

#[test]
fn a_truncated_list_is_never_taken_for_the_capacity() {
    let condition =
        |kind, status| json!({"type": kind, "status": status, "lastTransitionTime": "2020-01-01T00:00:00Z"});
    let cluster =
        cluster(json!({}), json!({"status": {"conditions": [condition(crate::objects::AVAILABLE, "True")]}}));
    let cores = |complete| {
        let info = info(json!({
            "distributionInfo": {"type": "OCP"},
            "nodeList": [{"capacity": {"cpu": "1500m"}}, {"capacity": {"cpu": 2}}],
            "conditions": [condition(NODE_LIST_COMPLETE, complete)],
        }));
        capacity(&cluster, &info, &Feed::Collector(None)).unwrap_or_default()["capacity"]["core_worker"]
            .take()
    };
    assert_eq!((cores("True"), cores("False")), (json!("3500m"), Value::Null));
}

#[test]
fn other_answers_auto_detect_only_once_a_node_could_have_told_better() {
    let (cluster, info) =
        (cluster(json!({"cloud": "auto-detect"}), json!({})), info(json!({"cloudVendor": "Other"})));
    let answers = |any_initialized| {
        let report = Report {
            nodes: Some(NodeCount { any_initialized, ..NodeCount::default() }),
            ..Report::default()
        };
        cluster_metadata(&cluster, &info, &Feed::Collector(Some(report.into()))).is_some()
    };
    assert_eq!((answers(false), answers(true)), (false, true));
}

#[test]
fn a_cluster_that_loses_its_cluster_version_does_not_become_openshift_3() {
    let outcome = |stored: &str| {
        let fields = [(Field::OcpVersion, Content::new(Field::OcpVersion, &json!("3")))].into();
        let feed =
            Feed::Collector(Some(Report { fields, seems_openshift_3: true, ..Report::default() }.into()));
        let info = info(json!({"distributionInfo": {"ocp": {"version": stored}}}));
        let patch =
            status(&ManagedCluster::default(), &info, &feed, Default::default(), Default::default()).unwrap();
        json!([patch["distributionInfo"]["ocp"]["version"], patch["conditions"][0]["status"]])
    };
    assert_eq!((outcome(""), outcome("4.14.0")), (json!(["3", "True"]), json!([null, "False"])));
}
