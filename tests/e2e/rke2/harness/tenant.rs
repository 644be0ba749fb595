//! One test's namespace on a hub.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use fleetwright_testbed::rke2::Sim;
use fleetwright_testbed::{ApiError, AuditMark, AuditedRequest, Client, ControlPlane};

use super::*;
use crate::support::{fresh_namespace, unique_name};

struct Shared {
    hub: Arc<Hub>,
    turns: RwLock<()>,
}

fn shared(contract: Contract) -> &'static Shared {
    fn start(contract: Contract) -> Shared {
        Shared { hub: Arc::new(Hub::running(contract)), turns: RwLock::new(()) }
    }
    static OLD: LazyLock<Shared> = LazyLock::new(|| start(Contract::V1Beta1));
    static NEW: LazyLock<Shared> = LazyLock::new(|| start(Contract::V1Beta2));
    match contract {
        Contract::V1Beta1 => &OLD,
        Contract::V1Beta2 => &NEW,
    }
}

enum Claim {
    Shared { _guard: RwLockReadGuard<'static, ()> },
    Exclusive { _guard: RwLockWriteGuard<'static, ()> },
    Private,
}

/// A test's claim on a hub. At its end no manager may have panicked or been refused a read or an Event.
struct Turn {
    hub: Arc<Hub>,
    began: AuditMark,
    claim: Claim,
}

impl Drop for Turn {
    fn drop(&mut self) {
        let logs = Provider::BOTH.map(|provider| self.hub.log(provider));
        if matches!(self.claim, Claim::Exclusive { .. }) {
            Provider::BOTH.into_iter().for_each(|provider| self.hub.restore(provider));
        }
        if std::thread::panicking() {
            return;
        }
        for (provider, log) in Provider::BOTH.into_iter().zip(logs).filter(|(_, log)| !log.is_empty()) {
            assert!(!log.contains("panicked"), "the manager panicked:\n{log}");
            let requests = self.hub.plane.audit().requests(self.hub.user(provider), self.began).unwrap();
            let refused: Vec<_> = (requests.iter())
                .filter(|it| it.is_refused_read() || (it.resource == "events" && it.code == Some(403)))
                .map(ToString::to_string)
                .collect();
            assert!(refused.is_empty(), "the chart's roles for {provider:?} do not allow {refused:#?}");
        }
    }
}

pub struct Tenant {
    pub namespace: String,
    pub contract: Contract,
    sim: OnceCell<Sim>,
    sentinel: OnceCell<Box<Self>>,
    turn: Rc<Turn>,
}

/// Setting up. A test takes one, and more from [`Self::neighbour`].
impl Tenant {
    pub fn new() -> Self {
        Self::under(Contract::V1Beta2)
    }

    pub fn under(contract: Contract) -> Self {
        let Shared { hub, turns } = shared(contract);
        let _guard = turns.read().unwrap_or_else(PoisonError::into_inner);
        Self::claiming(hub.clone(), Claim::Shared { _guard })
    }

    /// For a test that stops a manager. It runs while no other does on that hub.
    pub fn alone(contract: Contract) -> Self {
        let Shared { hub, turns } = shared(contract);
        let _guard = turns.write().unwrap_or_else(PoisonError::into_inner);
        Self::claiming(hub.clone(), Claim::Exclusive { _guard })
    }

    pub fn on(hub: Hub) -> Self {
        Self::claiming(Arc::new(hub), Claim::Private)
    }

    pub fn neighbour(&self) -> Self {
        Self::during(self.turn.clone(), self.contract)
    }

    fn claiming(hub: Arc<Hub>, claim: Claim) -> Self {
        let (contract, began) = (hub.contract, hub.plane.audit().mark());
        Self::during(Rc::new(Turn { hub, began, claim }), contract)
    }

    fn during(turn: Rc<Turn>, contract: Contract) -> Self {
        let namespace = fresh_namespace(&turn.hub.plane);
        Self { namespace, contract, sim: OnceCell::new(), sentinel: OnceCell::new(), turn }
    }
}

/// The hub and its managers.
impl Tenant {
    pub fn hub(&self) -> &Hub {
        &self.turn.hub
    }

    pub fn plane(&self) -> &ControlPlane {
        &self.hub().plane
    }

    pub fn client(&self) -> &Client {
        self.plane().client()
    }

    /// Plays Cluster API core in this namespace, for the Clusters that it is asked to make.
    pub fn sim(&self) -> &Sim {
        self.sim.get_or_init(|| Sim::start(self.client(), self.contract, &self.namespace).unwrap())
    }

    pub fn log(&self, provider: Provider) -> String {
        self.hub().log(provider)
    }

    pub fn stop(&self, provider: Provider) {
        assert!(!matches!(self.turn.claim, Claim::Shared { .. }), "other tests need this manager");
        self.hub().stop(provider);
    }

    pub fn start(&self, provider: Provider) {
        self.hub().start(provider);
    }

    /// The flags last until the end of the test.
    pub fn restart(&self, provider: Provider, flags: &[&str]) {
        self.stop(provider);
        self.hub().start_with(provider, flags);
    }
}

/// Objects in the namespace.
impl Tenant {
    pub fn try_create(&self, manifest: &Value) -> Result<Value, ApiError> {
        self.client().create(manifest)
    }

    #[track_caller]
    pub fn create(&self, manifest: &Value) -> Live {
        Live::new(self.client(), &self.try_create(manifest).unwrap())
    }

    /// It need not exist.
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Live {
        Live::new(self.client(), &self.manifest(api_version, kind, name))
    }

    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        self.client().resource(api_version, kind).within(&self.namespace).list().unwrap()
    }

    /// Has the provider answer a change in another namespace, which comes behind all earlier ones.
    fn sound(&self, provider: Provider) {
        let sentinel = self.sentinel.get_or_init(|| Box::new(self.neighbour()));
        let name = "sentinel";
        let cluster = sentinel.object(self.contract.api_version(), "Cluster", name);
        if !cluster.exists() {
            sentinel.create(&sentinel.cluster(name));
        }
        let manifest = match provider {
            Provider::ControlPlane => sentinel.control_plane(name),
            Provider::Bootstrap => sentinel.config(name, name),
        };
        let object = Live::new(self.client(), &manifest);
        if !object.exists() {
            let owner = match provider {
                Provider::ControlPlane => cluster.get(),
                Provider::Bootstrap => sentinel.create(&sentinel.machine(name, name)).get(),
            };
            sentinel.create(&controlled_by(&manifest, &owner));
        }
        object.edit(json!({"spec": {"preRKE2Commands": [unique_name()]}}));
        object.until("is observed", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"]);
        // Other tests may keep the queue from ever being empty.
        let (done, pending) = self.hub().passes(provider);
        eventually("the passes that were due are done", || {
            let (done_now, pending_now) = self.hub().passes(provider);
            pending_now == 0.0 || done_now >= done + pending
        });
    }
}

impl Audited for Tenant {
    fn mark(&self) -> AuditMark {
        self.plane().audit().mark()
    }

    /// Those of both managers in this namespace.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        (Provider::BOTH.into_iter())
            .filter(|provider| self.hub().manager(*provider).is_some())
            .flat_map(|provider| self.plane().audit().requests(self.hub().user(provider), mark).unwrap())
            .filter(|request| request.namespace == self.namespace)
            .collect()
    }

    #[track_caller]
    fn settle(&self) {
        eventually("the managers stop writing", || {
            let mark = self.mark();
            let running = Provider::BOTH.into_iter().filter(|provider| self.hub().is_running(*provider));
            running.for_each(|provider| self.sound(provider));
            let writes = self.writes(mark);
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for provider in Provider::BOTH {
                let log = self.log(provider);
                let lines: Vec<_> = log.lines().filter(|line| line.contains(&self.namespace)).collect();
                let end = lines[lines.len().saturating_sub(15)..].join("\n");
                eprintln!("--- what {provider:?} logged last about {}\n{end}", self.namespace);
            }
        }
        // What is left behind must not keep the managers busy.
        let clusters = self.client().resource(self.contract.api_version(), "Cluster").within(&self.namespace);
        for cluster in clusters.list().unwrap_or_default() {
            let _ = clusters.patch(cluster.name(), &json!({"spec": {"paused": true}}));
        }
    }
}
