//! The annotations that take a bundle or an object out of the manager's hands.

use serde_json::json;

use crate::support::*;

const IGNORED: [State; 3] = [
    State("ResourcesApplied", "True", "ManagedResourceIgnored"),
    State("ResourcesHealthy", "True", "ManagedResourceIgnored"),
    State("ResourcesProgressing", "False", "ManagedResourceIgnored"),
];

#[test]
fn an_ignored_bundle_looks_fine_and_is_left_alone_until_the_annotation_goes() {
    let site = Site::start();
    let (map, added) = (site.config_map("a"), site.config_map("b"));
    let bundle = site.deploy(&[&map, &site.deployment("never-ready")]);
    bundle.until_state(unhealthy("DeploymentUnhealthy"));

    bundle.annotate(IGNORE, "true");
    IGNORED.into_iter().for_each(|state| drop(bundle.until_state(state)));
    site.settle();
    let mark = site.mark();
    site.live(&map).set_value("edited");
    bundle.write(&[&map, &added]);
    site.assert_no_writes_since(mark);

    bundle.annotate(IGNORE, "false");
    bundle.until_state(APPLIED);
    bundle.until_state(HEALTHY);
    assert_eq!(site.live(&map).value(), "original");
    assert!(site.live(&added).exists());
}

#[test]
fn deleting_an_ignored_bundle_deletes_its_objects() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    bundle.annotate(IGNORE, "true");
    bundle.until_state(IGNORED[0]);

    bundle.delete();

    bundle.until_gone();
    assert!(!site.live(&map).exists());
}

#[test]
fn six_spellings_are_true_and_others_are_not() {
    let site = Site::start();
    let truthy = ["1", "t", "T", "true", "TRUE", "True"].map(|spelling| (spelling, IGNORED[0]));
    let others = ["yes", "tRUE", "0", ""].map(|spelling| (spelling, APPLIED));

    for (index, (spelling, state)) in truthy.into_iter().chain(others).enumerate() {
        let bundle =
            site.bundle(&format!("app-{index}")).metadata(json!({"annotations": {IGNORE: spelling}}));
        bundle.create(&[]).until_state(state);
    }
}

#[test]
fn an_ignored_object_is_created_as_written_keeps_edits_and_comes_back_when_deleted() {
    let site = Site::start();
    let map = site.config_map("a").annotated(IGNORE, "true");
    let bundle = site.bundle("app").spec(json!({"injectLabels": {"team": "blue"}})).deploy(&[&map]);
    let live = site.live(&map);
    assert_eq!(live.get()["metadata"].get("labels"), None);
    assert_eq!(live.get()["metadata"]["annotations"], json!({IGNORE: "true"}));

    live.set_value("edited");
    bundle.update(&[&map.holding("second")]);
    site.settle();
    assert_eq!(live.value(), "edited");

    live.delete();
    live.until_value("second");
}

#[test]
fn an_object_that_becomes_ignored_loses_only_its_description() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);

    bundle.update(&[&map.holding("new").annotated(IGNORE, "true")]);

    let live = site.live(&map).get();
    assert_eq!(live["data"]["value"], "original");
    assert_eq!(
        (live.annotation(DESCRIPTION), live.annotation(ORIGIN)),
        (None, Some(bundle.origin().as_str()))
    );
}

#[test]
fn an_ignored_object_is_still_inventoried_checked_and_pruned() {
    let site = Site::start();
    let pod = site.pod("web", "web").annotated(IGNORE, "true");
    let bundle = site.deploy(&[&pod]);
    assert_eq!(bundle.inventory(), ["Pod/web"]);

    bundle.until_state(unhealthy("PodUnhealthy"));
    site.live(&pod).report(json!({"phase": "Running"}));
    bundle.until_state(HEALTHY);

    bundle.update(&[]);
    assert!(!site.live(&pod).exists());
}

#[test]
fn switching_to_mode_ignore_releases_the_object() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map, &site.config_map("b")]);

    bundle.update(&[&map.holding("new").annotated(MODE, "Ignore"), &site.config_map("b")]);

    let released = site.live(&map).get();
    assert_eq!(released["data"]["value"], "original");
    assert_eq!((released.annotation(ORIGIN), released.annotation(DESCRIPTION)), (None, None));
    assert_eq!(bundle.inventory(), ["ConfigMap/b"]);

    bundle.delete();
    bundle.until_gone();
    assert_eq!(site.live(&map).get(), released);
}

#[test]
fn an_object_in_mode_ignore_is_not_created() {
    let site = Site::start();
    let map = site.config_map("a").annotated(MODE, "Ignore");

    let bundle = site.deploy(&[&map]);

    assert!(!site.live(&map).exists());
    assert!(bundle.inventory().is_empty());
}

#[test]
fn releasing_leaves_the_origin_of_another_bundle() {
    let mut site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let released = map.annotated(MODE, "Ignore");
    site.stop();
    let before = site.live(&map).annotate(ORIGIN, "elsewhere/other");
    bundle.write(&[&released]);

    site.resume();
    bundle.update(&[&released]);

    assert_eq!(site.live(&map).get(), before);
}

#[test]
fn a_refused_release_is_reported_and_tried_again() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let policy = site.refuse("UPDATE", "configmaps", "a");

    bundle.write(&[&map.annotated(MODE, "Ignore")]);
    assert_mentions(
        &bundle.until_said(not_applied("ReleaseOfOrphanedResourcesFailed")),
        &["refused by policy"],
    );

    policy.lift();
    bundle.until_applied();
    assert_eq!(site.live(&map).get().annotation(ORIGIN), None);
}

#[test]
fn an_object_marked_to_be_kept_is_forgotten_instead_of_deleted() {
    let site = Site::start();
    let (pruned, orphaned) =
        (site.config_map("pruned"), site.config_map("orphaned").annotated(KEEP_OBJECT, "1"));
    let bundle = site.deploy(&[&pruned, &orphaned]);
    site.live(&pruned).annotate(KEEP_OBJECT, "true");

    bundle.update(&[&orphaned]);
    assert_eq!(bundle.inventory(), ["ConfigMap/orphaned"]);
    bundle.delete();
    bundle.until_gone();

    assert!(site.live(&pruned).exists() && site.live(&orphaned).exists());
}
