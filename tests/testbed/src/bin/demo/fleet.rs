//! The story of `cluster-import`, `placement` and `work`, told with `examples/fleet/`.

use std::time::Instant;

use anyhow::{Result, ensure};
use fleetwright_testbed::capi::{self, IMPORT};
use fleetwright_testbed::fleet::{
    ADDON_API, AGENT_NAMESPACE, CLUSTER_API, as_agent, publish_address, report_ready,
};
use fleetwright_testbed::{Access, ControlPlane, Proxy, Resource};
use serde_json::{Value, json};

use crate::rke2::CONTRACT;
use crate::stage::{Stage, expect, heading, output, prompt, wait};

const ADDON: &str = "reporter";
const NAMESPACE: &str = "fleet";
/// An exit code of `fleetwright status`.
const NEEDS_ATTENTION: i32 = 3;

/// One that Cluster API has made.
struct Provisioned<'a> {
    name: &'static str,
    plane: &'a ControlPlane,
}

pub fn tell(stage: &Stage) -> Result<()> {
    heading("From a Cluster API cluster to a running add-on, with no agent");
    println!("north and south are real API servers. The demo plays Cluster API, which has made them, and");
    println!("their kubelets: it reports each Deployment as ready.");
    publish_address(&stage.hub)?;
    stage.kubectl(&["apply", "-f", "examples/fleet/"])?;
    let network = Proxy::start(stage.south.admin().server)?;
    let north = provision(stage, "north", &stage.north, stage.north.admin())?;
    let south = provision(stage, "south", &stage.south, &stage.south.admin().via(network.address()))?;
    import(stage, &[&north, &south])?;
    log_in(stage, &north)?;
    outage(stage, &north, &south, &network)?;
    detach(stage, &south)
}

fn provision<'a>(
    stage: &Stage,
    name: &'static str,
    plane: &'a ControlPlane,
    admin: &Access,
) -> Result<Provisioned<'a>> {
    capi::create_available(stage.hub.client(), &capi::cluster(CONTRACT, NAMESPACE, name), admin)?;
    Ok(Provisioned { name, plane })
}

fn import(stage: &Stage, clusters: &[&Provisioned<'_>]) -> Result<()> {
    let labelled = Instant::now();
    stage.kubectl(&[
        "label",
        "clusters",
        "-n",
        NAMESPACE,
        "north",
        "south",
        "env=prod",
        &format!("{IMPORT}=true"),
    ])?;
    clusters.iter().try_for_each(|cluster| cluster.run(stage, "v1.33.0"))?;
    println!("{:.1} s later:", labelled.elapsed().as_secs_f64());
    stage.kubectl(&["get", "managedclusteraddons", "-A"])?;
    let infos = stage.objects("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo");
    for Provisioned { name, .. } in clusters {
        wait("it is inventoried", || {
            expect(
                &infos.clone().within(name).get(name)?["status"],
                "ManagedClusterInfoSynced",
                "ManagedClusterInfoSynced",
            )
        })?;
    }
    stage.kubectl(&["get", "managedclusterinfos", "-A"])?;
    stage.kubectl(&["get", "placements", "-n", NAMESPACE])?;
    stage.kubectl_on("north", &stage.north, &["get", "deployments,secrets", "-n", AGENT_NAMESPACE]).map(drop)
}

fn log_in(stage: &Stage, cluster: &Provisioned<'_>) -> Result<()> {
    heading("The add-on's agent can log in to the hub");
    let secrets = cluster.plane.client().resource("v1", "Secret").within(AGENT_NAMESPACE);
    let secret = wait("the agent has a kubeconfig", || secrets.get("reporter-hub-kubeconfig"))?;
    prompt(
        "kubectl --kubeconfig /managed/hub-kubeconfig/kubeconfig auth whoami -o 'jsonpath={..username}'  # as its pod",
    );
    output(&as_agent(&stage.hub, &secret, &["auth", "whoami", "-o", "jsonpath={..username}"])?);
    Ok(())
}

fn outage(stage: &Stage, well: &Provisioned<'_>, lost: &Provisioned<'_>, network: &Proxy) -> Result<()> {
    heading("A cluster that vanishes in mid-rollout holds up no other, and catches up");
    println!("The demo cuts the network to {}.", lost.name);
    network.cut();
    let patch =
        json!({"spec": {"customizedVariables": [{"name": "VERSION", "value": "v1.34.0"}]}}).to_string();
    stage.kubectl(&[
        "patch",
        "addondeploymentconfig",
        "-n",
        NAMESPACE,
        ADDON,
        "--type=merge",
        "-p",
        &patch,
    ])?;
    well.run(stage, "v1.34.0")?;
    lost.agent("v1.33.0")?;
    stage.fleetwright(&["status"], &[NEEDS_ATTENTION])?;
    println!("The network is back.");
    network.restore();
    lost.run(stage, "v1.34.0")?;
    stage.kubectl(&["get", "managedclusteraddons", "-A"]).map(drop)
}

fn detach(stage: &Stage, cluster: &Provisioned<'_>) -> Result<()> {
    heading("Without its label a cluster is detached, and its workloads keep running");
    stage.kubectl(&["label", "cluster", "-n", NAMESPACE, cluster.name, &format!("{IMPORT}-")])?;
    let managed = stage.objects(CLUSTER_API, "ManagedCluster");
    wait("it is detached", || managed.find(cluster.name).is_ok_and(|found| found.is_none()))?;
    stage.kubectl(&["get", "managedclusters"])?;
    cluster.agent("v1.34.0")?;
    stage.kubectl_on(cluster.name, cluster.plane, &["get", "deployments", "-n", AGENT_NAMESPACE]).map(drop)
}

impl Provisioned<'_> {
    fn deployments(&self) -> Resource {
        self.plane.client().resource("apps/v1", "Deployment").within(AGENT_NAMESPACE)
    }

    /// Its Deployment, if that is of `version`.
    fn agent(&self, version: &str) -> Result<Value> {
        let agent = self.deployments().get(ADDON)?;
        ensure!(
            agent["spec"].to_string().contains(&format!(":{version}\"")),
            "{} has another version",
            self.name
        );
        Ok(agent)
    }

    /// Plays the kubelet, and waits until the hub knows.
    fn run(&self, stage: &Stage, version: &str) -> Result<()> {
        report_ready(
            self.plane.client(),
            &wait(&format!("{} has {version}", self.name), || self.agent(version))?,
        )?;
        let addons = stage.objects(ADDON_API, "ManagedClusterAddOn").within(self.name);
        wait(&format!("the add-on runs on {}", self.name), || {
            let status = addons.get(ADDON)?["status"].take();
            expect(&status, "TokenRefreshed", "AddonTokenRefreshed")?;
            expect(&status, "Available", "ProbeAvailable")?;
            expect(&status, "Progressing", "Completed")
        })
    }
}
