//! Conversion between the versions of the add-on API, through a real API server.

mod pointing;
mod reviews;
mod takeover;
mod versions;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use fleetwright_testbed::fleet::install_fleet_crds;
use fleetwright_testbed::{
    AuditMark, ControlPlane, Launch, Manager, Options, Port, Resource, eventually, parse_yaml,
};
use serde_json::{Value, json};

use crate::support::release::{Release, only_controllers};
use crate::support::{Manifest, assert_mentions, fresh_namespace, repository};

const GROUP: &str = "addon.open-cluster-management.io";
const ALPHA: &str = "addon.open-cluster-management.io/v1alpha1";
const BETA: &str = "addon.open-cluster-management.io/v1beta1";
const ADDON: &str = "ClusterManagementAddOn";
const INSTALLED: &str = "ManagedClusterAddOn";
const CONVERTED: [&str; 2] = [
    "clustermanagementaddons.addon.open-cluster-management.io",
    "managedclusteraddons.addon.open-cluster-management.io",
];
const SERVED_BY: &str = "fleetwright.dev/served-by";
const INSTALL_NAMESPACE: &str = "addon.open-cluster-management.io/v1alpha1-install-namespace";

/// A cluster whose add-on CRDs belong to one test at a time.
struct Hub {
    plane: &'static ControlPlane,
    _turn: MutexGuard<'static, ()>,
}

impl Hub {
    /// Has the CRDs that the controller only uses, and none of its own.
    fn bare() -> Self {
        static PLANE: LazyLock<ControlPlane> =
            LazyLock::new(|| ControlPlane::start(&Options::default()).unwrap());
        static TURN: Mutex<()> = Mutex::new(());
        let hub = Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner), plane: &PLANE };
        install_fleet_crds(hub.plane, None).unwrap();
        hub.remove_crds();
        hub
    }

    fn with_our_crds() -> Self {
        let hub = Self::bare();
        hub.install(&our_crds());
        hub
    }

    fn install(&self, crds: &[Value]) {
        crds.iter().for_each(|crd| self.plane.install_crd(crd).unwrap());
    }

    fn remove_crds(&self) {
        let mut installed = self.crds().list().unwrap();
        installed.retain(|crd| crd["spec"]["group"] == GROUP);
        for crd in &installed {
            self.stop_converting(crd.name());
            self.crds().delete(crd.name()).unwrap();
        }
        eventually("the CRDs are gone", || {
            installed.iter().all(|crd| self.crds().find(crd.name()).unwrap().is_none())
        });
    }

    fn stop_converting(&self, crd: &str) -> Value {
        self.crds()
            .patch(crd, &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))
            .unwrap()
    }

    fn crds(&self) -> Resource {
        self.plane.client().resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    }

    fn converted_crds(&self) -> [Value; 2] {
        CONVERTED.map(|name| self.crds().get(name).unwrap())
    }

    /// Waits until the API server can convert it.
    #[track_caller]
    fn create(&self, object: &Value) -> Value {
        eventually("the object is created", || self.plane.client().create(object))
    }

    #[track_caller]
    fn read(&self, version: &str, object: &Value) -> Value {
        let objects = self.plane.client().resource_of(&object.with(json!({"apiVersion": version})));
        eventually("the object is read", || objects.get(object.name()))
    }

    fn report(&self, object: &Value, status: Value) -> Value {
        self.plane.client().resource_of(object).patch_status(object.name(), &status).unwrap()
    }

    /// An instance in a new namespace, under the chart's roles, that the API server can reach.
    fn instance(&self) -> Instance {
        self.instance_in(fresh_namespace(self.plane), |_| ())
    }

    fn instance_in(&self, namespace: String, prune_rule: impl Fn(&mut Value)) -> Instance {
        let values = json!({
            "webhook": {"shutdownDelay": "0s"},
            "controllers": only_controllers(&["addon"]),
        });
        let Release { user, launch } = Release::install(self.plane, &namespace, "east", &values, prune_rule);
        let port = Port::claim().unwrap();
        let launch = launch.args([
            format!("--webhook-bind-address={}", port.address()),
            format!("--webhook-url=https://{}", port.address()),
        ]);
        Instance { namespace, user, launch, port }
    }

    fn crd_writes(&self, instance: &Instance, since: AuditMark) -> usize {
        let requests = self.plane.audit().requests(&instance.user, since).unwrap();
        requests
            .iter()
            .filter(|request| request.is_write() && request.resource == "customresourcedefinitions")
            .count()
    }
}

struct Instance {
    namespace: String,
    user: String,
    launch: Launch,
    port: Port,
}

impl Instance {
    fn start(&self, flags: &[&str]) -> Manager {
        self.launch.clone().args(flags).start().unwrap()
    }

    fn id(&self) -> String {
        format!("{}/east", self.namespace)
    }

    fn serves(&self, crd: &Value) -> bool {
        crd.annotation(SERVED_BY) == Some(&self.id())
            && address(crd)["url"] == format!("https://{}/convert", self.port.address())
    }
}

fn address(crd: &Value) -> &Value {
    &crd["spec"]["conversion"]["webhook"]["clientConfig"]
}

fn read_crds(folder: &str) -> Vec<Value> {
    let files = repository(folder).read_dir().into_iter().flatten();
    let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    texts.flat_map(|text| parse_yaml(&text).unwrap()).filter(|crd| crd["spec"]["group"] == GROUP).collect()
}

fn our_crds() -> Vec<Value> {
    read_crds("crds/addon")
}

/// Waits until the controller's line in `/readyz?verbose` has `state`, and returns the report.
#[track_caller]
fn until(manager: &Manager, state: &str) -> String {
    eventually(&format!("the controller says {state:?}"), || {
        let (code, report) = manager.probe("/readyz?verbose").unwrap();
        let says = report.lines().any(|line| line.starts_with("[+]addon ok (") && line.contains(state));
        if code == 200 && says { Ok(report) } else { Err(report) }
    })
}

/// A v1alpha1 add-on with fields that v1beta1 renames or lacks.
fn old_addon() -> Value {
    let default = json!({"namespace": "default", "name": "settings"});
    json!({
        "apiVersion": ALPHA,
        "kind": ADDON,
        "metadata": {"name": "old"},
        "spec": {
            "addOnConfiguration": {"crdName": "settings.example.com", "crName": "a \"b\""},
            "installStrategy": {"type": "Manual"},
            "supportedConfigs": [
                {"group": "example.com", "resource": "undecided"},
                {"group": "", "resource": "configmaps", "defaultConfig": default},
            ],
        },
    })
}

/// It belongs to no add-on, so the controller leaves its configs alone.
fn old_installation() -> Value {
    let metadata = json!({"namespace": "default", "name": "unlisted"});
    json!({"apiVersion": ALPHA, "kind": INSTALLED, "metadata": metadata, "spec": {"installNamespace": "x"}})
}
