//! Slips, races and changed settings, none of which may cost an object or leave one unrepaired.

use serde_json::json;

use crate::support::*;

#[test]
fn a_misspelt_kind_does_not_cost_the_object_that_it_was_meant_for() {
    let site = Site::start();
    let (map, dropped) = (site.config_map("a"), site.config_map("dropped"));
    let bundle = site.deploy(&[&map, &dropped]);
    let before = site.live(&map).get();

    bundle.write(&[&map.with(json!({"kind": "Configmap"}))]);
    assert_mentions(&bundle.until_said(APPLY_FAILED), &["Configmap", "no such kind"]);
    site.live(&dropped).until_gone();
    bundle.update(&[&map]);

    assert_eq!(site.live(&map).get(), before);
    assert_eq!(bundle.inventory(), ["ConfigMap/a"]);
}

#[test]
fn a_cluster_scoped_object_keeps_its_identity_while_its_version_is_not_served() {
    let site = Site::start();
    let role = site.cluster_role();
    let written = role.with(json!({"metadata": {"namespace": "stray"}}));
    let bundle = site.deploy(&[&written]);

    bundle.write(&[&written.with(json!({"apiVersion": "rbac.authorization.k8s.io/v9"}))]);

    bundle.until_state(APPLY_FAILED);
    let status = bundle.get()["status"].take();
    assert!(
        items(&status["resources"]).len() == 1 && status["resources"][0]["namespace"].is_null(),
        "{status}"
    );
    site.live(&role).assert_exists();
}

#[test]
fn a_kind_that_cannot_be_watched_is_polled_and_says_so() {
    let rules =
        json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "update"]}]);
    let settings = json!({"syncPeriod": "200ms", "rbac": {"targetRules": rules}});
    let site = Site::new().settings(settings).expecting_refusals().run();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);

    site.live(&map).set_value("edited");

    site.live(&map).until_value("original");
    assert_mentions(
        bundle.until_event("CannotWatch")["message"].as_str().unwrap(),
        &["cannot list", "configmaps"],
    );
}

#[test]
fn a_misspelt_namespace_does_not_cost_the_object_that_it_was_meant_for() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let before = site.live(&map).get();

    bundle.write(&[&map.with(json!({"metadata": {"namespace": "misspelt"}}))]);
    assert_mentions(&bundle.until_said(APPLY_FAILED), &["misspelt", "namespace is not found"]);
    bundle.update(&[&map]);

    assert_eq!(site.live(&map).get(), before);
}

#[test]
fn an_object_survives_moving_between_the_secrets_of_one_bundle() {
    let site = Site::start();
    let map = site.config_map("moving");
    let names: Vec<String> = (0..10).map(|n| format!("part-{n}")).collect();
    let references: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    let bundle = site.bundle("app");
    let write = |secret: usize, text: &str| bundle.write_secret(&names[secret], &[(KEY, text.as_bytes())]);
    let text = stream(&[&map]);
    (0..9).for_each(|secret| write(secret, ""));
    write(9, &text);
    site.bundle("app").spec(json!({"secretRefs": references})).submit();
    let before = site.live(&map).until_present();

    for round in 0..8 {
        let (from, to) = if round % 2 == 0 { (9, 0) } else { (0, 9) };
        // Starts a pass, which then reads while the object moves.
        write(5, &format!("# {round}"));
        write(to, &text);
        write(from, "");
        site.settle();
    }

    assert_eq!(site.live(&map).get().uid(), before.uid());
}

#[test]
fn a_namespace_or_crd_is_not_pruned_while_a_bundle_lists_objects_in_it() {
    let site = Site::start();
    let namespace = cluster_object("v1", "Namespace", &unique_name());
    let inside = site.config_map("a").with(json!({"metadata": {"namespace": namespace.name()}}));
    let (crd, widget) = (site.widget_crd(), site.widget("one"));
    let owner = site.deploy(&[&namespace, &crd, &widget]);
    let tenant = site.bundle("tenant").deploy(&[&inside]);

    owner.write(&[&widget]);
    let message = owner.until_said(DELETION_PENDING);
    assert_mentions(&message, &[&tenant.origin(), &owner.origin()]);
    assert!(
        [&namespace, &crd].iter().all(|it| site.live(it).get()["metadata"]["deletionTimestamp"].is_null())
    );

    owner.write(&[]);
    site.live(&crd).until_gone();
    tenant.delete();
    site.live(&namespace).until_gone();
}

#[test]
fn an_operator_outlives_the_resources_that_it_must_finalize() {
    let site = Site::start();
    let (crd, widget, operator) = (site.widget_crd(), site.widget("one"), site.deployment("operator"));
    let bundle = site.deploy(&[&crd, &widget, &operator]);
    site.live(&widget).hold();

    bundle.delete();

    assert_mentions(&bundle.until_said(DELETION_PENDING), &["Widget", "finalizer"]);
    assert!(site.live(&operator).get()["metadata"]["deletionTimestamp"].is_null());
    site.live(&widget).let_go();
    bundle.until_gone();
}

#[test]
fn a_claim_that_is_kept_or_belongs_to_a_bundle_does_not_go_with_a_stateful_set() {
    let site = Site::start();
    let set = site.stateful_set("db");
    let claim = |n: u8| {
        site.claim(&format!("data-db-{n}"))
            .with(json!({"metadata": {"labels": set["spec"]["selector"]["matchLabels"]}}))
    };
    let bundle = site.bundle("app").spec(json!({"deletePersistentVolumeClaims": true})).deploy(&[&set]);
    site.bundle("storage").deploy(&[&claim(0)]);
    let (kept, plain) = (site.create(&claim(1).annotated(KEEP_OBJECT, "true")), site.create(&claim(2)));
    let before = [site.live(&claim(0)).get(), kept.get()];

    bundle.update(&[]);

    plain.until_gone();
    for (live, before) in [site.live(&claim(0)).get(), kept.get()].iter().zip(&before) {
        assert!(live.uid() == before.uid() && live["metadata"]["deletionTimestamp"].is_null());
    }
}

#[test]
fn an_instance_that_stops_serving_every_class_deletes_nothing() {
    let mut site = Site::new().confined().settings(json!({"class": "*"})).run();
    let map = site.config_map("a");
    let bundle = site.bundle("app").spec(json!({"class": "elsewhere"})).deploy(&[&map]);
    site.stop();

    let site = site.settings(json!({"class": "resources"})).run();

    bundle.until("is let go", |bundle| items(&bundle["metadata"]["finalizers"]).is_empty());
    site.live(&map).assert_exists();
}

#[test]
fn a_new_cluster_id_reaches_the_objects_that_exist() {
    let mut site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    site.stop();

    let site = site.settings(json!({"clusterId": "new"})).run();

    site.live(&map).until("has the new origin", |map| {
        map.annotation(ORIGIN) == Some(&format!("new:{}", bundle.origin()))
    });
    bundle.delete();
    site.live(&map).until_gone();
}

#[test]
fn a_field_that_stopped_being_ignored_while_the_manager_was_down_is_applied() {
    let mut site = Site::start();
    let map = site.config_map("a");
    let bundle =
        site.bundle("app").metadata(json!({"annotations": {IGNORE_FIELDS: "/data"}})).deploy(&[&map]);
    bundle.update(&[&map.holding("new")]);
    assert_eq!(site.live(&map).value(), "original");
    site.stop();

    bundle.annotate(IGNORE_FIELDS, serde_json::Value::Null);
    site.resume();

    site.live(&map).until_value("new");
}

#[test]
fn the_revision_of_an_exported_deployment_is_left_to_kubernetes() {
    const REVISION: &str = "deployment.kubernetes.io/revision";
    let site = Site::start();
    let deployment = site.deployment("web").annotated(REVISION, "7");
    site.deploy(&[&deployment]);

    site.live_as("kube-controller-manager", &deployment).annotate(REVISION, "1");

    site.settle();
    assert_eq!(site.live(&deployment).get().annotation(REVISION), Some("1"));
}
