//! `fleetwright.dev/ignore-fields` leaves fields to other writers.

use serde_json::{Value, json};

use crate::support::*;

fn three_keys(site: &Site, name: &str) -> Value {
    site.config_map(name).with(json!({"data": {"one": "original", "two": "original"}}))
}

/// Edits every key and adds one. Returns the data once `value` is reverted.
fn data_after_editing(site: &Site, map: &Value) -> Value {
    site.live(map)
        .edit(json!({"data": {"one": "edited", "two": "edited", "added": "edited", "value": "edited"}}));
    site.live(map).until_value("original")["data"].take()
}

#[test]
fn pointers_are_separated_by_commas_or_lines_or_given_as_a_json_array() {
    let site = Site::start();
    for (name, pointers) in [
        ("commas", "/data/one, /data/added"),
        ("lines", "/data/one\n/data/added\n"),
        ("array", r#"["/data/one", "/data/added"]"#),
    ] {
        let map = three_keys(&site, name).annotated(IGNORE_FIELDS, pointers);
        site.bundle(name).deploy(&[&map]);

        let expected = json!({"one": "edited", "added": "edited", "two": "original", "value": "original"});
        assert_eq!(data_after_editing(&site, &map), expected, "{name}");
    }
}

#[test]
fn pointers_on_the_bundle_hold_for_every_object_and_add_to_its_own() {
    let site = Site::start();
    let (plain, annotated) =
        (three_keys(&site, "plain"), three_keys(&site, "annotated").annotated(IGNORE_FIELDS, "/data/two"));

    site.bundle("app")
        .metadata(json!({"annotations": {IGNORE_FIELDS: "/data/one"}}))
        .deploy(&[&plain, &annotated]);

    assert_eq!(
        data_after_editing(&site, &plain),
        json!({"one": "edited", "two": "original", "value": "original"})
    );
    assert_eq!(
        data_after_editing(&site, &annotated),
        json!({"one": "edited", "two": "edited", "value": "original"})
    );
}

#[test]
fn an_ignored_field_is_set_on_creation_and_never_again() {
    let mut site = Site::start();
    let map = three_keys(&site, "a").annotated(IGNORE_FIELDS, "/data/one,/data/two");
    let bundle = site.deploy(&[&map]);
    assert_eq!(site.live(&map).get()["data"], map["data"]);

    site.live(&map).edit(json!({"data": {"one": "edited", "two": null}}));
    bundle.update(&[&map.with(json!({"data": {"one": "new", "value": "new"}}))]);

    assert_eq!(site.live(&map).get()["data"], json!({"one": "edited", "value": "new"}));
    site.assert_silent_after_restart();
}

#[test]
fn a_star_matches_any_index_or_key_and_a_slash_is_escaped() {
    let site = Site::start();
    let containers = json!([{"name": "main", "image": "app:1"}, {"name": "second", "image": "app:1"}]);
    let pointers = "/spec/template/spec/containers/*/image
        /spec/template/spec/nodeSelector/*
        /spec/template/metadata/labels/example.com~1track";
    let deployment = site
        .deployment("web")
        .with_pod_spec(json!({"containers": containers, "nodeSelector": {"disk": "ssd"}}))
        .annotated(IGNORE_FIELDS, pointers);
    site.deploy(&[&deployment]);

    let edited = site.live(&deployment).edit(json!({"spec": {"paused": true, "template": {
        "metadata": {"labels": {"example.com/track": "canary"}},
        "spec": {
            "containers": [{"name": "main", "image": "app:2"}, {"name": "second", "image": "app:3"}],
            "nodeSelector": {"disk": "hdd", "zone": "a"},
        },
    }}}));

    let repaired = site.live(&deployment).until("is resumed", |live| live["spec"]["paused"] != true);
    assert_eq!(repaired["spec"]["template"], edited["spec"]["template"]);
}

#[test]
fn removing_the_bundles_annotation_reverts_what_it_protected() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle =
        site.bundle("app").metadata(json!({"annotations": {IGNORE_FIELDS: "/data"}})).deploy(&[&map]);
    site.live(&map).set_value("edited");
    site.settle();
    assert_eq!(site.live(&map).value(), "edited");

    bundle.annotate(IGNORE_FIELDS, None::<&str>);

    site.live(&map).until_value("original");
}

#[test]
fn a_bad_pointer_fails_and_overwrites_nothing() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);

    bundle.write(&[&map.holding("new").annotated(IGNORE_FIELDS, "data.value")]);
    assert_mentions(&bundle.until_said(APPLY_FAILED), &[IGNORE_FIELDS, "JSON pointer"]);
    assert_eq!(site.live(&map).value(), "original");

    bundle.update(&[&map]);
    bundle.annotate(IGNORE_FIELDS, "[\"/data\"");
    assert_mentions(&bundle.until_said(APPLY_FAILED), &[IGNORE_FIELDS]);
}
