//! How admission webhooks are registered and served, with those of the RKE2 controllers as the example.

mod helm;
mod registration;
mod serving;

use fleetwright_testbed::{ApiError, AuditMark, ControlPlane, Launch, Manager, Port, eventually};
use serde_json::{Value, json};

use crate::support::release::{Release, only_controllers};
use crate::support::{
    BINARY, BareCluster, Live, Manifest, assert_mentions, bare_cluster, cluster_object, fresh_namespace,
    items, repository,
};

const ADMISSION_API: &str = "admissionregistration.k8s.io/v1";
const KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
const BOOTSTRAP: &str = "rke2-bootstrap";
const CONTROL_PLANE: &str = "rke2-control-plane";
const CONFIG_CRD: &str = "rke2configs.bootstrap.cluster.x-k8s.io";
/// What a controller that lacks nothing of its own says, since Cluster API is not installed.
const UNHINDERED: &str = "CRDs that it uses";

/// A cluster whose RKE2 CRDs and webhooks belong to one test at a time.
struct Hub {
    plane: &'static ControlPlane,
    _turn: BareCluster,
}

impl Hub {
    fn bare() -> Self {
        let turn = bare_cluster();
        Self { plane: turn.get(), _turn: turn }
    }

    fn with_crds(folders: &[&str]) -> Self {
        let hub = Self::bare();
        folders.iter().for_each(|folder| hub.install(folder));
        hub
    }

    fn install(&self, folder: &str) {
        self.plane.install_crds(&repository("crds").join(folder)).unwrap();
    }

    fn crd(&self, name: &str) -> Live {
        let crd = cluster_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name);
        Live::new(self.plane.client(), &crd)
    }

    /// Instance `east` of a new namespace, with the chart's roles and empty configurations.
    fn charted(&self, controller: &str, values: Value) -> Instance {
        self.charted_in(fresh_namespace(self.plane), controller, values, |_| ())
    }

    fn charted_in(
        &self,
        namespace: String,
        controller: &str,
        values: Value,
        prune: fn(&mut Value),
    ) -> Instance {
        let values = values.with(json!({
            "crds": {"install": false},
            "webhook": {"shutdownDelay": "0s"},
            "controllers": only_controllers(&[controller]),
        }));
        let release = Release::install(self.plane, &namespace, "east", &values, prune);
        Instance::new(self.plane, namespace, release)
    }

    /// The same as an administrator runs it, without the chart.
    fn uncharted(&self) -> Instance {
        let namespace = fresh_namespace(self.plane);
        let access = self.plane.user(&namespace, Some("system:masters")).unwrap().in_namespace(&namespace);
        let launch = Launch::run(BINARY, &access.kubeconfig().unwrap()).args(["--instance=east"]);
        Instance::new(self.plane, namespace, Release { user: access.user, launch })
    }

    /// What would become of a new object.
    fn rehearse(&self, object: &Value) -> Result<Value, ApiError> {
        let path = format!("{}?dryRun=All", self.plane.client().resource_of(object).path()?);
        self.plane.client().request("POST", &path, "application/json", object)
    }

    /// The API server learns of a webhook a moment after it is configured.
    #[track_caller]
    fn until_refusing(&self, namespace: &str) -> String {
        eventually("a fault is refused", || match self.rehearse(&faulty_config(namespace)) {
            Err(ApiError { code: 422, message }) => Ok(message),
            other => Err(format!("{other:?}")),
        })
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let client = self.plane.client();
        let crds = client.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        let configurations = KINDS.map(|kind| client.resource(ADMISSION_API, kind));
        for objects in configurations.into_iter().chain([crds]) {
            let is_left =
                |object: &Value| object.name().starts_with("east.") || object.name().starts_with("rke2");
            let mut left = objects.list().unwrap();
            left.retain(is_left);
            left.iter().for_each(|object| drop(objects.delete(object.name())));
            eventually("they are gone", || left.iter().all(|it| objects.find(it.name()).unwrap().is_none()));
        }
    }
}

struct Instance {
    plane: &'static ControlPlane,
    namespace: String,
    user: String,
    launch: Launch,
    port: Port,
}

impl Instance {
    fn new(plane: &'static ControlPlane, namespace: String, Release { user, launch }: Release) -> Self {
        let port = Port::claim().unwrap();
        let launch = launch.args([
            format!("--webhook-bind-address={}", port.address()),
            format!("--webhook-url=https://{}", port.address()),
        ]);
        Self { plane, namespace, user, launch, port }
    }

    fn start(&self, flags: &[&str]) -> Manager {
        self.launch.clone().args(flags).start().unwrap()
    }

    /// The mutating one and the validating one.
    fn configurations(&self) -> [Live; 2] {
        let name = format!("east.{}", self.namespace);
        KINDS.map(|kind| Live::new(self.plane.client(), &cluster_object(ADMISSION_API, kind, &name)))
    }

    /// The entries of both.
    fn webhooks(&self) -> Vec<Value> {
        let present = self.configurations().into_iter().filter(Live::exists);
        present.flat_map(|configuration| items(&configuration.get()["webhooks"]).to_vec()).collect()
    }

    fn configuration_writes(&self) -> usize {
        let requests = self.plane.audit().requests(&self.user, AuditMark::default()).unwrap();
        requests.iter().filter(|it| it.is_write() && it.resource.ends_with("webhookconfigurations")).count()
    }
}

/// Waits until a controller's line in `/readyz?verbose` has `state`, and returns the line.
#[track_caller]
fn until(manager: &Manager, state: &str) -> String {
    eventually(&format!("a controller says {state:?}"), || {
        let (code, report) = manager.probe("/readyz?verbose").unwrap();
        let line = report.lines().find(|line| code == 200 && line.contains(state)).map(str::to_owned);
        line.ok_or(report)
    })
}

fn config(namespace: &str) -> Value {
    let config = cluster_object("bootstrap.cluster.x-k8s.io/v1beta2", "RKE2Config", "probe");
    config.in_namespace(namespace).with_spec(json!({}))
}

/// No schema can tell that its Butane is broken.
fn faulty_config(namespace: &str) -> Value {
    let agent = json!({"format": "ignition", "additionalUserData": {"config": "storage: ["}});
    config(namespace).with_spec(json!({"agentConfig": agent}))
}
