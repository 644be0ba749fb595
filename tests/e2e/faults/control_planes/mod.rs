//! An RKE2 control plane with real etcd members, which is founded, upgraded and deleted.
//!
//! CI has one server, and supplies all CAs but one. A thorough run has three, and a workload cluster that starts
//! from the CAs which the manager has made.

mod mishaps;
mod window;

use std::cell::{Ref, RefCell};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use fleetwright_testbed::Resource;
use fleetwright_testbed::rke2::{self, ClusterOptions, Hosts, Pool, Sim, SimCluster};
use window::Window;

use super::rig::{GARBLED, Rig, Scenario, World, is_thorough, withstands_faults};
use crate::rke2::harness::*;

const NAMESPACE: &str = "sites";
const NAME: &str = "edge";
const CONTRACT: Contract = Contract::V1Beta2;

static POOL: Pool = Pool::new(1);

#[test]
fn control_planes_end_the_same_under_every_fault() {
    withstands_faults::<ControlPlanes>();
}

struct ControlPlanes {
    hub: fleetwright_testbed::Client,
    sim: Sim,
    life: RefCell<Option<Life>>,
}

/// One Cluster, from its creation until the next one's.
struct Life {
    cluster: SimCluster,
    spec: Spec,
    window: Window,
    is_ending: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Spec {
    replicas: usize,
    surge: usize,
    version: &'static str,
    /// A label, which changes in place.
    tier: &'static str,
    /// Whether it is left to the manager to remove a member.
    is_rke2_silent: bool,
}

impl Spec {
    fn manifest(&self) -> Value {
        rke2::control_plane(NAMESPACE, NAME, 1, self.version, NAME)
            .annotated("rke2.controlplane.cluster.x-k8s.io/load-balancer-exclusion", "true")
            .with_spec(json!({
                "replicas": self.replicas,
                "rolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": self.surge}},
                "machineTemplate": {"metadata": {"labels": {"tier": self.tier}}},
                "agentConfig": {"nodeAnnotations": {"rack": "7"}},
            }))
    }
}

impl ControlPlanes {
    fn all(&self, api_version: &str, kind: &str) -> Resource {
        self.hub.resource(api_version, kind).within(NAMESPACE)
    }

    fn clusters(&self) -> Resource {
        self.all(CONTRACT.api_version(), "Cluster")
    }

    fn control_plane(&self) -> Result<Option<Value>> {
        Ok(self.all(CONTROL_PLANE_API, "RKE2ControlPlane").find(NAME)?)
    }

    fn cluster(&self) -> Ref<'_, SimCluster> {
        Ref::map(self.life.borrow(), |life| &life.as_ref().unwrap().cluster)
    }

    /// Makes all but the control plane.
    fn begin_life(&self, spec: &Spec) -> Result<Life> {
        self.hub.apply(&rke2::machine_template(NAMESPACE, NAME))?;
        let hosts = if is_thorough() { Hosts::Fresh } else { Hosts::Pooled(&POOL) };
        // Among several, a server's domain would depend on those before it.
        let options = ClusterOptions { domains: vec!["a".into()], ..ClusterOptions::new(hosts) };
        let cluster = self.sim.cluster(NAME, options)?;
        let (secrets, owner) = (self.all("v1", "Secret"), self.clusters().get(NAME)?);
        for supplied in secrets.list()? {
            // Nothing checks the peers' CA, so the manager can make that one.
            if supplied.name().ends_with("-peer-etcd") {
                secrets.delete(supplied.name())?;
            } else {
                secrets.patch(supplied.name(), &controlled_by(&json!({}), &owner))?;
            }
        }
        Ok(Life { cluster, spec: spec.clone(), window: Window::open(spec, 0), is_ending: false })
    }

    fn end_life(&self) -> Result<()> {
        if let Some(life) = self.life.borrow_mut().as_mut().filter(|life| !life.is_ending) {
            self.judge(life, &life.cluster.history());
            self.clusters().delete(NAME)?;
            life.is_ending = true;
        }
        Ok(())
    }

    /// A control plane that is deleted, even through its CRD, goes with no regard for quorum.
    fn judge(&self, life: &Life, history: &rke2::History) {
        let founders = history.founders();
        assert!(founders.len() <= 1, "each of {founders:?} was told to found the cluster");
        if !life.is_ending
            && let Err(breach) = life.window.admits(history)
            && self.control_plane().is_ok_and(|found| found.is_some_and(|it| !it.is_terminating()))
        {
            panic!("{breach}, under {:?}: {history:?}", life.window);
        }
    }

    /// Each Machine has its two objects, its data and its Node, and there are no others.
    fn ensure_nothing_leaked(&self, cluster: &SimCluster, machines: usize) -> Result<()> {
        let names = |all: Resource| {
            anyhow::Ok(Vec::from_iter(
                all.list()?.iter().map(|it| it.name().to_owned()).filter(|it| it != GARBLED),
            ))
        };
        for (found, expected) in [
            (names(self.all(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE))?, machines),
            (names(self.all(BOOTSTRAP_API, "RKE2Config"))?, machines),
            (names(cluster.workload()?.resource("v1", "Node"))?, machines),
            // With four CAs, the kubeconfig and the token.
            (names(self.all("v1", "Secret"))?, machines + 6),
            (names(self.all("v1", "ConfigMap"))?, 0),
        ] {
            ensure!(found.len() == expected, "{found:?} should be {expected}");
        }
        Ok(())
    }
}

impl Scenario for ControlPlanes {
    type Spec = Spec;

    const CONTROLLERS: &[&str] = &["rke2-control-plane", "rke2-bootstrap"];
    const CRDS: &[&str] = &[
        "rke2controlplanes.controlplane.cluster.x-k8s.io",
        "rke2configs.bootstrap.cluster.x-k8s.io",
        "rke2controlplanetemplates.controlplane.cluster.x-k8s.io",
        "rke2configtemplates.bootstrap.cluster.x-k8s.io",
    ];
    /// A Machine's name, a host's address, the endpoint, and the token that servers join with.
    const VARYING: &[&str] = &[
        r"edge-[bcdfghjklmnpqrstvwxz2456789]{5}",
        r"127\.78\.0\.\d+",
        r"127\.0\.0\.1:\d+",
        r"^[0-9a-f]{32}$",
    ];
    const PREPARED: &[&str] = &["simmachines", "rke2configs"];

    fn set_up(world: &mut World) -> Self {
        world.hub.create_namespace(NAMESPACE).unwrap();
        rke2::install_crds(world.hub, CONTRACT, None).unwrap();
        world.flags.push("--rke2-control-plane-member-removal-wait=1s".into());
        let hub = world.hub.client().clone();
        Self { sim: Sim::start(&hub, CONTRACT, NAMESPACE).unwrap(), hub, life: RefCell::default() }
    }

    fn specs(&self) -> [Spec; 2] {
        let replicas = if is_thorough() { 3 } else { 1 };
        [(VERSION, "gold"), (NEXT_VERSION, "silver")].map(|(version, tier)| Spec {
            replicas,
            surge: 1,
            version,
            tier,
            is_rke2_silent: true,
        })
    }

    fn random_spec(&self, random: &mut Rng) -> Spec {
        // Without a surge, the only server is rightly never replaced.
        let (replicas, surge) = [(1, 1), (3, 1), (3, 0)][random.usize(..3)];
        let (version, tier) =
            ([VERSION, NEXT_VERSION][random.usize(..2)], ["gold", "silver"][random.usize(..2)]);
        Spec { replicas, surge, version, tier, is_rke2_silent: random.bool() }
    }

    fn ask(&self, goal: Option<&Spec>) -> Result<()> {
        let Some(spec) = goal else { return self.end_life() };
        let mut slot = self.life.borrow_mut();
        // The last one's API server is needed for the next.
        drop(slot.take_if(|life| life.is_ending));
        let life = match &mut *slot {
            Some(life) => life,
            none => none.insert(self.begin_life(spec)?),
        };
        if life.spec != *spec {
            let history = life.cluster.history();
            self.judge(life, &history);
            life.window.follow(spec, &history);
            life.spec = spec.clone();
        }
        life.cluster.silence_rke2(spec.is_rke2_silent);
        self.hub.apply(&spec.manifest())?;
        Ok(())
    }

    fn spoil(&self, random: &mut Rng) -> Result<()> {
        let mut life = self.life.borrow_mut();
        let life = life.as_mut().context("there is no Cluster")?;
        life.window.expect_waste();
        let (manifest, absent) = (life.spec.manifest(), json!({"name": "misspelt"}));
        let file =
            json!({"path": "/etc/motd", "contentFrom": {"secret": absent.with(json!({"key": "text"}))}});
        self.hub.apply(&match random.u8(..4) {
            0 => manifest.with_spec(json!({"machineTemplate": {"spec": {"infrastructureRef": absent}}})),
            1 => manifest.with_spec(json!({"files": [file]})),
            2 => manifest.with_spec(json!({"serverConfig": {"auditPolicySecret": absent}})),
            _ => manifest.annotated("cluster.x-k8s.io/paused", ""),
        })?;
        Ok(())
    }

    fn reached(&self, goal: Option<&Spec>) -> Result<()> {
        let control_plane = self.control_plane()?;
        let Some(spec) = goal else {
            ensure!(control_plane.is_none() && self.clusters().find(NAME)?.is_none(), "{control_plane:?}");
            return Ok(());
        };
        let mut life = self.life.borrow_mut();
        let Life { cluster, window, .. } = life.as_mut().context("there is no Cluster")?;
        let mut machines = cluster.machines()?;
        machines.retain(|machine| machine.label(CONTROL_PLANE_LABEL).is_some());
        let machines = at_rest(&control_plane.unwrap_or_default(), machines, cluster, spec.replicas)
            .map_err(|why| anyhow::anyhow!("{why}; the simulation's error: {:?}", cluster.last_error()))?;
        for machine in &machines {
            let made_for = (machine["spec"]["version"].as_str(), machine.label("tier"));
            ensure!(made_for == (Some(spec.version), Some(spec.tier)), "{machine}");
        }
        self.ensure_nothing_leaked(cluster, spec.replicas)?;
        ensure!(cluster.history_so_far().founders().len() == 1, "no server has founded the cluster");
        cluster.write()?;
        window.note_rest();
        Ok(())
    }

    fn check(&self) {
        if let Some(life) = &*self.life.borrow() {
            self.judge(life, &life.cluster.history_so_far());
        }
    }

    fn blur(object: &mut Value) {
        // Each workload cluster listens at a port of its own.
        if let Some(port) = object.pointer_mut("/spec/controlPlaneEndpoint/port") {
            *port = Value::Null;
        }
        // After a rollout no server is the founder, whose data differs from a joiner's. The simulation boots from it.
        if object["data"]["format"].is_string() {
            let data = object["data"]["value"].as_str().unwrap_or_default();
            object["data"]["value"] = data.lines().filter(|line| line.contains("rke2r")).collect();
        }
    }

    fn garbled_crds() -> &'static [&'static str] {
        &[
            "rke2controlplanes.controlplane.cluster.x-k8s.io",
            "rke2configs.bootstrap.cluster.x-k8s.io",
            "clusters.cluster.x-k8s.io",
            "machines.cluster.x-k8s.io",
        ]
    }

    fn own_mishaps(rig: &mut Rig<Self>) {
        rig.elect_lone_leader();
        rig.pass_stage(0);
        mishaps::kubeconfig_nears_its_end(rig);
        mishaps::lease_is_lost_before_a_member_goes(rig);
        rig.restart_manager();
        rig.pass_stage(2);
    }
}
