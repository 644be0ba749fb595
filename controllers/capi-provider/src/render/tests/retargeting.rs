use super::*;

#[test]
fn scope_comes_from_the_releases_crds_and_then_from_the_hub() {
    let crd = "spec: {group: g.example, names: {kind: Widget}, scope: Cluster}";
    let objects = Case::new(json!({})).objects(&[
        &object("v1", "Namespace", "old", ""),
        &object("g.example/v1", "Widget", "a", ""),
        &object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.g.example", crd),
        &object("other.example/v1", "Widget", "a", ""),
        &object("other.example/v1", "ClusterThing", "a", ""),
        &object("unserved.example/v1", "ClusterThing", "a", ""),
    ]);
    let namespaces: Value = objects.iter().map(|it| it["metadata"]["namespace"].clone()).collect();
    assert_eq!(namespaces, json!([null, null, "new", null, "new"]));
    let labels = json!({"clusterctl.cluster.x-k8s.io": "", "cluster.x-k8s.io/provider": "infrastructure-x"});
    let owner = json!({"apiVersion": "turtles-capi.cattle.io/v1alpha1", "kind": "CAPIProvider", "name": "x", "uid": "u"});
    assert_eq!(objects[0]["metadata"], json!({"name": "a", "labels": labels}));
    assert_eq!(objects[1]["metadata"]["labels"]["auth.cattle.io/cluster-indexed"], "true");
    assert_eq!(objects[2]["metadata"]["ownerReferences"], json!([owner]));
}

#[test]
fn subjects_follow_and_aggregated_rules_are_left_to_kubernetes() {
    let rbac = |kind, name, rest| object("rbac.authorization.k8s.io/v1", kind, name, rest);
    let objects = Case::new(json!({})).objects(&[
        &rbac("ClusterRoleBinding", "a", "subjects: [{name: a, namespace: other}, {name: group}]"),
        &rbac("ClusterRole", "a", "aggregationRule: {}\nrules: []"),
        &rbac("ClusterRole", "b", "rules: []"),
    ]);
    assert_eq!(objects[0]["subjects"], json!([{"name": "a", "namespace": "new"}, {"name": "group"}]));
    assert_eq!([objects[1].get("rules"), objects[2].get("rules")], [None, Some(&json!([]))]);
}

#[test]
fn of_two_manifests_for_one_object_the_later_counts() {
    let map = |name, data| object("v1", "ConfigMap", name, data);
    let objects = Case::new(json!({})).objects(&[
        &map("a", "data: {k: first}"),
        &map("b", ""),
        &map("a", "data: {k: last}"),
    ]);
    assert_eq!((objects.len(), &objects[1]["data"]["k"]), (2, &json!("last")));
}

#[test]
fn two_namespaces_are_refused() {
    let namespace = |name| object("v1", "Namespace", name, "");
    let documents = [&namespace("a"), DEPLOYMENT, &namespace("b")];
    Case::new(json!({})).fails(&documents, "ComponentsFetchError", "object 1 (Namespace) and object 3");
}
