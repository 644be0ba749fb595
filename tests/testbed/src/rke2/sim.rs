//! The watches on the hub that wake each cluster's driver.

use std::collections::HashMap;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::api::{BOOTSTRAP_API, CLUSTER_LABEL, CONTROL_PLANE_API, Contract};
use super::cluster::{ClusterOptions, SimCluster};
use super::history::{Event, Recorder};
use super::{is_deleting, is_server, is_true, items, lock, name_of, text};
use crate::client::{Client, JSON};
use crate::resource::Resource;

/// Drives the Clusters of one namespace.
pub struct Sim(Arc<Hub>);

impl Sim {
    /// Needs the CRDs of [`install_crds`](super::install_crds) and those of the RKE2 providers.
    pub fn start(hub: &Client, contract: Contract, namespace: &str) -> Result<Self> {
        let hub = Arc::new(Hub {
            client: hub.as_field_manager("sim"),
            contract,
            namespace: namespace.into(),
            cache: Mutex::default(),
            drivers: Mutex::default(),
        });
        for kind in [Kind::Cluster, Kind::Machine, Kind::ControlPlane, Kind::Config] {
            follow(hub.client.clone(), hub.all(kind).path()?, Arc::downgrade(&hub), move |hub, change| {
                hub.note(kind, change);
            });
        }
        Ok(Self(hub))
    }

    /// Creates a Cluster whose control plane is the RKE2ControlPlane of the same name, and drives it.
    pub fn cluster(&self, name: &str, options: ClusterOptions) -> Result<SimCluster> {
        SimCluster::start(self.0.clone(), name, options)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Cluster,
    Machine,
    ControlPlane,
    Config,
}

/// The way to one cluster's driver.
pub(super) struct Link {
    pub(super) recorder: Recorder,
    pub(super) alarm: SyncSender<()>,
}

impl Link {
    pub(super) fn wake(&self) {
        // When the channel is full, a pass is due anyway.
        let _ = self.alarm.try_send(());
    }

    fn record(&self, machine: &Value, is_gone: bool) {
        let happened = [
            (is_server(machine), Event::Created as fn(String) -> Event),
            (is_true(machine, "Ready"), Event::Ready),
            (is_deleting(machine) || is_gone, Event::Deleting),
            (is_server(machine) && is_gone, Event::Gone),
        ];
        for (_, event) in happened.into_iter().filter(|(has, _)| *has) {
            self.recorder.record(event(name_of(machine).into()));
        }
    }
}

pub(super) struct Hub {
    pub(super) client: Client,
    pub(super) contract: Contract,
    pub(super) namespace: String,
    cache: Mutex<HashMap<Kind, HashMap<String, Value>>>,
    drivers: Mutex<HashMap<String, Weak<Link>>>,
}

impl Hub {
    pub(super) fn resource(&self, api_version: &str, kind: &str) -> Resource {
        self.client.resource(api_version, kind).within(&self.namespace)
    }

    pub(super) fn all(&self, kind: Kind) -> Resource {
        match kind {
            Kind::Cluster => self.resource(self.contract.api_version(), "Cluster"),
            Kind::Machine => self.resource(self.contract.api_version(), "Machine"),
            Kind::ControlPlane => self.resource(CONTROL_PLANE_API, "RKE2ControlPlane"),
            Kind::Config => self.resource(BOOTSTRAP_API, "RKE2Config"),
        }
    }

    pub(super) fn cached(&self, kind: Kind, name: &str) -> Option<Value> {
        lock(&self.cache).get(&kind)?.get(name).cloned()
    }

    pub(super) fn cached_machines(&self, cluster: &str) -> Vec<Value> {
        machines_of(cluster, lock(&self.cache).entry(Kind::Machine).or_default().values())
    }

    pub(super) fn connect(&self, cluster: &str, link: &Arc<Link>) {
        let mut cache = lock(&self.cache);
        for machine in machines_of(cluster, cache.entry(Kind::Machine).or_default().values()) {
            link.record(&machine, false);
        }
        lock(&self.drivers).insert(cluster.into(), Arc::downgrade(link));
    }

    fn note(&self, kind: Kind, change: Change<'_>) {
        let mut cache = lock(&self.cache);
        let cache = cache.entry(kind).or_default();
        let (present, gone) = match change {
            Change::Listed(all) => {
                let is_gone = |old: &&Value| all.iter().all(|it| name_of(it) != name_of(old));
                (all, cache.values().filter(is_gone).cloned().collect())
            }
            Change::Saved(object) => (std::slice::from_ref(object), Vec::new()),
            Change::Deleted(object) => (&[][..], vec![object.clone()]),
        };
        for (object, is_gone) in gone.iter().map(|it| (it, true)).chain(present.iter().map(|it| (it, false)))
        {
            if is_gone {
                cache.remove(name_of(object));
            } else {
                cache.insert(name_of(object).into(), object.clone());
            }
            let cluster = match kind {
                Kind::Cluster | Kind::ControlPlane => name_of(object),
                Kind::Machine => text(&object["spec"]["clusterName"]),
                Kind::Config => text(&object["metadata"]["labels"][CLUSTER_LABEL]),
            };
            if let Some(link) = lock(&self.drivers).get(cluster).and_then(Weak::upgrade) {
                if kind == Kind::Machine {
                    link.record(object, is_gone);
                }
                link.wake();
            }
        }
    }
}

/// Oldest first. Timestamps have whole seconds, so the name breaks a tie.
pub(super) fn machines_of<'a>(cluster: &str, all: impl IntoIterator<Item = &'a Value>) -> Vec<Value> {
    let mut machines: Vec<_> = all.into_iter().filter(|it| it["spec"]["clusterName"] == cluster).collect();
    machines.sort_by_key(|it| (text(&it["metadata"]["creationTimestamp"]), name_of(it)));
    machines.into_iter().cloned().collect()
}

pub(super) enum Change<'a> {
    Listed(&'a [Value]),
    Saved(&'a Value),
    Deleted(&'a Value),
}

/// Lists and watches a collection in a thread, which ends some time after `owner`.
pub(super) fn follow<T: Send + Sync + 'static>(
    client: Client,
    path: String,
    owner: Weak<T>,
    note: impl Fn(&T, Change<'_>) + Send + 'static,
) {
    std::thread::spawn(move || {
        let tell = |change: Change<'_>| owner.upgrade().map(|owner| note(&owner, change)).is_some();
        let stream = || -> Result<()> {
            let list = client.request("GET", &path, JSON, &Value::Null)?;
            tell(Change::Listed(items(&list["items"])));
            let mut version = text(&list["metadata"]["resourceVersion"]).to_owned();
            while owner.strong_count() > 0 {
                let query = format!(
                    "watch=true&allowWatchBookmarks=true&timeoutSeconds=60&resourceVersion={version}"
                );
                for event in client.watch(&format!("{path}?{query}"))? {
                    let event = event?;
                    let object = &event["object"];
                    ensure!(event["type"] != "ERROR", "{object}");
                    version = text(&object["metadata"]["resourceVersion"]).into();
                    let change = if event["type"] == "DELETED" { Change::Deleted } else { Change::Saved };
                    if event["type"] != "BOOKMARK" && !tell(change(object)) {
                        break;
                    }
                }
            }
            Ok(())
        };
        while stream().is_err() && owner.strong_count() > 0 {
            std::thread::sleep(Duration::from_millis(200));
        }
    });
}
