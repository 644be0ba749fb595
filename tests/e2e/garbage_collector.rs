//! The `garbage-collector` controller. Each test prepares a namespace, then starts the manager, whose
//! first collection follows at once.

use fleetwright_testbed::{Verdict, eventually};
use serde_json::{Value, json};

use crate::support::*;

const CONTROLLER: &str = "garbage-collector";

/// The collector alone, in one namespace, with no minimum age.
fn collector() -> Site {
    let site = Site::new().confined().settings(json!({"enabled": false}));
    configured(site, json!({"enabled": true, "minimumAge": "0s"}))
}

fn configured(site: Site, settings: Value) -> Site {
    site.values(json!({"controllers": {CONTROLLER: settings}}))
}

fn collectable(manifest: Value) -> Value {
    manifest.labelled(COLLECTABLE, "true")
}

fn referring(holder: &Value, kind: &str, name: &str) -> Value {
    holder.annotated(&format!("reference.resources.gardener.cloud/{kind}-{}", &sha256(name)[..8]), name)
}

/// Starts the manager and waits for the end of a collection that did delete something.
fn collect(site: Site) -> Site {
    let garbage =
        [site.secret("garbage"), site.config_map("garbage")].map(|object| site.create(&collectable(object)));
    let site = site.run();
    garbage.iter().for_each(Live::until_gone);
    site.until_idle(CONTROLLER);
    site
}

#[test]
fn only_labelled_secrets_and_config_maps_in_the_target_namespaces_are_collected() {
    let site = collector();
    let kept = [
        site.secret("unlabelled"),
        site.config_map("declined").labelled(COLLECTABLE, "false"),
        collectable(site.object("v1", "ServiceAccount", "other-kind")),
        collectable(site.secret("elsewhere")).in_namespace(&fresh_namespace(site.cluster)),
    ]
    .map(|object| site.create(&object));

    let _site = collect(site);

    kept.iter().for_each(Live::assert_exists);
}

#[test]
fn by_default_a_secret_is_kept_at_nine_minutes_and_collected_at_eleven() {
    let site = configured(collector(), json!({"minimumAge": null}));
    let [young, old] = [("young", 9), ("old", 11)].map(|(name, minutes)| {
        let created =
            jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - minutes * 60).unwrap();
        let metadata = json!({"uid": unique_name(), "creationTimestamp": created.to_string()});
        let secret = collectable(site.secret(name)).with(json!({"metadata": metadata}));
        site.cluster.plant(&format!("secrets/{}/{name}", site.namespace), &secret).unwrap();
        site.live(&secret)
    });
    old.until_present();

    let site = site.run();

    old.until_gone();
    site.until_idle(CONTROLLER);
    assert!(young.exists());
}

#[test]
fn an_annotation_on_any_kind_of_holder_keeps_its_object() {
    let site = collector();
    site.cluster
        .install_crd(&open_crd("monitoring.coreos.com", "Prometheus", "prometheuses", &["v1"]))
        .unwrap();
    let holders = [
        site.deployment("deployment"),
        site.stateful_set("stateful-set"),
        site.workload("DaemonSet", "daemon-set"),
        site.job("job"),
        site.cron_job("cron-job"),
        site.pod("pod", "pod"),
        site.object(RESOURCES_API, "ManagedResource", "bundle").with_spec(json!({"secretRefs": []})),
        site.object("monitoring.coreos.com/v1", "Prometheus", "prometheus"),
    ];
    let mut kept = Vec::new();
    for holder in &holders {
        let name = holder.name();
        site.create(&referring(&referring(holder, "secret", name), "configmap", name));
        kept.extend(
            [site.secret(name), site.config_map(name)].map(|object| site.create(&collectable(object))),
        );
    }

    let _site = collect(site);

    kept.iter().for_each(Live::assert_exists);
}

#[test]
fn a_reference_counts_with_any_suffix_but_only_for_its_kind_and_namespace_and_at_the_top() {
    let elsewhere = fresh_namespace(hub());
    let site = collector();
    let namespaces = json!({"watchNamespaces": [site.namespace, elsewhere]});
    let site = site.values(namespaces);
    site.create(
        &site.deployment("suffix").annotated("reference.resources.gardener.cloud/secret-any", "kept"),
    );
    site.create(&referring(&site.deployment("kind"), "configmap", "other-kind"));
    site.create(
        &referring(&site.deployment("namespace"), "secret", "other-namespace").in_namespace(&elsewhere),
    );
    site.create(
        &site
            .deployment("template")
            .with_spec(json!({"template": referring(&json!({}), "secret", "in-template")})),
    );
    site.create(
        &site
            .deployment("volume")
            .with_pod_spec(json!({"volumes": [{"name": "a", "secret": {"secretName": "mounted"}}]})),
    );
    let kept = site.create(&collectable(site.secret("kept")));
    let collected = ["other-kind", "other-namespace", "in-template", "mounted"]
        .map(|name| site.create(&collectable(site.secret(name))));

    let _site = collect(site);

    collected.iter().for_each(Live::until_gone);
    assert!(kept.exists());
}

#[test]
fn what_a_bundle_reads_or_lists_is_kept() {
    let site = collector();
    let kept = [site.secret("app"), site.secret("listed"), site.config_map("listed")];
    let kept = kept.map(|object| site.create(&collectable(object)));
    let entry =
        |kind| json!({"apiVersion": "v1", "kind": kind, "namespace": site.namespace, "name": "listed"});
    site.bundle("app").submit().report(json!({"resources": [entry("ConfigMap"), entry("Secret")]}));

    let _site = collect(site);

    kept.iter().for_each(Live::assert_exists);
}

#[test]
fn an_object_is_collected_in_a_later_period_once_its_holder_is_gone() {
    let site = configured(collector(), json!({"syncPeriod": "1s"}));
    let holder = site.create(&referring(&site.pod("web", "web"), "secret", "token"));
    let secret = site.create(&collectable(site.secret("token")));
    let _site = collect(site);
    assert!(secret.exists());

    holder.delete();

    secret.until_gone();
}

#[test]
fn an_object_that_changes_while_it_is_being_collected_survives() {
    let site = collector();
    let secret = site.create(&collectable(site.secret("reused")));
    let race = site.intercept(&["DELETE"], &["secrets"], {
        let secret = secret.clone();
        move |request| {
            if request["name"] == "reused" {
                secret.label(COLLECTABLE, None::<&str>);
            }
            Verdict::Allow
        }
    });
    let before = secret.get();

    let _site = collect(site);

    let preconditions = race.first_request_for("reused")["options"]["preconditions"].take();
    assert_eq!(preconditions, json!({"uid": before.uid(), "resourceVersion": before.version()}));
    assert!(secret.exists());
}

#[test]
fn nothing_is_collected_while_a_kind_of_holder_cannot_be_listed() {
    let mut site = collector().without_rights_to("cronjobs");
    let secret = site.create(&collectable(site.secret("unreferenced")));

    site.launch();

    eventually("a collection has failed", || {
        site.metric("controller_runtime_reconcile_errors_total", CONTROLLER) > 0.0
    });
    assert!(secret.exists());
    assert_mentions(&site.manager().log(), &["cronjobs"]);
}

#[test]
fn nothing_is_collected_while_the_crd_of_the_bundles_is_missing() {
    let bare = bare_cluster();
    let mut site = configured(Site::on(bare.get()).confined(), json!({"enabled": true, "minimumAge": "0s"}));
    let secret = site.create(&collectable(site.secret("of-a-bundle")));

    site.launch();

    eventually("a collection has failed", || site.manager().log().contains("ManagedResource is not served"));
    assert!(secret.exists());
}

#[test]
fn one_refused_delete_does_not_stop_the_others() {
    let site = collector();
    let protected = site.create(&collectable(site.config_map("a-protected")));
    let _policy = site.refuse("DELETE", "configmaps", "a-protected");

    let _site = collect(site);

    assert!(protected.exists());
}

#[test]
fn the_collector_works_on_a_separate_target() {
    let site = collector().delivering_to(second_cluster(), second_cluster().admin().server);
    let namespaces = json!({"targetNamespaces": [site.namespace]});
    let site = site.settings(namespaces);
    let on_the_hub = site.cluster.client().create(&collectable(site.secret("garbage"))).unwrap();

    let site = collect(site);

    assert!(Live::new(site.cluster.client(), &on_the_hub).exists());
}

#[test]
fn pruning_leaves_collectable_objects_to_the_collector_only_when_it_runs() {
    for collector_runs in [true, false] {
        let site = configured(Site::new().confined(), json!({"enabled": collector_runs})).run();
        let objects =
            [collectable(site.secret("token")), site.config_map("settings").labelled(COLLECTABLE, "1")];
        let other_kind = collectable(site.service("web"));
        let bundle = site.deploy(&[&objects[0], &objects[1], &other_kind]);

        bundle.update(&[]);

        assert!(objects.iter().all(|object| site.live(object).exists() == collector_runs));
        assert!(!site.live(&other_kind).exists());
        assert!(bundle.inventory().is_empty());
    }
}
