//! Limits on namespaces, and a separate target cluster.

use fleetwright_testbed::Proxy;
use serde_json::json;

use crate::support::*;

fn site_with_separate_target() -> Site {
    Site::new().delivering_to(second_cluster(), second_cluster().admin().server)
}

#[test]
fn a_confined_manager_applies_repairs_and_prunes_with_roles_alone() {
    let site = Site::new().confined().run();
    let objects = site.ten_objects();
    let bundle = site.deploy(&objects.iter().collect::<Vec<_>>());
    bundle.until_state(progressing("DeploymentProgressing"));

    site.live(&objects[0]).set_value("edited");
    site.live(&objects[0]).until_value("original");

    bundle.delete();
    bundle.until_gone();
    assert!(objects.iter().all(|object| !site.live(object).exists()));
}

#[test]
fn only_bundles_in_the_watched_namespaces_are_served() {
    let (site, watched, unwatched) = (Site::new(), Site::new(), Site::new());
    let namespaces = json!({"watchNamespaces": [site.namespace, watched.namespace]});
    let site = site.values(namespaces).run();
    let class = json!({"class": site.class});

    let outside = unwatched.bundle("app").spec(class.clone()).create(&[&site.config_map("outside")]);
    watched.bundle("app").spec(class).deploy(&[&watched.config_map("inside")]);
    site.settle();

    assert!(outside.get().finalizers().is_empty());
    assert!(!site.live(&site.config_map("outside")).exists());
}

#[test]
fn an_object_outside_the_target_namespaces_fails_and_the_rest_is_applied() {
    let site = Site::new();
    let (allowed, forbidden) = (fresh_namespace(site.cluster), fresh_namespace(site.cluster));
    let namespaces = json!({"targetNamespaces": [site.namespace, allowed]});
    let site = site.settings(namespaces).run();
    let [inside, outside] =
        [&allowed, &forbidden].map(|namespace| site.config_map("a").in_namespace(namespace));
    let mark = site.mark();

    let bundle = site.bundle("app").create(&[&outside, &inside]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &[&forbidden]);
    site.live(&inside).until_present();
    assert!(site.requests(mark).iter().all(|request| request.namespace != forbidden));

    bundle.delete();
    bundle.until_gone();
}

#[test]
fn a_kind_that_the_roles_do_not_allow_fails_and_the_rest_is_applied() {
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    let site = Site::new().settings(json!({"rbac": {"targetRules": rules}})).expecting_refusals().run();
    let map = site.config_map("a");

    let bundle = site.bundle("app").create(&[&site.object("v1", "ServiceAccount", "web"), &map]);

    assert_mentions(&bundle.until_said(APPLY_FAILED), &["ServiceAccount", "forbidden"]);
    site.live(&map).until_present();
}

#[test]
fn objects_go_to_a_separate_target_and_are_repaired_checked_and_deleted_there() {
    let site = site_with_separate_target().confined().run();
    let elsewhere = site.config_map("a").in_namespace(&fresh_namespace(site.target));
    let pod = site.pod("web", "web");

    let bundle = site.deploy(&[&elsewhere, &pod]);
    assert!(!Live::new(site.cluster.client(), &pod).exists());

    site.live(&elsewhere).set_value("edited");
    site.live(&elsewhere).until_value("original");
    bundle.until_state(unhealthy("PodUnhealthy"));
    site.live(&pod).report(json!({"phase": "Running"}));
    bundle.until_state(HEALTHY);

    bundle.delete();
    bundle.until_gone();
    assert!(!site.live(&elsewhere).exists() && !site.live(&pod).exists());
}

#[test]
fn a_separate_target_can_be_limited_to_namespaces() {
    let site = site_with_separate_target();
    let namespaces = json!({"targetNamespaces": [site.namespace]});
    let site = site.settings(namespaces).run();
    let outside = site.config_map("a").in_namespace(&fresh_namespace(site.target));

    site.bundle("app").create(&[&outside]).until_state(APPLY_FAILED);

    assert!(!site.live(&outside).exists());
}

#[test]
fn a_new_crd_in_a_separate_target_is_discovered_at_once() {
    let site = site_with_separate_target().run();
    let bundle = site.bundle("app").create(&[&site.widget("one")]);
    bundle.until_state(APPLY_FAILED);

    site.target.install_crd(&site.widget_crd()).unwrap();

    bundle.until_applied();
    assert!(site.live(&site.widget("one")).exists());
}

#[test]
fn an_unreachable_target_is_reported_and_caught_up_with_afterwards() {
    let proxy = Proxy::start(second_cluster().admin().server).unwrap();
    let site = Site::new().delivering_to(second_cluster(), proxy.address()).run();
    let [changed, edited, doomed] = ["changed", "edited", "doomed"].map(|name| site.config_map(name));
    let [changing, _unchanged, deleted] =
        [&changed, &edited, &doomed].map(|map| site.bundle(map.name()).deploy(&[map]));

    proxy.cut();
    changing.write(&[&changed.holding("new")]);
    site.live(&edited).set_value("edited");
    deleted.delete();

    changing.until_state(APPLY_FAILED);
    deleted.until_state(not_applied("DeletionFailed"));
    assert_eq!(site.manager().probe("/readyz").unwrap().0, 200);

    proxy.restore();
    site.live(&changed).until_value("new");
    site.live(&edited).until_value("original");
    deleted.until_gone();
    assert!(!site.live(&doomed).exists());
}

#[test]
fn an_object_that_was_never_allowed_blocks_neither_correcting_nor_deleting_its_bundle() {
    let site = Site::new().confined().expecting_refusals().run();
    let [corrected, deleted] = ["corrected", "deleted"].map(|name| {
        let role = site.cluster_role().with(json!({"metadata": {"name": unique_name()}}));
        let bundle = site.bundle(name).create(&[&role]);
        assert_mentions(&bundle.until_said(APPLY_FAILED), &["ClusterRole"]);
        bundle
    });

    corrected.write(&[]);
    deleted.delete();

    deleted.until_gone();
    corrected.update(&[]);
}
