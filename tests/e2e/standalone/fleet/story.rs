//! From a label on a Cluster to a running add-on, with `examples/fleet/`.

use std::process::Command;

use fleetwright_testbed::Proxy;
use fleetwright_testbed::capi::{self, IMPORT};
use fleetwright_testbed::fleet::{as_agent, report_ready};

use super::*;
use crate::support::BINARY;

const RUNNING: State = State("Available", "True", "ProbeAvailable");
const COMPLETED: State = State("Progressing", "False", "Completed");

/// One that Cluster API has made.
struct Provisioned {
    name: String,
    plane: &'static ControlPlane,
    network: Proxy,
    cluster: Live,
    managed: Live,
    addon: Live,
    agent: Live,
}

impl Provisioned {
    fn new(turn: &Turn, short: &str, plane: &'static ControlPlane) -> Self {
        let (name, network) = (turn.name(short), Proxy::start(plane.admin().server).unwrap());
        let cluster = capi::cluster(Contract::V1Beta2, "fleet", &name).labelled("env", "prod");
        capi::create_available(turn.hub.client(), &cluster, &plane.admin().via(network.address())).unwrap();
        Self {
            cluster: turn.live(&cluster),
            managed: turn.live(&cluster_object(CLUSTER_API, "ManagedCluster", &name)),
            addon: turn
                .live(&cluster_object(ADDON_API, "ManagedClusterAddOn", "reporter").in_namespace(&name)),
            agent: on(
                plane,
                &cluster_object("apps/v1", "Deployment", "reporter").in_namespace(AGENT_NAMESPACE),
            ),
            name,
            plane,
            network,
        }
    }

    #[track_caller]
    fn until_running(&self, version: &str) {
        let agent = self.agent.until(&format!("is at {version}"), |it| runs(it, version));
        report_ready(self.plane.client(), &agent).unwrap();
        self.addon.until_state(RUNNING);
    }
}

fn runs(agent: &Value, version: &str) -> bool {
    agent.container()["image"].as_str().unwrap().ends_with(version)
}

/// Its exit code and output.
fn fleetwright(turn: &Turn, arguments: &[&str]) -> (Option<i32>, String) {
    let output =
        Command::new(BINARY).args(arguments).arg("--kubeconfig").arg(turn.hub.kubeconfig()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_labelled_cluster_runs_its_add_ons_outlasts_an_outage_and_keeps_them_when_detached() {
    let turn = FLEET.alone();
    turn.hub.kubectl().run(["apply", "-f", repository("examples/fleet").to_str().unwrap()]).unwrap();
    let (north, south) = (Provisioned::new(&turn, "north", east()), Provisioned::new(&turn, "south", west()));
    for one in [&north, &south] {
        one.cluster.label(IMPORT, "true");
        one.until_running("v1.33.0");
        let info =
            cluster_object("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo", &one.name);
        turn.live(&info.in_namespace(&one.name)).until("is filled", |it| it["status"]["version"].is_string());
    }
    each_agent_reads_only_its_own_namespace_on_the_hub(&turn, &north, &south);
    a_cluster_that_vanishes_stalls_no_other_and_catches_up(&turn, &north, &south);

    let (_, screen) = fleetwright(&turn, &["status", "--all"]);
    assert_mentions(&screen, &["reporter", "2/2"]);

    north.cluster.label("env", "test");
    north.agent.until_gone();
    on(north.plane, &hub_kubeconfig()).until_gone();

    let before = south.agent.get();
    south.network.cut();
    south.cluster.label(IMPORT, Value::Null);
    south.managed.until_gone();
    south.addon.until_gone();
    eventually("its works are gone", || {
        turn.hub.client().resource(WORK_API, "ManifestWork").within(&south.name).list().unwrap().is_empty()
    });
    assert_eq!(south.agent.get(), before);

    // Imported again, it finds its add-on running.
    south.network.restore();
    south.cluster.label(IMPORT, "true");
    south.addon.until_state(RUNNING);
    assert_eq!(south.agent.get().uid(), before.uid());
    south.cluster.label(IMPORT, Value::Null);
    south.managed.until_gone();
    south.agent.assert_exists();
}

fn hub_kubeconfig() -> Value {
    cluster_object("v1", "Secret", "reporter-hub-kubeconfig").in_namespace(AGENT_NAMESPACE)
}

fn each_agent_reads_only_its_own_namespace_on_the_hub(turn: &Turn, own: &Provisioned, other: &Provisioned) {
    let secret = on(own.plane, &hub_kubeconfig()).until_present();
    eventually("the agent may read", || as_agent(turn.hub, &secret, &["get", "configmaps"]));
    let refusal = as_agent(turn.hub, &secret, &["get", "configmaps", "-n", &other.name]).unwrap_err();
    assert!(format!("{refusal:#}").contains("Forbidden"), "{refusal:#}");
}

fn a_cluster_that_vanishes_stalls_no_other_and_catches_up(
    turn: &Turn,
    well: &Provisioned,
    lost: &Provisioned,
) {
    lost.network.freeze();
    let config = cluster_object(ADDON_API, "AddOnDeploymentConfig", "reporter").in_namespace("fleet");
    turn.live(&config)
        .edit(json!({"spec": {"customizedVariables": [{"name": "VERSION", "value": "v1.34.0"}]}}));
    well.until_running("v1.34.0");
    assert!(runs(&lost.agent.get(), "v1.33.0"));
    lost.addon.until("is not done", |it| !shows(it, COMPLETED));

    lost.network.restore();
    lost.until_running("v1.34.0");
    let definition = turn.live(&cluster_object(ADDON_API, "ClusterManagementAddOn", "reporter"));
    definition.until("is rolled out", |it| {
        items(&it["status"]["installProgressions"][0]["conditions"])
            .iter()
            .any(|it| it["reason"] == "Completed")
    });
    lost.addon.until_state(COMPLETED);
}
