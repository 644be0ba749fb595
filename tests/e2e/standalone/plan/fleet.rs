//! One plan across four controllers and two clusters, where each step rests on one that is only planned.

use fleetwright_testbed::capi::{self, IMPORT};

use super::*;

#[test]
fn a_labelled_cluster_is_planned_from_its_import_to_its_add_on_and_back() {
    let hub = ControlPlane::start(&Options::default()).unwrap();
    for family in ["addon", "cluster", "work"] {
        hub.install_crds(&repository("crds").join(family)).unwrap();
    }
    capi::install_cluster_crd(&hub, Contract::V1Beta2).unwrap();
    hub.create_namespace(MANAGER_NAMESPACE).unwrap();
    let values = json!({
        "crds": {"install": false},
        "webhook": {"shutdownDelay": "0s"},
        "controllers": only_controllers(&["addon", "cluster-import", "placement", "work"]),
    });
    let Release { user, launch } = Release::install(&hub, MANAGER_NAMESPACE, "planner", &values, |_| ());
    let webhook = Port::claim().unwrap();
    let launch = launch.args([
        format!("--webhook-bind-address={}", webhook.address()),
        format!("--webhook-url=https://{}", webhook.address()),
    ]);
    for file in ["placement/sets.yaml", "addon/addon.yaml", "addon/config.yaml", "addon/template.yaml"] {
        let text = std::fs::read_to_string(repository("examples").join(file)).unwrap();
        for manifest in parse_yaml(&text.replace("greeter", "foreseen")).unwrap() {
            hub.client().create(&manifest).unwrap();
        }
    }
    let admin = west().user("foreseer", Some("system:masters")).unwrap();
    let cluster = capi::cluster(Contract::V1Beta2, "default", "tromso").labelled(IMPORT, "true");
    capi::create_available(hub.client(), &cluster, &admin).unwrap();
    let page = cluster_object("v1", "ConfigMap", "foreseen").in_namespace("foreseen");
    let page = Live::new(west().client(), &page);

    let mark = west().audit().mark();
    let plan = Plan::audited(&launch, &hub, &user).expect(
        1,
        &[
            "create ManagedCluster tromso (cluster-import",
            "create PlacementDecision default/foreseen",
            "create ManifestWork tromso/addon-foreseen-deploy-0 (addon",
            &format!("In cluster tromso at {}:", admin.server),
            "request a token for ServiceAccount",
        ],
    );
    assert_mentions(plan.section("create ConfigMap foreseen/foreseen"), &["Hello from tromso"]);
    let requests = west().audit().requests(&admin.user, mark).unwrap();
    assert!(!requests.is_empty() && !requests.iter().any(AuditedRequest::is_write), "{requests:#?}");

    let mut manager = launch.start().unwrap();
    page.until_present();
    eventually("there is nothing to do", || match Plan::of(&launch) {
        Plan { code: 0, .. } => Ok(()),
        other => Err(other.text),
    });
    manager.stop().unwrap();

    // A manager would wait before it uninstalls, and before it reports what is missing.
    let placement = cluster_object("cluster.open-cluster-management.io/v1beta1", "Placement", "foreseen");
    Live::new(hub.client(), &placement.in_namespace("default"))
        .edit(json!({"spec": {"numberOfClusters": 0}}));
    let lost = cluster_object("v1", "ConfigMap", "lost").in_namespace("nowhere");
    let work = cluster_object("work.open-cluster-management.io/v1", "ManifestWork", "lost");
    let work = work.in_namespace("tromso").with_spec(json!({"workload": {"manifests": [lost]}}));
    hub.client().create(&work).unwrap();
    Plan::audited(&launch.clone().args(["--ignore-status"]), &hub, &user).expect(
        2,
        &[
            "change PlacementDecision default/foreseen",
            "delete ManagedClusterAddOn tromso/foreseen",
            "its namespace is not found",
        ],
    );
    Live::new(hub.client(), &work).delete();

    Live::new(hub.client(), &cluster).label(IMPORT, Value::Null);
    Plan::audited(&launch, &hub, &user)
        .expect(1, &["delete ManagedCluster tromso", "delete ClusterRoleBinding"]);
}
