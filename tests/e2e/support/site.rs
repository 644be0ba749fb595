//! One test's corner of a shared cluster: a namespace, a class and a manager of its own.

use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Manager, Signal, eventually};
use serde_json::{Value, json};

use super::release::{Release, only_controllers};
use super::{Audited, Live, Manifest, fresh_namespace, hub, unique_name};

const SENTINEL: &str = "sentinel";

/// Unless [`Self::confined`], its manager watches the whole cluster, and only the class keeps it apart
/// from those of other tests.
pub struct Site {
    pub cluster: &'static ControlPlane,
    /// Where the objects of bundles go.
    pub target: &'static ControlPlane,
    pub namespace: String,
    /// The `spec.class` of its bundles.
    pub class: Option<String>,
    name: String,
    values: Value,
    flags: Vec<String>,
    withheld: Option<&'static str>,
    expects_refusals: bool,
    began: AuditMark,
    release: Option<Release>,
    manager: Option<Manager>,
}

/// Setting up.
impl Site {
    /// A site on the hub whose manager is running.
    pub fn start() -> Self {
        Self::new().run()
    }

    /// A site on the hub whose manager has yet to [`Self::run`].
    pub fn new() -> Self {
        Self::on(hub())
    }

    pub fn on(cluster: &'static ControlPlane) -> Self {
        Self::in_namespace(cluster, fresh_namespace(cluster))
    }

    /// The makings of a second manager, with another class, in the same namespace.
    pub fn neighbour(&self) -> Self {
        Self::in_namespace(self.cluster, self.namespace.clone())
    }

    fn in_namespace(cluster: &'static ControlPlane, namespace: String) -> Self {
        let name = unique_name();
        Self {
            cluster,
            target: cluster,
            namespace,
            class: Some(name.clone()),
            values: json!({
                "crds": {"install": false},
                "webhook": {"shutdownDelay": "0s"},
                "controllers": only_controllers(&["managed-resource"]).with(json!({"managed-resource": {"class": name}})),
            }),
            name,
            flags: Vec::new(),
            withheld: None,
            expects_refusals: false,
            began: cluster.audit().mark(),
            release: None,
            manager: None,
        }
    }

    /// Merges chart values.
    pub fn values(mut self, values: Value) -> Self {
        self.merge_values(values);
        self
    }

    /// The same in place, for the manager's next start.
    pub fn merge_values(&mut self, values: Value) {
        self.values = self.values.with(values);
    }

    /// Adds a flag to those that the chart renders.
    pub fn add_flag(&mut self, flag: String) {
        self.flags.push(flag);
    }

    /// Merges chart values under `controllers.managed-resource`.
    pub fn settings(self, settings: Value) -> Self {
        self.values(json!({"controllers": {"managed-resource": settings}}))
    }

    /// Watches only its own namespace, which lets it serve the default class.
    pub fn confined(mut self) -> Self {
        self.class = None;
        let namespaces = json!({"watchNamespaces": [self.namespace]});
        self.values(namespaces).settings(json!({"class": null}))
    }

    /// Delivers to a namespace of the same name in another cluster, reached at `address`.
    pub fn delivering_to(mut self, target: &'static ControlPlane, address: std::net::SocketAddr) -> Self {
        target.create_namespace(&self.namespace).unwrap();
        let kubeconfig =
            target.user(&self.name, Some("system:masters")).unwrap().via(address).kubeconfig().unwrap();
        self.flags.push(format!("--managed-resource-target-kubeconfig={}", kubeconfig.display()));
        self.target = target;
        self.settings(json!({"targetKubeconfig": {"secretName": "target"}}))
    }

    /// Leaves a resource out of the manager's roles.
    pub fn without_rights_to(mut self, resource: &'static str) -> Self {
        self.withheld = Some(resource);
        self.expecting_refusals()
    }

    /// Otherwise a forbidden read fails the test, as a gap in the chart's roles.
    pub fn expecting_refusals(mut self) -> Self {
        self.expects_refusals = true;
        self
    }

    /// Starts the manager and waits until its controllers run.
    pub fn run(mut self) -> Self {
        self.resume();
        self
    }
}

/// The manager.
impl Site {
    pub fn manager(&self) -> &Manager {
        self.manager.as_ref().expect("the manager has been started")
    }

    pub fn release_name(&self) -> &str {
        &self.name
    }

    /// Starts the manager with the present values, and waits only until it is ready.
    pub fn launch(&mut self) {
        let release = Release::install(self.cluster, &self.namespace, &self.name, &self.values, |rule| {
            rule["resources"].as_array_mut().unwrap().retain(|resource| resource.as_str() != self.withheld);
        });
        self.manager = Some(release.launch.clone().args(&self.flags).start().unwrap());
        self.release = Some(release);
    }

    /// What `/readyz?verbose` says about the controllers.
    pub fn readiness(&self) -> String {
        self.manager().probe("/readyz?verbose").unwrap().1
    }

    pub fn resume(&mut self) {
        self.launch();
        eventually("the controllers run", || {
            let report = self.readiness();
            let runs =
                report.contains("(running") && !report.contains("(standby") && !report.contains("(waiting");
            if runs { Ok(()) } else { Err(report) }
        });
    }

    pub fn stop(&mut self) {
        let status = self.manager.as_mut().unwrap().stop().unwrap();
        assert!(status.success(), "the manager ended with {status}");
    }

    pub fn crash(&mut self) {
        let manager = self.manager.as_mut().unwrap();
        manager.signal(Signal::SIGKILL).unwrap();
        manager.wait().unwrap();
    }

    /// Ends the manager if there is one that runs, and never panics.
    pub fn halt(&mut self) {
        if let Some(manager) = &mut self.manager {
            let _ = manager.signal(Signal::SIGKILL).and_then(|()| manager.wait());
        }
    }

    pub fn restart(&mut self) {
        self.stop();
        self.resume();
    }

    /// A metric of one controller; 0 before its first sample.
    pub fn metric(&self, name: &str, controller: &str) -> f64 {
        self.manager().metrics().unwrap().sum(name, &[("controller", controller)]).unwrap_or(0.0)
    }

    /// Waits until `controller` has worked, and has nothing left to do.
    #[track_caller]
    pub fn until_idle(&self, controller: &str) {
        eventually(&format!("{controller} is idle"), || {
            let metrics = self.manager().metrics().unwrap();
            let value = |name| metrics.sum(name, &[("controller", controller)]).unwrap_or(0.0);
            value("controller_runtime_reconcile_total") > 0.0
                && value("workqueue_depth") == 0.0
                && value("controller_runtime_active_workers") == 0.0
        });
    }
}

/// What the manager asked of the API server.
impl Site {
    /// The manager settles, and a fresh one finds nothing to write either.
    #[track_caller]
    pub fn assert_silent_after_restart(&mut self) {
        self.settle();
        let mark = self.mark();
        self.restart();
        self.assert_no_writes_since(mark);
    }
}

/// Objects in the target cluster.
impl Site {
    pub fn live(&self, manifest: &Value) -> Live {
        self.live_as("kubectl-edit", manifest)
    }

    pub fn live_as(&self, field_manager: &str, manifest: &Value) -> Live {
        Live::new(&self.target.client().as_field_manager(field_manager), manifest)
    }

    /// Creates an object by hand.
    #[track_caller]
    pub fn create(&self, manifest: &Value) -> Live {
        self.target.client().as_field_manager("kubectl-create").create(manifest).unwrap();
        self.live(manifest)
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let Some(manager) = self.manager.as_ref().filter(|_| !std::thread::panicking()) else { return };
        assert!(!manager.log().contains("panicked"), "the manager panicked");
        let refused: Vec<_> = (self.requests(self.began).iter())
            .filter(|request| request.is_refused_read())
            .map(ToString::to_string)
            .collect();
        assert!(self.expects_refusals || refused.is_empty(), "the chart's roles do not allow {refused:#?}");
    }
}

impl Audited for Site {
    fn mark(&self) -> AuditMark {
        self.cluster.audit().mark()
    }

    /// Leaves out those that [`Self::settle`] causes.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let mut requests = self.cluster.audit().requests(&self.release.as_ref().unwrap().user, mark).unwrap();
        requests.retain(|request| !request.name.starts_with(SENTINEL));
        requests
    }

    /// Waits until the manager has reacted to all that has happened. It sends a change through a bundle
    /// of its own, behind everything else, until one such round passes without any other write.
    #[track_caller]
    fn settle(&self) {
        let name = format!("{SENTINEL}-{}", self.name);
        let mut sentinel = self.bundle(&name);
        if !sentinel.exists() {
            sentinel = sentinel.create(&[]);
        }
        eventually("the manager stops writing", || {
            let mark = self.mark();
            sentinel.update(&[&self.config_map(&name).holding(&unique_name())]);
            self.until_idle("managed-resource");
            let writes = self.writes(mark);
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}
