//! Hubs whose managers run under the chart's roles, and two managed clusters that all tests share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use fleetwright_testbed::eventually;
pub use fleetwright_testbed::fleet::{ADDON_API, CLUSTER_API, PLACEMENT_API, WORK_API};
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Launch, Manager, Options, Port, Proxy};
pub use serde_json::{Value, json};

use crate::support::release::{Release, only_controllers};
pub use crate::support::{
    Audited, Live, Manifest, State, assert_mentions, cluster_object, condition, items, message, repository,
    shows,
};

pub const MANAGER_NAMESPACE: &str = "fleetwright";
pub const KUBECONFIG_SECRET: &str = "fleetwright-kubeconfig";
pub const DELIVER: &str = "fleetwright.dev/deliver";

/// A managed cluster. Tests keep to names of their own there.
pub fn east() -> &'static ControlPlane {
    static EAST: LazyLock<ControlPlane> = LazyLock::new(start_member);
    &EAST
}

/// Another one.
pub fn west() -> &'static ControlPlane {
    static WEST: LazyLock<ControlPlane> = LazyLock::new(start_member);
    &WEST
}

fn start_member() -> ControlPlane {
    ControlPlane::start(&Options::with_controllers(&["garbagecollector", "namespace"])).unwrap()
}

/// A hub with one manager for each controller, so that no role hides a gap in another.
pub struct Fleet {
    pub hub: ControlPlane,
    members: Vec<Member>,
    turn: RwLock<()>,
}

struct Member {
    controller: &'static str,
    release: Release,
    manager: Mutex<Manager>,
    _webhook: Port,
}

impl Fleet {
    /// `values` go to each release. `prepare` runs once our CRDs are installed, before any manager.
    pub fn start(controllers: &[&'static str], values: Value, prepare: impl FnOnce(&ControlPlane)) -> Self {
        let mut hub = ControlPlane::start(&Options::default()).unwrap();
        for family in ["crds/cluster", "crds/work"] {
            hub.install_crds(&repository(family)).unwrap();
        }
        hub.create_namespace(MANAGER_NAMESPACE).unwrap();
        prepare(&hub);
        let members = controllers.iter().map(|controller| Member::start(&hub, controller, &values)).collect();
        hub.start_controllers(&["garbagecollector", "namespace"]).unwrap();
        Self { hub, members, turn: RwLock::default() }
    }

    pub fn shared(&'static self) -> Turn {
        Turn::take(self, false)
    }

    /// For a test that stops a manager, or changes what all tests share.
    pub fn alone(&'static self) -> Turn {
        Turn::take(self, true)
    }

    fn member(&self, controller: &str) -> &Member {
        self.members.iter().find(|member| member.controller == controller).unwrap()
    }
}

impl Member {
    fn start(hub: &ControlPlane, controller: &'static str, values: &Value) -> Self {
        let usual = json!({
            "crds": {"install": false},
            "webhook": {"shutdownDelay": "0s"},
            "remote": {"probePeriod": "300ms", "timeout": "20s"},
            "controllers": only_controllers(&[controller]),
        });
        let mut release =
            Release::install(hub, MANAGER_NAMESPACE, controller, &usual.with(values.clone()), |_| ());
        let webhook = Port::claim().unwrap();
        release.launch = release.launch.args([
            format!("--webhook-bind-address={}", webhook.address()),
            format!("--webhook-url=https://{}", webhook.address()),
        ]);
        Self { controller, manager: Mutex::new(run(controller, &release.launch)), release, _webhook: webhook }
    }

    fn manager(&self) -> MutexGuard<'_, Manager> {
        self.manager.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[track_caller]
fn run(controller: &str, launch: &Launch) -> Manager {
    let manager = launch.start().unwrap();
    eventually("the controller runs", || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        if report.contains(&format!("{controller} ok (running")) { Ok(()) } else { Err(report) }
    });
    manager
}

/// A test's claim on a fleet. At its end no manager must have panicked or been refused a read.
pub struct Turn {
    pub hub: &'static ControlPlane,
    /// Begins the names of this test's objects.
    pub prefix: String,
    fleet: &'static Fleet,
    began: AuditMark,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    exclusive: Option<RwLockWriteGuard<'static, ()>>,
}

/// A cluster that was joined by hand.
pub struct Joined {
    pub name: String,
    pub managed: Live,
    pub secret: Live,
    /// What the hub reaches it through.
    pub network: Proxy,
}

impl Turn {
    fn take(fleet: &'static Fleet, alone: bool) -> Self {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        Self {
            _shared: (!alone).then(|| fleet.turn.read().unwrap_or_else(PoisonError::into_inner)),
            exclusive: alone.then(|| fleet.turn.write().unwrap_or_else(PoisonError::into_inner)),
            prefix: format!("solo-{:03}-", TAKEN.fetch_add(1, Ordering::Relaxed)),
            hub: &fleet.hub,
            fleet,
            began: fleet.hub.audit().mark(),
        }
    }

    pub fn name(&self, short: &str) -> String {
        format!("{}{short}", self.prefix)
    }

    /// On the hub.
    #[track_caller]
    pub fn create(&self, manifest: &Value) -> Live {
        self.hub.client().create(manifest).unwrap();
        self.live(manifest)
    }

    pub fn live(&self, manifest: &Value) -> Live {
        Live::new(self.hub.client(), manifest)
    }

    /// An accepted ManagedCluster, its namespace, and an administrator's kubeconfig labelled for delivery.
    #[track_caller]
    pub fn join(&self, short: &str, cluster: &ControlPlane) -> Joined {
        let name = self.name(short);
        let network = Proxy::start(cluster.admin().server).unwrap();
        self.hub.create_namespace(&name).unwrap();
        let secret = cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(&name);
        let data = json!({"kubeconfig": cluster.admin().via(network.address()).kubeconfig_text()});
        let secret = self.create(&secret.labelled(DELIVER, "true").with(json!({"stringData": data})));
        let managed = cluster_object(CLUSTER_API, "ManagedCluster", &name);
        let managed = self.create(&managed.with_spec(json!({"hubAcceptsClient": true})));
        Joined { name, managed, secret, network }
    }

    pub fn manager(&self, controller: &str) -> MutexGuard<'static, Manager> {
        self.fleet.member(controller).manager()
    }

    pub fn stop(&self, controller: &str) {
        assert!(self.exclusive.is_some(), "only a test that runs alone may stop a manager");
        let mut manager = self.manager(controller);
        let status = manager.stop().unwrap();
        assert!(status.success() && !manager.log().contains("panicked"), "{status}: {}", manager.log());
    }

    /// The flags last until the end of the test.
    #[track_caller]
    pub fn restart(&self, controller: &str, flags: &[&str]) {
        self.stop(controller);
        let launch = self.fleet.member(controller).release.launch.clone().args(flags);
        *self.manager(controller) = run(controller, &launch);
    }

    /// The managers' requests to the hub that name one of this test's objects, other than a `sentinel`.
    pub fn own_requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let mut requests = self.all_requests(mark);
        requests.retain(|request| {
            let mentions = |text: &str| request.uri.contains(text) || request.name.contains(text);
            mentions(&self.prefix) && !mentions("sentinel")
        });
        requests
    }

    fn all_requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let of = |member: &Member| self.hub.audit().requests(&member.release.user, mark).unwrap();
        self.fleet.members.iter().flat_map(of).collect()
    }

    /// Waits until the managers have reacted to all that has happened. `round` sends a change through a
    /// sentinel, behind everything else; it is repeated until one passes without a write for this test.
    #[track_caller]
    pub fn settle_behind(&self, round: impl Fn(&str)) {
        static ROUNDS: AtomicUsize = AtomicUsize::new(0);
        eventually("the managers stop writing", || {
            let mark = self.hub.audit().mark();
            round(&format!("round-{}", ROUNDS.fetch_add(1, Ordering::Relaxed)));
            for member in &self.fleet.members {
                eventually("the queues are empty", || {
                    let metrics = member.manager().metrics().unwrap();
                    ["workqueue_depth", "controller_runtime_active_workers"]
                        .iter()
                        .all(|name| metrics.sum(name, &[]).unwrap_or(0.0) == 0.0)
                });
            }
            let requests = self.own_requests(mark);
            let writes: Vec<_> =
                requests.iter().filter(|it| it.is_write()).map(ToString::to_string).collect();
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let log: String = self.fleet.members.iter().map(|member| member.manager().log()).collect();
        for member in self.fleet.members.iter().filter(|_| self.exclusive.is_some()) {
            let mut manager = member.manager();
            if manager.exit_status().is_some() || *manager.launch() != member.release.launch {
                manager.stop().unwrap();
                *manager = run(member.controller, &member.release.launch);
            }
        }
        if std::thread::panicking() {
            let lines: Vec<_> = log.lines().filter(|line| line.contains(&self.prefix)).collect();
            eprintln!("--- from the managers' logs\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
            return;
        }
        assert!(!log.contains("panicked"), "a manager panicked:\n{log}");
        let requests = self.all_requests(self.began);
        let refused: Vec<_> =
            requests.iter().filter(|it| it.is_refused_read()).map(ToString::to_string).collect();
        assert!(refused.is_empty(), "the chart's roles do not allow {refused:#?}");
    }
}
