//! One object named by two bundles.

use serde_json::json;

use crate::support::*;

/// `holder` has the ConfigMap `shared`, and `rival` wants it with another value.
fn contest(site: &Site) -> (Bundle, Bundle, Live) {
    let map = site.config_map("shared");
    // The rival's name sorts first, so only having been there first can explain who wins.
    let holder = site.bundle("holder").deploy(&[&map.holding("holder")]);
    let rival = site.bundle("a-rival").create(&[&map.holding("rival"), &site.config_map("undisputed")]);
    assert_mentions(&rival.until_said(APPLY_FAILED), &["shared", &holder.origin()]);
    (holder, rival, site.live(&map))
}

#[test]
fn the_first_bundle_keeps_the_object_and_the_second_says_who_has_it() {
    let mut site = Site::start();

    let (holder, rival, shared) = contest(&site);

    site.assert_silent_after_restart();
    assert_eq!(shared.value(), "holder");
    holder.assert_state(APPLIED);
    rival.assert_state(APPLY_FAILED);
    assert!(site.live(&site.config_map("undisputed")).exists());
}

#[test]
fn two_bundles_that_appear_together_agree_on_one_holder() {
    let site = Site::new();
    let maps: Vec<_> = (0..5).map(|index| site.config_map(&format!("shared-{index}"))).collect();
    let pairs: Vec<_> = (maps.iter())
        .map(|map| {
            ["left", "right"]
                .map(|side| site.bundle(&format!("{}-{side}", map.name())).create(&[&map.holding(side)]))
        })
        .collect();

    let site = site.run();
    site.settle();

    for (map, [left, right]) in maps.iter().zip(pairs) {
        let (holder, loser) = if site.live(map).value() == "left" { (left, right) } else { (right, left) };
        holder.until_applied();
        assert_mentions(&loser.until_said(APPLY_FAILED), &[&holder.origin()]);
    }
}

#[test]
fn the_object_is_handed_over_when_its_holder_drops_it() {
    let site = Site::start();
    let (holder, rival, shared) = contest(&site);
    let before = shared.get();

    holder.update(&[]);

    rival.until_applied();
    let after = shared.until_value("rival");
    assert_eq!(after.uid(), before.uid());
    assert_eq!(after.annotation(ORIGIN), Some(rival.origin().as_str()));
    assert!(holder.inventory().is_empty());
}

#[test]
fn the_object_is_handed_over_when_its_holder_is_deleted() {
    let site = Site::start();
    let (holder, rival, shared) = contest(&site);
    let before = shared.get();

    holder.delete();

    holder.until_gone();
    rival.until_applied();
    assert_eq!(shared.until_value("rival").uid(), before.uid());
}

#[test]
fn the_object_is_handed_over_when_its_holder_releases_it() {
    let site = Site::start();
    let (holder, rival, shared) = contest(&site);
    let before = shared.get();

    holder.update(&[&site.config_map("shared").annotated(MODE, "Ignore")]);

    rival.until_applied();
    assert_eq!(shared.until_value("rival").uid(), before.uid());
}

#[test]
fn deleting_the_bundle_that_lost_leaves_the_object() {
    let site = Site::start();
    let (_holder, rival, shared) = contest(&site);
    let before = shared.get();

    rival.delete();

    rival.until_gone();
    assert_eq!(shared.get(), before);
}

#[test]
fn deleting_both_bundles_deletes_the_object() {
    let mut site = Site::start();
    let (holder, rival, shared) = contest(&site);
    site.stop();
    holder.delete();
    rival.delete();

    site.resume();

    holder.until_gone();
    rival.until_gone();
    assert!(!shared.exists());
}

#[test]
fn objects_that_moved_between_bundles_while_the_manager_was_down_are_never_deleted() {
    // With one worker, whichever bundle comes first has to prune before the other has been looked at.
    let mut site = Site::new().settings(json!({"concurrency": 1})).run();
    let (eastward, westward) = (site.deployment("eastward"), site.config_map("westward"));
    let (west, east) = (site.bundle("west").deploy(&[&eastward]), site.bundle("east").deploy(&[&westward]));
    let before = [&eastward, &westward].map(|object| site.live(object).get());
    site.stop();
    west.write(&[&westward]);
    east.write(&[&eastward]);

    site.resume();

    west.update(&[&westward]);
    east.update(&[&eastward]);
    site.settle();
    for (before, holder) in before.iter().zip([east, west]) {
        let after = site.live(before).get();
        assert_eq!(after.uid(), before.uid());
        assert_eq!(after.annotation(ORIGIN), Some(holder.origin().as_str()));
        assert_eq!(holder.inventory().len(), 1);
    }
}

#[test]
fn an_object_with_the_origin_of_another_bundle_is_not_pruned() {
    let mut site = Site::start();
    let map = site.config_map("moved");
    let bundle = site.deploy(&[&map]);
    site.stop();
    let before = site.live(&map).annotate(ORIGIN, "other-hub:elsewhere/other");
    bundle.write(&[]);

    site.resume();

    bundle.update(&[]);
    assert_eq!(site.live(&map).get(), before);
    assert!(bundle.inventory().is_empty());
}

#[test]
fn an_object_left_behind_by_a_deleted_bundle_is_adopted() {
    let site = Site::start();
    let map = site.config_map("a");
    let old = site.bundle("old").spec(json!({"keepObjects": true})).deploy(&[&map]);
    old.delete();
    old.until_gone();

    let new = site.bundle("new").deploy(&[&map.holding("new")]);

    assert_eq!(site.live(&map).get().annotation(ORIGIN), Some(new.origin().as_str()));
}

#[test]
fn bundles_of_two_classes_do_not_fight_either() {
    let first = Site::start();
    let second = first.neighbour().run();
    let map = first.config_map("shared");
    let holder = first.bundle("holder").deploy(&[&map.holding("holder")]);

    let rival = second.bundle("rival").create(&[&map.holding("rival")]);

    assert_mentions(&rival.until_said(APPLY_FAILED), &[&holder.origin()]);
    assert_eq!(first.live(&map).value(), "holder");
}

#[test]
fn an_object_that_a_bundle_of_another_class_lists_is_handed_over_too() {
    let first = Site::start();
    let second = first.neighbour().run();
    let map = first.config_map("shared");
    let holder = first.bundle("holder").deploy(&[&map.holding("holder")]);
    let rival = second.bundle("rival").create(&[&map.holding("rival")]);
    rival.until_state(APPLY_FAILED);
    let before = first.live(&map).get();

    holder.update(&[]);

    assert_eq!(first.live(&map).until_value("rival").uid(), before.uid());
}

#[test]
fn the_waiting_bundle_takes_an_object_that_its_holder_leaves_behind() {
    let site = Site::start();
    let (holder, rival, shared) = contest(&site);
    holder.reconfigure(json!({"keepObjects": true}));

    holder.delete();

    rival.until_applied();
    assert_eq!(shared.value(), "rival");
}
