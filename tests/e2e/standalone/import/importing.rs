//! From a labelled Cluster to an available ManagedCluster.

use super::*;

#[test]
fn a_labelled_cluster_becomes_an_available_managed_cluster_with_a_namespace_and_a_secret() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    let cluster = it.cluster.edit(json!({"metadata": {"labels": {IMPORT: "true", "env": "prod"}}}));

    let managed = it.until_ready();
    assert!(shows(&managed, ACCEPTED) && condition(&managed, JOINED).is_null(), "{managed}");
    assert_eq!(managed["metadata"]["labels"], json!({"env": "prod"}));
    assert_eq!(managed.finalizers(), [FINALIZER]);
    let origin = format!("{}/{}", it.home.get().name(), it.name);
    assert_eq!(managed.annotation("fleetwright.dev/imported-from"), Some(&*origin));
    let url = format!("https://{}", it.network.address());
    assert_eq!(managed["spec"]["managedClusterClientConfigs"], json!([{"url": url}]));
    assert_eq!(
        managed["status"]["version"]["kubernetes"],
        east().client().get("/version").unwrap()["gitVersion"]
    );

    let namespace = turn.live(&cluster_object("v1", "Namespace", &it.name)).get();
    assert_eq!(namespace.label(CLUSTER_NAME), Some(&*it.name));
    assert_eq!(it.secret.get().label(DELIVER), Some("true"));
    lease(&turn, &it.name).assert_exists();
    until_event(&turn, cluster.uid(), "Imported");
}

#[test]
fn the_import_waits_for_the_control_plane_and_outlasts_its_trouble() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    let report =
        |is_available| capi::report_control_plane(turn.hub.client(), &it.manifest, is_available).unwrap();
    report(false);
    let cluster = it.cluster.label(IMPORT, "true");
    until_event(&turn, cluster.uid(), "WaitingForControlPlane");
    assert!(!it.managed.exists());

    report(true);
    let managed = it.until_ready();
    report(false);
    it.cluster.label("seen", "yes");
    let later = it.managed.until("has the label", |it| it.label("seen").is_some());
    assert!(later.uid() == managed.uid() && !later.is_terminating());
}

#[test]
fn a_namespaces_label_imports_its_clusters_unless_theirs_says_no() {
    let turn = FLEET.shared();
    let it = Provisioned::new(&turn, "a");
    for object in manifests("examples/cluster-import/namespace.yaml") {
        it.home.edit(json!({"metadata": {"labels": object["metadata"]["labels"]}}));
    }
    it.until_ready();

    it.cluster.label(IMPORT, "false");
    it.managed.until_gone();
    it.cluster.label(IMPORT, Value::Null);
    it.until_ready();
    it.home.label(IMPORT, Value::Null);
    it.managed.until_gone();
}

#[test]
fn a_mistyped_label_or_annotation_is_reported_and_detaches_nothing() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let before = it.managed.get();
    it.cluster.label(IMPORT, "flase");
    it.cluster.until_warning("flase");
    it.managed.annotate(ON_DETACH, "Delete");
    it.managed.until_warning("InvalidOnDetach");

    settle(&turn);
    let after = it.managed.get();
    assert!(after.uid() == before.uid() && !after.is_terminating());
}

#[test]
fn labels_follow_the_cluster_and_the_managed_clusters_own_stay() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let until_labels =
        |labels: Value| it.managed.until("has the labels", |it| it["metadata"]["labels"] == labels);
    it.managed.label("own", "kept");
    it.cluster.edit(json!({"metadata": {"labels": {"env": "test", "tier": "gold"}}}));
    until_labels(json!({"own": "kept", "env": "test", "tier": "gold"}));

    it.cluster.edit(json!({"metadata": {"labels": {"env": "prod", "tier": null}}}));
    until_labels(json!({"own": "kept", "env": "prod"}));
    it.managed.label("env", "edited");
    until_labels(json!({"own": "kept", "env": "prod"}));
}

#[test]
fn a_deleted_managed_cluster_comes_back_while_its_cluster_is_labelled() {
    let turn = FLEET.shared();
    let it = Provisioned::imported(&turn, "a");
    let before = it.managed.get();
    it.managed.delete();
    it.managed.until("is another", |it| it.uid() != before.uid());
    it.until_ready();
    it.binding.assert_exists();
}
