//! Each of the other controllers, which know nothing of plans.

use fleetwright_testbed::Authority;
use fleetwright_testbed::fleet::{self, DecisionGroup};

use super::*;

#[test]
fn an_add_on_is_planned_down_to_its_works_and_a_cluster_to_its_inventory() {
    let trial = Trial::new(&["addon", "cluster-info"]);
    for cluster in ["bergen", "oslo"] {
        fleet::create_cluster(hub().client(), cluster).unwrap();
    }
    apply_example("examples/addon");
    let group =
        |name: &str, cluster: &str| DecisionGroup { name: name.into(), clusters: vec![cluster.into()] };
    fleet::decide(hub().client(), "default", "greeter", &[group("canary", "bergen"), group("", "oslo")])
        .unwrap();
    let collector = east().user(&trial.home, Some("system:masters")).unwrap();
    let secret = trial.secret(KUBECONFIG_SECRET, json!({"kubeconfig": collector.kubeconfig_text()}));
    let secret = create(&secret.in_namespace("bergen"));

    let plan = trial.plan().expect(1, &["create ManagedClusterAddOn oslo/greeter (addon)"]);
    assert_mentions(
        plan.section("create ManifestWork bergen/addon-greeter-deploy-0"),
        &["Hello from bergen"],
    );
    assert!(!plan.text.contains("Hello from oslo"), "the canary comes first:\n{}", plan.text);
    let version = east().client().get("/version").unwrap();
    assert_mentions(
        plan.section("create ManagedClusterInfo bergen/bergen"),
        &[version["gitVersion"].as_str().unwrap()],
    );
    trial.carry_out(&plan);

    let nobody = Port::claim().unwrap();
    secret.edit(json!({"stringData": {"kubeconfig": collector.via(nobody.address()).kubeconfig_text()}}));
    trial.plan().expect(2, &["a cluster cannot be read", "from Secret bergen/fleetwright-kubeconfig"]);
}

#[test]
fn a_provider_is_planned_without_the_credentials_that_it_gets() {
    let trial = Trial::confined(&["capi-provider"]);
    let labels = json!({"app": "core"});
    let container = json!({"name": "manager", "image": "core:1", "args": ["--key=${CLOUD_KEY}"]});
    let deployment = cluster_object("apps/v1", "Deployment", "core").with_spec(json!({
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    }));
    let metadata = json!({
        "apiVersion": "clusterctl.cluster.x-k8s.io/v1alpha3",
        "kind": "Metadata",
        "releaseSeries": [{"major": 1, "minor": 0, "contract": "v1beta2"}],
    });
    let data = json!({"metadata": metadata.to_string(), "components": stream(&[&deployment])});
    create(
        &trial.object("v1", "ConfigMap", "v1.0.0").labelled("release", "core").with(json!({"data": data})),
    );
    create(&trial.secret("variables", json!({"CLOUD_KEY": "the-cloud-key"})));
    create(&trial.object("turtles-capi.cattle.io/v1alpha1", "CAPIProvider", "cluster-api").with_spec(
        json!({
            "type": "core",
            "configSecret": {"name": "variables"},
            "fetchConfig": {"selector": {"matchLabels": {"release": "core"}}},
        }),
    ));

    let plan = trial.plan().expect(1, &[]);
    assert_mentions(plan.section(&trial.heading("create Deployment", "core")), &["--key=(hidden)"]);
    assert_hides(&plan, &["the-cloud-key"]);
    trial.carry_out(&plan);
}

#[test]
fn a_token_is_not_requested_and_garbage_is_not_collected() {
    let trial = Trial::confined(&["token-requestor", "garbage-collector", "network-policy"]);
    let trial = trial.flag("--garbage-collector-minimum-age=0s");
    let order = (trial.object("v1", "Secret", "token"))
        .labelled("resources.gardener.cloud/purpose", "token-requestor")
        .annotated("serviceaccount.resources.gardener.cloud/name", "reporter")
        .annotated("serviceaccount.resources.gardener.cloud/namespace", &trial.namespace);
    create(&order);
    let garbage = trial.config_map("garbage", "unused");
    let garbage = create(&garbage.labelled("resources.gardener.cloud/garbage-collectable-reference", "true"));
    let spec = json!({"selector": {"app": "web"}, "ports": [{"port": 80}]});
    create(&trial.object("v1", "Service", "web").with_spec(spec));

    let plan = trial.plan().expect(
        1,
        &[
            &trial.heading("create ServiceAccount", "reporter"),
            &trial.heading("request a token for ServiceAccount", "reporter"),
            &trial.heading("delete ConfigMap", "garbage"),
            "create NetworkPolicy",
            "1 other action.",
        ],
    );
    assert_mentions(plan.section(&trial.heading("change Secret", "token")), &["+   token: (hidden)"]);
    garbage.assert_exists();
    trial.carry_out(&plan);
}

#[test]
fn a_new_control_plane_is_planned_up_to_its_first_machine() {
    let trial = Trial::confined(&["rke2-control-plane", "rke2-bootstrap"]);
    let (api, nobody) = (Contract::V1Beta2.api_version(), Port::claim().unwrap());
    let cluster = create(&trial.object(api, "Cluster", "edge").with_spec(json!({
        "controlPlaneEndpoint": {"host": "127.0.0.1", "port": nobody.address().port()},
        "controlPlaneRef": {"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "RKE2ControlPlane", "name": "edge"},
    })));
    cluster.report(json!({"initialization": {"infrastructureProvisioned": true}}));
    let of_cluster = |object: Value| object.labelled("cluster.x-k8s.io/cluster-name", "edge");
    // These are quicker to make than the controller's own.
    for purpose in ["ca", "cca", "etcd", "peer-etcd"] {
        let authority = Authority::new().unwrap();
        let texts = json!({"tls.crt": authority.pem(), "tls.key": authority.key_pem()});
        create(&of_cluster(trial.secret(&format!("edge-{purpose}"), texts)));
    }
    create(&rke2::machine_template(&trial.namespace, "edge"));
    let owners = json!([{"apiVersion": api, "kind": "Cluster", "name": "edge", "uid": cluster.get().uid()}]);
    let control_plane = rke2::control_plane(&trial.namespace, "edge", 1, "v1.34.1+rke2r1", "edge");
    create(&of_cluster(control_plane).with(json!({"metadata": {"ownerReferences": owners}})));

    // Its cluster does not answer yet.
    let plan =
        trial.plan().expect(2, &[&trial.heading("create Secret", "edge-kubeconfig"), "cannot be read"]);
    for kind in ["Machine", "RKE2Config", "SimMachine"] {
        let start = trial.heading(&format!("create {kind}"), "edge-");
        assert_eq!(plan.headings().iter().filter(|it| it.starts_with(&start)).count(), 1, "{}", plan.text);
    }
    assert_mentions(
        plan.section(&trial.heading("create Secret", "edge-kubeconfig")),
        &["+   value: (hidden)"],
    );
}
