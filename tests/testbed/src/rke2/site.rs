//! A workload cluster: its API server, Nodes and etcd, and what RKE2 does to them.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::authorities::Authorities;
use super::etcd::{Ensemble, Member};
use super::history::{Event, Recorder};
use super::kubelet::Kubelet;
use super::pool::{ApiServer, Lease};
use super::{name_of, text};
use crate::access::Access;
use crate::client::{ApiError, Client, JSON};
use crate::port::Port;
use crate::proxy::Proxy;
use crate::resource::Resource;

const REMOVE: &str = "etcd.rke2.cattle.io/remove";
const REMOVED: &str = "etcd.rke2.cattle.io/removed-node-name";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Server,
    /// A server with an external datastore.
    ServerWithoutEtcd,
    Agent,
}

struct Host {
    node: String,
    is_dead: bool,
}

/// Its hosts are named by their Machines. Dropping it stops them all.
pub struct Site {
    endpoint: Arc<Proxy>,
    etcd: Ensemble,
    kubelet: Kubelet,
    hosts: BTreeMap<String, Host>,
    authorities: Authorities,
    admin: Access,
    client: Client,
    recorder: Recorder,
    _api_server: Lease,
}

impl Site {
    /// With an API server of its own.
    pub fn start(authorities: Authorities) -> Result<Self> {
        let port = Port::claim()?;
        let endpoint = Proxy::start(port.address())?;
        let lease = Lease::outright(ApiServer::start(&authorities, port)?);
        Self::around(lease, authorities, endpoint.into(), Recorder::default())
    }

    pub(super) fn around(
        api_server: Lease,
        authorities: Authorities,
        endpoint: Arc<Proxy>,
        recorder: Recorder,
    ) -> Result<Self> {
        let admin = api_server.control_plane().context("no API server")?.admin().clone();
        Ok(Self {
            endpoint,
            etcd: Ensemble::new(&authorities, recorder.clone())?,
            kubelet: Kubelet::start(&authorities.server.issue_server()?)?,
            hosts: BTreeMap::new(),
            authorities,
            client: admin.client()?,
            admin,
            recorder,
            _api_server: api_server,
        })
    }

    pub fn authorities(&self) -> &Authorities {
        &self.authorities
    }

    pub fn endpoint(&self) -> SocketAddr {
        self.endpoint.address()
    }

    /// The administrator's. It does not go through the endpoint.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The text of an administrator's kubeconfig for the endpoint.
    pub fn kubeconfig(&self) -> Result<String> {
        let issued = self.authorities.client.issue_client("kubernetes-admin", Some("system:masters"))?;
        Ok(self.admin.via(self.endpoint()).with_certificate(issued).kubeconfig_text())
    }

    pub fn set_reachable(&self, is_reachable: bool) {
        if is_reachable { self.endpoint.restore() } else { self.endpoint.cut() }
    }

    /// Starts an etcd member, and creates the Node, the member's Pod and Secret `rke2-serving`.
    pub fn boot_server(&mut self, machine: &str, node: &str) -> Result<()> {
        self.boot(machine, node, Role::Server, "v1.34.1+rke2r1")
    }

    pub(super) fn boot(&mut self, machine: &str, node: &str, role: Role, version: &str) -> Result<()> {
        let mut labels = json!({"kubernetes.io/hostname": node});
        if role == Role::Server {
            self.kubelet.route(node, self.etcd.join(machine, node)?);
            labels["node-role.kubernetes.io/etcd"] = "true".into();
            self.create(&json!({
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"namespace": "kube-system", "name": format!("etcd-{node}"), "labels": {"component": "etcd"}},
                "spec": {"nodeName": node, "containers": [{"name": "etcd", "image": "simulated"}]},
            }))?;
        }
        if role != Role::Agent {
            labels["node-role.kubernetes.io/control-plane"] = "true".into();
        }
        self.create(&json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": node, "labels": labels, "annotations": {"cluster.x-k8s.io/machine": machine}},
            "status": {
                // The API server dials this.
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet.port}},
                "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
                "nodeInfo": {"kubeletVersion": version},
            },
        }))?;
        // Admission taints a new Node as not ready, and no controller is there to undo that.
        self.nodes().patch(node, &json!({"spec": {"taints": null}}))?;
        if role != Role::Agent {
            let metadata = json!({"namespace": "kube-system", "name": "rke2-serving"});
            self.create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}))?;
        }
        self.hosts.insert(machine.into(), Host { node: node.into(), is_dead: false });
        Ok(())
    }

    fn create(&self, object: &Value) -> Result<()> {
        tolerate(409, self.client.create(object))
    }

    /// Gives its id.
    pub fn add_unstarted_learner(&mut self) -> Result<u64> {
        self.etcd.add_unstarted_learner()
    }

    /// The Node stays Ready.
    pub fn stop_member(&mut self, machine: &str) -> Result<()> {
        self.etcd.stop(machine)
    }

    pub fn restart_member(&mut self, machine: &str) -> Result<()> {
        self.etcd.start(machine)
    }

    /// Its member and its RKE2 end, and its Node becomes unreachable.
    pub fn kill_host(&mut self, machine: &str) -> Result<()> {
        let node = self.switch_off(machine)?;
        let ready = json!({"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"});
        let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"});
        tolerate(404, self.nodes().patch_status(&node, &json!({"conditions": [ready]})))?;
        tolerate(404, self.nodes().patch(&node, &json!({"spec": {"taints": [taint]}})))
    }

    /// Gives its Node's name.
    pub(super) fn switch_off(&mut self, machine: &str) -> Result<String> {
        let node = self.node_of(machine)?;
        if self.etcd.has(machine) {
            self.etcd.stop(machine)?;
        }
        self.kubelet.forget(&node);
        self.hosts.insert(machine.into(), Host { node: node.clone(), is_dead: true });
        Ok(node)
    }

    /// With its etcd Pod. The member keeps running.
    pub fn delete_node(&mut self, machine: &str) -> Result<()> {
        let node = self.node_of(machine)?;
        tolerate(404, self.nodes().delete(&node))?;
        let pod = self.client.resource("v1", "Pod").within("kube-system").path_of(&format!("etcd-{node}"))?;
        tolerate(404, self.client.request("DELETE", &pod, JSON, &json!({"gracePeriodSeconds": 0})))
    }

    pub(super) fn cordon(&self, machine: &str) -> Result<()> {
        tolerate(404, self.nodes().patch(&self.node_of(machine)?, &json!({"spec": {"unschedulable": true}})))
    }

    /// Removes the member of each living host whose Node asks for it, and says so on the Node.
    pub fn answer_removals(&mut self) -> Result<()> {
        self.answer_removals_of(&self.nodes().list()?)
    }

    pub(super) fn answer_removals_of(&mut self, nodes: &[Value]) -> Result<()> {
        for node in nodes {
            let annotations = &node["metadata"]["annotations"];
            let host = self.hosts.iter().find(|(_, host)| host.node == name_of(node) && !host.is_dead);
            if let Some((machine, host)) = host
                && annotations[REMOVE] == "true"
                && text(&annotations[REMOVED]).is_empty()
                && self.etcd.has(machine)
            {
                self.etcd.remove(machine)?;
                self.recorder.record(Event::RemovalAnswered(machine.clone()));
                self.nodes()
                    .patch(&host.node, &json!({"metadata": {"annotations": {REMOVED: host.node}}}))?;
            }
        }
        Ok(())
    }

    pub fn move_leader(&mut self, machine: &str) -> Result<()> {
        self.etcd.move_leader(machine)
    }

    /// Its Machine.
    pub fn leader(&mut self) -> Result<String> {
        self.etcd.leader()
    }

    /// Oldest first.
    pub fn members(&mut self) -> Result<Vec<Member>> {
        self.etcd.refresh();
        Ok(self.etcd.members())
    }

    /// Succeeds once etcd has accepted a write, and fails at once if it has no quorum.
    pub fn write(&mut self) -> Result<()> {
        self.etcd.write()
    }

    /// Says that this member is out of space.
    pub fn raise_alarm(&mut self, machine: &str) -> Result<()> {
        self.etcd.raise_alarm(machine)
    }

    pub(super) fn etcd(&mut self) -> &mut Ensemble {
        &mut self.etcd
    }

    pub(super) fn proxy(&self) -> Arc<Proxy> {
        self.endpoint.clone()
    }

    pub(super) fn nodes(&self) -> Resource {
        self.client.resource("v1", "Node")
    }

    fn node_of(&self, machine: &str) -> Result<String> {
        Ok(self.hosts.get(machine).with_context(|| format!("{machine} has not booted"))?.node.clone())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.endpoint.cut();
    }
}

pub(super) fn tolerate(code: u16, outcome: Result<Value, ApiError>) -> Result<()> {
    match outcome {
        Err(error) if error.code != code => Err(error.into()),
        _ => Ok(()),
    }
}
