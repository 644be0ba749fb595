//! What the control-plane controller does with Machines, Nodes and etcd.

mod contracts;
mod deletion;
mod etcd;
mod health;
mod hooks;
mod lifecycle;
mod machines;
mod planning;
mod registration;
mod remediation;
mod rollout;
mod silence;
mod staleness;
mod waiting;

use fleetwright_testbed::rke2::{Boot, ClusterOptions, Event, HostPlan, Hosts};

use super::harness::*;

const NAME: &str = "edge";

const FINALIZER: &str = "rke2.controlplane.cluster.x-k8s.io";
const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
const CLEANUP_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/rke2-cleanup";
const FOREIGN_HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup";
const REMOVE_MEMBER: &str = "etcd.rke2.cattle.io/remove";
const REMEDIATION_FOR: &str = "controlplane.cluster.x-k8s.io/remediation-for";
const REMEDIATION_IN_PROGRESS: &str = "controlplane.cluster.x-k8s.io/remediation-in-progress";

const AVAILABLE: State = State("Available", "True", "Available");
const SCALING_UP: State = State("ScalingUp", "True", "ScalingUp");
const SCALING_DOWN: State = State("ScalingDown", "True", "ScalingDown");
const ROLLING_OUT: State = State("RollingOut", "True", "RollingOut");
const NOT_ROLLING_OUT: State = State("RollingOut", "False", "NotRollingOut");
const ETCD_HEALTHY: State = State("EtcdClusterHealthy", "True", "Healthy");
const ETCD_UNHEALTHY: State = State("EtcdClusterHealthy", "False", "NotHealthy");
const MEMBER_UNHEALTHY: State = State("EtcdMemberHealthy", "False", "NotHealthy");
const AT_PRE_TERMINATE: State = State("Deleting", "True", "WaitingForPreTerminateHook");

impl Tenant {
    /// `N` settled servers with real etcd members, and the names of their Machines, oldest first.
    #[track_caller]
    fn servers<const N: usize>(&self, spec: Value) -> (Servers, [String; N]) {
        self.hosts().settle(spec)
    }

    /// For a control plane with real etcd members.
    fn hosts(&self) -> Servers {
        let servers = self.prepare(NAME, pooled());
        self.supply_kubeconfig(NAME, servers.sim.with_site(|site| site.kubeconfig()).unwrap());
        servers
    }

    /// Spares the controller an RSA key.
    fn supply_kubeconfig(&self, cluster: &str, text: String) {
        let secret = self.secret(&format!("{cluster}-kubeconfig"), json!({"value": text}));
        self.create(&secret.labelled(CLUSTER_NAME, cluster));
    }

    /// For a control plane of one server that turns Ready although nothing runs. As its cluster cannot be
    /// reached, it never gets a second.
    fn imagine(&self, name: &str) -> Servers {
        self.supply_authorities(name);
        let servers = self.prepare(name, ClusterOptions::new(Hosts::Imagined { port: None }));
        let nobody = self.plane().admin().with_token("none").via(servers.sim.endpoint());
        self.supply_kubeconfig(name, nobody.kubeconfig_text());
        servers
    }

    fn machines(&self) -> Vec<Value> {
        self.list(self.contract.api_version(), "Machine")
    }

    /// How many infrastructure objects, configs and Machines there are.
    fn census(&self) -> [usize; 3] {
        let others = [(INFRASTRUCTURE_API, INFRASTRUCTURE_MACHINE), (BOOTSTRAP_API, "RKE2Config")];
        let [infrastructure, configs] = others.map(|(version, kind)| self.list(version, kind).len());
        [infrastructure, configs, self.machines().len()]
    }

    #[track_caller]
    fn until_one_machine(&self) -> Value {
        eventually("there is a Machine", || self.machines().pop())
    }
}

impl Servers {
    #[track_caller]
    fn settle<const N: usize>(self, spec: Value) -> (Self, [String; N]) {
        let servers = self.create(spec.with(json!({"replicas": N})));
        let names = names(&servers.until_settled(N)).try_into().unwrap();
        (servers, names)
    }

    fn change(&self, spec: Value) -> Value {
        self.edit(json!({"spec": spec}))
    }

    /// Returns the name of the only Machine.
    #[track_caller]
    fn until_ready(&self) -> String {
        self.until("has a ready server", |it| it["status"]["readyReplicas"] == 1);
        self.machines()[0].name().into()
    }

    /// Waits for the `nth` Machine ever made, counting from 1, and returns its name.
    #[track_caller]
    fn until_made(&self, nth: usize) -> String {
        eventually(&format!("Machine number {nth} is made"), || {
            let made = self.sim.history().events.into_iter().filter_map(|(_, event)| match event {
                Event::Created(name) => Some(name),
                _ => None,
            });
            made.into_iter().nth(nth - 1)
        })
    }

    fn node(&self, machine: &str) -> Live {
        let node = cluster_object("v1", "Node", &self.sim.node_of(machine).unwrap());
        Live::new(&self.sim.workload().unwrap(), &node)
    }

    /// The Machines whose members are in etcd's list, sorted.
    fn members(&self) -> Vec<String> {
        sorted(self.sim.members().unwrap().iter().map(|member| &member.machine))
    }

    #[track_caller]
    fn assert_none_deleted(&self) {
        let machines = self.machines();
        assert!(!machines.iter().any(Manifest::is_terminating), "one of {:?} is deleting", names(&machines));
        assert_eq!(self.sim.history().deleted(), [""; 0]);
    }

    #[track_caller]
    fn assert_in_order(&self, events: &[Event]) {
        let history = self.sim.history();
        let places: Vec<_> = events.iter().map(|event| history.position(event)).collect();
        assert!(places.iter().all(Option::is_some) && places.is_sorted(), "{events:?} are at {places:?}");
    }

    /// etcd never lacked a quorum, nor had to elect a leader because its last was removed.
    #[track_caller]
    fn assert_etcd_was_spared(&self) {
        let history = self.sim.history();
        assert!(!history.lost_quorum());
        assert!(!history.events.iter().any(|(_, event)| matches!(event, Event::LeaderRemoved(_))));
    }
}

fn names(objects: &[Value]) -> Vec<String> {
    objects.iter().map(|object| object.name().to_owned()).collect()
}

fn sorted(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut texts: Vec<_> = texts.into_iter().map(|text| text.as_ref().to_owned()).collect();
    texts.sort();
    texts
}

fn surge(most: u32) -> Value {
    json!({"rolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": most}}})
}

/// An annotation that holds JSON.
#[track_caller]
fn noted(object: &Value, key: &str) -> Value {
    let text = object.annotation(key).unwrap_or_else(|| panic!("{} lacks {key}", object.name()));
    serde_json::from_str(text).unwrap()
}
