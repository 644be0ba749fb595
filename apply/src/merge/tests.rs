use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

fn spec(group: &str, kind: &str, manifest: Value, live: Value, scaled: Scaled) -> Value {
    merge(
        group,
        kind,
        &json!({"spec": manifest}),
        &json!({"spec": live}),
        &Rules { scaled, ..Rules::default() },
    )["spec"]
        .take()
}

fn service(manifest: Value, live: Value) -> Value {
    spec("", "Service", manifest, live, Scaled::default())
}

#[test]
fn a_label_that_we_applied_goes_with_the_manifests_unless_somebody_changed_it() {
    let applied = BTreeMap::from([("dropped".into(), "1".into()), ("changed".into(), "1".into())]);
    let manifest = json!({"metadata": {"labels": {"wanted": "1"}}});
    let live = json!({"metadata": {"labels": {"wanted": "2", "dropped": "1", "changed": "2", "added": "2", "ref/a": "2"}}});
    let labels = |force| {
        let labels = KeyRules { force, applied: Some(&applied), exclusive_prefix: Some("ref/") };
        merge("", "ConfigMap", &manifest, &live, &Rules { labels, ..Rules::default() })["metadata"]["labels"]
            .take()
    };
    assert_eq!(labels(false), json!({"wanted": "1", "changed": "2", "added": "2"}));
    assert_eq!(labels(true), json!({"wanted": "1"}));
}

#[test]
fn forcing_spares_the_annotations_that_kubernetes_maintains() {
    let live = json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "3", "other": "x"}}});
    let rules = Rules { annotations: KeyRules { force: true, ..KeyRules::default() }, ..Rules::default() };
    let merged = merge("apps", "Deployment", &json!({}), &live, &rules);
    assert_eq!(merged["metadata"]["annotations"], json!({"deployment.kubernetes.io/revision": "3"}));
}

#[test]
fn replicas_stay_live_only_if_unset_or_scaled() {
    let replicas = |kind, manifest, replicas| {
        spec("apps", kind, manifest, json!({"replicas": 5}), Scaled { replicas, resources: false })["replicas"].take()
    };
    assert_eq!(replicas("Deployment", json!({}), false), 5);
    assert_eq!(replicas("StatefulSet", json!({"replicas": 1}), true), 5);
    assert_eq!(replicas("Deployment", json!({"replicas": 0}), false), 0);
    assert_eq!(replicas("ReplicaSet", json!({"replicas": 1}), true), 1);
}

#[test]
fn scaled_resources_are_cpu_and_memory_of_ordinary_containers() {
    let job = |n: &str| {
        let containers =
            json!([{"name": "a", "resources": {"limits": {"cpu": n, "gpu": n}, "requests": {"memory": n}}}]);
        json!({"jobTemplate": {"spec": {"template": {"spec": {"containers": containers, "initContainers": containers}}}}})
    };
    let merged = spec("batch", "CronJob", job("1"), job("2"), Scaled { replicas: false, resources: true });
    let pod = &merged["jobTemplate"]["spec"]["template"]["spec"];
    assert_eq!(
        pod["containers"][0]["resources"],
        json!({"limits": {"cpu": "2", "gpu": "1"}, "requests": {"memory": "2"}})
    );
    assert_eq!(pod["initContainers"][0]["resources"]["limits"]["cpu"], "1");
}

#[test]
fn a_cluster_ip_stays_unless_the_service_can_have_none() {
    let live = json!({"type": "ClusterIP", "clusterIP": "127.77.0.1"});
    assert_eq!(service(json!({"clusterIP": "127.77.0.2"}), live.clone())["clusterIP"], "127.77.0.1");
    assert_eq!(service(json!({"clusterIP": "None"}), live.clone())["clusterIP"], "None");
    assert_eq!(service(json!({"type": "ExternalName"}), live)["clusterIP"], Value::Null);
}

#[test]
fn a_node_port_comes_from_the_most_alike_live_port() {
    let live = json!({"ports": [
        {"name": "tcp", "port": 53, "nodePort": 1}, {"name": "udp", "port": 53, "nodePort": 2}, {"name": "web", "port": 80, "nodePort": 3},
    ]});
    let node_port = |type_, port: Value| {
        service(json!({"type": type_, "ports": [port]}), live.clone())["ports"][0]["nodePort"].take()
    };
    assert_eq!(node_port("NodePort", json!({"name": "tcp", "port": 53})), 1);
    assert_eq!(node_port("NodePort", json!({"name": "dns", "port": 53})), 2);
    assert_eq!(node_port("LoadBalancer", json!({"name": "web", "port": 81})), 3);
    assert_eq!(node_port("NodePort", json!({"name": "web", "port": 80, "nodePort": 9})), 9);
    assert_eq!(node_port("NodePort", json!({"name": "new", "port": 81})), Value::Null);
    assert_eq!(node_port("ClusterIP", json!({"name": "web", "port": 80})), Value::Null);
}

#[test]
fn an_injected_ca_stays_unless_the_manifest_has_its_own() {
    let webhooks = |ca: Value| json!({"webhooks": [{"name": "a", "clientConfig": {"caBundle": ca}}]});
    for (wanted, expected) in
        [(Value::Null, "live"), (json!(""), "live"), (json!("Cg=="), "live"), (json!("own"), "own")]
    {
        let (group, kind) = ("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
        let merged = merge(group, kind, &webhooks(wanted), &webhooks(json!("live")), &Rules::default());
        assert_eq!(merged["webhooks"][0]["clientConfig"]["caBundle"], expected);
    }
}

const KINDS: [(&str, &str); 9] = [
    ("", "Service"),
    ("", "Pod"),
    ("", "PersistentVolume"),
    ("", "ServiceAccount"),
    ("apps", "StatefulSet"),
    ("batch", "Job"),
    ("batch", "CronJob"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
];

/// Trees of the field names that the rules look at, with every type in every place.
fn any_shape() -> impl Strategy<Value = Value> {
    let fields = [
        "spec",
        "template",
        "metadata",
        "labels",
        "containers",
        "ports",
        "name",
        "type",
        "volumes",
        "webhooks",
    ];
    let leaves = prop::sample::select(vec![Value::Null, json!(1), json!("NodePort"), json!(true)]);
    leaves.prop_recursive(5, 60, 6, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((prop::sample::select(fields.to_vec()), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Otherwise every repair would call for another.
    #[test]
    fn merging_with_its_own_result_changes_nothing_whatever_the_shape(manifest in any_shape(), live in any_shape()) {
        let rules = Rules { scaled: Scaled { replicas: true, resources: true }, ..Rules::default() };
        for (group, kind) in KINDS {
            let once = merge(group, kind, &manifest, &live, &rules);
            prop_assert_eq!(&merge(group, kind, &manifest, &once, &rules), &once, "{}", kind);
        }
    }
}
