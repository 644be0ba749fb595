//! The hub. Its tests share one manager, which runs under the chart's roles.

use std::cell::{OnceCell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use fleetwright_testbed::fleet::{CLUSTER_API, install_fleet_crds};
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Launch, Manager, Options};

use super::*;
use crate::support::open_crd;
use crate::support::release::{Release, only_controllers};

pub const MANAGER_NAMESPACE: &str = "fleetwright";

struct Shared {
    plane: ControlPlane,
    release: Release,
    manager: Mutex<Manager>,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let plane = ControlPlane::start(&Options::default()).unwrap();
    install_crds(&plane);
    plane.create_namespace(MANAGER_NAMESPACE).unwrap();
    let release = install_release(&plane, "fleetwright", json!({}));
    let manager = Mutex::new(run(&release.launch, "running"));
    Shared { plane, release, manager }
});

static TURN: RwLock<()> = RwLock::new(());

pub fn plane() -> &'static ControlPlane {
    &SHARED.plane
}

pub fn manager() -> MutexGuard<'static, Manager> {
    SHARED.manager.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn install_crds(plane: &ControlPlane) {
    install_fleet_crds(plane, Some(&repository("../shared/upstream/ocm/v1.3.0"))).unwrap();
    plane.install_crds(&repository("crds/internal")).unwrap();
    let (group, versions) = ("addon.open-cluster-management.io", ["v1beta1", "v1alpha1"]);
    plane.install_crd(&open_crd(group, "ManagedClusterAddOn", "managedclusteraddons", &versions)).unwrap();
}

fn install_release(plane: &ControlPlane, name: &str, values: Value) -> Release {
    let usual = json!({
        "crds": {"install": false},
        "webhook": {"shutdownDelay": "0s"},
        "remote": {"probePeriod": "200ms", "timeout": "90s"},
        "controllers": only_controllers(&["cluster-info"]),
    });
    Release::install(plane, MANAGER_NAMESPACE, name, &usual.with(values), |_| ())
}

/// Starts a manager, and waits until its controller is `running`, `standby` or `waiting`.
#[track_caller]
pub fn run(launch: &Launch, state: &str) -> Manager {
    let manager = launch.start().unwrap();
    until_controller_is(&manager, state);
    manager
}

#[track_caller]
pub fn until_controller_is(manager: &Manager, state: &str) -> String {
    eventually(&format!("the controller is {state}"), || {
        let (_, report) = manager.probe("/readyz?verbose").unwrap();
        if report.contains(&format!("cluster-info ok ({state}")) { Ok(report) } else { Err(report) }
    })
}

/// A test's claim on the hub. At its end the manager must not have panicked or been refused a read.
pub struct Hub {
    /// Begins the names of this test's clusters.
    prefix: String,
    user: RefCell<String>,
    clusters: RefCell<Vec<String>>,
    sentinel: OnceCell<Cluster>,
    began: AuditMark,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    exclusive: Option<RwLockWriteGuard<'static, ()>>,
}

impl Hub {
    pub fn shared() -> Self {
        Self::take(false)
    }

    /// For a test that stops the manager, or changes what all clusters share.
    pub fn alone() -> Self {
        Self::take(true)
    }

    fn take(alone: bool) -> Self {
        static TAKEN: AtomicUsize = AtomicUsize::new(0);
        let user = SHARED.release.user.clone().into();
        Self {
            _shared: (!alone).then(|| TURN.read().unwrap_or_else(PoisonError::into_inner)),
            exclusive: alone.then(|| TURN.write().unwrap_or_else(PoisonError::into_inner)),
            prefix: format!("site-{:03}-", TAKEN.fetch_add(1, Ordering::Relaxed)),
            user,
            clusters: RefCell::default(),
            sentinel: OnceCell::new(),
            began: plane().audit().mark(),
        }
    }

    /// A cluster of which nothing exists yet.
    pub fn unborn(&self, name: &str) -> Cluster {
        let name = format!("{}{name}", self.prefix);
        self.clusters.borrow_mut().push(name.clone());
        Cluster::named(name)
    }

    /// A ManagedCluster with its namespace and its Info.
    #[track_caller]
    pub fn cluster(&self, name: &str) -> Cluster {
        let cluster = self.unborn(name);
        cluster.create_namespace();
        cluster.register();
        cluster.info.until_present();
        cluster
    }

    /// A cluster that is read from `remote`, and in sync.
    #[track_caller]
    pub fn collected(&self, remote: &Remote) -> Cluster {
        let cluster = self.cluster("collected");
        cluster.connect(&remote.access());
        cluster.until_state(SYNCED);
        cluster
    }

    pub fn user(&self) -> String {
        self.user.borrow().clone()
    }

    pub fn stop_manager(&self) {
        assert!(self.exclusive.is_some(), "only a test that runs alone may stop the manager");
        let mut manager = manager();
        let status = manager.stop().unwrap();
        assert!(status.success() && !manager.log().contains("panicked"), "{status}: {}", manager.log());
    }

    /// The flags last until the end of the test.
    #[track_caller]
    pub fn restart_manager(&self, flags: &[&str]) {
        self.restart_until("running", flags);
    }

    #[track_caller]
    pub fn restart_until(&self, state: &str, flags: &[&str]) {
        self.stop_manager();
        *manager() = run(&SHARED.release.launch.clone().args(flags), state);
    }

    /// Runs another release of the chart instead, until the end of the test.
    #[track_caller]
    pub fn reinstall(&self, values: Value) {
        self.stop_manager();
        let release = install_release(plane(), &format!("{}release", self.prefix), values);
        *manager() = run(&release.launch, "running");
        self.user.replace(release.user);
    }

    /// Not even a read or an Event.
    #[track_caller]
    pub fn assert_silent_since(&self, mark: AuditMark) {
        self.settle();
        assert_eq!(self.requests(mark).iter().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
    }

    fn remove_clusters(&self) {
        let client = plane().client();
        let clusters = client.resource(CLUSTER_API, "ManagedCluster");
        for name in self.clusters.borrow().iter() {
            let _ = clusters.delete(name);
            let _ = clusters.patch(name, &json!({"metadata": {"finalizers": null}}));
            let _ = client.resource("v1", "Secret").within(name).delete(KUBECONFIG_SECRET);
            let _ = client.resource(INFO_API, "ManagedClusterInfo").within(name).delete(name);
        }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let log = manager().log();
        self.remove_clusters();
        if self.exclusive.is_some() {
            let mut manager = manager();
            if manager.exit_status().is_some() || *manager.launch() != SHARED.release.launch {
                manager.stop().unwrap();
                *manager = run(&SHARED.release.launch, "running");
            }
        }
        if std::thread::panicking() {
            let lines: Vec<_> = log.lines().filter(|line| line.contains(&self.prefix)).collect();
            eprintln!("--- from the manager's log\n{}", lines[lines.len().saturating_sub(10)..].join("\n"));
            return;
        }
        assert!(!log.contains("panicked"), "the manager panicked:\n{log}");
        let refused: Vec<_> = (plane().audit().requests(&self.user(), self.began).unwrap().iter())
            .filter(|request| request.is_refused_read())
            .map(ToString::to_string)
            .collect();
        assert!(refused.is_empty(), "the chart's roles do not allow {refused:#?}");
    }
}

impl Audited for Hub {
    fn mark(&self) -> AuditMark {
        plane().audit().mark()
    }

    /// The manager's requests about this test's clusters.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let mut requests = plane().audit().requests(&self.user(), mark).unwrap();
        requests.retain(|request| request.uri.contains(&self.prefix) && !request.uri.contains("sentinel"));
        requests
    }

    /// Waits until the manager has reacted to what has happened on the hub. It sends changes through
    /// another cluster, behind everything else, until one such round passes without a write for this test.
    #[track_caller]
    fn settle(&self) {
        static ROUNDS: AtomicUsize = AtomicUsize::new(0);
        let sentinel = self.sentinel.get_or_init(|| self.cluster("sentinel"));
        eventually("the manager stops writing", || {
            let mark = self.mark();
            let round = ROUNDS.fetch_add(1, Ordering::Relaxed).to_string();
            sentinel.managed.label("round", &*round);
            sentinel.info.until("follows", |info| info.label("round") == Some(&round));
            eventually("the queue is empty", || {
                let metrics = manager().metrics().unwrap();
                ["workqueue_depth", "controller_runtime_active_workers"]
                    .iter()
                    .all(|name| metrics.sum(name, &[("controller", "cluster-info")]) == Some(0.0))
            });
            let writes = self.writes(mark);
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}
