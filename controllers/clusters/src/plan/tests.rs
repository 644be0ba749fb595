use std::time::Duration;

use fleetwright_apis::cluster_info::detect::Detected;
use fleetwright_runtime::{
    Key,
    client::{ApiError, RawObject},
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    admission::{Site, Wish, obstacle, wish},
    claims,
    metadata::{self, Inputs},
    status::{self, Witness},
};
use crate::{
    names::*,
    objects::{Addon, Candidate, Credential, Labels, Managed, Origin, Space},
    observer::{Facts, Resources},
};

fn raw(mut object: Value) -> RawObject {
    object["metadata"]["name"] = json!("a");
    RawObject::new(object.to_string()).unwrap()
}

fn managed(object: &Value) -> Managed {
    Managed::of(&raw(object.clone())).unwrap()
}

fn candidate(object: Value) -> Candidate {
    Candidate::of(&raw(object)).unwrap()
}

fn merge(object: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return object.clone_from(patch) };
    if !object.is_object() {
        *object = json!({});
    }
    for (key, value) in patch {
        if value.is_null() {
            object.as_object_mut().unwrap().remove(key);
        } else {
            merge(&mut object[key], value);
        }
    }
}

/// Applies the plan, which must then have nothing more to do.
#[track_caller]
fn settle(object: &mut Value, inputs: Inputs<'_>) {
    let patch = metadata::patch(&managed(object), inputs);
    if !patch.is_null() {
        merge(object, &patch);
    }
    assert_eq!(metadata::patch(&managed(object), inputs), Value::Null, "after {patch}");
}

#[track_caller]
fn follow(object: &mut Value, cluster: Value) {
    settle(object, Inputs { cluster: Some(&candidate(cluster)), ..Inputs::default() });
}

fn with_available(status: &str) -> Value {
    let condition = json!({
        "type": AVAILABLE, "status": status, "reason": "Some", "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    json!({"status": {"conditions": if status.is_empty() { vec![] } else { vec![condition] }}})
}

#[test]
fn the_clusters_label_beats_the_namespaces_and_a_typo_decides_nothing() {
    for (own, around, expected) in [
        (Some("true"), None, "import"),
        (Some("True"), Some("false"), "import"),
        (None, Some("true"), "import"),
        (Some("false"), Some("true"), "leave"),
        (None, Some("false"), "leave"),
        (None, None, "leave"),
        (Some("ture"), Some("false"), "unclear"),
        (Some(""), Some("true"), "unclear"),
        (None, Some("yes"), "unclear"),
    ] {
        let labels = Value::from_iter(own.map(|value| (IMPORT, value)));
        let cluster = candidate(json!({"metadata": {"labels": labels}}));
        let space = Space { import: around.map(str::to_owned), ..Space::default() };
        let found = match wish(Some(&cluster), Some(&space)) {
            Wish::Import => "import",
            Wish::Leave(_) => "leave",
            Wish::Unclear(_) => "unclear",
        };
        assert_eq!(found, expected, "{own:?} in {around:?}");
    }
    assert_eq!(wish(Some(&Candidate::default()), None), Wish::Unclear(None));
}

#[test]
fn either_version_of_a_cluster_says_when_its_control_plane_is_available() {
    let says = |kind, status| json!({"conditions": [{"type": kind, "status": status}]});
    for (status, expected) in [
        (json!(null), false),
        (says("ControlPlaneAvailable", "True"), true),
        (says("ControlPlaneAvailable", "Unknown"), false),
        (says("ControlPlaneReady", "True"), true),
        (json!({"controlPlaneReady": true}), true),
        (json!({"controlPlaneReady": true, "v1beta2": says("ControlPlaneAvailable", "False")}), false),
    ] {
        assert_eq!(candidate(json!({"status": status})).is_available, expected, "{status}");
    }
}

#[test]
fn a_name_is_free_only_if_all_that_bears_it_was_made_for_this_cluster() {
    let from = |origin| managed(&json!({"metadata": {"annotations": {IMPORTED_FROM: origin}}}));
    let (ours, theirs, by_hand) = (from("home/a"), from("other/a"), from(""));
    let origin = Some(Origin { cluster: Key::new("home", "a"), uid: String::new() });
    let (own_secret, foreign_secret) =
        (Credential { origin, ..Credential::default() }, Credential::default());
    let (plain, labelled) = (Space::default(), Space { is_for_cluster: true, ..Space::default() });
    let ending = Space { is_deleted: true, ..Space::default() };
    let free =
        Site { managed: None, space: None, credential: None, is_watched: true, is_the_managers: false };
    for (index, (namespace, name, site, expected)) in [
        ("home", "a", free, ""),
        ("home", "a.b", free, "InvalidName"),
        ("home", "kube-system", free, "NameTaken"),
        ("home", "a", Site { is_the_managers: true, ..free }, "NameTaken"),
        ("home", "a", Site { is_watched: false, ..free }, "NamespaceNotWatched"),
        ("home", "a", Site { managed: Some(&ours), ..free }, ""),
        ("home", "a", Site { managed: Some(&theirs), ..free }, "NameTaken"),
        ("home", "a", Site { managed: Some(&by_hand), ..free }, "NameTaken"),
        ("home", "a", Site { credential: Some(&own_secret), space: Some(&plain), ..free }, ""),
        (
            "home",
            "a",
            Site { credential: Some(&foreign_secret), space: Some(&labelled), ..free },
            "NameTaken",
        ),
        ("home", "a", Site { space: Some(&plain), ..free }, "NameTaken"),
        ("a", "a", Site { space: Some(&plain), ..free }, ""),
        ("home", "a", Site { space: Some(&labelled), ..free }, ""),
        ("home", "a", Site { space: Some(&ending), ..free }, "NamespaceTerminating"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(
            obstacle(&Key::new(namespace, name), site).map_or("", |it| it.reason),
            expected,
            "row {index}"
        );
    }
}

#[test]
fn whatever_is_edited_the_labels_end_as_the_clusters_beside_the_managed_clusters_own() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut object = json!({"metadata": {"labels": {"own": "kept"}}});
        let mut given = Labels::new();
        for _ in 0..12 {
            let (key, value) = (format!("k{}", random.u8(..4)), format!("v{}", random.u8(..3)));
            let is_copied = given.contains_key(&key);
            match random.u8(..4) {
                0 => drop(given.remove(&key)),
                1 if is_copied => merge(&mut object, &json!({"metadata": {"labels": {key: value}}})),
                2 => merge(&mut object, &json!({"metadata": {"labels": {key: null}}})),
                _ => drop(given.insert(key, value)),
            }
            follow(&mut object, json!({"metadata": {"labels": given}}));
            let mut expected = json!(given);
            expected["own"] = json!("kept");
            assert_eq!(object["metadata"]["labels"], expected, "seed {seed}");
        }
    }
}

#[test]
fn labels_that_mean_something_else_on_a_managed_cluster_are_not_copied_and_a_detected_value_stays() {
    let labels = json!({
        IMPORT: "true",
        "app.kubernetes.io/instance": "fleet",
        "feature.open-cluster-management.io/addon-x": "available",
        "cloud": "auto-detect",
    });
    let mut object = json!({});
    follow(&mut object, json!({"metadata": {"labels": labels}}));
    assert_eq!(object["metadata"]["labels"], json!({"cloud": "auto-detect"}));

    object["metadata"]["labels"]["cloud"] = json!("Amazon");
    follow(&mut object, json!({"metadata": {"labels": labels}}));
    assert_eq!(object["metadata"]["labels"], json!({"cloud": "Amazon"}));
}

#[test]
fn on_detach_comes_from_either_object_and_deletes_nothing_while_the_cluster_is_paused() {
    let mut object = json!({"metadata": {"annotations": {ON_DETACH: DELETE}}});
    for (step, (given, is_paused, expected)) in [
        ("", false, DELETE),
        ("", true, DELETE_PAUSED),
        ("", false, DELETE),
        (KEEP, false, KEEP),
        (DELETE, true, DELETE_PAUSED),
        (DELETE, false, DELETE),
        ("", false, ""),
    ]
    .into_iter()
    .enumerate()
    {
        follow(
            &mut object,
            json!({"metadata": {"annotations": {ON_DETACH: given}}, "spec": {"paused": is_paused}}),
        );
        assert_eq!(managed(&object).metadata.annotation(ON_DETACH), expected, "step {step}");
    }
}

#[test]
fn a_new_address_replaces_only_the_one_that_was_imported() {
    let mut object = json!({"spec": {"managedClusterClientConfigs": [{"url": "https://own"}]}});
    for url in ["https://first", "https://second"] {
        settle(&mut object, Inputs { url: Some(url), ..Inputs::default() });
        assert_eq!(
            object["spec"]["managedClusterClientConfigs"],
            json!([{"url": url}, {"url": "https://own"}])
        );
    }
}

#[test]
fn taints_follow_availability_and_keep_the_time_when_the_outage_began() {
    let mut object = json!({"spec": {"taints": [{"key": "own", "effect": "NoSelect"}]}});
    for (second, (available, expected)) in (0..).zip([
        ("", "own@0 unreachable@0"),
        ("Unknown", "own@0 unreachable@0"),
        ("True", "own@0"),
        ("False", "own@0 unavailable@3"),
        ("Unknown", "own@0 unreachable@3"),
    ]) {
        merge(&mut object, &with_available(available));
        let now = Timestamp::from_second(second).unwrap();
        settle(&mut object, Inputs { is_standalone: true, now, ..Inputs::default() });
        let describe = |taint: &Value| {
            let added: Timestamp = taint["timeAdded"].as_str().unwrap().parse().unwrap();
            format!("{}@{}", taint["key"].as_str().unwrap().rsplit('/').next().unwrap(), added.as_second())
        };
        assert_eq!(Vec::from_iter(managed(&object).spec.taints.iter().map(describe)).join(" "), expected);
    }
}

#[test]
fn add_on_labels_stay_while_the_add_ons_are_unknown_and_skip_a_name_that_is_too_long() {
    let mut object = json!({"metadata": {"labels": {format!("{ADDON_FEATURE}old"): "available"}}});
    let inputs = Inputs { is_standalone: true, ..Inputs::default() };
    settle(&mut object, inputs);
    assert_eq!(object["metadata"]["labels"], json!({format!("{ADDON_FEATURE}old"): "available"}));

    let addon = Addon { is_deleted: false, available: Some("False") };
    let addons = [(Key::new("a", "sick"), addon), (Key::new("a", &"x".repeat(60)), addon)];
    settle(&mut object, Inputs { addons: Some(&addons), ..inputs });
    assert_eq!(object["metadata"]["labels"], json!({format!("{ADDON_FEATURE}sick"): "unhealthy"}));
}

#[test]
fn availability_changes_only_on_evidence() {
    let facts = Facts::default();
    let (running, over) = (Some(Duration::from_secs(1)), Some(Duration::ZERO));
    for (index, (stored, witness, lease_left, expected)) in [
        ("Unknown", Witness::Answers(&facts), over, "True"),
        ("True", Witness::Undecided, over, ""),
        ("True", Witness::Fails("why"), running, "False"),
        ("False", Witness::Fails("why"), over, "Unknown"),
        // After a restart, which gives every Lease more time.
        ("Unknown", Witness::Fails("why"), running, "Unknown"),
        // Open Cluster Management's hub said so.
        ("Unknown", Witness::Fails("why"), None, ""),
        ("True", Witness::Absent, running, ""),
        ("True", Witness::Absent, over, "Unknown"),
        ("True", Witness::Absent, None, ""),
    ]
    .into_iter()
    .enumerate()
    {
        let verdict = status::available(&managed(&with_available(stored)), witness, lease_left);
        assert_eq!(verdict.map_or("", |it| it.status), expected, "row {index}");
    }
}

#[test]
fn a_failure_is_news_when_its_cause_changes_and_not_when_the_network_fails_in_another_way() {
    let unreachable = |cause: &str| ApiError::Unreachable(cause.to_owned());
    let mut object = json!({});
    for (error, is_news) in [
        (unreachable("tls handshake eof"), true),
        (unreachable("Connection reset by peer"), false),
        (ApiError::Timeout, false),
        (unreachable("invalid peer certificate: expired 5 seconds ago"), true),
        (unreachable("invalid peer certificate: expired 35 seconds ago"), false),
        (ApiError::Invalid("it is no API server".to_owned()), true),
    ] {
        let (stored, why) = (managed(&object), format!("https://a: {error}"));
        let verdicts = Vec::from_iter(status::available(&stored, Witness::Fails(&why), None));
        let (patch, _) = status::patch(&stored, verdicts, None, Timestamp::UNIX_EPOCH);
        assert_eq!(!patch.is_null(), is_news, "{why}");
        if is_news {
            object["status"] = patch;
        }
    }
}

#[test]
fn a_resource_that_no_node_has_any_more_goes_and_one_of_another_writer_stays() {
    let stored = json!({"status": {
        "capacity": {"cpu": "4", "gpu": "1", "core_worker": "4"},
        "allocatable": {"cpu": "4", "gpu": "1"},
    }});
    let cpu = Labels::from([("cpu".to_owned(), "4".to_owned())]);
    let facts =
        Facts { resources: Some(Resources { capacity: cpu.clone(), allocatable: cpu }), ..Facts::default() };
    let (patch, _) = status::patch(&managed(&stored), Vec::new(), Some(&facts), Timestamp::UNIX_EPOCH);
    assert_eq!([&patch["capacity"], &patch["allocatable"]], [&json!({"gpu": null}); 2]);
}

#[test]
fn claims_keep_their_values_through_a_failed_read_and_never_go_back_to_a_guess() {
    let facts = |platform, claims: Option<Labels>| Facts {
        version: "v1".to_owned(),
        id: Some("id".to_owned()),
        detected: Some(Detected { product: "Other", platform, lacks_evidence: platform == "Other" }),
        claims,
        ..Facts::default()
    };
    let many = (0..30).map(|index| (format!("c{index:02}"), index.to_string())).collect();
    let stored = claims::wanted(&[], &facts("AWS", Some(many)));
    let values = Vec::from_iter(stored.iter().map(|claim| claim["value"].as_str().unwrap()));
    assert_eq!((&values[..5], values.len()), (&["id", "v1", "AWS", "Other", "0"][..], 24));

    assert_eq!(claims::wanted(&stored, &Facts { version: "v1".to_owned(), ..Facts::default() }), stored);
    assert_eq!(claims::wanted(&stored, &facts("Other", Some(Labels::new()))), stored[..4]);
}
