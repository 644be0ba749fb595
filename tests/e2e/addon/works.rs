//! The ManifestWorks of an add-on: their names, how objects are shared out among them, and their options.

use std::collections::BTreeMap;

use super::harness::*;

/// A ConfigMap of `kib` KiB.
fn large(name: &str, filler: &str, kib: usize) -> Value {
    config_map(name, &filler.repeat(kib * 1024))
}

/// Each object's name, and the index of the work that has it.
fn layout(addon: &Addon) -> BTreeMap<String, usize> {
    let mut layout = BTreeMap::new();
    for work in addon.works("c1").list().unwrap() {
        let index = work.name().rsplit('-').next().unwrap().parse().unwrap();
        for manifest in manifests(&work) {
            assert_eq!(layout.insert(manifest.name().to_owned(), index), None, "an object is in two works");
        }
    }
    layout
}

fn replace_manifests(addon: &Addon, manifests: &[Value]) {
    let template = addon.template(manifests);
    live(&template).edit(json!({"spec": template["spec"]}));
    addon.settle();
}

#[test]
fn a_template_alone_makes_one_labelled_and_owned_work() {
    let addon = Addon::new();
    let settings = config_map("settings", "text");
    addon.prepare(&["c1"], &addon.template(&[settings.clone(), workload("DaemonSet", "agent")]), json!({}));
    create(&addon.definition().with_spec(json!({"defaultConfigs": [addon.template_reference()]})));
    let add_on = addon.complete("c1");
    assert_eq!(add_on["status"]["namespace"], TEMPLATE_NAMESPACE);

    let works = addon.works("c1").list().unwrap();
    let [work] = works.as_slice() else { panic!("{works:?}") };
    assert_eq!(work.name(), format!("addon-{}-deploy-0", addon.name));
    assert_eq!(manifest(work, "ConfigMap", "settings"), &settings);
    let [owner] = items(&work["metadata"]["ownerReferences"]) else { panic!("{work}") };
    assert_eq!(
        owner,
        &owner.with(json!({"kind": "ManagedClusterAddOn", "uid": add_on.uid(), "controller": true}))
    );
    let hash = &references(&add_on, TEMPLATES)[0]["desiredConfig"]["specHash"];
    assert_eq!(
        work.annotation("open-cluster-management.io/config-spec-hash").unwrap(),
        format!(r#"{{"{TEMPLATES}.{GROUP}//{}":{hash}}}"#, addon.name)
    );
}

#[test]
fn a_work_that_is_edited_or_deleted_is_restored() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let work = addon.work("c1");
    let before = work.get();
    work.edit(json!({"spec": {"workload": {"manifests": [config_map("settings", "edited")]}}}));
    work.until("is repaired", |work| work["spec"] == before["spec"]);
    work.delete();
    work.until("is back", |work| work.uid() != before.uid() && work["spec"] == before["spec"]);
}

#[test]
fn large_objects_are_split_among_works_and_stay_where_they_are() {
    let addon = Addon::new();
    addon.offer(&["c1"], &addon.template(&["a", "b", "c"].map(|name| large(name, "x", 150))), json!({}));
    addon.work_named("c1", "deploy-1").until_present();
    addon.settle();
    let before = layout(&addon);
    assert_eq!((before.len(), addon.works("c1").list().unwrap().len()), (3, 2));

    replace_manifests(&addon, &[large("c", "y", 170), large("b", "x", 150), large("a", "x", 150)]);
    let holder = addon.work_named("c1", &format!("deploy-{}", before["c"]));
    holder.until("has the edit", |work| work["spec"].to_string().contains("yyyy"));
    assert_eq!(layout(&addon), before);
}

#[test]
fn an_emptied_work_is_deleted_and_its_index_is_used_again() {
    let addon = Addon::new();
    addon.offer(&["c1"], &addon.template(&[large("a", "x", 300), large("b", "x", 250)]), json!({}));
    addon.work_named("c1", "deploy-1").until_present();
    replace_manifests(&addon, &[large("b", "x", 250)]);
    addon.work("c1").until_gone();

    replace_manifests(&addon, &[large("b", "x", 250), large("c", "x", 250)]);
    addon.work("c1").until_present();
    assert_eq!(layout(&addon), [("b".into(), 1), ("c".into(), 0)].into());

    replace_manifests(&addon, &[]);
    eventually("no work is left", || addon.works("c1").list().unwrap().is_empty());
    addon.on("c1").until_message(MANIFEST_APPLIED, "no manifest need to apply");
}

#[test]
fn the_options_of_a_work_come_from_the_clusters_own_template() {
    let addon = Addon::new();
    addon.install(&["c1"]);
    let identifier =
        json!({"group": "apps", "resource": "deployments", "namespace": DEFAULT_NAMESPACE, "name": "own"});
    let paths =
        json!({"type": "JSONPaths", "jsonPaths": [{"name": "seen", "path": ".status.observedGeneration"}]});
    let options = json!({
        "deleteOption": {"propagationPolicy": "Orphan"},
        "executor": {"subject": {"type": "ServiceAccount", "serviceAccount": {"namespace": "ops", "name": "deployer"}}},
    });
    let config = json!({"resourceIdentifier": identifier, "feedbackRules": [paths], "updateStrategy": {"type": "CreateOnly"}});
    let own = addon
        .template(&[
            config_map("settings", "own"),
            workload("Deployment", "own").in_namespace(DEFAULT_NAMESPACE),
        ])
        .with(json!({"metadata": {"name": format!("{}-own", addon.name)}}))
        .with_spec(json!({"agentSpec": options.with(json!({"manifestConfigs": [config]}))}));
    create(&own);
    let reference = addon.template_reference().with(json!({"name": own.name()}));
    addon.on("c1").edit(json!({"spec": {"configs": [reference]}}));

    let spec = addon.until_value("c1", "own")["spec"].take();
    assert_eq!(spec.with(options), spec);
    let [config] = items(&spec["manifestConfigs"]) else { panic!("{spec}") };
    assert_eq!(config["resourceIdentifier"], identifier);
    assert_eq!(config["feedbackRules"], json!([{"type": "WellKnownStatus"}, paths]));
    assert_eq!(config["updateStrategy"]["type"], "CreateOnly");
}

#[test]
fn the_work_tells_its_agent_to_leave_an_orphan_behind() {
    let addon = Addon::new();
    let orphan = |manifest: Value| manifest.annotated("addon.open-cluster-management.io/deletion-orphan", "");
    let policy =
        cluster_object("networking.k8s.io/v1", "NetworkPolicy", "kept").in_namespace(TEMPLATE_NAMESPACE);
    addon.offer(&["c1"], &addon.template(&[orphan(policy), config_map("removed", "")]), json!({}));
    addon.complete("c1");

    // The agent's finalizer: what counts is the work as the agent finds it at the end.
    addon.work("c1").hold();
    addon.management().delete();
    addon.on("c1").until_gone();
    let work = addon.work("c1").until("is being deleted", Value::is_terminating);
    let rule = json!({"group": "networking.k8s.io", "resource": "networkpolicies", "namespace": DEFAULT_NAMESPACE, "name": "kept"});
    assert_eq!(
        work["spec"]["deleteOption"],
        json!({"propagationPolicy": "SelectivelyOrphan", "selectivelyOrphans": {"orphaningRules": [rule]}})
    );
    addon.work("c1").let_go();
}

#[test]
fn an_add_on_is_applied_only_when_all_its_works_are() {
    let addon = Addon::new();
    addon.offer(&["c1"], &addon.template(&[large("a", "x", 250), large("b", "x", 250)]), json!({}));
    let [first, last] = ["deploy-0", "deploy-1"].map(|name| addon.work_named("c1", name).until_present());
    Report::Refused.send(hub().client(), &first).unwrap();
    Report::Healthy.send(hub().client(), &last).unwrap();
    addon.settle();
    let refused = State("ManifestApplied", "False", "AddonManifestAppliedFailed");
    addon.on("c1").until_message(refused, "failed to apply the manifests of addon");
    Report::Healthy.send(hub().client(), &first).unwrap();
    addon.on("c1").until_state(MANIFEST_APPLIED);
}
