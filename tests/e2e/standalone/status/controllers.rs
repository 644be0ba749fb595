//! Reading what the real controllers write.

use std::sync::LazyLock;

use fleetwright_testbed::fleet::{DecisionGroup, create_cluster, decide};
use fleetwright_testbed::{Report, parse_yaml};

use super::*;

const CONTROLLERS: [&str; 3] = ["addon", "capi-provider", "managed-resource"];

static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
    Fleet::start(&CONTROLLERS, json!({}), |hub| {
        for family in ["crds/addon", "crds/resources", "crds/turtles-capi"] {
            hub.install_crds(&repository(family)).unwrap();
        }
    })
});

fn watch(turn: &Turn) -> Running {
    Running::start(status(turn.hub.admin(), &["--watch", "-o", "json"]))
}

fn apply(turn: &Turn, example: &str) {
    turn.hub.kubectl().run(["apply", "--filename", repository(example).to_str().unwrap()]).unwrap();
}

fn make_available(turn: &Turn, namespace: &str, name: &str) {
    let deployment = turn.live(&cluster_object("apps/v1", "Deployment", name).in_namespace(namespace));
    deployment.until_present();
    deployment.report(json!({
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": 1,
        "availableReplicas": 1,
        "conditions": [
            {"type": "Available", "status": "True"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ],
    }));
}

#[test]
fn the_charts_deployment_leads_to_its_lease_which_is_missed_once_the_manager_stops() {
    let turn = FLEET.alone();
    let chart = repository("charts/fleetwright");
    let only = "--show-only=templates/deployment.yaml";
    let arguments = ["template", "addon", chart.to_str().unwrap(), "--namespace", MANAGER_NAMESPACE, only];
    let watch = watch(&turn);
    watch.until_verdict("leaders", "fleetwright", "failing/NoManager");
    let by_flag = Running::start(status(turn.hub.admin(), &["--watch", "-o", "json", "--instance=addon"]));
    by_flag.until_verdict("leaders", "addon", "healthy/");

    turn.create(&parse_yaml(&turn.hub.helm().run(arguments).unwrap()).unwrap()[0]);
    let leader = watch.until_verdict("leaders", "addon", "healthy/");
    let lease = cluster_object("coordination.k8s.io/v1", "Lease", "addon").in_namespace(MANAGER_NAMESPACE);
    assert_eq!(leader["details"]["holder"], turn.live(&lease).get()["spec"]["holderIdentity"]);
    turn.stop("addon");
    watch.until_verdict("leaders", "addon", "failing/NoLeader");
}

#[test]
fn a_rollout_is_followed_from_a_failing_canary_to_its_end() {
    let turn = FLEET.shared();
    let (client, watch) = (turn.hub.client(), watch(&turn));
    let groups = [("canary", &["lima"][..]), ("", &["oslo", "paris"])].map(|(name, clusters)| {
        clusters.iter().for_each(|cluster| drop(create_cluster(client, cluster).unwrap()));
        DecisionGroup { name: name.into(), clusters: clusters.iter().map(ToString::to_string).collect() }
    });
    apply(&turn, "examples/addon");
    decide(client, "default", "greeter", &groups).unwrap();
    let answer = |cluster: &str, report: Report| {
        let work = cluster_object(WORK_API, "ManifestWork", "addon-greeter-deploy-0").in_namespace(cluster);
        report.send(client, &turn.live(&work).until_present()).unwrap();
    };
    let until_installs = |expected: &str, [healthy, unhealthy, progressing, waiting]: [u32; 4]| {
        let counts = json!({
            "total": 3, "healthy": healthy, "unhealthy": unhealthy, "progressing": progressing, "waiting": waiting,
        });
        watch.until(&format!("the add-on is {expected} with {counts}"), |latest| {
            verdict(latest, "addons", "greeter") == expected
                && item(latest, "addons", "greeter")["details"]["installs"] == counts
        })
    };
    until_installs("progressing/RollingOut", [0, 0, 1, 2]);

    answer("lima", Report::Refused);
    until_installs("failing/InstallsUnhealthy", [0, 1, 0, 2]);
    let work = watch.until_verdict("works", "addon-greeter-deploy-0", "failing/AppliedManifestWorkFailed");
    assert_mentions(work["message"].as_str().unwrap(), &["greeter: reported by a stand-in"]);

    answer("lima", Report::Healthy);
    until_installs("progressing/RollingOut", [1, 0, 2, 0]);
    answer("oslo", Report::Healthy);
    answer("paris", Report::Healthy);
    until_installs("healthy/", [3, 0, 0, 0]);
}

#[test]
fn a_bundle_shows_its_controllers_reason() {
    let turn = FLEET.shared();
    let watch = watch(&turn);
    apply(&turn, "examples/managed-resource/hello.yaml");
    watch.until_verdict("bundles", "hello", "failing/DeploymentUnhealthy");
    make_available(&turn, "default", "hello");
    watch.until_verdict("bundles", "hello", "progressing/DeploymentProgressing");

    let secret = turn.live(&cluster_object("v1", "Secret", "hello"));
    secret.edit(json!({"data": {"workload.yaml": null}}));
    assert_eq!(watch.until_verdict("bundles", "hello", "healthy/")["details"]["objects"], 2);
    secret.edit(json!({"stringData": {"service.yaml": "{"}}));
    let broken = watch.until_verdict("bundles", "hello", "failing/DecodingFailed");
    assert_mentions(broken["message"].as_str().unwrap(), &["service.yaml"]);
}

#[test]
fn a_provider_is_progressing_until_its_deployment_is_available() {
    let turn = FLEET.shared();
    let watch = watch(&turn);
    apply(&turn, "examples/capi-provider/toy/core.yaml");
    watch.until_verdict("providers", "example-core", "progressing/NoDeploymentAvailableConditionReason");
    make_available(&turn, "example-core", "example-core");
    let provider = watch.until_verdict("providers", "example-core", "healthy/");
    assert_eq!(provider["details"], json!({"type": "core", "version": "v0.1.0"}));
}
