//! The order in which a change reaches clusters, and what stops it.

use super::harness::*;

const WAITING_FOR_CANARY: State = State("Progressing", "True", "WaitingForCanary");

fn progressive(settings: Value) -> Value {
    json!({"type": "Progressive", "progressive": settings})
}

fn per_group(settings: Value) -> Value {
    json!({"type": "ProgressivePerGroup", "progressivePerGroup": settings})
}

fn canary_first() -> Value {
    json!({"mandatoryDecisionGroups": [{"groupName": "canary"}]})
}

/// Installs `v1` everywhere, then starts to roll out `v2` by `strategy`.
fn roll(addon: &Addon, groups: &[(&str, &[&str])], strategy: Value) {
    addon.install(&groups.iter().flat_map(|(_, clusters)| clusters.iter().copied()).collect::<Vec<_>>());
    addon.place_groups("all", groups);
    addon.roll_by(strategy);
    addon.change_to("v2");
}

/// Exactly these clusters have `value`, and no more are about to get it.
#[track_caller]
fn assert_reached(addon: &Addon, value: &str, clusters: &[&str]) {
    for cluster in clusters {
        addon.until_value(cluster, value);
    }
    addon.settle();
    let mut works = addon.all_works().list().unwrap();
    works.retain(|work| value_in(work) == value);
    let reached: Vec<_> = works.iter().map(|work| work["metadata"]["namespace"].as_str().unwrap()).collect();
    assert_eq!(reached, clusters.iter().map(|cluster| addon.cluster(cluster)).collect::<Vec<_>>());
}

/// The second in which the condition's status last changed.
#[track_caller]
fn since(add_on: &Value, state: State) -> i64 {
    let time = condition(add_on, state)["lastTransitionTime"].as_str().unwrap();
    time.parse::<jiff::Timestamp>().unwrap().as_second()
}

#[test]
fn all_admits_every_cluster_at_once_and_counts_timeouts() {
    let addon = Addon::new();
    roll(&addon, &[("", &["c1", "c2", "c3"])], json!({"type": "All", "all": {"progressDeadline": "1s"}}));
    assert_reached(&addon, "v2", &["c1", "c2", "c3"]);
    addon.complete("c1");
    addon.until_progress("all", PROGRESSING, "configured addons 1/3 progressing..., 0 failed 2 timeout.");
    addon.complete("c2");
    addon.complete("c3");
    addon.until_progress("all", COMPLETED, "3/3 completed with no errors, 0 failed 0 timeout.");
}

#[test]
fn a_window_of_a_quarter_admits_three_of_ten_and_slides() {
    let addon = Addon::new();
    let clusters = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9"];
    roll(&addon, &[("", &clusters)], progressive(json!({"maxConcurrency": "25%"})));
    assert_reached(&addon, "v2", &clusters[..3]);
    for cluster in &clusters[3..] {
        let add_on =
            addon.on(cluster).until_message(HELD_BACK, "Configurations updated and not configured yet");
        let reference = references(&add_on, CONFIGS)[0];
        assert_eq!(reference["desiredConfig"], reference["lastAppliedConfig"]);
    }
    let expected = "selected clusters 10. configured addons 3/10 progressing..., 0 failed 0 timeout.";
    addon.until_progress("all", PROGRESSING, expected);

    addon.complete("c1");
    assert_reached(&addon, "v2", &clusters[..4]);
    addon.until_progress("all", PROGRESSING, "4/10");
}

#[test]
fn without_a_window_of_its_own_a_rollout_takes_the_size_of_a_decision_group() {
    let addon = Addon::new();
    addon.install(&["c1", "c2", "c3"]);
    let size = json!({"decisionStrategy": {"groupStrategy": {"clustersPerDecisionGroup": 2}}});
    live(&addon.placement("all")).edit(json!({"spec": size}));
    addon.roll_by(progressive(json!({})));
    addon.change_to("v2");
    assert_reached(&addon, "v2", &["c1", "c2"]);
}

#[test]
fn a_percentage_is_rounded_up_without_floating_point_error() {
    // In floating point, 28% of 25 is a little more than 7.
    let addon = Addon::new();
    let names: Vec<_> = (0..25).map(|number| format!("c{number:02}")).collect();
    let clusters: Vec<_> = names.iter().map(String::as_str).collect();
    roll(&addon, &[("", &clusters)], progressive(json!({"maxConcurrency": "28%"})));
    assert_reached(&addon, "v2", &clusters[..7]);
}

#[test]
fn a_first_install_is_rolled_out_too_though_every_cluster_gets_its_add_on() {
    let addon = Addon::new();
    addon.prepare(&["c1", "c2"], &addon.template(&usual_manifests()), json!({}));
    let entry = addon
        .placement_entry("all")
        .with(json!({"rolloutStrategy": progressive(json!({"maxConcurrency": 1}))}));
    create(&addon.definition().with_spec(json!({"installStrategy": {"placements": [entry]}})));
    addon.on("c2").until_state(HELD_BACK);
    assert_reached(&addon, "v1", &["c1"]);
    addon.complete("c1");
    addon.finish("c2", "v1");
}

#[test]
fn the_next_cluster_starts_when_the_soak_ends_even_across_a_restart() {
    let addon = Addon::alone();
    roll(
        &addon,
        &[("", &["c1", "c2", "c3"])],
        progressive(json!({"maxConcurrency": 1, "minSuccessTime": "3s"})),
    );
    for (soaking, next, restart) in [("c1", "c2", false), ("c2", "c3", true)] {
        addon.on(next).until_state(HELD_BACK);
        let completed = since(&addon.finish(soaking, "v2"), COMPLETED);
        if restart {
            addon.restart_manager(&[]);
        }
        let admitted = since(&addon.on(next).until_state(CONFIGURED), CONFIGURED);
        assert!(admitted >= completed + 3, "{soaking} completed at {completed}, {next} began at {admitted}");
    }
    let completed = since(&addon.finish("c3", "v2"), COMPLETED);
    let entry = addon.until_progress("all", COMPLETED, "3/3");
    assert!(since(&json!({"status": entry}), COMPLETED) >= completed + 3);
}

#[test]
fn a_timeout_stops_the_rollout_unless_a_failure_is_tolerated() {
    let addon = Addon::new();
    let strategy = |failures| {
        progressive(json!({"maxConcurrency": 1, "progressDeadline": "2s", "maxFailures": failures}))
    };
    roll(&addon, &[("", &["c1", "c2", "c3"])], strategy(0));
    addon.until_progress("all", PROGRESSING, "0 failed 1 timeout.");
    assert_reached(&addon, "v2", &["c1"]);

    addon.roll_by(strategy(1));
    addon.until_progress("all", PROGRESSING, "0 failed 2 timeout.");
    assert_reached(&addon, "v2", &["c1", "c2"]);

    // A late success is a success.
    addon.complete("c1");
    addon.until_value("c3", "v2");
}

#[test]
fn tolerating_more_failures_than_there_are_clusters_tolerates_them_all() {
    let addon = Addon::new();
    let settings = json!({"maxConcurrency": 1, "progressDeadline": "1s", "maxFailures": 99});
    roll(&addon, &[("", &["c1", "c2"])], progressive(settings));
    addon.until_progress("all", PROGRESSING, "2 timeout.");
}

#[test]
fn a_refused_work_is_a_failure_without_any_deadline() {
    let addon = Addon::new();
    roll(&addon, &[("", &["c1", "c2", "c3"])], progressive(json!({"maxConcurrency": 2})));
    addon.until_value("c1", "v2");
    addon.report("c1", Report::Refused);
    let add_on = addon.on("c1").until_state(FAILED);
    assert!(shows(&add_on, State("ManifestApplied", "False", "AddonManifestAppliedFailed")), "{add_on}");
    addon.on("c1").until_warning("");
    addon.finish("c2", "v2");
    assert_reached(&addon, "v2", &["c1", "c2"]);

    addon.complete("c1");
    addon.until_value("c3", "v2");
}

#[test]
fn a_cluster_whose_agent_never_answers_times_out_too() {
    let addon = Addon::new();
    addon.prepare(&["c1", "c2"], &addon.template(&usual_manifests()), json!({}));
    let strategy = progressive(json!({"maxConcurrency": 1, "progressDeadline": "2s", "maxFailures": 1}));
    let entry = addon.placement_entry("all").with(json!({"rolloutStrategy": strategy}));
    create(&addon.definition().with_spec(json!({"installStrategy": {"placements": [entry]}})));
    addon.until_value("c2", "v1");
    addon.until_progress("all", PROGRESSING, "2 timeout.");
}

#[test]
fn a_mandatory_group_runs_first_and_a_timeout_in_it_stops_all() {
    let addon = Addon::new();
    let settings = json!({"mandatoryDecisionGroups": [{"groupIndex": 2}], "progressDeadline": "2s", "maxFailures": "100%"});
    roll(&addon, &[("", &["c1"]), ("", &["c2"]), ("", &["c3", "c4"])], progressive(settings));
    addon.finish("c3", "v2");
    addon.until_progress("all", PROGRESSING, "0 failed 1 timeout.");
    assert_reached(&addon, "v2", &["c3", "c4"]);
}

#[test]
fn clusters_behind_a_canary_say_so_and_their_deadline_starts_only_with_their_turn() {
    let addon = Addon::new();
    let settings = canary_first().with(json!({"minSuccessTime": "2s"}));
    roll(&addon, &[("canary", &["c2"]), ("", &["c1"])], progressive(settings));
    assert!(shows(&addon.on("c1").until_state(WAITING_FOR_CANARY), HELD_BACK));
    assert_reached(&addon, "v2", &["c2"]);

    let canary = addon.complete("c2");
    addon.until_value("c1", "v2");
    let add_on = addon.on("c1").until_state(PROGRESSING);
    assert!(since(&add_on, PROGRESSING) >= since(&canary, COMPLETED) + 2, "{add_on}");
}

#[test]
fn past_the_canaries_the_window_slides_and_tolerates_failures() {
    let addon = Addon::new();
    let settings = canary_first().with(json!({"maxConcurrency": 2, "maxFailures": 1}));
    roll(&addon, &[("canary", &["c0"]), ("", &["c1", "c2", "c3", "c4"])], progressive(settings.clone()));
    addon.finish("c0", "v2");
    assert_reached(&addon, "v2", &["c0", "c1", "c2"]);
    addon.complete("c2");
    assert_reached(&addon, "v2", &["c0", "c1", "c2", "c3"]);

    // Only c1 is left to time out.
    addon.roll_by(progressive(settings.with(json!({"maxConcurrency": 1}))));
    addon.complete("c3");
    addon.roll_by(progressive(settings.with(json!({"maxConcurrency": 1, "progressDeadline": "1s"}))));
    addon.until_value("c4", "v2");
}

#[test]
fn a_group_waits_for_every_cluster_of_the_one_before() {
    let addon = Addon::new();
    roll(&addon, &[("", &["c1", "c2"]), ("", &["c3"])], per_group(json!({})));
    addon.finish("c1", "v2");
    assert_reached(&addon, "v2", &["c1", "c2"]);
    addon.complete("c2");
    addon.finish("c3", "v2");
    addon.until_progress("all", COMPLETED, "3/3");
}

#[test]
fn a_failure_in_a_group_keeps_the_next_one_closed() {
    let addon = Addon::new();
    let settings = json!({"mandatoryDecisionGroups": [{"groupName": "unknown"}], "progressDeadline": "1s"});
    roll(&addon, &[("", &["c1", "c2"]), ("", &["c3"])], per_group(settings));
    addon.finish("c1", "v2");
    addon.until_value("c2", "v2");
    addon.report("c2", Report::Refused);
    addon.until_progress("all", PROGRESSING, "1/3 progressing..., 1 failed 0 timeout.");
    assert_reached(&addon, "v2", &["c1", "c2"]);
}

#[test]
fn a_selected_cluster_without_an_add_on_holds_its_group_open() {
    let addon = Addon::new();
    addon.install(&["c1", "c3"]);
    addon.place_groups("all", &[("", &["c1", "c2"]), ("", &["c3"])]);
    addon.roll_by(per_group(json!({})));
    addon.change_to("v2");
    addon.finish("c1", "v2");
    assert_reached(&addon, "v2", &["c1"]);
    addon.management().until_warning("RolloutBlocked");
    addon.management().until_warning(&addon.cluster("c2"));
    addon.add_clusters(&["c2"]);
    addon.finish("c2", "v2");
    addon.until_value("c3", "v2");
}

#[test]
fn a_tolerated_timeout_does_not_open_the_next_group_while_another_cluster_soaks() {
    let addon = Addon::new();
    let settings = json!({"maxFailures": 1, "minSuccessTime": "1h"});
    roll(&addon, &[("", &["c1", "c2"]), ("", &["c3"])], per_group(settings.clone()));
    addon.finish("c2", "v2");
    addon.roll_by(per_group(settings.with(json!({"progressDeadline": "1s"}))));
    addon.until_progress("all", PROGRESSING, "1 timeout.");
    assert_reached(&addon, "v2", &["c1", "c2"]);

    addon.roll_by(per_group(json!({"maxFailures": 1, "progressDeadline": "1s"})));
    addon.until_value("c3", "v2");
}

#[test]
fn a_new_cluster_with_an_early_name_waits_for_a_free_slot() {
    let addon = Addon::new();
    roll(&addon, &[("", &["c5"])], progressive(json!({"maxConcurrency": 1})));
    addon.until_value("c5", "v2");
    addon.add_clusters(&["c0"]);
    addon.place("all", &["c0", "c5"]);
    addon.on("c0").until_state(HELD_BACK);
    assert_reached(&addon, "v2", &["c5"]);
    addon.complete("c5");
    addon.until_value("c0", "v2");
}

#[test]
fn a_cluster_that_is_held_back_never_gets_the_new_content() {
    let addon = Addon::alone();
    addon.install(&["c1", "c2", "c3"]);
    addon.roll_by(progressive(json!({"maxConcurrency": 1})));
    let before = addon.work("c2").get();
    addon.change_to("v2");

    // Each of these makes the controller look at the work again.
    let mirror = json!({"registries": [{"source": "q.io", "mirror": "r.io"}]}).to_string();
    addon.managed_cluster("c2").annotate("open-cluster-management.io/image-registries", mirror);
    addon.on("c2").annotate("example.com/touched", "yes");
    addon.work("c2").label("example.com/touched", "yes");
    addon.work("c3").delete();
    assert_reached(&addon, "v2", &["c1"]);
    addon.restart_manager(&[]);
    assert_reached(&addon, "v2", &["c1"]);
    for revision in addon.work("c2").history_since(&before) {
        assert_eq!((value_in(&revision), hashes_in(&revision)), ("v1", hashes_in(&before)));
    }
}

#[test]
fn reverting_a_change_that_stopped_at_the_canary_releases_the_others_untouched() {
    let addon = Addon::new();
    roll(&addon, &[("canary", &["c1"]), ("", &["c2"])], progressive(canary_first()));
    addon.until_value("c1", "v2");
    addon.report("c1", Report::Refused);
    addon.on("c1").until_state(FAILED);
    addon.on("c2").until_state(WAITING_FOR_CANARY);

    addon.change_to("v1");
    addon.finish("c1", "v1");
    addon.until_progress("all", COMPLETED, "2/2");
    assert!(shows(&addon.on("c2").until_state(COMPLETED), CONFIGURED));
    assert_eq!(addon.work("c2").get()["metadata"]["generation"], 1);
}

#[test]
fn an_agent_that_is_not_ready_holds_the_rollout_only_if_availability_is_required() {
    let addon = Addon::alone();
    roll(&addon, &[("", &["c1", "c2", "c3"])], progressive(json!({"maxConcurrency": 1})));
    addon.until_value("c1", "v2");
    addon.report("c1", Report::Unready);
    addon.until_value("c2", "v2");
    addon.complete("c1");

    addon.restart_manager(&["--addon-require-available=true"]);
    addon.report("c2", Report::Unready);
    addon.on("c2").until_state(State("Available", "False", "ProbeUnavailable"));
    addon.report("c2", Report::Updating);
    assert!(shows(&addon.on("c2").until_message(PROGRESSING, "not every pod is ready"), AVAILABLE));
    assert_reached(&addon, "v2", &["c1", "c2"]);
    addon.complete("c2");
    addon.until_value("c3", "v2");
}

#[test]
fn a_failure_after_completion_is_an_event_on_the_add_on() {
    let addon = Addon::new();
    addon.install(&["c1", "c2"]);
    addon.report("c2", Report::Refused);
    addon.management().until_warning("ClusterFailed");
    addon.management().until_warning(&addon.cluster("c2"));
}

#[test]
fn a_revert_keeps_to_the_window_and_completes_only_once_it_is_applied() {
    let addon = Addon::new();
    roll(&addon, &[("", &["c1", "c2"])], json!({"type": "All"}));
    assert_reached(&addon, "v2", &["c1", "c2"]);
    addon.roll_by(progressive(json!({"maxConcurrency": 1})));
    addon.change_to("v1");
    assert_reached(&addon, "v1", &["c1"]);
    addon.until_progress("all", PROGRESSING, "1/2");
    addon.complete("c1");
    addon.finish("c2", "v1");
    addon.until_progress("all", COMPLETED, "2/2");
}

#[test]
fn settings_that_have_no_effect_are_named() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.roll_by(json!({"progressive": canary_first()}));
    addon.management().until_warning("its type is All");
    addon.roll_by(progressive(canary_first()));
    addon.management().until_warning("there is no decision group");
}
