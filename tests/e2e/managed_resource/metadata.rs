//! How labels, annotations and the rest of the metadata are merged.

use serde_json::json;

use crate::support::*;

#[test]
fn each_object_says_who_manages_it() {
    let site = Site::start();
    let map = site.config_map("a").labelled(MANAGED_BY, "someone").annotated(ORIGIN, "some/where");

    let bundle = site.deploy(&[&map]);

    let live = site.live(&map).get();
    assert_eq!(live["metadata"]["labels"], json!({MANAGED_BY: "gardener"}));
    assert_eq!(live.annotation(ORIGIN), Some(bundle.origin().as_str()));
    assert_eq!(live.annotation(DESCRIPTION), Some(DESCRIPTION_TEXT));
    assert_eq!(live["metadata"]["managedFields"][0]["manager"], "fleetwright");
}

#[test]
fn an_existing_object_is_adopted_and_replaced() {
    let site = Site::start();
    let map = site.config_map("a");
    let live =
        site.create(&map.with(json!({"data": {"value": "old", "extra": "old"}})).labelled("team", "blue"));
    let before = live.get();

    let bundle = site.deploy(&[&map]);

    let after = live.get();
    assert_eq!(after.uid(), before.uid());
    assert_eq!(after["data"], json!({"value": "original"}));
    assert_eq!(after.label("team"), Some("blue"));
    assert_eq!(after.annotation(ORIGIN), Some(bundle.origin().as_str()));
}

#[test]
fn edited_data_is_reverted_while_added_labels_and_annotations_stay() {
    let site = Site::start();
    let map = site.config_map("a");
    site.deploy(&[&map]);

    let added = json!({"labels": {"team": "blue"}, "annotations": {"note": "mine"}});
    site.live(&map).edit(json!({"metadata": added, "data": {"value": "edited"}}));

    let repaired = site.live(&map).until_value("original");
    assert_eq!((repaired.label("team"), repaired.annotation("note")), (Some("blue"), Some("mine")));
}

#[test]
fn forced_labels_remove_added_labels_only() {
    let site = Site::start();
    let map = site.config_map("a").labelled("own", "yes");
    site.bundle("app").spec(json!({"forceOverwriteLabels": true})).deploy(&[&map]);

    site.live(&map).edit(json!({"metadata": {"labels": {"team": "blue"}, "annotations": {"note": "mine"}}}));

    let repaired = site.live(&map).until("loses the label", |map| map.label("team").is_none());
    assert_eq!(repaired["metadata"]["labels"], json!({"own": "yes", MANAGED_BY: "gardener"}));
    assert_eq!(repaired.annotation("note"), Some("mine"));
}

#[test]
fn forced_annotations_remove_added_annotations_only() {
    let site = Site::start();
    let map = site.config_map("a").annotated("own", "yes");
    site.bundle("app").spec(json!({"forceOverwriteAnnotations": true})).deploy(&[&map]);

    site.live(&map).edit(json!({"metadata": {"labels": {"team": "blue"}, "annotations": {"note": "mine"}}}));

    let repaired = site.live(&map).until("loses the annotation", |map| map.annotation("note").is_none());
    assert_eq!((repaired.annotation("own"), repaired.label("team")), (Some("yes"), Some("blue")));
    assert!(repaired.annotation(ORIGIN).is_some() && repaired.annotation(DESCRIPTION).is_some());
}

#[test]
fn a_key_dropped_from_the_manifest_goes_unless_its_live_value_was_changed() {
    let mut site = Site::start();
    let map = site.config_map("a");
    let keys = json!({"untouched": "old", "changed": "old"});
    let bundle = site.deploy(&[&map.with(json!({"metadata": {"labels": keys, "annotations": keys}}))]);
    site.stop();
    site.live(&map).label("changed", "mine");
    site.live(&map).annotate("changed", "mine");
    bundle.write(&[&map]);

    site.resume();
    bundle.update(&[&map]);

    let live = site.live(&map).get();
    assert_eq!((live.label("untouched"), live.annotation("untouched")), (None, None));
    assert_eq!((live.label("changed"), live.annotation("changed")), (Some("mine"), Some("mine")));
}

#[test]
fn a_label_dropped_while_the_object_cannot_be_updated_still_goes_afterwards() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map.labelled("old", "yes")]);
    let policy = site.refuse("UPDATE", "configmaps", "a");
    bundle.write(&[&map]);
    bundle.until_state(APPLY_FAILED);

    policy.lift();

    bundle.until_applied();
    assert_eq!(site.live(&map).get().label("old"), None);
}

#[test]
fn a_reference_annotation_that_the_manifest_lacks_is_removed() {
    let site = Site::start();
    let [wanted, stray] =
        ["aaaaaaaa", "bbbbbbbb"].map(|suffix| format!("reference.resources.gardener.cloud/secret-{suffix}"));
    let deployment = site.deployment("web").annotated(&wanted, "wanted");
    site.deploy(&[&deployment]);

    site.live(&deployment).annotate(&stray, "stray");

    let live = site.live(&deployment).until("loses the reference", |live| live.annotation(&stray).is_none());
    assert_eq!(live.annotation(&wanted), Some("wanted"));
}

#[test]
fn injected_labels_reach_templates_but_not_selectors_or_job_templates() {
    let site = Site::start();
    site.cluster.install_crd(&site.widget_crd()).unwrap();
    let deployment = site.deployment("web").labelled("team", "manifest");
    let (stateful_set, cron_job) = (site.stateful_set("db"), site.cron_job("backup"));
    let widget = site.widget("any").with_spec(json!({"template": {"size": 1}}));

    site.bundle("app").spec(json!({"injectLabels": {"team": "blue"}})).deploy(&[
        &deployment,
        &stateful_set,
        &cron_job,
        &widget,
    ]);

    let injected = json!({"team": "blue", MANAGED_BY: "gardener"});
    let live = site.live(&deployment).get();
    assert_eq!(live["metadata"]["labels"], injected);
    assert_eq!(live["spec"]["template"]["metadata"]["labels"], injected.with(json!({"app": "web"})));
    assert_eq!(live["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
    assert_eq!(
        site.live(&stateful_set).get()["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"],
        injected
    );
    assert_eq!(site.live(&widget).get()["spec"]["template"]["metadata"]["labels"], injected);
    let live = site.live(&cron_job).get();
    assert_eq!(live["metadata"]["labels"], injected);
    assert_eq!(
        live["spec"]["jobTemplate"]["spec"]["template"]["metadata"]["labels"],
        json!({"app": "backup"})
    );
}

#[test]
fn a_label_that_is_no_longer_injected_goes() {
    let site = Site::start();
    let deployment = site.deployment("web");
    let bundle = site.bundle("app").spec(json!({"injectLabels": {"team": "blue"}})).deploy(&[&deployment]);

    bundle.reconfigure(json!({"injectLabels": {"team": null, "tier": "front"}}));

    let live = site.live(&deployment).get();
    for object in [&live, &live["spec"]["template"]] {
        assert_eq!((object.label("team"), object.label("tier")), (None, Some("front")));
    }
}

#[test]
fn the_manifests_status_is_dropped_and_the_live_one_stays() {
    let site = Site::start();
    let mut crd = site.widget_crd();
    // Without the subresource, the API server would store any status that it is sent.
    crd["spec"]["versions"][0]["subresources"] = json!({});
    site.cluster.install_crd(&crd).unwrap();
    let widget = site.widget("one").with(json!({"status": {"phase": "from the manifest"}}));
    let bundle = site.deploy(&[&widget]);
    assert_eq!(site.live(&widget).get().get("status"), None);

    site.live(&widget).edit(json!({"status": {"phase": "live"}}));
    bundle.update(&[&widget.with_spec(json!({"size": 2}))]);

    let live = site.live(&widget).get();
    assert_eq!((&live["spec"]["size"], &live["status"]["phase"]), (&json!(2), &json!("live")));
}

#[test]
fn live_finalizers_and_owners_stay_unless_the_manifest_has_owners() {
    let site = Site::start();
    let owners = ["first", "second"].map(|name| {
        let owner = site.create(&site.config_map(name)).get();
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": owner.uid()}])
    });
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    site.live(&map).hold();
    site.live(&map).edit(json!({"metadata": {"ownerReferences": owners[0]}}));

    bundle.update(&[&map.holding("new")]);
    let live = site.live(&map).get();
    assert_eq!(live["metadata"]["ownerReferences"], owners[0]);
    assert_eq!(live.finalizers(), ["example.com/hold"]);

    bundle.update(&[&map.with(json!({"metadata": {"ownerReferences": owners[1]}}))]);
    assert_eq!(site.live(&map).get()["metadata"]["ownerReferences"], owners[1]);
}

#[test]
fn a_manifest_exported_from_another_cluster_updates_the_live_object() {
    let site = Site::start();
    let map = site.config_map("a");
    let bundle = site.deploy(&[&map]);
    let exported = json!({
        "uid": "00000000-0000-0000-0000-000000000000",
        "resourceVersion": "1",
        "creationTimestamp": "2020-01-01T00:00:00Z",
    });

    bundle.update(&[&map.holding("new").with(json!({"metadata": exported}))]);

    assert_eq!(site.live(&map).value(), "new");
}
