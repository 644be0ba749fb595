//! Which configs a cluster gets, their hashes, and the status that tells of both.

use super::harness::*;

const FIRST_HASH: &str = "ea4e6089e8b2f584c1cd8b86e16a15df3186b30744f433ede7436091c93a4cc7";
const SECOND_HASH: &str = "4bbf904d54ac818c9a42dd57422e4457a59079ca56074e8bd279b8be957817a2";

fn config_names(add_on: &Value) -> Vec<&str> {
    references(add_on, CONFIGS)
        .iter()
        .map(|reference| reference["desiredConfig"]["name"].as_str().unwrap())
        .collect()
}

fn references_to(addon: &Addon, names: &[&str]) -> Value {
    names.iter().map(|name| addon.config_reference(name)).collect()
}

/// Creates configs whose `VALUE` is their name.
fn create_configs(addon: &Addon, names: &[&str]) {
    for name in names {
        create(&addon.config(name, name));
    }
}

#[test]
fn hashes_are_those_of_the_go_implementation_and_ignore_metadata() {
    let addon = Addon::new();
    let first = json!({"customizedVariables": [{"name": "test", "value": "test"}], "proxyConfig": {}});
    addon.offer(&["c1"], &addon.template(&[config_map("plain", "text")]), first);
    let until_hash = |hash: &str| {
        addon.on("c1").until("has the hash", |add_on| {
            references(add_on, CONFIGS).iter().any(|reference| reference["desiredConfig"]["specHash"] == hash)
        })
    };
    until_hash(FIRST_HASH);
    addon.complete("c1");
    addon.settle();

    let (config, mark) = (live(&addon.config("default", "")), addon.mark());
    config.annotate("example.com/note", "edited");
    addon.assert_no_writes_since(mark);

    config.edit(
        json!({"spec": {"customizedVariables": [{"name": "Q", "value": "a<b&é"}], "proxyConfig": null}}),
    );
    until_hash(SECOND_HASH);
}

#[test]
fn the_status_of_both_kinds_tells_what_is_desired_and_what_was_applied() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let hashes = hashes_in(&addon.work("c1").get());
    let config_key = format!("{CONFIGS}.{GROUP}/{}/default", addon.name);
    let config = json!({"namespace": addon.name, "name": "default", "specHash": hashes[&config_key]});
    let template =
        json!({"name": addon.name, "specHash": hashes[format!("{TEMPLATES}.{GROUP}//{}", addon.name)]});
    let kind = |resource| json!({"group": GROUP, "resource": resource});
    let entry = |resource, referent: &Value, fields: &[&str]| {
        fields.iter().fold(kind(resource), |entry, field| entry.with(json!({*field: referent})))
    };
    let both = |fields| [entry(CONFIGS, &config, fields), entry(TEMPLATES, &template, fields)];

    let status = addon.management().get()["status"].take();
    let [default_config, default_template] = both(&["desiredConfig"]);
    assert_eq!(status["defaultConfigReferences"], json!([default_template, default_config]));
    let [progression] = items(&status["installProgressions"]) else { panic!("{status}") };
    assert_eq!(progression["namespace"], addon.name);
    let completed = both(&["desiredConfig", "lastAppliedConfig", "lastKnownGoodConfig"]);
    assert_eq!(progression["configReferences"], json!(completed));
    assert_eq!(
        message(&json!({"status": progression}), COMPLETED),
        "selected clusters 1. configured addons 1/1 completed with no errors, 0 failed 0 timeout."
    );

    let add_on = addon.on("c1").until_state(AVAILABLE);
    let applied = both(&["desiredConfig", "lastAppliedConfig"]);
    let applied = applied.map(|entry| entry.with(json!({"lastObservedGeneration": 1})));
    assert_eq!(add_on["status"]["configReferences"], json!(applied));
    assert_eq!(add_on["status"]["supportedConfigs"], json!([kind(CONFIGS), kind(TEMPLATES)]));
    assert_eq!(add_on["status"]["namespace"], DEFAULT_NAMESPACE);
    assert_eq!(add_on["status"]["healthCheck"], json!({"mode": "Customized"}));
    for (state, text) in [
        (CONFIGURED, "Configurations configured"),
        (COMPLETED, "completed with no errors."),
        (MANIFEST_APPLIED, "manifests of addon are applied successfully"),
        (AVAILABLE, &format!("{} add-on is available.", addon.name)),
    ] {
        assert!(shows(&add_on, state), "{add_on}");
        assert_eq!(message(&add_on, state), text);
    }

    addon.change_to("v2");
    let changed = hashes_in(&addon.until_value("c1", "v2"))[&config_key].take();
    let in_flight = addon.until_progress("all", PROGRESSING, "1/1");
    assert_eq!(
        in_flight["configReferences"][0],
        completed[0].with(json!({"desiredConfig": {"specHash": changed}}))
    );
    assert_eq!(references(&addon.complete("c1"), CONFIGS)[0]["lastObservedGeneration"], 2);
    let done = addon.until_progress("all", COMPLETED, "1/1");
    assert_eq!(done["configReferences"][0]["lastKnownGoodConfig"]["specHash"], changed);
}

#[test]
fn the_highest_layer_that_names_a_kind_replaces_the_list_below() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    create_configs(&addon, &["p1", "p2", "m"]);
    let until_configs = |names: &[&str]| {
        let add_on = addon.finish("c1", names[0]);
        assert_eq!(config_names(&add_on), names);
        assert_eq!(references(&add_on, TEMPLATES)[0]["desiredConfig"]["name"], addon.name);
    };
    let configs = references_to(&addon, &["p2", "p1", "p2"]);
    addon.set_placements(&[addon.placement_entry("all").with(json!({"configs": configs}))]);
    until_configs(&["p2", "p1"]);
    assert_eq!(config_names(&json!({"status": addon.until_progress("all", COMPLETED, "")})), ["p2", "p1"]);

    addon.on("c1").edit(json!({"spec": {"configs": references_to(&addon, &["m"])}}));
    until_configs(&["m"]);
    addon.on("c1").edit(json!({"spec": {"configs": null}}));
    until_configs(&["p2", "p1"]);
}

#[test]
fn reordering_a_clusters_configs_changes_the_one_that_is_rendered() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    create_configs(&addon, &["a", "b"]);
    for order in [["a", "b"], ["b", "a"]] {
        addon.on("c1").edit(json!({"spec": {"configs": references_to(&addon, &order)}}));
        assert_eq!(config_names(&addon.finish("c1", order[0])), order);
    }
}

#[test]
fn editing_a_clusters_own_config_bypasses_the_rollout() {
    let addon = Addon::new();
    addon.install(&["c1", "c2"]);
    create_configs(&addon, &["own"]);
    addon.on("c2").edit(json!({"spec": {"configs": references_to(&addon, &["own"])}}));
    addon.finish("c2", "own");
    addon.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}}));
    addon.change_to("v2");
    addon.until_value("c1", "v2");

    live(&addon.config("own", "")).edit(json!({"spec": setting("edited")}));
    addon.until_value("c2", "edited");
}

#[test]
fn the_last_placement_that_selects_a_cluster_configures_it() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    create_configs(&addon, &["early", "late"]);
    addon.place("also", &["c1"]);
    let entry =
        |name, config| addon.placement_entry(name).with(json!({"configs": [addon.config_reference(config)]}));
    addon.settle();
    addon.set_placements(&[entry("all", "early"), entry("also", "late")]);
    assert_eq!(config_names(&addon.finish("c1", "late")), ["late"]);
    addon.until_progress("also", COMPLETED, "selected clusters 1. configured addons 1/1");
    addon.until_progress("all", PROGRESSING, "selected clusters 1. configured addons 0/0");
}

#[test]
fn a_kind_without_a_default_makes_no_reference() {
    let addon = Addon::new();
    addon.prepare(&["c1"], &addon.template(&[config_map("plain", "text")]), json!({}));
    let none = json!({"group": GROUP, "resource": CONFIGS, "name": "__reserved_no_default__"});
    create(&addon.definition().with_spec(json!({"defaultConfigs": [none, addon.template_reference()]})));
    assert_eq!(config_names(&addon.complete("c1")), [""; 0]);
    addon.until_progress("all", COMPLETED, "");
    assert_eq!(items(&addon.management().get()["status"]["defaultConfigReferences"]).len(), 1);
}

#[test]
fn a_config_of_an_unsupported_kind_is_named() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon
        .on("c1")
        .edit(json!({"spec": {"configs": [{"group": "example.com", "resource": "widgets", "name": "w"}]}}));
    addon.on("c1").until_message(
        State("Progressing", "False", "ConfigurationUnsupported"),
        "Configuration with gvr example.com/widgets is not supported for this addon",
    );
}

#[test]
fn a_report_on_an_older_generation_completes_nothing() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let (before, old_work) = (addon.on("c1").get(), addon.work("c1").get());
    addon.change_to("v2");
    addon.until_value("c1", "v2");
    Report::Healthy.send(hub().client(), &old_work).unwrap();
    addon.settle();
    let add_on = addon.on("c1").until_message(PROGRESSING, "progressing... work is not ready");
    let [before, now] = [&before, &add_on].map(|add_on| references(add_on, CONFIGS)[0]);
    assert_eq!(now["lastAppliedConfig"], before["lastAppliedConfig"]);
    assert_ne!(now["desiredConfig"], before["desiredConfig"]);
}

#[test]
fn no_revision_of_a_work_has_defaults_while_its_config_is_late() {
    let addon = Addon::new();
    addon.add_clusters(&["c1", "c2"]);
    addon.place("all", &["c1", "c2"]);
    let start =
        create(&addon.template(&[config_map("settings", "fixed"), workload("Deployment", "agent")])).get();
    create(&addon.by_hand("c2").with_spec(json!({"configs": [addon.config_reference("own")]})));
    let history = addon.all_works().watch("0").unwrap();
    create(&addon.definition());
    for cluster in ["c1", "c2"] {
        addon.on(cluster).until_present();
    }
    addon.settle();

    for (name, cluster) in [("default", "c1"), ("own", "c2")] {
        assert!(!addon.work(cluster).exists());
        create(&addon.config(name, "").with_spec(json!({"agentInstallNamespace": addon.cluster(cluster)})));
        addon.complete(cluster);
    }
    live(&start).edit(json!({"spec": addon.template(&[config_map("settings", "last")])["spec"]}));
    let mut finished = std::collections::BTreeSet::new();
    addon.until_value("c1", "last");
    addon.until_value("c2", "last");
    for event in history {
        let work = &event.unwrap()["object"];
        for manifest in manifests(work) {
            assert_eq!(manifest["metadata"]["namespace"], work["metadata"]["namespace"], "{work}");
        }
        if value_in(work) == "last" && finished.insert(work.uid().to_owned()) && finished.len() == 2 {
            break;
        }
    }
}

#[test]
fn a_template_add_on_keeps_the_status_fields_that_belong_to_others() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    addon.settle();
    let add_on = addon.on("c1").get();
    let degraded = foreign_condition("Degraded", "Slow");
    let theirs = json!({
        "addOnMeta": {"displayName": "Mine"},
        "relatedObjects": [{"group": "", "resource": "pods", "name": "agent"}],
    });
    let conditions = [items(&add_on["status"]["conditions"]), std::slice::from_ref(&degraded)].concat();
    set_status(&add_on, theirs.with(json!({"conditions": conditions})));
    addon.change_to("v2");
    let status = addon.finish("c1", "v2")["status"].take();
    assert_eq!(status.with(theirs), status);
    assert!(items(&status["conditions"]).contains(&degraded), "{status}");
}

fn foreign_condition(kind: &str, reason: &str) -> Value {
    json!({"type": kind, "status": "True", "reason": reason, "message": "theirs", "lastTransitionTime": "2020-01-01T00:00:00Z"})
}

/// Edits a status the way a controller does: it reads, changes and replaces it, until there is no conflict.
fn update_status(object: &Live, change: impl Fn(&mut Value)) {
    eventually("the status is written", || {
        let mut object = object.get();
        change(&mut object["status"]);
        hub().client().resource_of(&object).replace_status(&object)
    });
}

#[test]
fn the_hashes_and_fields_of_an_add_ons_own_controller_are_kept_and_rolled_out() {
    let addon = Addon::new();
    addon.add_clusters(&["c1", "c2"]);
    addon.place("all", &["c1", "c2"]);
    let widget = json!({"group": "example.com", "resource": "widgets", "name": "w"});
    create(&addon.definition().with_spec(json!({"defaultConfigs": [widget]})));
    addon.until_progress("all", PROGRESSING, "");
    let publish = |hash: &str| {
        update_status(&addon.management(), |status| {
            status["defaultConfigReferences"][0]["desiredConfig"]["specHash"] = hash.into();
            status["installProgressions"][0]["configReferences"][0]["desiredConfig"]["specHash"] =
                hash.into();
        });
    };
    let until_desired = |cluster, hash: &str| {
        let desires =
            |add_on: &Value| add_on["status"]["configReferences"][0]["desiredConfig"]["specHash"] == hash;
        addon.on(cluster).until(&format!("desires {hash}"), desires)
    };
    let deliver = |cluster, hash: &str| {
        until_desired(cluster, hash);
        let work = cluster_object(
            "work.open-cluster-management.io/v1",
            "ManifestWork",
            &format!("addon-{}-deploy-0", addon.name),
        )
        .in_namespace(&addon.cluster(cluster))
        .labelled("open-cluster-management.io/addon-name", &addon.name)
        .annotated(
            "open-cluster-management.io/config-spec-hash",
            &json!({"widgets.example.com//w": hash}).to_string(),
        )
        .with_spec(json!({"workload": {"manifests": [config_map("settings", hash)]}}));
        hub().client().apply(&work).unwrap();
        addon.complete(cluster)
    };
    let theirs = json!({
        "namespace": "their-namespace",
        "healthCheck": {"mode": "Lease"},
        "supportedConfigs": [{"group": "example.com", "resource": "widgets"}],
        "registrations": [{"type": "kubeClient", "kubeClient": {"driver": "csr", "subject": {"user": "theirs"}}}],
    });
    let their_conditions =
        [foreign_condition("ManifestApplied", "Theirs"), foreign_condition("Available", "Theirs")];

    publish("one");
    for cluster in ["c1", "c2"] {
        until_desired(cluster, "one");
        update_status(&addon.on(cluster), |status| {
            *status = status.with(theirs.clone());
            status["configReferences"][0]["lastObservedGeneration"] = 7.into();
            status["conditions"].as_array_mut().unwrap().extend(their_conditions.clone());
        });
        deliver(cluster, "one");
    }
    addon.roll_by(json!({"type": "Progressive", "progressive": {"maxConcurrency": 1}}));

    publish("two");
    addon.on("c2").until_state(HELD_BACK);
    until_desired("c2", "one");
    deliver("c1", "two");
    let status = deliver("c2", "two")["status"].take();
    assert_eq!(status.with(theirs), status);
    assert_eq!(status["configReferences"][0]["lastObservedGeneration"], 7);
    assert!(their_conditions.iter().all(|theirs| items(&status["conditions"]).contains(theirs)), "{status}");
    let progression = addon.until_progress("all", COMPLETED, "2/2");
    assert_eq!(progression["configReferences"][0]["lastAppliedConfig"]["specHash"], "two");
    assert_eq!(
        addon.management().get()["status"]["defaultConfigReferences"][0]["desiredConfig"]["specHash"],
        "two"
    );
}
