//! How the manager makes the API server call it.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{Authority, Scratch};

use super::*;
use crate::support::items;

#[test]
fn the_crds_are_pointed_before_readiness_and_a_restart_writes_nothing() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();

    let mut manager = instance.start(&[]);

    assert!(hub.converted_crds().iter().all(|crd| instance.serves(crd)));
    hub.create(&old_addon());
    manager.restart().unwrap();
    until(&manager, "running");
    manager.stop().unwrap();
    assert_eq!(hub.crd_writes(&instance, AuditMark::default()), 2);
}

#[test]
fn the_controller_waits_for_its_own_crds_and_those_it_uses_and_points_them_when_they_come() {
    let hub = Hub::bare();
    let placements = "placements.cluster.open-cluster-management.io";
    hub.crds().delete(placements).unwrap();
    eventually("the CRD is gone", || hub.crds().find(placements).unwrap().is_none());
    let instance = hub.instance();
    let manager = instance.start(&[]);
    assert_mentions(&until(&manager, "not installed"), &[GROUP, "fleetwright crds"]);

    hub.install(&our_crds());

    assert_mentions(&until(&manager, placements), &["waiting", "-addon"]);
    hub.create(&old_addon());
    install_fleet_crds(hub.plane, None).unwrap();
    until(&manager, "running");
}

#[test]
fn the_leader_repairs_a_crd_and_publishes_a_new_ca() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let manager = instance.start(&[]);
    until(&manager, "running");
    let addon = hub.create(&old_addon());

    hub.stop_converting(CONVERTED[0]);
    eventually("it is repaired", || instance.serves(&hub.converted_crds()[0]));

    let secrets = hub.plane.client().resource("v1", "Secret").within(&instance.namespace);
    let old = secrets.get("east-webhook-tls").unwrap();
    secrets.delete(old.name()).unwrap();
    eventually("the new CA is published", || {
        let ca = secrets.find(old.name()).unwrap()?["data"]["ca.crt"].take();
        (ca != old["data"]["ca.crt"] && hub.converted_crds().iter().all(|crd| address(crd)["caBundle"] == ca))
            .then_some(())
    });
    assert_eq!(hub.read(ALPHA, &addon)["spec"], addon["spec"]);
}

#[test]
fn a_rival_that_keeps_changing_the_webhook_is_named_and_not_fought() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let manager = instance.start(&[]);
    let rival = hub.plane.client().as_field_manager("operator").resource_of(&hub.converted_crds()[0]);
    let elsewhere = json!({"webhook": {"clientConfig": {"url": "https://127.0.0.1:1/convert"}}});

    eventually("the manager gives way", || {
        rival.patch(CONVERTED[0], &json!({"spec": {"conversion": elsewhere}})).unwrap();
        manager.probe("/readyz?verbose").unwrap().1.contains("field manager \"operator\"")
    });
}

#[test]
fn a_certificate_folder_gives_the_ca() {
    let (hub, folder) = (Hub::with_our_crds(), Scratch::new().unwrap());
    let authority = Authority::new().unwrap();
    let issued = authority.issue_server().unwrap();
    std::fs::write(folder.path().join("tls.crt"), issued.certificate).unwrap();
    std::fs::write(folder.path().join("tls.key"), issued.key).unwrap();
    let instance = hub.instance();
    let manager = instance.start(&[&format!("--webhook-cert-path={}", folder.path().display())]);
    until(&manager, "add ca.crt");

    std::fs::write(folder.path().join("ca.crt"), authority.pem()).unwrap();

    until(&manager, "running");
    hub.create(&old_addon());
    assert_eq!(address(&hub.converted_crds()[1])["caBundle"], BASE64_STANDARD.encode(authority.pem()));
}

#[test]
fn a_second_instance_keeps_off_until_the_command_that_it_prints_moves_the_crds() {
    let hub = Hub::with_our_crds();
    let (first, second) = (hub.instance(), hub.instance());
    let old = first.start(&[]);
    let new = second.start(&["--take-over=addon"]);

    let report = until(&new, &first.id());
    assert_eq!(hub.crd_writes(&second, AuditMark::default()), 0);

    hub.plane.kubectl().run(report.split('`').nth(1).unwrap().split(' ').skip(1)).unwrap();

    until(&new, "running");
    until(&old, &second.id());
    eventually("both have moved", || hub.converted_crds().iter().all(|crd| second.serves(crd)));
    hub.create(&old_addon());
}

#[test]
fn without_the_webhook_server_or_the_right_to_patch_the_controller_waits_in_a_ready_process() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance_in(fresh_namespace(hub.plane), |rule| {
        if rule["apiGroups"][0] == "apiextensions.k8s.io" && items(&rule["verbs"]).contains(&json!("patch")) {
            rule["resources"] = json!([]);
        }
    });
    let mut manager = instance.start(&["--webhook-bind-address=0"]);
    until(&manager, "--webhook-bind-address");
    manager.stop().unwrap();

    let manager = instance.start(&[]);
    assert_mentions(&until(&manager, "cannot patch"), &["customresourcedefinitions", "ClusterRole"]);

    hub.instance_in(instance.namespace.clone(), |_| ());
    until(&manager, "running");
    assert!(hub.converted_crds().iter().all(|crd| instance.serves(crd)));
}

#[test]
fn helm_neither_undoes_nor_conflicts_with_what_the_manager_wrote() {
    let hub = Hub::bare();
    let namespace = fresh_namespace(hub.plane);
    let chart = repository("charts/fleetwright");
    let helm = |arguments: &[&str]| {
        hub.plane.helm().run([arguments, &["--namespace", &namespace]].concat()).unwrap()
    };
    let controllers = format!("--set-json=controllers={}", only_controllers(&["addon"]));
    let deploy = |verb| helm(&[verb, "east", chart.to_str().unwrap(), &controllers]);
    let conversions = || {
        hub.converted_crds()
            .map(|mut crd| (crd["spec"]["conversion"].take(), crd["metadata"]["annotations"].take()))
    };
    deploy("install");
    let shipped = address(&hub.converted_crds()[0]).clone();
    let launch = Launch::run(crate::support::BINARY, hub.plane.kubeconfig()).args([
        "--controllers=addon",
        "--instance=east",
        &format!("--namespace={namespace}"),
    ]);

    // The manager is stopped each time, so that it cannot hide a change by repairing it.
    launch.start().unwrap().stop().unwrap();
    let pointed = conversions();
    assert_eq!(address(&hub.converted_crds()[0]).with(json!({"caBundle": null})), shipped);
    assert!(address(&hub.converted_crds()[0])["caBundle"].is_string());
    deploy("upgrade");
    helm(&["rollback", "east", "1"]);
    assert_eq!(conversions(), pointed);

    launch.args(["--webhook-url=https://127.0.0.1:1"]).start().unwrap().stop().unwrap();
    let moved = conversions();
    assert_ne!(moved, pointed);
    deploy("upgrade");
    assert_eq!(conversions(), moved);
}

#[test]
fn the_printed_crds_can_be_applied_again_over_a_webhook_url() {
    let hub = Hub::with_our_crds();
    let instance = hub.instance();
    let _manager = instance.start(&[]);
    let pointed = hub.converted_crds();
    let url = address(&pointed[0])["url"].as_str().unwrap().strip_suffix("/convert").unwrap();

    let mut print = std::process::Command::new(env!("CARGO_BIN_EXE_fleetwright"));
    let printed = print.args(["crds", "--controllers=addon", "--webhook-url", url]).output().unwrap();
    hub.install(&parse_yaml(&String::from_utf8(printed.stdout).unwrap()).unwrap());

    for (after, before) in hub.converted_crds().iter().zip(&pointed) {
        assert_eq!(after["spec"], before["spec"]);
    }
}
