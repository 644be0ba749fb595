//! One driven Cluster, and the controls that a test has over it.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::authorities::Authorities;
use super::core::Core;
use super::etcd::Member;
use super::farm::{Boot, Farm, HostPlan, Hosts};
use super::history::{Event, History, Recorder};
use super::sim::{Hub, Kind, Link, follow, machines_of};
use super::site::Site;
use super::{lock, name_of};
use crate::client::Client;
use crate::wait::{PATIENCE, wait_until};

const RETRY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct ClusterOptions {
    pub hosts: Hosts,
    /// The failure domains.
    pub domains: Vec<String>,
    /// No endpoint and no infrastructure until [`SimCluster::release_infrastructure`].
    pub hold_infrastructure: bool,
    pub paused: bool,
}

impl ClusterOptions {
    pub fn new(hosts: Hosts) -> Self {
        Self {
            hosts,
            domains: ["a", "b", "c"].map(Into::into).into(),
            hold_infrastructure: false,
            paused: false,
        }
    }
}

struct State {
    core: Core,
    farm: Farm,
    last_error: Option<String>,
    has_ended: bool,
}

/// Hosts are named by their Machines. Dropping it pauses the Cluster and stops what it runs.
pub struct SimCluster {
    name: String,
    endpoint: SocketAddr,
    hub: Arc<Hub>,
    link: Arc<Link>,
    state: Arc<Mutex<State>>,
    driver: Option<JoinHandle<()>>,
}

impl SimCluster {
    pub(super) fn start(hub: Arc<Hub>, name: &str, options: ClusterOptions) -> Result<Self> {
        let (alarm, alarms) = sync_channel(1);
        let link = Arc::new(Link { recorder: Recorder::default(), alarm });
        let farm = Farm::new(options.hosts, link.recorder.clone())?;
        if let Some(site) = &farm.site {
            supply(&hub, name, site.authorities())?;
        }
        hub.connect(name, &link);
        let mut reference = hub.contract.pick(
            json!({"apiVersion": "controlplane.cluster.x-k8s.io/v1beta1", "namespace": hub.namespace}),
            json!({"apiGroup": "controlplane.cluster.x-k8s.io"}),
        );
        reference["kind"] = "RKE2ControlPlane".into();
        reference["name"] = name.into();
        let cluster = hub.all(Kind::Cluster).apply(&json!({
            "apiVersion": hub.contract.api_version(),
            "kind": "Cluster",
            "metadata": {"name": name},
            "spec": {"controlPlaneRef": reference, "paused": options.paused},
        }))?;
        let core = Core {
            hub: hub.clone(),
            name: name.into(),
            uid: cluster["metadata"]["uid"].clone(),
            domains: options.domains,
            holds_infrastructure: options.hold_infrastructure,
            holds_drain: false,
            owners: HashSet::new(),
            drained: HashSet::new(),
        };
        let endpoint = farm.endpoint;
        let state = Arc::new(Mutex::new(State { core, farm, last_error: None, has_ended: false }));
        let driver = std::thread::spawn({
            let (state, link) = (state.clone(), link.clone());
            move || drive(&state, &link, &alarms)
        });
        Ok(Self { name: name.into(), endpoint, hub, link, state, driver: Some(driver) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn endpoint(&self) -> SocketAddr {
        self.endpoint
    }

    /// Read from the API server, oldest first. Workers and deleting ones too.
    pub fn machines(&self) -> Result<Vec<Value>> {
        let mut machines = machines_of(&self.name, &self.hub.all(Kind::Machine).list()?);
        let history = self.link.recorder.history();
        let order = |machine: &Value| history.position(&Event::Created(name_of(machine).into()));
        machines.sort_by_key(|it| {
            (it["metadata"]["creationTimestamp"].to_string(), order(it).unwrap_or(usize::MAX))
        });
        Ok(machines)
    }

    pub fn release_infrastructure(&self) {
        self.control(|state| state.core.holds_infrastructure = false);
    }

    /// Writes the four CA Secrets.
    pub fn supply(&self, authorities: &Authorities) -> Result<()> {
        supply(&self.hub, &self.name, authorities)
    }

    /// The administrator of the workload cluster.
    pub fn workload(&self) -> Result<Client> {
        self.with_site(|site| Ok(site.client().clone()))
    }

    pub fn node_of(&self, machine: &str) -> Result<String> {
        let node = self.control_hosts(|farm| farm.hosts.get(machine).map(|host| host.node.clone()));
        node.with_context(|| format!("there is no Machine {machine}"))
    }

    /// For the next Machines to appear, in order.
    pub fn plan_hosts(&self, plans: impl IntoIterator<Item = HostPlan>) {
        self.control_hosts(|farm| farm.plans.extend(plans));
    }

    /// For Machines that appear from now on, unless their plan says otherwise.
    pub fn set_boot(&self, boot: Boot) {
        self.control_hosts(|farm| farm.default_boot = boot);
    }

    pub fn release_boot(&self, machine: &str) {
        self.control_hosts(|farm| farm.host(machine).boot = Boot::Normal);
    }

    /// Releases all that are held, and holds no more.
    pub fn release_boots(&self) {
        self.control_hosts(|farm| {
            farm.default_boot = Boot::Normal;
            for host in farm.hosts.values_mut().filter(|host| host.boot == Boot::Held) {
                host.boot = Boot::Normal;
            }
        });
    }

    pub fn stop_member(&self, machine: &str) -> Result<()> {
        self.with_site(|site| site.stop_member(machine))
    }

    pub fn restart_member(&self, machine: &str) -> Result<()> {
        self.with_site(|site| site.restart_member(machine))
    }

    pub fn kill_host(&self, machine: &str) -> Result<()> {
        self.with_site(|site| site.kill_host(machine))
    }

    pub fn delete_node(&self, machine: &str) -> Result<()> {
        self.with_site(|site| site.delete_node(machine))
    }

    /// While it is silent, no host answers the annotation that asks for its member's removal.
    pub fn silence_rke2(&self, is_silent: bool) {
        self.control(|state| state.farm.is_rke2_silent = is_silent);
    }

    pub fn hold_drain(&self, is_held: bool) {
        self.control(|state| state.core.holds_drain = is_held);
    }

    /// Cuts or restores the endpoint. [`Self::workload`] does not go through it.
    pub fn set_reachable(&self, is_reachable: bool) {
        match &lock(&self.state).farm.proxy {
            Some(proxy) if is_reachable => proxy.restore(),
            Some(proxy) => proxy.cut(),
            None => {}
        }
    }

    /// Marks the Machine for remediation, as a MachineHealthCheck does.
    pub fn fail_health_check(&self, machine: &str) -> Result<()> {
        let conditions =
            [("HealthCheckSucceeded", "UnhealthyNode"), ("OwnerRemediated", "WaitingForRemediation")];
        self.set_conditions(machine, false, &conditions)
    }

    /// Leaves OwnerRemediated as it is.
    pub fn pass_health_check(&self, machine: &str) -> Result<()> {
        self.set_conditions(machine, true, &[("HealthCheckSucceeded", "HealthCheckSucceeded")])
    }

    fn set_conditions(&self, machine: &str, are_true: bool, conditions: &[(&str, &str)]) -> Result<()> {
        let machines = self.hub.all(Kind::Machine);
        loop {
            let mut object = machines.get(machine)?;
            for (kind, reason) in conditions {
                self.hub.contract.set_condition(&mut object, kind, are_true, reason);
            }
            match machines.replace_status(&object) {
                Err(error) if error.code == 409 => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    pub fn move_leader(&self, machine: &str) -> Result<()> {
        self.with_site(|site| site.move_leader(machine))
    }

    /// Its Machine.
    pub fn leader(&self) -> Result<String> {
        self.with_site(Site::leader)
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        self.with_site(Site::members)
    }

    /// Succeeds once etcd has accepted a write, and fails at once if it has no quorum.
    pub fn write(&self) -> Result<()> {
        self.with_site(Site::write)
    }

    /// The driver waits meanwhile.
    pub fn with_site<T>(&self, act: impl FnOnce(&mut Site) -> Result<T>) -> Result<T> {
        act(lock(&self.state).farm.site.as_mut().context("the cluster has no API server")?)
    }

    /// With all that the hub and etcd show by now.
    pub fn history(&self) -> History {
        let _ = wait_until("the watch has caught up", PATIENCE, || {
            let live = self.hub.all(Kind::Machine).list().ok()?;
            (machines_of(&self.name, &live) == self.hub.cached_machines(&self.name)).then_some(())
        });
        let _ = self.members();
        self.history_so_far()
    }

    /// Costs no request, but may lag.
    pub fn history_so_far(&self) -> History {
        self.link.recorder.history()
    }

    /// Why the driver's last pass failed, if it did.
    pub fn last_error(&self) -> Option<String> {
        lock(&self.state).last_error.clone()
    }

    fn control<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        let outcome = act(&mut lock(&self.state));
        self.link.wake();
        outcome
    }

    /// A Machine that the caller may have seen gets its plan first, even if the watch is behind.
    fn control_hosts<T>(&self, act: impl FnOnce(&mut Farm) -> T) -> T {
        let machines = self.machines().unwrap_or_default();
        self.control(|state| {
            for machine in &machines {
                state.farm.host(name_of(machine));
            }
            act(&mut state.farm)
        })
    }
}

impl Drop for SimCluster {
    fn drop(&mut self) {
        self.control(|state| state.has_ended = true);
        let _ = self.driver.take().map(JoinHandle::join);
        let state = lock(&self.state);
        if std::thread::panicking() {
            let error = state.last_error.as_deref().unwrap_or("none");
            eprintln!(
                "--- history of {}: {:?}\nthe driver's error: {error}",
                self.name,
                self.history_so_far()
            );
        }
        let patch =
            json!({"metadata": {"uid": state.core.uid, "finalizers": null}, "spec": {"paused": true}});
        let _ = self.hub.all(Kind::Cluster).patch(&self.name, &patch);
    }
}

fn supply(hub: &Hub, cluster: &str, authorities: &Authorities) -> Result<()> {
    for secret in authorities.secrets(&hub.namespace, cluster) {
        hub.client.apply(&secret)?;
    }
    Ok(())
}

fn drive(state: &Mutex<State>, link: &Arc<Link>, alarms: &Receiver<()>) {
    let mut watches_nodes = false;
    loop {
        let mut guard = lock(state);
        let State { core, farm, last_error, has_ended: false } = &mut *guard else { return };
        *last_error = farm.tend().and(core.pass(farm)).err().map(|error| format!("{error:#}"));
        if let Some(site) = farm.site.as_ref().filter(|_| !watches_nodes) {
            follow(site.client().clone(), "/api/v1/nodes".into(), Arc::downgrade(link), |link, _| {
                link.wake()
            });
            watches_nodes = true;
        }
        let has_failed = last_error.is_some();
        drop(guard);
        let _ = alarms.recv_timeout(if has_failed { RETRY } else { Duration::MAX });
    }
}
