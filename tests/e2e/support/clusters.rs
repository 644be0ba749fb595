//! The control planes that all tests share. Each starts when it is first asked for.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use fleetwright_testbed::{Access, ControlPlane, Options, eventually};
use serde_json::{Value, json};

use super::{Manifest, cluster_object};

pub const BINARY: &str = env!("CARGO_BIN_EXE_fleetwright");
pub const RESOURCES_API: &str = "resources.gardener.cloud/v1alpha1";
pub const MANAGED_RESOURCE_CRD: &str = "managedresources.resources.gardener.cloud";

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A cluster with the ManagedResource CRD. Tests keep to namespaces and cluster-scoped names of their own.
pub fn hub() -> &'static ControlPlane {
    static HUB: LazyLock<ControlPlane> = LazyLock::new(|| {
        let hub = start(&[]);
        hub.install_crds(&repository("crds/resources")).unwrap();
        hub
    });
    &HUB
}

fn start(more: &[&str]) -> ControlPlane {
    let controllers = ["garbagecollector", "namespace", "clusterrole-aggregation", "pvc-protection"];
    ControlPlane::start(&Options::with_controllers(&[&controllers, more].concat())).unwrap()
}

/// A name that no other test uses.
pub fn unique_name() -> String {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    format!("test-{:03}", TAKEN.fetch_add(1, Ordering::Relaxed))
}

/// Creates a namespace with a [`unique_name`].
pub fn fresh_namespace(cluster: &ControlPlane) -> String {
    let name = unique_name();
    cluster.create_namespace(&name).unwrap();
    name
}

/// A second cluster, without our CRDs. Only the holder of [`bare_cluster`] may install any. Unlike the
/// hub, it issues static tokens.
pub fn second_cluster() -> &'static ControlPlane {
    static SECOND: LazyLock<ControlPlane> = LazyLock::new(|| start(&["serviceaccount-token"]));
    &SECOND
}

/// The [`second_cluster`], for one test at a time that installs, changes or deletes our CRDs.
pub struct BareCluster {
    _turn: MutexGuard<'static, ()>,
}

/// Waits for its turn, then removes the ManagedResource CRD that the previous holder left.
pub fn bare_cluster() -> BareCluster {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let client = second_cluster().client();
    let crds = client.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    eventually("the ManagedResource CRD is gone", || {
        let _ = crds.delete(MANAGED_RESOURCE_CRD);
        for left in client.resource(RESOURCES_API, "ManagedResource").list().unwrap_or_default() {
            let name = left["metadata"]["name"].as_str().unwrap();
            let _ = client.resource_of(&left).patch(name, &json!({"metadata": {"finalizers": null}}));
        }
        crds.find(MANAGED_RESOURCE_CRD).unwrap().is_none()
    });
    BareCluster { _turn: turn }
}

impl BareCluster {
    pub fn get(&self) -> &'static ControlPlane {
        second_cluster()
    }
}

/// A user who may do `rules` anywhere, and nothing else.
pub fn user_with(cluster: &ControlPlane, name: &str, rules: Value) -> Access {
    let (rbac, first) = ("rbac.authorization.k8s.io", &rules[0]);
    let role = cluster_object(&format!("{rbac}/v1"), "ClusterRole", name).with(json!({"rules": rules}));
    let binding = cluster_object(&format!("{rbac}/v1"), "ClusterRoleBinding", name).with(json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": rbac, "kind": "User", "name": name}],
    }));
    for object in [role, binding] {
        cluster.client().apply(&object).unwrap();
    }
    let attributes = json!({
        "group": first["apiGroups"][0], "resource": first["resources"][0], "name": first["resourceNames"][0],
        "verb": first["verbs"][0],
    });
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": name, "resourceAttributes": attributes},
    });
    eventually("the authorizer has caught up", || {
        cluster.client().create(&review).unwrap()["status"]["allowed"] == true
    });
    cluster.user(name, None).unwrap()
}
