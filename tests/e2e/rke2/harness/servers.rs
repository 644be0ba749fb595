//! A control plane with simulated machines and real etcd members.

use std::ops::Deref;

use fleetwright_testbed::Client;
use fleetwright_testbed::rke2::{ClusterOptions, Event, Hosts, Pool, SimCluster};

use super::*;

static POOL: Pool = Pool::new(3);

/// Hosts behind a reused API server, with supplied CAs. A test takes only one such cluster at a time.
pub fn pooled() -> ClusterOptions {
    ClusterOptions::new(Hosts::Pooled(&POOL))
}

/// Dereferences to the live RKE2ControlPlane.
pub struct Servers {
    pub sim: SimCluster,
    pub cluster: Live,
    control_plane: Live,
    manifest: Value,
    client: Client,
    contract: Contract,
}

impl Tenant {
    /// A control plane whose workload cluster starts from the CAs in its bootstrap data.
    #[track_caller]
    pub fn simulate(&self, name: &str, spec: Value) -> Servers {
        self.prepare(name, ClusterOptions::new(Hosts::Fresh)).create(spec)
    }

    /// Makes the Cluster and the template, and leaves the control plane to [`Servers::create`].
    #[track_caller]
    pub fn prepare(&self, name: &str, options: ClusterOptions) -> Servers {
        self.client().apply(&self.machine_template(name)).unwrap();
        let manifest = self.control_plane(name);
        Servers {
            sim: self.sim().cluster(name, options).unwrap(),
            cluster: self.object(self.contract.api_version(), "Cluster", name),
            control_plane: Live::new(self.client(), &manifest),
            client: self.client().clone(),
            contract: self.contract,
            manifest,
        }
    }
}

impl Deref for Servers {
    type Target = Live;

    fn deref(&self) -> &Live {
        &self.control_plane
    }
}

impl Servers {
    #[track_caller]
    pub fn create(self, spec: Value) -> Self {
        self.client.create(&self.manifest.with_spec(spec)).unwrap();
        self
    }

    /// Those of the control plane, oldest first.
    #[track_caller]
    pub fn machines(&self) -> Vec<Value> {
        let mut machines = self.sim.machines().unwrap();
        machines.retain(|machine| machine.label(CONTROL_PLANE_LABEL).is_some());
        machines
    }

    pub fn machine(&self, name: &str) -> Live {
        let kind = json!({"apiVersion": self.contract.api_version(), "kind": "Machine"});
        Live::new(&self.client, &self.manifest.with(kind).with(json!({"metadata": {"name": name}})))
    }

    /// Waits for `count` healthy Machines of the present spec, each with a member, and returns them.
    /// etcd must take a write after every step on the way.
    #[track_caller]
    pub fn until_settled(&self, count: usize) -> Vec<Value> {
        const MOST_STEPS: usize = 100;
        for _ in 0..MOST_STEPS {
            let steps = self.sim.history().events.len();
            let settled = eventually(&format!("{count} servers have settled"), || {
                match at_rest(&self.get(), self.machines(), &self.sim, count) {
                    Err(_) if self.sim.history().events.len() > steps => Ok(None),
                    other => other.map(Some),
                }
            });
            if self.sim.history().events.iter().any(|(_, event)| matches!(event, Event::Booted(_))) {
                self.sim.write().unwrap();
            }
            if let Some(machines) = settled {
                return machines;
            }
        }
        panic!("Machines keep coming and going");
    }

    /// Deletes the Cluster, and waits until its name can be used again.
    #[track_caller]
    pub fn remove(&self) {
        self.cluster.delete();
        self.until_gone();
        self.cluster.until_gone();
        let namespace = self.manifest["metadata"]["namespace"].as_str().unwrap();
        let secrets = self.client.resource("v1", "Secret").within(namespace);
        let secrets = secrets.labelled(&format!("{CLUSTER_NAME}={}", self.manifest.name()));
        let is_owned = |secret: &Value| !items(&secret["metadata"]["ownerReferences"]).is_empty();
        eventually("its Secrets are collected", || !secrets.list().unwrap().iter().any(is_owned));
    }
}

/// Gives `machines` back if they are `count` healthy ones of the present spec, and etcd's only members.
pub fn at_rest(
    control_plane: &Value,
    machines: Vec<Value>,
    sim: &SimCluster,
    count: usize,
) -> Result<Vec<Value>, String> {
    let status = &control_plane["status"];
    let is = |kind, wanted: &str| condition(control_plane, State(kind, "", ""))["status"] == wanted;
    let is_calm = status["observedGeneration"] == control_plane["metadata"]["generation"]
        && ["replicas", "readyReplicas", "upToDateReplicas"].iter().all(|field| status[field] == count)
        && ["Available", "EtcdClusterHealthy", "ControlPlaneComponentsHealthy"].map(|it| is(it, "True"))
            == [true; 3]
        && ["ScalingUp", "ScalingDown", "RollingOut", "Remediating"].map(|it| is(it, "False")) == [true; 4]
        && machines.len() == count
        && !machines.iter().any(Manifest::is_terminating);
    if !is_calm {
        return Err(format!("{} Machines, and {status}", machines.len()));
    }
    let members = sim.members().map_err(|error| error.to_string())?;
    let has_member = |machine: &Value| members.iter().any(|member| member.machine == machine.name());
    if members.len() == count && machines.iter().all(has_member) {
        return Ok(machines);
    }
    Err(format!("the members are {:?}", members.iter().map(|member| &member.name).collect::<Vec<_>>()))
}
