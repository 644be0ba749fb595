//! How the manager makes the API server call it.

use super::*;

#[test]
fn webhooks_are_registered_before_readiness_and_a_restart_writes_nothing() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.charted(BOOTSTRAP, json!({}));

    let mut manager = instance.start(&[]);

    let urls =
        Value::from_iter(instance.webhooks().iter().map(|webhook| webhook["clientConfig"]["url"].clone()));
    let url = |verb, kind| {
        format!("https://{}/{verb}-bootstrap-cluster-x-k8s-io-v1beta2-{kind}", instance.port.address())
    };
    let expected =
        ["mutate", "validate"].map(|verb| ["rke2config", "rke2configtemplate"].map(|it| url(verb, it)));
    assert_eq!(urls, json!(expected.concat()));
    assert_mentions(
        &hub.until_refusing("default"),
        &["denied", "spec.agentConfig.additionalUserData.config"],
    );
    manager.restart().unwrap();
    until(&manager, UNHINDERED);
    manager.stop().unwrap();
    assert_eq!(instance.configuration_writes(), 2);
}

#[test]
fn the_leader_repairs_its_own_fields_publishes_a_new_ca_and_names_a_rival() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.charted(BOOTSTRAP, json!({}));
    let manager = instance.start(&[]);
    let operator = hub.plane.client().as_field_manager("operator");
    let validating = Live::new(&operator, &instance.configurations()[1].get());

    let conditions = json!([{"name": "always", "expression": "true"}]);
    validating.edit(json!([
        {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"},
        {"op": "add", "path": "/webhooks/0/matchConditions", "value": conditions},
    ]));
    let repaired = validating.until("is repaired", |live| live["webhooks"][0]["failurePolicy"] == "Fail");
    assert_eq!(repaired["webhooks"][0]["matchConditions"], conditions);

    let secrets = hub.plane.client().resource("v1", "Secret").within(&instance.namespace);
    let old = secrets.get("east-webhook-tls").unwrap();
    secrets.delete(old.name()).unwrap();
    eventually("the new CA is published", || {
        let ca = secrets.find(old.name()).unwrap()?["data"]["ca.crt"].take();
        let is_published =
            instance.webhooks().iter().all(|webhook| webhook["clientConfig"]["caBundle"] == ca);
        (ca != old["data"]["ca.crt"] && is_published).then_some(())
    });
    hub.until_refusing("default");

    eventually("the manager gives way", || {
        validating.edit(json!([{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 9}]));
        manager
            .log()
            .contains(r#"field manager \"operator\" to stop changing ValidatingWebhookConfiguration"#)
    });
    until(&manager, UNHINDERED);

    validating.edit(json!({"webhooks": null}));
    until(&manager, "to stop changing ValidatingWebhookConfiguration");
}

#[test]
fn nothing_is_registered_while_the_crds_are_missing_or_await_a_takeover() {
    let hub = Hub::bare();
    let instance = hub.charted(BOOTSTRAP, json!({}));
    let mut manager = instance.start(&[]);
    until(&manager, "not installed");
    assert_eq!(instance.configuration_writes(), 0);

    hub.install("bootstrap");
    hub.until_refusing("default");

    hub.crd(CONFIG_CRD).label("app.kubernetes.io/part-of", Value::Null);
    eventually("they are withdrawn", || instance.webhooks().is_empty());
    manager.restart().unwrap();
    until(&manager, "--take-over=rke2-bootstrap");
    manager.stop().unwrap();
    assert!(instance.webhooks().is_empty() && instance.configurations().iter().all(Live::exists));

    let _manager = instance.start(&["--take-over=rke2-bootstrap"]);
    assert_eq!(instance.webhooks().len(), 4);
}

#[test]
fn without_the_chart_configurations_are_made_and_what_is_no_longer_enabled_is_withdrawn() {
    let hub = Hub::with_crds(&["bootstrap", "controlplane"]);
    let instance = hub.uncharted();
    let mut manager = instance.start(&["--controllers=rke2-bootstrap,rke2-control-plane"]);
    assert_eq!(instance.webhooks().len(), 8);
    let [mutating, _] = instance.configurations();
    mutating.delete();
    mutating.until_present();
    manager.stop().unwrap();

    instance.start(&["--controllers=rke2-bootstrap"]).stop().unwrap();
    let webhooks = instance.webhooks();
    assert!(webhooks.len() == 4 && !json!(webhooks).to_string().contains("controlplane"), "{webhooks:?}");

    let _manager = instance.start(&["--controllers=managed-resource"]);
    instance.configurations().iter().for_each(Live::until_gone);
}

#[test]
fn instances_of_one_name_keep_to_their_own_controllers_and_namespaces() {
    let hub = Hub::with_crds(&["bootstrap", "controlplane"]);
    let watched = fresh_namespace(hub.plane);
    let first = hub.charted(BOOTSTRAP, json!({"watchNamespaces": [watched]}));
    let (second, latecomer) = (hub.charted(CONTROL_PLANE, json!({})), hub.charted(BOOTSTRAP, json!({})));

    let managers = [&first, &second, &latecomer].map(|instance| instance.start(&[]));

    until(&managers[2], &format!("{}/east", first.namespace));
    assert_eq!([&first, &second, &latecomer].map(Instance::configuration_writes), [2, 2, 0]);
    hub.until_refusing(&watched);
    hub.rehearse(&faulty_config("default")).unwrap();
}

#[test]
fn without_the_right_or_the_charts_configuration_the_controller_waits_in_a_ready_process() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.charted_in(fresh_namespace(hub.plane), BOOTSTRAP, json!({}), |rule| {
        if rule["resources"][0] == "validatingwebhookconfigurations" {
            rule["verbs"] = json!(["get", "list", "watch"]);
        }
    });
    let restore = || hub.charted_in(instance.namespace.clone(), BOOTSTRAP, json!({}), |_| ());
    let manager = instance.start(&[]);
    assert_mentions(&until(&manager, "cannot patch"), &["validatingwebhookconfigurations", "ClusterRole"]);
    restore();
    until(&manager, UNHINDERED);

    instance.configurations()[0].delete();
    assert_mentions(&until(&manager, "is missing"), &[KINDS[0], "helm upgrade"]);
    restore();
    until(&manager, UNHINDERED);
    eventually("all are registered", || instance.webhooks().len() == 4);
}

#[test]
fn a_configuration_that_someone_else_made_is_left_alone() {
    let hub = Hub::with_crds(&["bootstrap"]);
    let instance = hub.uncharted();
    let theirs = cluster_object(ADMISSION_API, KINDS[0], &format!("east.{}", instance.namespace));
    let theirs = hub.plane.client().create(&theirs).unwrap();

    until(&instance.start(&["--controllers=rke2-bootstrap"]), "which someone else made");

    assert_eq!(instance.configurations()[0].get(), theirs);
}

#[test]
fn a_manager_without_webhooks_needs_no_right_to_configurations() {
    let hub = Hub::bare();
    let instance = hub.charted("garbage-collector", json!({}));

    let mut manager = instance.start(&["--webhook-create-configurations=true"]);

    eventually("its look for leftovers is refused", || {
        let requests = hub.plane.audit().requests(&instance.user, AuditMark::default()).unwrap();
        requests.iter().any(|it| it.is_refused_read() && it.resource.ends_with("webhookconfigurations"))
    });
    until(&manager, "garbage-collector ok (running");
    assert!(manager.stop().unwrap().success() && !manager.log().contains("WebhookConfiguration"));
}
