//! What goes with a provider, and what stays.

use fleetwright_testbed::{Verdict, Webhook};

use super::harness::*;

/// Cluster-scoped objects have no owner, so only the controller can have removed them.
#[track_caller]
fn assert_removed(provider: &Provider, sample: &Sample) {
    provider.until_gone();
    for manifest in sample.lasting() {
        let live = provider.installed(manifest);
        match (manifest["kind"] == CRD, manifest["metadata"]["namespace"].is_string()) {
            (true, _) => assert!(!live.get().is_terminating()),
            (_, true) => live.until_gone(),
            _ => assert!(!live.exists(), "{} {} is left", manifest["kind"], manifest.name()),
        }
    }
}

#[test]
fn workloads_webhooks_and_cluster_rbac_go_while_crds_and_what_users_made_stay() {
    let hub = Hub::start();
    let secret = hub.create(&hub.secret("mine", json!({"TOKEN": "kept"})));
    let sample = hub.sample("core").complete();
    let core = hub.core().spec(json!({"configSecret": {"name": "mine"}})).install(&sample);
    let widget = eventually("Widgets are served", || {
        hub.plane.client().create(&sample.widget(&hub.namespace, "mine"))
    });
    let lookalike = cluster_object(RBAC_API, "ClusterRole", &format!("{}-lookalike", hub.namespace))
        .labelled(CLUSTERCTL_LABEL, "")
        .labelled(PROVIDER_LABEL, "cluster-api");
    let lookalike = hub.create(&lookalike);

    core.delete();

    assert_removed(&core, &sample);
    core.object("v1", "Secret", &sample.certificate_secret()).until_gone();
    assert_eq!(hub.live(&widget).get(), widget);
    assert_eq!(secret.get()["metadata"]["ownerReferences"], Value::Null);
    assert!(!core.object("v1", "Namespace", &hub.namespace).get().is_terminating());
    lookalike.assert_exists();
}

#[test]
fn a_provider_is_removed_without_its_release_and_can_come_back() {
    let mut hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);
    let crd = core.installed(sample.get(CRD)).get();
    hub.stop();
    core.offer(&sample).delete();
    core.delete();

    hub.resume();
    assert_removed(&core, &sample);
    core.config_secret().until_gone();

    let core = hub.core().install(&sample);
    assert_eq!(core.installed(&crd).get().uid(), crd.uid());
}

#[test]
fn deleting_in_the_foreground_ends() {
    let hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);

    let path = hub.plane.client().resource_of(core.manifest()).path_of("cluster-api").unwrap();
    let options = json!({"propagationPolicy": "Foreground"});
    hub.plane.client().request("DELETE", &path, "application/json", &options).unwrap();

    assert_removed(&core, &sample);
    core.config_secret().until_gone();
}

#[test]
fn deleting_the_namespace_takes_the_cluster_scoped_objects_along() {
    let mut hub = Hub::new();
    let doomed = hub.add_namespace();
    let hub = hub.run();
    let sample = hub.sample("core").complete();
    let core = hub.core().within(&doomed).install(&sample);
    let namespace = core.object("v1", "Namespace", &doomed);

    namespace.delete();

    assert_removed(&core, &sample);
    namespace.until_gone();
}

#[test]
fn an_install_that_stopped_halfway_is_removed_too() {
    let hub = Hub::start();
    let sample = hub.sample("core").with_rbac();
    let invalid = sample.changing("Deployment", |it| it.with_spec(json!({"replicas": -1})));
    let core = hub.core().submit(&invalid);
    core.until_state(not_installed("InstallFailed"));
    core.installed(sample.get("ClusterRole")).assert_exists();

    core.delete();

    assert_removed(&core, &sample);
}

#[test]
fn an_object_is_on_record_before_it_exists() {
    let hub = Hub::start();
    let sample = hub.sample("core").with_rbac();
    let core = hub.core().install(&hub.sample("core"));
    let before = core.get();

    core.offer(&sample);

    let revision = |object: &Value| object.version().parse::<u64>().unwrap();
    let binding = core.installed(sample.get("ClusterRoleBinding")).until_present();
    let history = core.history_since(&before);
    let recorded = history.iter().find(|core| core.annotation(RECORD).unwrap().contains(binding.name()));
    assert!(revision(recorded.unwrap()) < revision(&binding));
}

#[test]
fn a_refused_deletion_is_reported_and_keeps_the_provider_until_it_succeeds() {
    let hub = Hub::start();
    let sample = hub.sample("core").with_rbac();
    let core = hub.core().install(&sample);
    let guard = Webhook::start(|_| Verdict::Deny("not today".into())).unwrap();
    let configuration = hub.create(&guard.configuration(&hub.namespace, &["DELETE"], &["deployments"]));
    let (client, workload) = (hub.plane.client(), sample.get("Deployment").in_namespace(&hub.namespace));
    let trial = format!("{}?dryRun=All", client.resource_of(&workload).path_of(workload.name()).unwrap());
    eventually("the webhook refuses", || client.request("DELETE", &trial, "", &Value::Null).is_err());

    core.delete();
    assert_mentions(
        &core.until_failure(State("Ready", "False", "OldComponentsDeletionError")),
        &["not today"],
    );

    configuration.delete();
    assert_removed(&core, &sample);
}

#[test]
fn an_object_that_now_names_another_holder_is_not_deleted() {
    let mut hub = Hub::start();
    hub.ready_core();
    let sample = hub.sample("demo").with_rbac();
    let first = hub.provider("addon", "first").install(&sample);
    hub.stop();
    let role = sample.get("ClusterRole");
    let heir = hub.provider("addon", "heir").submit(&hub.sample("heir").plus(role.clone()));
    let before = hub.live(role).annotate(HOLDER, heir.key());
    first.delete();

    hub.resume();

    first.until_gone();
    heir.until_installed();
    assert_eq!(hub.live(role).get().uid(), before.uid());
}

#[test]
fn an_orphaning_deletion_leaves_the_provider_running() {
    let mut hub = Hub::start();
    let sample = hub.sample("core").complete();
    let core = hub.core().install(&sample);
    let (client, provider) = (hub.plane.client().clone(), hub.live(core.manifest()));
    hub.stop();
    let path = client.resource_of(core.manifest()).path_of(core.manifest().name()).unwrap();
    client.request("DELETE", &path, "application/json", &json!({"propagationPolicy": "Orphan"})).unwrap();
    provider.until("has only our finalizer", |provider| provider.finalizers() == [FINALIZER]);

    hub.resume();
    provider.until_gone();
    for object in sample.lasting() {
        assert_eq!(core.installed(object).get().annotation(HOLDER), None, "{}", object["kind"]);
    }
}
