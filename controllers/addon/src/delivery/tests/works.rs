use super::*;

const UPDATE: [&str; 1] = ["update c1/addon-a-deploy-0"];

#[test]
fn a_template_becomes_one_labelled_and_owned_work() {
    let mut hub = Hub::new([deployment("d")]);
    assert_eq!(hub.pass(), ["create c1/addon-a-deploy-0"]);
    let metadata = &hub.works[DEPLOY]["metadata"];
    assert_eq!(metadata["labels"], json!({"open-cluster-management.io/addon-name": "a"}));
    assert_eq!(metadata["annotations"][names::HASHES], r#"{"addontemplates.g//t":"1"}"#);
    assert_eq!(metadata["ownerReferences"][0]["uid"], "first");
    assert_eq!(metadata["ownerReferences"][0]["controller"], true);
    assert!(hub.finalizers.is_empty() && hub.conditions.is_empty());
}

#[test]
fn large_objects_share_works_and_stay_where_they_are() {
    let large = |name, kib: usize| config_map(name, &"x".repeat(kib << 10));
    let second = "c1/addon-a-deploy-1";
    let mut hub = Hub::new([large("a", 150), large("b", 150), large("c", 150)]).installed();
    assert_eq!([hub.names(DEPLOY), hub.names(second)], [vec!["a", "b"], vec!["c"]]);
    hub.edit([large("a", 150), large("b", 1), large("c", 160)]);
    hub.pass();
    assert_eq!([hub.names(DEPLOY), hub.names(second)], [vec!["a", "b"], vec!["c"]]);

    hub.edit([large("c", 160)]);
    assert_eq!(hub.pass(), ["update c1/addon-a-deploy-1", "delete c1/addon-a-deploy-0"]);
    hub.edit([large("c", 160), large("d", 300)]);
    assert_eq!(hub.pass(), ["create c1/addon-a-deploy-0", "update c1/addon-a-deploy-1"]);
    hub.edit([]);
    assert_eq!(hub.pass(), ["delete c1/addon-a-deploy-0", "delete c1/addon-a-deploy-1"]);
    assert_eq!(hub.message("ManifestApplied"), "no manifest need to apply");
}

#[test]
fn the_templates_own_options_are_merged_into_the_work() {
    let policy = annotated(object("networking.k8s.io/v1", "NetworkPolicy", "p"), names::ORPHAN, "");
    let mut hub = Hub::new([deployment("d"), policy]).with(json!({"agentInstallNamespace": "n"}));
    let agent = json!({"group": "apps", "resource": "deployments", "namespace": "n", "name": "d"});
    let paths = json!({"type": "JSONPaths", "jsonPaths": [{"name": "x", "path": ".x"}]});
    let rules = json!([{"type": "WellKnownStatus"}, paths]);
    let configs = json!([
        {"resourceIdentifier": agent, "feedbackRules": rules, "updateStrategy": {"type": "CreateOnly"}},
        {"resourceIdentifier": {"resource": "secrets", "name": "s"}, "feedbackRules": [paths]},
    ]);
    let executor =
        json!({"subject": {"type": "ServiceAccount", "serviceAccount": {"namespace": "n", "name": "e"}}});
    let kept = |namespace| json!({"resource": "secrets", "namespace": namespace, "name": "s"});
    let orphaning = |rules| json!({"propagationPolicy": "SelectivelyOrphan", "selectivelyOrphans": {"orphaningRules": rules}});
    let options = json!({"manifestConfigs": configs, "executor": executor, "deleteOption": orphaning(json!([kept("own")]))});
    merge(&mut hub.template["agentSpec"], &options);
    hub.pass();
    let spec = &hub.works[DEPLOY]["spec"];
    assert_eq!([&spec["manifestConfigs"], &spec["executor"]], [&configs, &executor]);
    let policy =
        json!({"group": "networking.k8s.io", "resource": "networkpolicies", "namespace": "n", "name": "p"});
    assert_eq!(spec["deleteOption"], orphaning(json!([kept("n"), policy])));

    hub.template["agentSpec"]["deleteOption"] = json!({"propagationPolicy": "Orphan"});
    assert_eq!(hub.pass(), UPDATE);
    assert_eq!(hub.works[DEPLOY]["spec"]["deleteOption"], json!({"propagationPolicy": "Orphan"}));
}

#[test]
fn another_spelling_of_a_work_is_left_alone_and_another_meaning_is_restored() {
    let limits =
        json!({"resourceRequirements": [{"containerID": "*:*:*", "resources": {"limits": {"cpu": 0.5}}}]});
    let pod = "/workload/manifests/0/spec/template/spec";
    let container = &format!("{pod}/containers/0");
    for (pointer, patch, is_same) in [
        ("/manifestConfigs/0", json!({"feedbackScrapeType": "Poll"}), true),
        ("/workload/manifests/0", json!({"status": {"numberReady": 0}, "spec": {"strategy": {}}}), true),
        (pod, json!({"hostNetwork": false, "volumes": []}), true),
        (container, json!({"resources": {"limits": {"cpu": "500m"}}}), true),
        (container, json!({"resources": {"limits": {"cpu": "501m"}}}), false),
        (container, json!({"image": "other"}), false),
        (pod, json!({"automountServiceAccountToken": false}), false),
        ("/workload/manifests/0", json!({"spec": {"replicas": 0}}), false),
        ("/workload/manifests/0", json!({"metadata": {"labels": {"empty": ""}}}), false),
        ("/workload/manifests/1", json!({"data": {"empty": ""}}), false),
        ("", json!({"deleteOption": {"propagationPolicy": "Orphan"}}), false),
    ] {
        let mut hub = Hub::new([deployment("d"), config_map("m", "")]).with(limits.clone()).installed();
        let ours = hub.works[DEPLOY]["spec"].clone();
        let mut theirs = ours.clone();
        merge(theirs.pointer_mut(pointer).unwrap(), &patch);
        hub.change(
            DEPLOY,
            json!({"spec": theirs, "metadata": {"labels": {"x": "1"}, "annotations": {"y": "2"}}}),
        );
        assert_eq!(hub.pass().is_empty(), is_same, "{patch}");
        let work = &hub.works[DEPLOY];
        assert_eq!(work["spec"], if is_same { theirs } else { ours });
        assert_eq!([&work["metadata"]["labels"]["x"], &work["metadata"]["annotations"]["y"]], ["1", "2"]);
    }
}

#[test]
fn a_work_that_the_server_rewrites_is_not_written_again() {
    let mut hub = Hub::new([deployment("d")]);
    let step = hub.plan().steps.remove(0);
    hub.execute(&step);
    hub.change(DEPLOY, json!({"spec": {"executor": {"subject": {"type": "ServiceAccount"}}}}));
    let (Step::Create(wanted), stored) = (step, hub.cached()) else { panic!("expected a create") };
    hub.memory.note_write(&wanted, &stored[0]);
    assert_eq!(hub.pass(), NO_WRITES);
}

#[test]
fn a_terminating_work_is_replaced_once_it_has_gone() {
    let mut hub = Hub::new([deployment("d")]).installed();
    hub.terminate(DEPLOY);
    assert_eq!(hub.pass(), NO_WRITES);
    assert_eq!(hub.plan().works, Works::NotReady);
    hub.works.clear();
    assert_eq!(hub.pass(), ["create c1/addon-a-deploy-0"]);
}

#[test]
fn the_work_of_an_earlier_add_on_is_adopted() {
    let mut hub = Hub::new([deployment("d")]).installed();
    hub.uid = "second";
    assert_eq!(hub.pass(), UPDATE);
    assert_eq!(hub.works[DEPLOY]["metadata"]["ownerReferences"][0]["uid"], "second");
}

#[test]
fn nothing_is_delivered_to_an_add_on_that_is_held_or_lacks_a_config() {
    for gate in [Gate::Held, Gate::Missing, Gate::Foreign] {
        let mut hub = Hub::new([deployment("d"), hook()]).installed();
        hub.edit([deployment("new")]);
        hub.gate = gate;
        assert_eq!(hub.pass(), NO_WRITES);
        let is_missing = matches!(hub.gate, Gate::Missing);
        let expected = if is_missing { "False ManifestWorkApplyFailed" } else { "True AddonManifestApplied" };
        assert_eq!(hub.says("ManifestApplied"), expected);
        hub.works.clear();
        assert_eq!(hub.pass(), NO_WRITES);
        assert_eq!(hub.finalizers, [names::HOOK]);
    }
}

#[test]
fn nothing_is_delivered_to_a_cluster_that_is_going_or_gone() {
    for cluster in [None, Some(Cluster { is_deleted: true, ..Cluster::default() })] {
        assert_eq!(Hub { cluster, ..Hub::new([deployment("d"), hook()]) }.pass(), NO_WRITES);
    }
}
