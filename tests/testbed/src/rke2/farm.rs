//! Plays the infrastructure provider: it gives each Machine a host, and boots it from its bootstrap data.

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::history::{Event, Recorder};
use super::pool::{ApiServer, Lease, Pool};
use super::site::Site;
use super::userdata::UserData;
use super::{is_true, name_of, text};
use crate::port::Port;
use crate::proxy::Proxy;

/// What a cluster's Machines run on.
#[derive(Clone, Copy)]
pub enum Hosts {
    /// A reused API server, whose CAs are supplied as Secrets.
    Pooled(&'static Pool),
    /// An API server that starts with the first host, from the CAs in its bootstrap data.
    Fresh,
    /// Nothing: Machines get a Node's name and become Ready. The endpoint is this port of loopback, or a
    /// closed one.
    Imagined { port: Option<u16> },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boot {
    #[default]
    Normal,
    /// Until it is released.
    Held,
    /// It never gets a Node.
    Failed,
}

#[derive(Clone, Default)]
pub struct HostPlan {
    /// By default the Machine's name.
    pub node: Option<String>,
    /// Type and address, for the Machine's status. Nothing dials them.
    pub addresses: Vec<(String, String)>,
    pub boot: Option<Boot>,
}

impl HostPlan {
    pub fn named(node: &str) -> Self {
        Self { node: Some(node.into()), ..Self::default() }
    }
}

pub(super) struct Host {
    pub(super) node: String,
    pub(super) addresses: Vec<(String, String)>,
    pub(super) boot: Boot,
    pub(super) has_booted: bool,
    pub(super) is_node_ready: bool,
    is_destroyed: bool,
}

pub(super) struct Farm {
    pub(super) site: Option<Site>,
    pub(super) endpoint: SocketAddr,
    pub(super) proxy: Option<Arc<Proxy>>,
    pub(super) hosts: BTreeMap<String, Host>,
    pub(super) plans: VecDeque<HostPlan>,
    pub(super) default_boot: Boot,
    pub(super) is_rke2_silent: bool,
    /// Where a fresh API server will listen, or nothing will.
    port: Option<Port>,
    token: Value,
    recorder: Recorder,
}

impl Farm {
    pub(super) fn new(kind: Hosts, recorder: Recorder) -> Result<Self> {
        let (site, port, proxy, endpoint) = match kind {
            Hosts::Pooled(pool) => {
                let site = pool.lease_for(recorder.clone())?;
                let (proxy, endpoint) = (site.proxy(), site.endpoint());
                (Some(site), None, Some(proxy), endpoint)
            }
            Hosts::Fresh => {
                let port = Port::claim()?;
                let proxy = Proxy::start(port.address())?;
                let endpoint = proxy.address();
                (None, Some(port), Some(proxy.into()), endpoint)
            }
            Hosts::Imagined { port: Some(port) } => (None, None, None, (Ipv4Addr::LOCALHOST, port).into()),
            Hosts::Imagined { port: None } => {
                let port = Port::claim()?;
                let endpoint = port.address();
                (None, Some(port), None, endpoint)
            }
        };
        Ok(Self {
            site,
            endpoint,
            proxy,
            hosts: BTreeMap::new(),
            plans: VecDeque::new(),
            default_boot: Boot::Normal,
            is_rke2_silent: false,
            port,
            token: Value::Null,
            recorder,
        })
    }

    /// The first mention of a Machine gives it the next plan.
    pub(super) fn host(&mut self, machine: &str) -> &mut Host {
        let ordinal = self.hosts.len() % 250 + 1;
        self.hosts.entry(machine.into()).or_insert_with(|| {
            let mut plan = self.plans.pop_front().unwrap_or_default();
            if plan.addresses.is_empty() {
                plan.addresses.push(("InternalIP".into(), format!("127.78.0.{ordinal}")));
            }
            Host {
                node: plan.node.unwrap_or_else(|| machine.into()),
                addresses: plan.addresses,
                boot: plan.boot.unwrap_or(self.default_boot),
                has_booted: false,
                is_node_ready: false,
                is_destroyed: false,
            }
        })
    }

    /// Looks at the Nodes and the members, and does what RKE2 would.
    pub(super) fn tend(&mut self) -> Result<()> {
        let Some(site) = &mut self.site else { return Ok(()) };
        let nodes = site.nodes().list()?;
        for host in self.hosts.values_mut() {
            host.is_node_ready =
                nodes.iter().any(|node| name_of(node) == host.node && is_true(node, "Ready"));
        }
        site.etcd().refresh();
        if self.is_rke2_silent { Ok(()) } else { site.answer_removals_of(&nodes) }
    }

    /// Boots the Machine's host, unless that is done, held or doomed.
    pub(super) fn provision(
        &mut self,
        machine: &Value,
        secret: impl FnOnce() -> Result<Value>,
    ) -> Result<()> {
        let name = name_of(machine);
        let host = self.host(name);
        if host.has_booted || host.is_destroyed || host.boot != Boot::Normal {
            return Ok(());
        }
        let node = host.node.clone();
        if let Some(proxy) = self.proxy.clone() {
            let data = UserData::of(&secret()?)?;
            if data.is_first() {
                self.recorder.record_founder(name);
                self.found(&data, proxy)?;
            }
            ensure!(
                self.token.is_string() && data.config["token"] == self.token,
                "{name} has the wrong token"
            );
            let site = self.site.as_mut().context("there is no cluster to join")?;
            site.boot(name, &node, data.role, text(&machine["spec"]["version"]))?;
        }
        let host = self.host(name);
        (host.has_booted, host.is_node_ready) = (true, true);
        self.recorder.record(Event::Booted(name.into()));
        Ok(())
    }

    fn found(&mut self, data: &UserData, endpoint: Arc<Proxy>) -> Result<()> {
        let is_founded = self.hosts.values().any(|host| host.has_booted && !host.is_destroyed);
        ensure!(!is_founded, "a second server was told to found the cluster");
        let given = data.authorities()?;
        if let Some(site) = &mut self.site {
            let own = site.authorities();
            let same = |pair: [&crate::Authority; 2]| pair[0].pem().trim() == pair[1].pem().trim();
            ensure!(same([&given.server, &own.server]), "the bootstrap data has another server CA");
            ensure!(same([&given.client, &own.client]), "the bootstrap data has another client CA");
            if self.hosts.values().any(|host| host.has_booted) {
                site.etcd().dissolve();
            }
        } else {
            let server = ApiServer::start(&given, self.port.take().context("the API server has failed")?)?;
            self.site = Some(Site::around(Lease::outright(server), given, endpoint, self.recorder.clone())?);
        }
        self.token = data.config["token"].clone();
        Ok(())
    }

    pub(super) fn drain(&mut self, machine: &str) -> Result<()> {
        if let Some(site) = &mut self.site {
            site.cordon(machine)?;
            site.etcd().refresh();
        }
        self.recorder.record(Event::Drained(machine.into()));
        Ok(())
    }

    /// Switches the host off and deletes its Node. Its member stays listed, unless someone has removed it.
    pub(super) fn destroy(&mut self, machine: &str) -> Result<()> {
        let host = self.host(machine);
        if host.is_destroyed {
            return Ok(());
        }
        if host.has_booted
            && let Some(site) = &mut self.site
        {
            site.switch_off(machine)?;
            site.delete_node(machine)?;
        }
        self.host(machine).is_destroyed = true;
        self.recorder.record(Event::Destroyed(machine.into()));
        Ok(())
    }
}
