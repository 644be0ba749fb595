//! A mistake is a condition and an Event. What is installed stays, and everything else goes on.

use fleetwright_testbed::fleet::PLACEMENT_API;

use super::harness::*;

const CONFIG_NOT_FOUND: State = State("Configured", "False", "ConfigNotFound");

#[track_caller]
fn assert_untouched(addon: &Addon, work: &Value) {
    addon.settle();
    assert_eq!(&live(work).get(), work);
}

#[test]
fn a_deleted_template_or_config_is_reported_and_the_work_stays() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let work = addon.work("c1").get();
    for object in [addon.template(&usual_manifests()), addon.config("default", "v1")] {
        live(&object).delete();
        addon.until_progress("all", CONFIG_NOT_FOUND, object.name());
        addon.management().until_warning(object["kind"].as_str().unwrap());
        assert_untouched(&addon, &work);

        create(&object);
        addon.settle();
        let entry = addon.until_progress("all", COMPLETED, "1/1");
        assert!(!shows(&json!({"status": entry}), CONFIG_NOT_FOUND), "{entry}");
        assert_untouched(&addon, &work);
    }
}

#[test]
fn a_clusters_missing_config_fails_only_that_cluster() {
    let addon = Addon::new();
    addon.install(&["c1", "c2"]);
    let work = addon.work("c1").get();
    addon.on("c1").edit(json!({"spec": {"configs": [addon.config_reference("absent")]}}));
    assert!(shows(&addon.on("c1").until_message(NOT_DELIVERED, "absent"), FAILED));
    addon.on("c1").until_warning("absent");
    addon.change_to("v2");
    addon.finish("c2", "v2");
    assert_untouched(&addon, &work);

    create(&addon.config("absent", "arrived"));
    addon.finish("c1", "arrived");
}

#[test]
fn an_unknown_variable_is_named_and_stops_the_rollout() {
    let addon = Addon::new();
    addon.install(&["c1", "c2"]);
    addon.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}}));
    let works = addon.all_works().list().unwrap();
    let misspelt = json!({"customizedVariables": [{"name": "VALEU", "value": "v2"}]});
    live(&addon.config("default", "")).edit(json!({"spec": misspelt}));
    assert!(shows(&addon.on("c1").until_message(NOT_DELIVERED, "VALUE"), FAILED));
    addon.on("c1").until_warning("VALUE");
    works.iter().for_each(|work| assert_untouched(&addon, work));
    addon.on("c2").until_state(HELD_BACK);

    addon.change_to("v2");
    addon.finish("c1", "v2");
    addon.finish("c2", "v2");
}

/// Installs on `c1` through Placement `all` and on `c2` through `other`. After `damage` to the first,
/// a change must reach only `c2`; after `mend`, `c1` too.
fn a_broken_placement_stays_small(reason: &'static str, damage: impl Fn(&Addon), mend: impl Fn(&Addon)) {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.add_clusters(&["c2"]);
    addon.place("other", &["c2"]);
    addon.set_placements(&[addon.placement_entry("all"), addon.placement_entry("other")]);
    addon.finish("c2", "v1");
    let work = addon.work("c1").get();

    damage(&addon);
    addon.until_progress("all", State("Progressing", "False", reason), "");
    addon.management().until_warning(reason);
    addon.change_to("v2");
    addon.finish("c2", "v2");
    addon.until_progress("other", COMPLETED, "1/1");
    assert_untouched(&addon, &work);

    mend(&addon);
    addon.finish("c1", "v2");
    addon.until_progress("all", COMPLETED, "1/1");
}

fn set_first_strategy(addon: &Addon, settings: Value) {
    let strategy = json!({"rolloutStrategy": {"type": "Progressive", "progressive": settings}});
    addon.set_placements(&[addon.placement_entry("all").with(strategy), addon.placement_entry("other")]);
}

#[test]
fn a_bad_percentage_stops_only_its_placement() {
    a_broken_placement_stays_small(
        "InvalidRolloutStrategy",
        |addon| set_first_strategy(addon, json!({"maxConcurrency": "25"})),
        |addon| set_first_strategy(addon, json!({"maxConcurrency": "25%"})),
    );
}

#[test]
fn a_bad_duration_stops_only_its_placement() {
    a_broken_placement_stays_small(
        "InvalidRolloutStrategy",
        |addon| set_first_strategy(addon, json!({"minSuccessTime": "a while"})),
        |addon| set_first_strategy(addon, json!({})),
    );
}

#[test]
fn a_bad_group_label_stops_only_its_placement() {
    let label = |addon: &Addon, index: &str| {
        let decision =
            cluster_object(PLACEMENT_API, "PlacementDecision", "all-decision-1").in_namespace(&addon.name);
        live(&decision).label("cluster.open-cluster-management.io/decision-group-index", index);
    };
    a_broken_placement_stays_small(
        "InvalidDecisions",
        |addon| label(addon, "first"),
        |addon| label(addon, "0"),
    );
}

#[test]
fn a_missing_placement_stops_only_itself() {
    a_broken_placement_stays_small(
        "PlacementNotFound",
        |addon| live(&addon.placement("all")).delete(),
        |addon| {
            let decisions = hub().client().resource(PLACEMENT_API, "PlacementDecision").within(&addon.name);
            eventually("its decision is collected", || decisions.find("all-decision-1").unwrap().is_none());
            addon.place("all", &["c1"]);
        },
    );
}

#[test]
fn a_misspelt_kind_is_named_and_changes_nothing() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let (work, right) =
        (addon.work("c1").get(), [addon.template_reference(), addon.config_reference("default")]);
    for (index, typo) in [
        (0, json!({"resource": "addontemplate"})),
        (1, json!({"resource": "AddOnDeploymentConfigs"})),
        (0, json!({"group": ""})),
    ] {
        let mut configs = right.clone();
        configs[index] = configs[index].with(typo);
        addon.management().edit(json!({"spec": {"defaultConfigs": configs}}));
        let named = format!("group {} and resource {}", configs[index]["group"], configs[index]["resource"]);
        addon.until_progress("all", State("Progressing", "False", "InvalidConfigKind"), &named);
        assert_untouched(&addon, &work);
    }
    addon.management().until_warning("InvalidConfigKind");
    addon.management().edit(json!({"spec": {"defaultConfigs": right}}));
    addon.until_progress("all", COMPLETED, "1/1");
    assert_untouched(&addon, &work);
}

#[test]
fn a_misconfigured_placement_is_reported_and_uninstalls_nothing() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let work = addon.work("c1").get();
    let condition = json!({
        "type": "PlacementMisconfigured", "status": "True", "reason": "Misconfigured", "message": "bad selector",
        "lastTransitionTime": "2020-01-01T00:00:00Z",
    });
    set_status(&addon.placement("all"), json!({"conditions": [condition]}));
    addon.until_progress("all", State("Progressing", "False", "PlacementMisconfigured"), "bad selector");
    addon.management().until_warning("bad selector");
    addon.place("all", &[]);
    addon.outlast_grace_period();
    assert_untouched(&addon, &work);
}

#[test]
fn a_missing_config_is_named_even_if_it_is_not_the_first() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let configs = ["default", "absent"].map(|name| addon.config_reference(name));
    addon.on("c1").edit(json!({"spec": {"configs": configs}}));
    addon.on("c1").until_warning("absent");
    create(&addon.config("absent", "unused"));
    addon.finish("c1", "v1");
}
