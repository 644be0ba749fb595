//! A hub with our CRDs and no manager, so also no conversion webhook. Tests put objects straight into its etcd.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use fleetwright_testbed::{ControlPlane, Options, parse_yaml};

use super::*;
use crate::support::{RESOURCES_API, unique_name};

pub const PROVIDER_CRD: &str = "crds/turtles-capi/turtles-capi.cattle.io_capiproviders.yaml";

/// An API version and a kind.
#[derive(Clone, Copy)]
pub struct Kind(&'static str, &'static str);

const DEPLOYMENT: Kind = Kind("apps/v1", "Deployment");
const LEASE: Kind = Kind("coordination.k8s.io/v1", "Lease");
const PROVIDER: Kind = Kind("turtles-capi.cattle.io/v1alpha1", "CAPIProvider");
const CONTROL_PLANE: Kind = Kind("controlplane.cluster.x-k8s.io/v1beta2", "RKE2ControlPlane");
const CLUSTER: Kind = Kind(CLUSTER_API, "ManagedCluster");
const INFO: Kind = Kind("internal.open-cluster-management.io/v1beta1", "ManagedClusterInfo");
const ADDON: Kind = Kind(ADDON_API, "ClusterManagementAddOn");
const INSTALL: Kind = Kind(ADDON_API, "ManagedClusterAddOn");
const PLACEMENT: Kind = Kind(PLACEMENT_API, "Placement");
const WORK: Kind = Kind(WORK_API, "ManifestWork");
const BUNDLE: Kind = Kind(RESOURCES_API, "ManagedResource");
pub const KINDS: [Kind; 11] =
    [DEPLOYMENT, LEASE, PROVIDER, CONTROL_PLANE, CLUSTER, INFO, ADDON, INSTALL, PLACEMENT, WORK, BUNDLE];

static HUB: LazyLock<ControlPlane> = LazyLock::new(|| {
    let hub = ControlPlane::start(&Options::default()).unwrap();
    for family in ["addon", "cluster", "controlplane", "internal", "resources", "work"] {
        hub.install_crds(&repository(&format!("crds/{family}"))).unwrap();
    }
    hub
});

/// The whole hub, for one test.
pub struct Stage {
    pub hub: &'static ControlPlane,
    /// Has the role in examples/status/.
    pub viewer: Access,
    _turn: MutexGuard<'static, ()>,
}

impl Stage {
    /// With a leader and nothing else.
    pub fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        HUB.install_crds(&repository(PROVIDER_CRD)).unwrap();
        KINDS.iter().for_each(|Kind(api, kind)| HUB.uproot(&folder(api, kind)).unwrap());
        let stage = Self { hub: &HUB, viewer: viewer_without(""), _turn };
        stage.put(&[manager(), lease(3600)]);
        stage
    }

    /// Creates or replaces them.
    pub fn put(&self, objects: &[Value]) {
        let entry = |object: &Value| {
            let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let key =
                [&folder(text("/apiVersion"), text("/kind")), text("/metadata/namespace"), object.name()];
            (key.join("/").replace("//", "/"), object.clone())
        };
        self.hub.plant_all(&Vec::from_iter(objects.iter().map(entry))).unwrap();
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        finish(&mut status(&self.viewer, arguments))
    }
}

/// Where etcd keeps a kind.
fn folder(api_version: &str, kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    match api_version.split_once('/') {
        Some((group, _)) if !["Deployment", "Lease"].contains(&kind) => format!("{group}/{plural}"),
        _ => plural,
    }
}

/// A new user who has the example's role, less one resource.
pub fn viewer_without(resource: &str) -> Access {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let (name, example) = (unique_name(), std::fs::read_to_string(repository("examples/status/viewer.yaml")));
    let mut role = parse_yaml(&example.unwrap()).unwrap()[0].with(json!({"metadata": {"name": name}}));
    role["rules"]
        .as_array_mut()
        .unwrap()
        .retain(|rule| !items(&rule["resources"]).contains(&resource.into()));
    HUB.client().create(&role).unwrap();
    let binding = cluster_object(&format!("{RBAC}/v1"), "ClusterRoleBinding", &name).with(json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": name}],
    }));
    HUB.client().create(&binding).unwrap();
    let viewer = HUB.user(&name, None).unwrap();
    let deployments = viewer.client().unwrap().resource(DEPLOYMENT.0, DEPLOYMENT.1);
    eventually("the role is in effect", || deployments.list());
    viewer
}

/// `key` is `namespace/name`, or a name.
fn object(Kind(api_version, kind): Kind, key: &str, spec: Value, status: Value) -> Value {
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    let metadata = json!({"namespace": namespace, "name": name, "uid": key, "generation": 1});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn says(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message})
}

fn is(kind: &str) -> Value {
    says(kind, "True", kind, "")
}

fn manager() -> Value {
    let spec = json!({"replicas": 2, "template": {"spec": {"containers": [{"args": ["run"]}]}}});
    object(DEPLOYMENT, "fleetwright-system/fleetwright", spec, json!({"readyReplicas": 2}))
        .labelled("app.kubernetes.io/name", "fleetwright")
        .labelled("app.kubernetes.io/version", "0.1.0")
}

/// Renewed just now.
pub fn lease(seconds: u32) -> Value {
    let spec = json!({
        "holderIdentity": "fleetwright-7d9c5-x2k8q_5f1c",
        "renewTime": format!("{:.6}", jiff::Timestamp::now()),
        "leaseDurationSeconds": seconds,
    });
    object(LEASE, "fleetwright-system/fleetwright", spec, json!({}))
}

pub fn provider(key: &str, kind: &str, version: &str) -> Value {
    object(
        PROVIDER,
        key,
        json!({"type": kind}),
        json!({"installedVersion": version, "conditions": [is("Ready")]}),
    )
}

fn control_plane(key: &str, up_to_date: u32, activity: Value) -> Value {
    let status = json!({
        "version": "v1.33.5+rke2r1",
        "readyReplicas": 3,
        "upToDateReplicas": up_to_date,
        "conditions": [is("Available"), activity],
    });
    object(CONTROL_PLANE, key, json!({"replicas": 3}), status)
}

pub fn cluster(name: &str, is_available: bool) -> Value {
    const AVAILABLE: &str = "ManagedClusterConditionAvailable";
    let down = says(AVAILABLE, "False", "ManagedClusterKubeAPIServerUnavailable", "connection refused");
    let conditions = [if is_available { is(AVAILABLE) } else { down }];
    let status = json!({"version": {"kubernetes": "v1.33.5"}, "conditions": conditions});
    object(CLUSTER, name, json!({"hubAcceptsClient": true}), status)
}

/// `progress` is the reason of its condition Progressing.
pub fn install(cluster: &str, addon: &str, progress: &str) -> Value {
    let status = if ["Completed", "Failed"].contains(&progress) { "False" } else { "True" };
    let conditions = [says("Progressing", status, progress, ""), is("Available")];
    object(INSTALL, &format!("{cluster}/{addon}"), json!({}), json!({"conditions": conditions}))
}

fn addon(name: &str, progress: Value) -> Value {
    let placement = json!({"namespace": "default", "name": "everywhere"});
    let spec = json!({"installStrategy": {"type": "Placements", "placements": [placement]}});
    object(
        ADDON,
        name,
        spec,
        json!({"installProgressions": [placement.with(json!({"conditions": [progress]}))]}),
    )
}

/// Of two objects. With a `complaint`, they are not applied.
pub fn bundle(key: &str, complaint: Option<&str>) -> Value {
    let failed = |message| says("ResourcesApplied", "False", "ApplyFailed", message);
    let conditions = [complaint.map_or(is("ResourcesApplied"), failed)];
    let resources =
        ["Service", "ConfigMap"].map(|kind| json!({"apiVersion": "v1", "kind": kind, "name": "web"}));
    object(BUNDLE, key, json!({"secretRefs": []}), json!({"conditions": conditions, "resources": resources}))
}

/// The hub that docs/status.md shows.
pub fn small_fleet() -> Vec<Value> {
    let counted = "selected clusters 4. configured addons 3/4 progressing..., 0 failed 0 timeout.";
    let rolling = says("RollingOut", "True", "RollingOut", "2 of 3 Machines are outdated");
    let selected = json!({"numberOfSelectedClusters": 4, "conditions": [is("PlacementSatisfied")]});
    let mut objects = vec![
        provider("capi-system/cluster-api", "core", "v1.11.2"),
        provider("capa-system/aws", "infrastructure", "v2.9.1"),
        control_plane("fleet/lima", 1, rolling),
        control_plane("fleet/oslo", 3, is("Initialized")),
        addon("greeter", says("Progressing", "True", "Progressing", counted)),
        addon("logging", says("Progressing", "False", "Completed", "")),
        object(PLACEMENT, "default/everywhere", json!({}), selected),
        object(WORK, "oslo/addon-greeter-deploy-0", json!({}), json!({"conditions": [is("Applied")]})),
        bundle("default/hello", None),
        bundle("shop/web", Some("Service shop/web: spec.ports[0].port: Invalid value: 0")),
    ];
    for (name, nodes, progress) in [
        ("lima", 6, "Completed"),
        ("oslo", 12, "Completed"),
        ("paris", 9, "Progressing"),
        ("quito", 3, "WaitingForCanary"),
    ] {
        objects.extend([
            cluster(name, name != "quito"),
            object(INFO, &format!("{name}/{name}"), json!({}), json!({"nodeCount": nodes})),
            install(name, "greeter", progress),
            install(name, "logging", "Completed"),
        ]);
    }
    objects
}
