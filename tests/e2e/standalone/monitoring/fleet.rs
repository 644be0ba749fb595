//! A leader and a standby with all the usual controllers, on a hub where everything breaks.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::fleet::{ADDON_API, DecisionGroup, create_cluster, decide};
use fleetwright_testbed::{Client, ControlPlane, Manager, Options, Port, Proxy, rke2};
use serde_json::{Value, json};

use super::promql::names_in;
use super::watcher::{Rendered, Watcher, lacks_prometheus, text};
use crate::support::release::Release;
use crate::support::{Live, Manifest, RESOURCES_API, cluster_object, repository};

const NAMESPACE: &str = "hubs";
const RELEASE: &str = "east";
const CLUSTER: &str = "bergen";

#[test]
fn a_healthy_hub_fires_nothing_each_failure_fires_its_alert_and_every_query_finds_its_series() {
    if lacks_prometheus() {
        return;
    }
    let hub = ControlPlane::start(&Options::default()).unwrap();
    hub.install_crds(&repository("crds")).unwrap();
    rke2::install_crds(&hub, rke2::Contract::V1Beta2, None).unwrap();
    hub.create_namespace(NAMESPACE).unwrap();
    let (webhook, values) = (Port::claim().unwrap(), json!({"crds": {"install": false}}));
    let launch = Release::install(&hub, NAMESPACE, RELEASE, &values, |_| ()).launch;
    let launch = launch.args([format!("--webhook-url=https://{}", webhook.address())]);
    let first =
        launch.clone().args([format!("--webhook-bind-address={}", webhook.address())]).start().unwrap();
    let second = launch.start().unwrap();
    let client = hub.client();
    create_cluster(client, CLUSTER).unwrap();
    create_bundle(client, "fine", &cluster_object("v1", "ConfigMap", "fine"));
    let rendered = Rendered::new(NAMESPACE, RELEASE, json!({}));
    let watcher = Watcher::start(&[(&rendered, &[&first, &second].map(|it| it.address("metrics").unwrap()))]);

    watcher.until_true(
        "sum by (instance) (workqueue_depth) > 0 and on (instance) leader_election_master_status == 0",
    );
    watcher.until_quiet(RELEASE);

    let failing = break_objects(client);
    let _unreachable = lose_cluster(&hub);
    stall_rollout(&hub);
    let caller = webhook_caller(&hub, &first);
    let mut awaited = BTreeSet::from([
        "AddOnUnavailable",
        "BundleFailed",
        "BundleUnhealthy",
        "ClustersUnreachable",
        "ControlPlaneUnavailable",
        "ControlPlaneUnhealthy",
        "ConversionErrors",
        "ObjectsFailing",
        "ProviderFailed",
        "RolloutFailed",
        "RolloutStalled",
        "WebhookErrors",
    ]);
    watcher.until_alerts(RELEASE, "each failure has fired its alert", |firing| {
        send_bad_reviews(&caller);
        awaited.retain(|name| !firing.contains(*name));
        awaited.is_empty()
    });
    watcher.until_true(
        r#"count(fleetwright_object_conditions{kind="ClusterManagementAddOn",condition="Failed",status="True"} == 1) == 2"#,
    );
    rendered.queries().iter().for_each(|query| assert_finds_its_series(&watcher, query));

    failing.iter().for_each(Live::delete);
    watcher.until_alerts(RELEASE, "the alerts of deleted objects resolve", |firing| {
        let of_deleted = ["AddOnUnavailable", "ControlPlane", "ProviderFailed", "RolloutFailed"];
        !firing.contains("Down")
            && !firing.iter().any(|name| of_deleted.iter().any(|it| name.starts_with(it)))
    });
}

fn assert_finds_its_series(watcher: &Watcher, query: &str) {
    watcher.prometheus.query(query).unwrap_or_else(|error| panic!("{query}: {error}"));
    if query.contains("(process_") && !cfg!(target_os = "linux") {
        return;
    }
    let (selectors, labels) = names_in(query);
    // Over a range, since a scrape that times out on a busy machine ends every series for a moment.
    let series =
        |selector: String| watcher.prometheus.query(&format!("last_over_time({selector}[5m])")).unwrap();
    for selector in selectors {
        let found = series(selector.relaxed());
        assert!(!found.is_empty(), "nothing matches {}, of {query}", selector.relaxed());
        for label in &labels {
            // A series that is only joined needs none of the labels that the result is grouped by.
            let is_joined = selector.metric == "leader_election_master_status" && label != "instance";
            assert!(is_joined || found[0]["metric"][label].is_string(), "{} has no {label}", selector.metric);
        }
    }
}

fn create(client: &Client, manifest: &Value) -> Live {
    Live::new(client, &client.create(manifest).unwrap())
}

fn create_bundle(client: &Client, name: &str, object: &Value) {
    let data = json!({"stringData": {"objects.yaml": object.in_namespace(NAMESPACE).to_string()}});
    create(client, &cluster_object("v1", "Secret", name).in_namespace(NAMESPACE).with(data));
    let bundle = cluster_object(RESOURCES_API, "ManagedResource", name).in_namespace(NAMESPACE);
    create(client, &bundle.with_spec(json!({"secretRefs": [{"name": name}]})));
}

/// Returns those that can be deleted again.
fn break_objects(client: &Client) -> [Live; 4] {
    create_bundle(client, "unknown", &cluster_object("example.com/v1", "Unheard", "unknown"));
    let labels = json!({"app": "idle"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    let idle = cluster_object("apps/v1", "Deployment", "idle");
    create_bundle(
        client,
        "idle",
        &idle.with_spec(json!({"selector": {"matchLabels": labels}, "template": pod})),
    );

    let provider = cluster_object("turtles-capi.cattle.io/v1alpha1", "CAPIProvider", "misnamed");
    let placements =
        json!({"type": "Placements", "placements": [{"namespace": NAMESPACE, "name": "missing"}]});
    let addon = cluster_object(ADDON_API, "ClusterManagementAddOn", "misplaced");
    // These two stand in for what an agent and a pass over real servers would report.
    let unavailable = |manifest: Value| {
        let live = create(client, &manifest);
        let condition = json!({
            "type": "Available", "status": "False", "reason": "NotAvailable", "message": "",
            "lastTransitionTime": "2020-01-01T00:00:00Z",
        });
        client
            .resource_of(&manifest)
            .patch_status(manifest.name(), &json!({"conditions": [condition]}))
            .unwrap();
        live
    };
    [
        create(client, &provider.in_namespace(NAMESPACE).with_spec(json!({"type": "core"}))),
        create(client, &addon.with_spec(json!({"installStrategy": placements}))),
        unavailable(
            cluster_object(ADDON_API, "ManagedClusterAddOn", "own")
                .in_namespace(CLUSTER)
                .with_spec(json!({})),
        ),
        unavailable(rke2::control_plane(NAMESPACE, "tromso", 3, "v1.33.5+rke2r1", "servers")),
    ]
}

fn lose_cluster(hub: &ControlPlane) -> Proxy {
    let network = Proxy::start(hub.admin().server).unwrap();
    network.cut();
    let data = json!({"stringData": {"kubeconfig": hub.admin().via(network.address()).kubeconfig_text()}});
    create(
        hub.client(),
        &cluster_object("v1", "Secret", "fleetwright-kubeconfig").in_namespace(CLUSTER).with(data),
    );
    network
}

/// Nothing answers its works.
fn stall_rollout(hub: &ControlPlane) {
    hub.kubectl()
        .run(["create", "--validate=false", "--filename", repository("examples/addon").to_str().unwrap()])
        .unwrap();
    let canaries = DecisionGroup { name: "canary".into(), clusters: vec![CLUSTER.into()] };
    decide(hub.client(), "default", "greeter", &[canaries]).unwrap();
}

fn webhook_caller(hub: &ControlPlane, manager: &Manager) -> Client {
    let secret = hub.client().resource("v1", "Secret").within(NAMESPACE).get("east-webhook-tls").unwrap();
    let ca = String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"]["ca.crt"])).unwrap()).unwrap();
    hub.user("caller", None).unwrap().via(manager.address("webhook").unwrap()).trusting(ca).client().unwrap()
}

fn send_bad_reviews(caller: &Client) {
    let post = |body: Value| caller.request("POST", "/convert", "application/json", &body);
    let request = json!({"uid": "1", "desiredAPIVersion": ADDON_API, "objects": [7]});
    post(json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request}))
        .unwrap();
    post(json!("text")).unwrap_err();
}
