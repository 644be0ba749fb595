//! One test's corner of a control plane: a namespace, and a manager that watches only there.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_testbed::{AuditMark, AuditedRequest, ControlPlane, Manager, Options, Port};

use super::*;
use crate::support::release::{Release, only_controllers};
use crate::support::{fresh_namespace, unique_name};

const SENTINEL: &str = "sentinel";

/// A control plane with our CRDs. Its garbage collector knows at once those that `prepare` installs.
pub fn start_plane(prepare: impl FnOnce(&ControlPlane)) -> Arc<ControlPlane> {
    let mut plane = ControlPlane::start(&Options::default()).unwrap();
    plane.install_crds(&repository("crds/turtles-capi")).unwrap();
    prepare(&plane);
    plane.start_controllers(&["garbagecollector", "namespace", "clusterrole-aggregation"]).unwrap();
    Arc::new(plane)
}

/// It must never get the CRDs of cert-manager or clusterctl, which would change what all tests see.
pub fn shared_plane() -> Arc<ControlPlane> {
    static SHARED: LazyLock<Arc<ControlPlane>> = LazyLock::new(|| start_plane(|_| ()));
    SHARED.clone()
}

/// A path among the real releases and CRDs, which are not part of the repository.
pub fn upstream(path: &str) -> Option<PathBuf> {
    Some(repository("../shared/upstream/turtles").join(path)).filter(|path| path.exists())
}

/// At the end of the test the manager must not have panicked or been refused a read.
pub struct Hub {
    manager: Option<Manager>,
    pub plane: Arc<ControlPlane>,
    /// The manager's own, and that of the providers unless they are given another.
    pub namespace: String,
    values: Value,
    flags: Vec<String>,
    environment: Vec<(String, String)>,
    /// With the values that it was rendered from.
    release: Option<(Value, Release)>,
    began: AuditMark,
    /// Stands in for GitHub. Nothing listens there.
    closed_port: Port,
}

/// Setting up.
impl Hub {
    /// On the shared control plane, with its manager running.
    pub fn start() -> Self {
        Self::new().run()
    }

    /// On the shared control plane, with a manager that has yet to [`Self::run`].
    pub fn new() -> Self {
        Self::on(shared_plane())
    }

    pub fn on(plane: Arc<ControlPlane>) -> Self {
        let namespace = fresh_namespace(&plane);
        Self {
            manager: None,
            values: json!({
                "crds": {"install": false},
                "webhook": {"enabled": false},
                "leaderElect": {"enabled": false},
                "replicas": 1,
                "watchNamespaces": [namespace],
                "controllers": only_controllers(&["capi-provider"]),
            }),
            namespace,
            flags: Vec::new(),
            environment: Vec::new(),
            release: None,
            began: plane.audit().mark(),
            closed_port: Port::claim().unwrap(),
            plane,
        }
    }

    /// Merges chart values.
    pub fn values(mut self, values: Value) -> Self {
        self.values = self.values.with(values);
        self
    }

    /// Merges chart values under `controllers.capi-provider`.
    pub fn settings(self, settings: Value) -> Self {
        self.values(json!({"controllers": {"capi-provider": settings}}))
    }

    /// Each is a `--flag=value`, and wins over the chart's.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Creates one more namespace, which the manager watches from its next start.
    pub fn add_namespace(&mut self) -> String {
        let namespace = fresh_namespace(&self.plane);
        self.values["watchNamespaces"].as_array_mut().unwrap().push(namespace.clone().into());
        namespace
    }

    pub fn run(mut self) -> Self {
        self.resume();
        self
    }
}

/// The manager.
impl Hub {
    pub fn manager(&self) -> &Manager {
        self.manager.as_ref().expect("the manager has been started")
    }

    /// Starts the manager with the present values and flags, and waits until its controller runs.
    #[track_caller]
    pub fn resume(&mut self) {
        self.launch();
        self.until_controller_is("running");
    }

    /// Starts the manager, and waits only until it is ready.
    pub fn launch(&mut self) {
        let earlier = self.release.take().filter(|(values, _)| *values == self.values);
        let (_, release) = self.release.insert(earlier.unwrap_or_else(|| {
            (
                self.values.clone(),
                Release::install(&self.plane, &self.namespace, "fleetwright", &self.values, |_| ()),
            )
        }));
        let nowhere = ["github-url", "github-api-url"]
            .map(|flag| format!("--capi-provider-{flag}=https://{}", self.closed_port.address()));
        let launch =
            release.launch.clone().args(["--webhook-bind-address=0"]).args(nowhere).args(&self.flags);
        let launch = self.environment.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
        self.manager = Some(launch.start().unwrap());
    }

    /// `running` or `waiting`. Returns the readiness report.
    #[track_caller]
    pub fn until_controller_is(&self, state: &str) -> String {
        eventually(&format!("the controller is {state}"), || {
            let (_, report) = self.manager().probe("/readyz?verbose").unwrap();
            if report.contains(&format!("capi-provider ok ({state}")) { Ok(report) } else { Err(report) }
        })
    }

    #[track_caller]
    pub fn stop(&mut self) {
        let manager = self.manager.as_mut().unwrap();
        let status = manager.stop().unwrap();
        assert!(status.success() && !manager.log().contains("panicked"), "{status}: {}", manager.log());
    }

    #[track_caller]
    pub fn restart(&mut self) {
        self.restart_with(&[]);
    }

    /// The flags last until the end of the test.
    #[track_caller]
    pub fn restart_with(&mut self, flags: &[&str]) {
        self.stop();
        self.flags.extend(flags.iter().map(ToString::to_string));
        self.resume();
    }
}

/// What the manager asked of the API server.
impl Hub {
    /// The manager settles, and a fresh one finds nothing to write either.
    #[track_caller]
    pub fn assert_silent_after_restart(&mut self) {
        self.settle();
        let mark = self.mark();
        self.restart();
        self.assert_no_writes_since(mark);
    }
}

/// Objects that a person handles.
impl Hub {
    /// A manifest in the hub's namespace.
    pub fn object(&self, api_version: &str, kind: &str, name: &str) -> Value {
        cluster_object(api_version, kind, name).in_namespace(&self.namespace)
    }

    /// The manifest of a Secret, from an object of plain texts.
    pub fn secret(&self, name: &str, texts: Value) -> Value {
        self.object("v1", "Secret", name).with(json!({"stringData": texts}))
    }

    /// The manifest of the one ClusterctlConfig that counts.
    pub fn clusterctl_config(&self, spec: Value) -> Value {
        self.object(TURTLES_API, "ClusterctlConfig", "clusterctl-config").with_spec(spec)
    }

    pub fn live(&self, manifest: &Value) -> Live {
        Live::new(&self.plane.client().as_field_manager("kubectl-edit"), manifest)
    }

    #[track_caller]
    pub fn create(&self, manifest: &Value) -> Live {
        self.plane.client().as_field_manager("kubectl-create").create(manifest).unwrap();
        self.live(manifest)
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let Some(manager) = self.manager.as_ref().filter(|_| !std::thread::panicking()) else { return };
        assert!(!manager.log().contains("panicked"), "the manager panicked:\n{}", manager.log());
        let refused: Vec<_> = (self.requests(self.began).iter())
            .filter(|request| request.is_refused_read())
            .map(ToString::to_string)
            .collect();
        assert!(refused.is_empty(), "the chart's roles do not allow {refused:#?}");
    }
}

/// The text of a base64 field, such as a Secret's key. `None` if it is absent.
pub fn decoded(field: &Value) -> Option<String> {
    Some(String::from_utf8(BASE64_STANDARD.decode(field.as_str()?).unwrap()).unwrap())
}

pub fn encoded(data: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(data)
}

impl Audited for Hub {
    fn mark(&self) -> AuditMark {
        self.plane.audit().mark()
    }

    /// Leaves out those that name the provider of [`Self::settle`].
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        let (_, release) = self.release.as_ref().expect("the manager has been started");
        let mut requests = self.plane.audit().requests(&release.user, mark).unwrap();
        requests.retain(|request| !request.name.contains(SENTINEL) && !request.uri.contains(SENTINEL));
        requests
    }

    /// Waits until the manager has reacted to all that has happened. It sends a change through a provider
    /// that never installs, behind everything else, until one such round passes without any other write.
    #[track_caller]
    fn settle(&self) {
        let mut sentinel = self.provider("addon", SENTINEL);
        if !sentinel.exists() {
            sentinel = sentinel.create();
        }
        eventually("the manager stops writing", || {
            let (mark, round) = (self.mark(), unique_name());
            sentinel.reconfigure(json!({"variables": {"ROUND": round}}));
            sentinel.until("follows", |sentinel| sentinel["status"]["variables"]["ROUND"] == round);
            eventually("the queue is empty", || {
                let metrics = self.manager().metrics().unwrap();
                ["workqueue_depth", "controller_runtime_active_workers"]
                    .iter()
                    .all(|name| metrics.sum(name, &[("controller", "capi-provider")]) == Some(0.0))
            });
            let writes = self.writes(mark);
            if writes.is_empty() { Ok(()) } else { Err(writes.join("\n")) }
        });
    }
}
