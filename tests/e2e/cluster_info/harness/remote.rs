//! The managed clusters: a plain API server and one with OpenShift's kinds. Tests take turns on each.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use fleetwright_testbed::{
    Access, AuditMark, AuditedRequest, ControlPlane, Front, Options, Proxy, parse_yaml,
};

use super::*;
use crate::support::open_crd;

const RBAC_API: &str = "rbac.authorization.k8s.io/v1";

struct Server {
    plane: ControlPlane,
    collector: Access,
    turn: Mutex<()>,
}

static PLAIN: LazyLock<Server> = LazyLock::new(|| Server::start(|_| ()));

static OPENSHIFT: LazyLock<Server> = LazyLock::new(|| {
    Server::start(|plane| {
        for (group, kind) in [
            ("config.openshift.io", "ClusterVersion"),
            ("config.openshift.io", "Infrastructure"),
            ("config.openshift.io", "APIServer"),
            ("operator.openshift.io", "Console"),
            ("project.openshift.io", "Project"),
        ] {
            let crd = cluster_scoped_crd(group, "v1", kind);
            let file = format!("{group}_{}s.yaml", kind.to_lowercase());
            match repository("../shared/upstream/foundation/openshift").join(file) {
                real if real.exists() => plane.install_crds(&real).unwrap(),
                _ => plane.install_crd(&crd).unwrap(),
            }
        }
        plane.install_crd(&open_crd("route.openshift.io", "Route", "routes", &["v1"])).unwrap();
        plane.create_namespace("openshift-config").unwrap();
        plane.create_namespace("openshift-console").unwrap();
    })
});

fn cluster_scoped_crd(group: &str, version: &str, kind: &str) -> Value {
    open_crd(group, kind, &format!("{}s", kind.to_lowercase()), &[version])
        .with_spec(json!({"scope": "Cluster"}))
}

fn shipped_rbac() -> Vec<Value> {
    let text = std::fs::read_to_string(repository("examples/cluster-info/collector-rbac.yaml")).unwrap();
    parse_yaml(&text).unwrap()
}

impl Server {
    fn start(prepare: impl FnOnce(&ControlPlane)) -> Self {
        let plane = ControlPlane::start(&Options::default()).unwrap();
        prepare(&plane);
        for object in shipped_rbac() {
            plane.client().apply(&object).unwrap();
        }
        let collector = plane.service_account("kube-system", "fleetwright-collector").unwrap();
        let nodes = collector.client().unwrap().resource("v1", "Node");
        eventually("the collector's role is in effect", || nodes.list());
        Self { plane, collector, turn: Mutex::default() }
    }
}

/// A test's turn on a managed cluster. At its end, what the test made there goes, and the collector must
/// have sent nothing but reads that its shipped role allows.
pub struct Remote {
    pub plane: &'static ControlPlane,
    /// What [`Self::access`] connects through.
    pub network: Proxy,
    collector: &'static Access,
    made: RefCell<Vec<Value>>,
    began: AuditMark,
    _turn: MutexGuard<'static, ()>,
}

impl Remote {
    /// Without nodes. The hub's turn comes first, so that no two tests wait for each other.
    pub fn plain(_: &Hub) -> Self {
        Self::take(&PLAIN)
    }

    /// OpenShift 4.9.1 on AWS, without nodes.
    pub fn openshift(_: &Hub) -> Self {
        let remote = Self::take(&OPENSHIFT);
        for object in [cluster_version(), infrastructure(), console_config(), root_ca()] {
            remote.add(&object);
        }
        remote
    }

    fn take(server: &'static Server) -> Self {
        let Server { plane, collector, turn } = server;
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        let network = Proxy::start(collector.server).unwrap();
        Self { plane, network, collector, made: RefCell::default(), began: plane.audit().mark(), _turn }
    }

    /// Creates the object, with its status.
    #[track_caller]
    pub fn add(&self, manifest: &Value) -> Live {
        let mut created = self.plane.client().create(manifest).unwrap();
        self.made.borrow_mut().push(manifest.clone());
        if manifest["status"].is_object() && manifest["kind"] != "Node" {
            created["status"] = manifest["status"].clone();
            self.plane.client().resource_of(manifest).replace_status(&created).unwrap();
        }
        self.live(manifest)
    }

    pub fn live(&self, manifest: &Value) -> Live {
        Live::new(self.plane.client(), manifest)
    }

    #[track_caller]
    pub fn report(&self, manifest: &Value, status: Value) {
        // Not a merge patch, which would drop the nulls that a ClusterVersion requires.
        let mut object = self.live(manifest).get();
        for (field, value) in status.as_object().unwrap() {
            object["status"][field] = value.clone();
        }
        self.plane.client().resource_of(manifest).replace_status(&object).unwrap();
    }

    /// Serves one more kind, until the end of the test.
    pub fn serve(&self, group: &str, version: &str, kind: &str) -> Live {
        self.add(&cluster_scoped_crd(group, version, kind))
    }

    /// The shipped ServiceAccount.
    pub fn access(&self) -> Access {
        self.collector.via(self.network.address())
    }

    /// A gateway that reads as the shipped ServiceAccount, and the way to it.
    pub fn front(&self) -> (Front, Access) {
        let front = Front::start(self.plane.authority(), self.collector.client().unwrap()).unwrap();
        let access = self.collector.via(front.address());
        (front, access)
    }

    /// A user with a certificate, and with the shipped rights except those to the `withheld` resources.
    pub fn user_without(&self, withheld: &[&str]) -> Access {
        static USERS: AtomicUsize = AtomicUsize::new(0);
        let name = format!("reader-{}", USERS.fetch_add(1, Ordering::Relaxed));
        let shipped = shipped_rbac();
        let bound = |role: &&Value| shipped.iter().any(|binding| binding["roleRef"]["name"] == role.name());
        let mut rules: Vec<_> =
            shipped.iter().filter(bound).flat_map(|role| items(&role["rules"])).cloned().collect();
        rules.retain_mut(|rule| {
            let Some(resources) = rule.get_mut("resources").and_then(Value::as_array_mut) else {
                return true;
            };
            resources.retain(|resource| !withheld.iter().any(|withheld| resource == withheld));
            !resources.is_empty()
        });
        let access = self.plane.user(&name, None).unwrap().via(self.network.address());
        self.bind(&access, &name, json!(rules));
        access
    }

    /// Lets a user list and watch one object, or all when `name` is empty.
    pub fn allow(&self, access: &Access, group: &str, resource: &str, name: &str) {
        let names = if name.is_empty() { json!([]) } else { json!([name]) };
        let rule = json!({"apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": ["list", "watch"]});
        self.bind(access, &format!("{}-{resource}", access.user), json!([rule]));
    }

    fn bind(&self, access: &Access, role: &str, rules: Value) {
        self.add(&cluster_object(RBAC_API, "ClusterRole", role).with(json!({"rules": rules})));
        self.add(&cluster_object(RBAC_API, "ClusterRoleBinding", role).with(json!({
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": access.user}],
        })));
    }

    /// The shipped ServiceAccount's, during this turn.
    pub fn requests(&self) -> Vec<AuditedRequest> {
        self.plane.audit().requests(&self.collector.user, self.began).unwrap()
    }

    /// Waits until the collector has asked for the version a few more times.
    #[track_caller]
    pub fn outlast_probes(&self) {
        let mark = self.plane.audit().mark();
        eventually("the cluster is probed", || {
            let requests = self.plane.audit().requests(&self.collector.user, mark).unwrap();
            requests.iter().filter(|request| request.uri.starts_with("/version")).count() >= 3
        });
    }

    #[track_caller]
    pub fn until_connections(&self, count: usize) {
        eventually(&format!("{count} connections are open"), || match self.network.open_connections() {
            open if open == count => Ok(()),
            open => Err(open),
        });
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.network.cut();
        let requests = self.requests();
        for object in self.made.borrow().iter() {
            let _ = self.plane.client().resource_of(object).delete(object.name());
            self.live(object).until_gone();
        }
        let is_wrong = |request: &&AuditedRequest| {
            request.is_refused_read() || !matches!(request.verb.as_str(), "get" | "list" | "watch")
        };
        let wrong: Vec<_> = requests.iter().filter(is_wrong).map(ToString::to_string).collect();
        assert!(wrong.is_empty() || std::thread::panicking(), "the collector sent {wrong:#?}");
    }
}
