//! The hub of the add-on tests. The controller is cluster-wide, so they share one manager.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use fleetwright_testbed::fleet::install_fleet_crds;
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Launch, Manager, Options, Port};

use super::*;
use crate::support::release::{Release, only_controllers};
use crate::support::repository;

/// The manager's own namespace.
pub const MANAGER_NAMESPACE: &str = "fleetwright";
const QUEUES: [&str; 3] = ["addon", "addon-cluster", "addon-csr"];

struct Hub {
    plane: ControlPlane,
    user: String,
    launch: Launch,
    manager: Mutex<Manager>,
    _webhook: Port,
}

static HUB: LazyLock<Hub> = LazyLock::new(|| {
    let mut plane = ControlPlane::start(&Options::default()).unwrap();
    install_fleet_crds(&plane, Some(&repository("../shared/upstream/ocm/v1.3.0"))).unwrap();
    plane.install_crds(&repository("crds/addon")).unwrap();
    plane.create_namespace(MANAGER_NAMESPACE).unwrap();
    let values = json!({
        "crds": {"install": false},
        "webhook": {"shutdownDelay": "0s"},
        "controllers": only_controllers(&["addon"]),
    });
    let Release { user, launch } =
        Release::install(&plane, MANAGER_NAMESPACE, "fleetwright", &values, |_| ());
    let webhook = Port::claim().unwrap();
    let launch = launch.args([
        format!("--webhook-bind-address={}", webhook.address()),
        format!("--webhook-url=https://{}", webhook.address()),
        "--addon-uninstall-grace-period=2s".into(),
    ]);
    let manager = Mutex::new(run(&launch));
    plane.start_controllers(&["garbagecollector", "namespace", "csrsigning"]).unwrap();
    Hub { plane, user, launch, manager, _webhook: webhook }
});

static TURN: RwLock<()> = RwLock::new(());

pub fn hub() -> &'static ControlPlane {
    &HUB.plane
}

fn manager() -> MutexGuard<'static, Manager> {
    HUB.manager.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run(launch: &Launch) -> Manager {
    let manager = launch.start().unwrap();
    eventually("the controller runs", || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        if report.contains("addon ok (running") { Ok(()) } else { Err(report) }
    });
    manager
}

/// A test's claim on the manager. At its end the manager must not have panicked or been refused a read.
struct Turn {
    began: AuditMark,
    log_length: usize,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    exclusive: Option<RwLockWriteGuard<'static, ()>>,
}

impl Turn {
    fn take(alone: bool) -> Self {
        LazyLock::force(&HUB);
        let _shared = (!alone).then(|| TURN.read().unwrap_or_else(PoisonError::into_inner));
        let exclusive = alone.then(|| TURN.write().unwrap_or_else(PoisonError::into_inner));
        Self { began: hub().audit().mark(), log_length: manager().log().len(), _shared, exclusive }
    }

    fn log(&self) -> String {
        let log = manager().log();
        log.get(if self.exclusive.is_some() { 0 } else { self.log_length }..).unwrap_or_default().into()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let log = self.log();
        if self.exclusive.is_some() {
            let mut manager = manager();
            if manager.exit_status().is_some() || *manager.launch() != HUB.launch {
                manager.stop().unwrap();
                *manager = run(&HUB.launch);
            }
        }
        if std::thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- end of the manager's log\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
            return;
        }
        assert!(!log.contains("panicked"), "the manager panicked:\n{log}");
        let refused: Vec<_> = (hub().audit().requests(&HUB.user, self.began).unwrap().iter())
            .filter(|request| request.is_refused_read())
            .map(ToString::to_string)
            .collect();
        assert!(refused.is_empty(), "the chart's roles do not allow {refused:#?}");
    }
}

/// One test's add-on, which need not exist yet. Its name is also that of its template and of a namespace
/// for its configs and Placements, and begins the names of its clusters.
pub struct Addon {
    pub name: String,
    turn: Rc<Turn>,
}

impl Addon {
    /// Once in a test; more come from [`Self::neighbour`].
    pub fn new() -> Self {
        Self::during(Rc::new(Turn::take(false)))
    }

    /// For a test that stops the manager. It runs while no other does.
    pub fn alone() -> Self {
        Self::during(Rc::new(Turn::take(true)))
    }

    /// Another add-on, with clusters of its own.
    pub fn neighbour(&self) -> Self {
        Self::during(self.turn.clone())
    }

    fn during(turn: Rc<Turn>) -> Self {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        let name = format!("fleet-{:04}", TAKEN.fetch_add(1, Ordering::Relaxed));
        hub().create_namespace(&name).unwrap();
        Self { name, turn }
    }

    pub fn stop_manager(&self) {
        assert!(self.turn.exclusive.is_some(), "only a test that runs alone may stop the manager");
        let status = manager().stop().unwrap();
        assert!(status.success(), "the manager ended with {status}");
        assert!(!self.turn.log().contains("panicked"), "the manager panicked");
    }

    /// The flags last until the end of the test.
    pub fn restart_manager(&self, flags: &[&str]) {
        self.stop_manager();
        *manager() = run(&HUB.launch.clone().args(flags));
    }

    /// Waits until whatever is due to be uninstalled has been, by watching that happen to another add-on.
    #[track_caller]
    pub fn outlast_grace_period(&self) {
        self.settle();
        let witness = self.neighbour();
        witness.add_clusters(&["c1"]);
        witness.place("all", &[]);
        create(&witness.definition().with_spec(json!({"defaultConfigs": null})));
        create(&witness.by_hand("c1")).until_gone();
        self.settle();
    }

    fn with_sentinel(&self, action: impl FnOnce(&Self)) {
        static NAME: Mutex<Option<String>> = Mutex::new(None);
        let mut name = NAME.lock().unwrap_or_else(PoisonError::into_inner);
        let name = name.get_or_insert_with(|| {
            let sentinel = self.neighbour();
            sentinel.install(&["c1"]);
            sentinel.name
        });
        action(&Self { name: name.clone(), turn: self.turn.clone() });
    }
}

impl Audited for Addon {
    fn mark(&self) -> AuditMark {
        hub().audit().mark()
    }

    /// The manager's requests for objects whose name or namespace contains the add-on's name.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let mut requests = hub().audit().requests(&HUB.user, mark).unwrap();
        requests.retain(|request| request.name.contains(&self.name) || request.uri.contains(&self.name));
        requests
    }

    /// Waits until the manager has reacted to all that has happened. It rolls a change through another
    /// add-on, behind everything else, until one such round passes without a write for this one.
    #[track_caller]
    fn settle(&self) {
        static ROUNDS: AtomicUsize = AtomicUsize::new(0);
        eventually("the manager stops writing", || {
            let mark = self.mark();
            self.with_sentinel(|sentinel| {
                let value = format!("round-{}", ROUNDS.fetch_add(1, Ordering::Relaxed));
                sentinel.change_to(&value);
                sentinel.finish("c1", &value);
            });
            eventually("the queues are empty", || {
                let metrics = manager().metrics().unwrap();
                let is_zero = |name, queue| metrics.sum(name, &[("controller", queue)]).unwrap_or(0.0) == 0.0;
                QUEUES.iter().all(|queue| {
                    is_zero("workqueue_depth", queue) && is_zero("controller_runtime_active_workers", queue)
                })
            });
            let writes = self.writes(mark);
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}
