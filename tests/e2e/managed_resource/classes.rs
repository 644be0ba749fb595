//! Which manager a bundle belongs to, and how it moves to another.

use serde_json::json;

use crate::support::*;

fn finalizer_of(site: &Site) -> String {
    format!("{FINALIZER}-{}", site.class.as_deref().unwrap())
}

#[test]
fn the_default_manager_serves_no_class_the_empty_class_and_resources() {
    let site = Site::new().confined().run();

    for (name, class) in [("absent", None), ("empty", Some("")), ("named", Some("resources"))] {
        let bundle = site.bundle(name).spec(json!({"class": class})).deploy(&[]);
        assert_eq!(bundle.get().finalizers(), [FINALIZER]);
    }
}

#[test]
fn another_class_has_its_own_finalizer_and_the_secret_gets_none() {
    let site = Site::start();

    let bundle = site.deploy(&[&site.config_map("a")]);
    site.settle();

    assert_eq!(bundle.get().finalizers(), [finalizer_of(&site)]);
    assert!(bundle.secret().get().finalizers().is_empty());
}

#[test]
fn bundles_of_other_classes_are_left_alone() {
    let site = Site::start();
    let mark = site.mark();

    for (name, class) in [("default", None), ("other", Some("other"))] {
        site.bundle(name).spec(json!({"class": class})).create(&[&site.config_map(name)]);
    }

    site.assert_no_writes_since(mark);
}

#[test]
fn class_star_serves_every_bundle_with_the_plain_finalizer() {
    let site = Site::new().confined().settings(json!({"class": "*"})).run();

    for (name, class) in [("default", None), ("other", Some("other"))] {
        let bundle = site.bundle(name).spec(json!({"class": class})).deploy(&[&site.config_map(name)]);
        assert_eq!(bundle.get().finalizers(), [FINALIZER]);
    }
}

#[test]
fn a_new_class_writes_nothing_until_the_old_one_has_deleted_the_objects_and_let_go() {
    let old = Site::start();
    let new = old.neighbour().run();
    let map = old.config_map("a");
    let bundle = old.deploy(&[&map]);
    old.live(&map).hold();
    let before = old.live(&map).get();
    let mark = new.mark();

    bundle.edit(json!({"spec": {"class": new.class}}));

    old.live(&map).until("is terminating", Manifest::is_terminating);
    new.assert_no_writes_since(mark);
    assert_eq!(bundle.get().finalizers(), [finalizer_of(&old)]);

    old.live(&map).let_go();
    bundle.until("has the new finalizer", |bundle| bundle.finalizers() == [finalizer_of(&new)]);
    bundle.until_applied();
    assert_ne!(new.live(&map).get().uid(), before.uid());
}

#[test]
fn with_keep_objects_the_new_class_inherits_the_objects_untouched() {
    let old = Site::start();
    let new = old.neighbour().run();
    let deployment = old.deployment("web");
    let bundle = old.bundle("app").spec(json!({"keepObjects": true})).deploy(&[&deployment]);
    let before = old.live(&deployment).get();

    bundle.edit(json!({"spec": {"class": new.class}}));

    bundle.until("has the new finalizer", |bundle| bundle.finalizers() == [finalizer_of(&new)]);
    bundle.until_applied();
    old.settle();
    new.settle();
    assert_eq!(new.live(&deployment).get(), before);
}

#[test]
fn a_class_changed_while_the_old_manager_was_down_is_handed_over_when_it_is_back() {
    let mut old = Site::start();
    let new = old.neighbour().run();
    let bundle = old.deploy(&[&old.config_map("a")]);
    old.stop();
    let mark = new.mark();

    bundle.edit(json!({"spec": {"class": new.class}}));
    new.assert_no_writes_since(mark);

    old.resume();
    bundle.until("has the new finalizer", |bundle| bundle.finalizers() == [finalizer_of(&new)]);
    bundle.until_applied();
}
