//! When an object cannot be applied, or the manager dies halfway.

use std::sync::{Arc, Mutex, mpsc};

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::Verdict;
use serde_json::json;

use crate::support::*;

#[test]
fn after_an_error_the_rest_is_applied_recorded_and_deleted_with_the_bundle() {
    let site = Site::start();
    let (earlier, later) = (site.secret("earlier"), site.deployment("later"));

    let bundle = site.bundle("app").create(&[&earlier, &site.config_map("Not_A_Name"), &later]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &["ConfigMap", "Not_A_Name"]);
    assert_eq!(bundle.until_event("ApplyFailed")["type"], "Warning");
    assert!(site.live(&earlier).exists() && site.live(&later).exists());
    assert_mentions(&bundle.inventory().join(" "), &["Secret/earlier", "Deployment/later"]);

    bundle.delete();
    bundle.until_gone();
    assert!(!site.live(&earlier).exists() && !site.live(&later).exists());
}

#[test]
fn a_refusal_that_quotes_the_time_is_written_to_the_status_once_and_a_new_cause_replaces_it() {
    let (site, cause) = (Site::start(), Arc::new(Mutex::new("a freeze")));
    let policy = site.intercept(&["CREATE"], &["configmaps"], {
        let cause = cause.clone();
        move |request| dated_refusal(request, &cause.lock().unwrap())
    });
    let bundle = site.bundle("app").create(&[&site.config_map("a")]);
    let failed = bundle.until_message(APPLY_FAILED, "a freeze");

    policy.until_asked_again(3);
    assert_eq!(bundle.get(), failed);

    *cause.lock().unwrap() = "an audit";
    bundle.until_message(APPLY_FAILED, "an audit");
}

#[test]
fn a_workload_waits_for_what_it_names_and_has_just_failed() {
    let site = Site::start();
    let resources = ["configmaps", "secrets", "serviceaccounts", "persistentvolumeclaims"];
    let policy = site.intercept(&["CREATE"], &resources, |request| {
        if request["name"] == "needed" { Verdict::Deny("not yet".into()) } else { Verdict::Allow }
    });
    let needed = [
        site.config_map("needed"),
        site.secret("needed"),
        site.object("v1", "ServiceAccount", "needed"),
        site.claim("needed"),
    ];
    let volume = |source| json!({"volumes": [json!({"name": "volume"}).with(source)]});
    let waiting = [
        site.deployment("map").with_pod_spec(volume(json!({"configMap": {"name": "needed"}}))),
        site.job("secret").with_container(json!({"envFrom": [{"secretRef": {"name": "needed"}}]})),
        site.workload("DaemonSet", "account").with_pod_spec(json!({"serviceAccountName": "needed"})),
        site.deployment("claim")
            .with_pod_spec(volume(json!({"persistentVolumeClaim": {"claimName": "needed"}}))),
    ];
    let independent = site.deployment("independent");

    let bundle =
        site.bundle("app").create(&needed.iter().chain(&waiting).chain([&independent]).collect::<Vec<_>>());

    bundle.until_state(APPLY_FAILED);
    assert!(site.live(&independent).exists());
    waiting.iter().for_each(|workload| assert!(!site.live(workload).exists(), "{}", workload.name()));

    policy.lift();
    bundle.until_applied();
    assert!(waiting.iter().all(|workload| site.live(workload).exists()));
}

#[test]
fn an_object_in_a_namespace_that_does_not_exist_yet_is_retried() {
    let site = Site::start();
    let namespace = unique_name();
    let bundle = site.bundle("app").create(&[&site.config_map("a").in_namespace(&namespace)]);
    assert_mentions(&bundle.until_said(APPLY_FAILED), &[&namespace]);

    site.cluster.create_namespace(&namespace).unwrap();

    bundle.until_applied();
}

#[test]
fn a_name_cannot_reach_another_path_of_the_api() {
    let site = Site::start();
    let bystander = site.create(&site.secret("bystander"));
    let before = bystander.get();

    for (index, name) in ["../secrets/bystander", "a?dryRun=All", "a b#c%2F"].into_iter().enumerate() {
        let bundle = site.bundle(&format!("app-{index}")).create(&[&site.config_map(name)]);
        bundle.until("has failed", |bundle| condition(bundle, APPLIED)["status"] == "False");
        bundle.delete();
        bundle.until_gone();
    }

    assert_eq!(bystander.get(), before);
}

#[test]
fn a_name_with_unusual_characters_is_applied_repaired_and_pruned() {
    let site = Site::start();
    let role = site.object("rbac.authorization.k8s.io/v1", "Role", "system:a b?c#d&é");
    let bundle = site.deploy(&[&role]);

    site.live(&role).edit(json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}));
    site.live(&role).until("is repaired", |role| items(&role["rules"]).is_empty());

    bundle.update(&[]);
    assert!(!site.live(&role).exists());
}

#[test]
fn an_object_created_just_before_a_crash_does_not_leak() {
    let mut site = Site::new().values(json!({"leaderElect": {"enabled": false}, "replicas": 1})).run();
    let (created, stuck) = (site.config_map("created"), site.service("stuck"));
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let slow = site.intercept(&["CREATE"], &["services"], move |_| {
        let _ = released.lock().unwrap().recv();
        Verdict::Deny("too late".into())
    });
    // Declared last, so that a failing test drops it first and the webhook can end.
    let release = release;
    let bundle = site.bundle("app").create(&[&created, &stuck]);
    slow.first_request_for("stuck");
    site.live(&created).until_present();

    site.crash();
    drop(release);
    bundle.write(&[]);
    site.resume();

    site.live(&created).until_gone();
}

#[test]
fn the_values_of_a_secret_are_never_published_even_when_the_api_server_quotes_them() {
    let site = Site::new().values(json!({"log": {"level": "debug"}})).run();
    let _chatty = site.intercept(&["CREATE"], &["secrets"], |request| {
        match request["object"]["data"]["password"].as_str() {
            Some(encoded) => {
                let plain = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
                Verdict::Deny(format!("weak password {plain} ({encoded})"))
            }
            None => Verdict::Allow,
        }
    });
    let (plain, encoded) = ("correct-horse", BASE64_STANDARD.encode("correct-horse"));
    let secret = site.object("v1", "Secret", "credentials");

    for (name, content) in [
        ("encoded", json!({"data": {"password": encoded}})),
        ("plain", json!({"stringData": {"password": plain}})),
        ("not-base64", json!({"data": {"password": plain}})),
        ("not-a-map", json!({"stringData": plain})),
        ("not-a-string", json!({"stringData": {"password": [plain]}})),
    ] {
        let manifest =
            secret.with(content).with(json!({"metadata": {"name": format!("{name}-credentials")}}));
        let bundle = site.bundle(name).create(&[&manifest]);

        assert_mentions(&bundle.until_said(APPLY_FAILED), &["credentials"]);
        let event = bundle.until_event("ApplyFailed");
        let metrics = site.manager().metrics().unwrap().text;
        for published in [bundle.get().to_string(), event.to_string(), site.manager().log(), metrics] {
            assert!(!published.contains(plain) && !published.contains(&encoded), "{name}: {published}");
        }
    }
}

#[test]
fn the_inventory_does_not_publish_a_secret_that_was_exported_with_its_last_applied_annotation() {
    let site = Site::start();
    let secret =
        site.object("v1", "Secret", "credentials").with(json!({"stringData": {"password": "correct-horse"}}));
    let exported = secret.annotated("kubectl.kubernetes.io/last-applied-configuration", &secret.to_string());

    let bundle = site.deploy(&[&exported]);

    assert!(!bundle.get().to_string().contains("correct-horse"));
}
