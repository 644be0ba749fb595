//! Which clusters get a ManagedClusterAddOn, and when one is taken away.

use fleetwright_testbed::fleet::{ADDON_API, CLUSTER_API, PLACEMENT_API};

use super::harness::*;

const LIFECYCLE: &str = "addon.open-cluster-management.io/lifecycle";

fn decision(addon: &Addon, number: usize) -> Value {
    cluster_object(PLACEMENT_API, "PlacementDecision", &format!("all-decision-{number}"))
        .in_namespace(&addon.name)
}

/// Rewrites one decision, and leaves the Placement's status alone.
fn rewrite_decision(addon: &Addon, number: usize, clusters: &[&str]) {
    let entry = |cluster: &&str| json!({"clusterName": addon.cluster(cluster), "reason": ""});
    set_status(
        &decision(addon, number),
        json!({"decisions": clusters.iter().map(entry).collect::<Vec<_>>()}),
    );
}

fn owner(addon: &Addon) -> Value {
    json!({
        "apiVersion": ADDON_API,
        "kind": "ClusterManagementAddOn",
        "name": addon.name,
        "uid": addon.management().get().uid(),
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// An add-on that has neither template nor configs.
fn bare(addon: &Addon) -> Value {
    addon.definition().with_spec(json!({"defaultConfigs": null}))
}

#[test]
fn selected_clusters_get_an_owned_add_on_and_a_dropped_one_loses_it() {
    let addon = Addon::new();
    addon.install(&["c1", "c2"]);
    let first = addon.on("c1").get();
    for cluster in ["c1", "c2"] {
        let add_on = addon.on(cluster).get();
        assert_eq!(add_on["metadata"]["ownerReferences"], json!([owner(&addon)]));
        assert_eq!(add_on["spec"], json!({}));
    }

    addon.place("all", &["c1"]);
    addon.on("c2").until_gone();
    addon.work("c2").until_gone();
    addon.until_progress("all", COMPLETED, "selected clusters 1. configured addons 1/1");
    assert_eq!(addon.on("c1").get().uid(), first.uid());
}

#[test]
fn deleting_the_cluster_management_add_on_removes_everything() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    assert_eq!(addon.management().get().finalizers(), [""; 0]);
    addon.management().delete();
    addon.on("c1").until_gone();
    addon.work("c1").until_gone();
}

#[test]
fn an_add_on_that_is_deleted_from_a_selected_cluster_comes_back() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let first = addon.on("c1").get();
    addon.on("c1").delete();
    let second = addon.on("c1").until("is new", |add_on| add_on.uid() != first.uid());
    addon
        .work("c1")
        .until("belongs to it", |work| work["metadata"]["ownerReferences"][0]["uid"] == second.uid());
    addon.complete("c1");
}

#[test]
fn a_selected_cluster_gets_nothing_until_its_managed_cluster_exists() {
    let addon = Addon::new();
    addon.add_clusters(&["c1", "c2"]);
    let cluster = addon.managed_cluster("c2").get();
    addon.managed_cluster("c2").delete();
    addon.settle();
    addon.place("all", &["c1", "c2"]);
    create(&bare(&addon));
    addon.on("c1").until_present();
    addon.settle();
    assert!(!addon.on("c2").exists());

    create(&cluster.with(json!({"metadata": {"resourceVersion": null, "uid": null}})));
    addon.on("c2").until_present();
}

#[test]
fn a_manual_add_on_is_adopted_and_configured_but_never_created_or_deleted() {
    let addon = Addon::new();
    addon.prepare(&["c1"], &addon.template(&usual_manifests()), json!({}));
    addon.add_clusters(&["c2"]);
    let other = create(&config_map("other-owner", "").in_namespace(&addon.cluster("c2"))).get();
    let other = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": other.name(), "uid": other.uid()});
    let by_hand = create(&addon.by_hand("c2").with(json!({"metadata": {"ownerReferences": [other]}}))).get();
    create(&addon.definition().with_spec(json!({"installStrategy": {"type": "Manual"}})));

    let add_on = addon.finish("c2", "v1");
    assert_eq!(add_on["metadata"]["ownerReferences"], json!([other, owner(&addon)]));
    assert_eq!(references(&add_on, CONFIGS)[0]["desiredConfig"]["name"], "default");
    addon.outlast_grace_period();
    assert_eq!(addon.on("c2").get().uid(), by_hand.uid());
    assert!(!addon.on("c1").exists());
    assert_eq!(items(&addon.management().get()["status"]["installProgressions"]), [Value::Null; 0]);
}

#[test]
fn a_hand_made_add_on_outside_the_placements_goes_unless_it_opts_out() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.add_clusters(&["c2", "c3", "c4"]);
    let opt_out = |cluster, value| {
        let key = "addon.open-cluster-management.io/disable-automatic-installation";
        create(&addon.by_hand(cluster).annotated(key, value))
    };
    let kept = opt_out("c2", "true");
    let unwanted = [opt_out("c3", "false"), create(&addon.by_hand("c4"))];
    unwanted.iter().for_each(Live::until_gone);
    addon.settle();
    kept.assert_exists();
    addon.finish("c2", "v1");
}

#[test]
fn an_add_on_that_manages_its_own_lifecycle_is_left_alone() {
    let addon = Addon::new();
    addon.add_clusters(&["c1", "c2"]);
    addon.place("all", &["c1"]);
    let by_hand = create(&addon.by_hand("c2")).get();
    let configs = json!({"defaultConfigs": [addon.config_reference("default")]});
    create(&addon.definition().with_spec(configs).annotated(LIFECYCLE, "self"));
    let management = addon.management().until("lists its defaults", |management| {
        management["status"]["defaultConfigReferences"][0]["desiredConfig"]["name"] == "default"
    });
    assert_eq!(items(&management["status"]["installProgressions"]), [Value::Null; 0]);
    addon.outlast_grace_period();
    assert!(!addon.on("c1").exists());
    assert_eq!(addon.on("c2").get(), by_hand);

    addon.management().annotate(LIFECYCLE, "addon-manager");
    addon.on("c1").until_present();
}

#[test]
fn a_template_add_on_cannot_claim_to_manage_itself() {
    let addon = Addon::new();
    addon.prepare(&[], &addon.template(&usual_manifests()), json!({}));
    create(&addon.definition().annotated(LIFECYCLE, "self"))
        .until("has another lifecycle", |management| management.annotation(LIFECYCLE) == Some(""));
}

#[test]
fn a_cluster_that_moves_between_decisions_keeps_its_add_on() {
    let addon = Addon::new();
    let names: Vec<_> = (0..=100).map(|number| format!("c{number:03}")).collect();
    let clusters: Vec<_> = names.iter().map(String::as_str).collect();
    addon.add_clusters(&clusters[99..]);
    addon.place("all", &clusters);
    create(&bare(&addon));
    let before = ["c099", "c100"].map(|cluster| addon.on(cluster).until_present());

    rewrite_decision(&addon, 2, &[]);
    addon.outlast_grace_period();
    rewrite_decision(&addon, 1, &clusters);
    rewrite_decision(&addon, 1, &clusters[..99]);
    rewrite_decision(&addon, 2, &clusters[99..]);
    addon.outlast_grace_period();
    for add_on in before {
        assert_eq!(live(&add_on).get().uid(), add_on.uid());
    }
}

#[test]
fn a_cluster_that_is_selected_again_within_the_grace_period_keeps_its_add_on() {
    let addon = Addon::alone();
    addon.restart_manager(&["--addon-uninstall-grace-period=1h"]);
    addon.install(&["c1", "c2"]);
    let before = addon.on("c2").get();
    addon.place("all", &["c1"]);
    addon.until_progress("all", COMPLETED, "selected clusters 1.");
    addon.settle();
    addon.place("all", &["c1", "c2"]);
    addon.until_progress("all", COMPLETED, "selected clusters 2.");
    assert_eq!(addon.on("c2").get().uid(), before.uid());
}

#[test]
fn a_missing_placement_is_reported_and_uninstalls_nothing() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let (add_on, work) = (addon.on("c1").get(), addon.work("c1").get());
    live(&addon.placement("all")).delete();
    live(&decision(&addon, 1)).until_gone();
    addon.until_progress("all", State("Progressing", "False", "PlacementNotFound"), "all");
    addon.management().until_warning("PlacementNotFound");
    addon.outlast_grace_period();
    assert_eq!(addon.on("c1").get().uid(), add_on.uid());
    assert_eq!(addon.work("c1").get().version(), work.version());

    // Nor does one that has yet to be scheduled.
    create(&addon.placement("all"));
    addon.outlast_grace_period();
    addon.place("all", &["c1"]);
    addon.until_progress("all", COMPLETED, "1/1");
    assert_eq!(addon.on("c1").get().uid(), add_on.uid());
}

#[test]
fn add_ons_inherit_their_clusters_annotations_and_keep_their_own() {
    let [first, second, own] = ["first", "second", "own"].map(|name| format!("{GROUP}/{name}"));
    let addon = Addon::new();
    addon.add_clusters(&["c1"]);
    let cluster = addon.managed_cluster("c1");
    cluster.edit(json!({"metadata": {"annotations": {&first: "1", "example.com/unrelated": "x"}}}));
    addon.place("all", &["c1"]);
    create(&bare(&addon));
    addon.on("c1").until("has inherited", |add_on| add_on.annotation(&first) == Some("1"));
    addon.on("c1").annotate(&own, "mine");

    cluster.edit(json!({"metadata": {"annotations": {&first: null, &second: "2"}}}));
    let add_on =
        addon.on("c1").until("follows the cluster", |add_on| add_on.annotation(&second) == Some("2"));
    assert_eq!(add_on.annotation(&first), None);
    assert_eq!(add_on.annotation(&own), Some("mine"));
    assert_eq!(add_on.annotation("example.com/unrelated"), None);
}

#[test]
fn an_install_watches_for_its_clusters_namespace_rather_than_wait_out_its_back_off() {
    let addon = Addon::new();
    let (mark, cluster) = (addon.mark(), addon.cluster("c1"));
    addon.offer(&[], &addon.template(&usual_manifests()), json!({}));
    create(
        &cluster_object(CLUSTER_API, "ManagedCluster", &cluster).with_spec(json!({"hubAcceptsClient": true})),
    );
    addon.place("all", &["c1"]);
    let attempts =
        || addon.writes(mark).iter().filter(|it| it.starts_with("create") && it.contains(&cluster)).count();
    eventually("the back-off has grown to seconds", || attempts() >= 7);
    hub().create_namespace(&cluster).unwrap();
    addon.settle();
    addon.on("c1").assert_exists();
}
