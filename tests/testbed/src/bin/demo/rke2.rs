//! The story of `rke2-control-plane` and `rke2-bootstrap`, told with `examples/rke2/`.

use anyhow::{Context, Result, ensure};
use fleetwright_testbed::Resource;
use fleetwright_testbed::rke2::{CONTROL_PLANE_API, ClusterOptions, Contract, Event, Hosts, Sim, SimCluster};
use serde_json::json;

use crate::stage::{Stage, heading, output, wait};

pub const CONTRACT: Contract = Contract::V1Beta2;
/// A dead server never removes its own member, and by default it gets two minutes for that.
pub const FLAG: &str = "--rke2-control-plane-member-removal-wait=3s";

const NAME: &str = "tromso";
const FIRST_VERSION: &str = "v1.33.5+rke2r1";
const NEXT_VERSION: &str = "v1.34.1+rke2r1";

struct Story<'a> {
    stage: &'a Stage,
    cluster: SimCluster,
    /// How many of the cluster's events have been shown.
    shown: usize,
}

pub fn tell(stage: &Stage) -> Result<()> {
    heading("RKE2ControlPlane: from nothing to three servers, on SIMULATED machines");
    println!("No RKE2 node boots. The demo plays Cluster API's core, the infrastructure and RKE2.");
    println!("From the bootstrap data it starts a real API server, and a real etcd member for each Machine.");
    stage.kubectl(&["apply", "-f", "examples/rke2/"])?;
    let sim = Sim::start(stage.hub.client(), CONTRACT, "default")?;
    let mut story = Story { stage, cluster: sim.cluster(NAME, ClusterOptions::new(Hosts::Fresh))?, shown: 0 };
    story.settle(3, FIRST_VERSION)?;
    story.upgrade()?;
    story.heal()?;
    story.shrink()?;
    story.delete()
}

impl Story<'_> {
    fn upgrade(&mut self) -> Result<()> {
        heading("An upgrade replaces the simulated servers one at a time");
        let patch = json!({"spec": {"version": NEXT_VERSION}}).to_string();
        self.stage.kubectl(&["patch", "rke2controlplane", NAME, "--type=merge", "-p", &patch])?;
        self.settle(3, NEXT_VERSION)
    }

    fn heal(&mut self) -> Result<()> {
        heading("A simulated server dies, and is replaced");
        let victim = self.cluster.leader()?;
        println!("The demo kills {victim}, etcd's leader, and marks it as a MachineHealthCheck would.");
        println!("Its RKE2 cannot answer, so after a wait the manager removes the member itself.");
        self.cluster.kill_host(&victim)?;
        self.cluster.fail_health_check(&victim)?;
        let gone = Event::Gone(victim);
        self.follow("the dead server is gone", |cluster| {
            cluster.history_so_far().position(&gone).context("not yet")
        })?;
        self.settle(3, NEXT_VERSION)
    }

    fn shrink(&mut self) -> Result<()> {
        heading("Down to one simulated server");
        self.stage.kubectl(&["scale", "rke2controlplane", NAME, "--replicas=1"])?;
        self.settle(1, NEXT_VERSION)
    }

    fn delete(&self) -> Result<()> {
        heading("Deleting the Cluster takes the rest away");
        self.stage.kubectl(&["delete", "cluster", NAME, "--timeout=60s"])?;
        ensure!(self.control_planes().find(NAME)?.is_none(), "the control plane has stayed");
        ensure!(self.cluster.machines()?.is_empty(), "a Machine has stayed");
        println!("The control plane and its Machines are gone.");
        Ok(())
    }

    fn settle(&mut self, replicas: usize, version: &str) -> Result<()> {
        let control_planes = self.control_planes();
        self.follow(&format!("{replicas} servers run {version}"), |cluster| {
            let status = control_planes.get(NAME)?["status"].take();
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let is_healthy =
                conditions.any(|it| it["type"] == "EtcdClusterHealthy" && it["status"] == "True");
            let counts = ["replicas", "readyReplicas", "upToDateReplicas"].map(|count| &status[count]);
            ensure!(is_healthy && counts == [replicas; 3] && status["version"] == version, "{status}");
            ensure!(cluster.machines()?.len() == replicas, "a Machine is left over");
            Ok(())
        })?;
        self.stage.kubectl(&["get", "rke2controlplane", NAME])?;
        let members = self.cluster.members()?;
        ensure!(members.len() == replicas, "etcd has the members {members:?}");
        self.cluster.write()?;
        ensure!(!self.cluster.history().lost_quorum(), "etcd has been without a quorum");
        let names: Vec<_> = members.into_iter().map(|member| member.name).collect();
        println!("etcd accepts a write, and has never lost its quorum. Members: {}.", names.join(", "));
        Ok(())
    }

    /// Shows what happens to the Machines until `check` passes. Each event renews the patience.
    fn follow<T>(&mut self, what: &str, check: impl Fn(&SimCluster) -> Result<T>) -> Result<()> {
        loop {
            let waited = wait(what, || {
                let outcome = check(&self.cluster);
                let news = self.cluster.history_so_far().since(self.shown).events;
                match outcome {
                    Err(error) if news.is_empty() => Err(error),
                    _ => Ok((outcome.is_ok(), news)),
                }
            });
            let (is_done, news) = waited.with_context(|| {
                format!(
                    "the simulation's last error: {}",
                    self.cluster.last_error().as_deref().unwrap_or("none")
                )
            })?;
            self.shown += news.len();
            news.iter().filter_map(|(_, event)| describe(event)).for_each(|line| output(&line));
            if is_done {
                return Ok(());
            }
        }
    }

    fn control_planes(&self) -> Resource {
        self.stage.objects(CONTROL_PLANE_API, "RKE2ControlPlane")
    }
}

fn describe(event: &Event) -> Option<String> {
    match event {
        Event::Booted(machine) => Some(format!("+ {machine} is in etcd")),
        Event::MemberRemoved(machine) => Some(format!("- {machine} has left etcd")),
        _ => None,
    }
}
