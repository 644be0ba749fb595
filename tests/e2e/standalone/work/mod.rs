//! The `work` controller: ManifestWorks, applied from the hub.

mod clusters;
mod delivering;
mod feedback;
mod removal;
mod strategies;

use std::sync::LazyLock;

use fleetwright_testbed::{Access, AuditMark, AuditedRequest, ControlPlane};

pub use super::harness::*;

const FINALIZER: &str = "fleetwright.dev/work";
const INVENTORY: &str = "fleetwright.dev/inventory";
const OWNER: &str = "fleetwright.dev/cluster";

pub const APPLIED: State = State("Applied", "True", "AppliedManifestWorkComplete");
const NOT_APPLIED: State = State("Applied", "False", "AppliedManifestWorkFailed");
const AVAILABLE: State = State("Available", "True", "ResourcesAvailable");
const NOT_AVAILABLE: State = State("Available", "False", "ResourcesNotAvailable");
const DELETING: State = State("Deleting", "True", "WorkDeleting");

static FLEET: LazyLock<Fleet> = LazyLock::new(|| Fleet::start(&["work"], json!({}), |_| ()));

/// A joined cluster, with a namespace and a user of this test's own on it.
struct Scene<'a> {
    joined: Joined,
    cluster: &'a ControlPlane,
    /// Named like the ManagedCluster.
    namespace: String,
    user: Access,
    turn: Turn,
}

impl<'a> Scene<'a> {
    fn start() -> Self {
        Self::on(east(), FLEET.shared())
    }

    /// For a test that restarts the manager, or needs it to fall quiet.
    fn alone() -> Self {
        Self::on(east(), FLEET.alone())
    }

    fn on(cluster: &'a ControlPlane, turn: Turn) -> Self {
        let joined = turn.join("cluster", cluster);
        let namespace = joined.name.clone();
        cluster.create_namespace(&namespace).unwrap();
        let user = cluster.user(&namespace, Some("system:masters")).unwrap();
        let scene = Self { joined, cluster, namespace, user, turn };
        scene.connect_as(&scene.user);
        scene
    }

    fn connect_as(&self, user: &Access) {
        let kubeconfig = user.via(self.joined.network.address()).kubeconfig_text();
        self.joined.secret.edit(json!({"stringData": {"kubeconfig": kubeconfig}}));
    }

    fn object(&self, api_version: &str, kind: &str, name: &str) -> Value {
        cluster_object(api_version, kind, name).in_namespace(&self.namespace)
    }

    fn config_map(&self, name: &str) -> Value {
        self.object("v1", "ConfigMap", name).holding("original")
    }

    fn deployment(&self, name: &str) -> Value {
        let pod = json!({"containers": [{"name": "main", "image": "app:1"}]});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
        let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template});
        self.object("apps/v1", "Deployment", name).with_spec(spec)
    }

    /// On the managed cluster.
    fn live(&self, manifest: &Value) -> Live {
        Live::new(&self.cluster.client().as_field_manager("rival"), manifest)
    }

    #[track_caller]
    fn create(&self, manifest: &Value) -> Live {
        self.cluster.client().as_field_manager("rival").create(manifest).unwrap();
        self.live(manifest)
    }

    fn work_of(&self, name: &str, manifests: &[&Value]) -> Value {
        self.object(WORK_API, "ManifestWork", name).with(listing(manifests))
    }

    /// `options` are the other fields of its spec.
    #[track_caller]
    fn work(&self, name: &str, manifests: &[&Value], options: Value) -> Live {
        self.turn.create(&self.work_of(name, manifests).with_spec(options))
    }

    #[track_caller]
    fn deliver(&self, name: &str, manifests: &[&Value], options: Value) -> Live {
        let work = self.work(name, manifests, options);
        work.until_current(APPLIED);
        work
    }

    fn cluster_requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        self.cluster.audit().requests(&self.user.user, mark).unwrap()
    }

    fn cluster_writes(&self, mark: AuditMark) -> Vec<String> {
        let writes = self.cluster_requests(mark).into_iter().filter(AuditedRequest::is_write);
        writes.map(|request| request.to_string()).filter(|request| !request.contains("sentinel")).collect()
    }

    /// Waits until a change on the hub, and then one on the cluster, have gone through the manager.
    #[track_caller]
    fn round_trip(&self, round: &str) {
        let sentinel = self.config_map("sentinel").holding(round);
        let work = self.work_of("sentinel", &[&sentinel]);
        self.turn.hub.client().apply(&work).unwrap();
        self.turn.live(&work).until_current(APPLIED);
        self.live(&sentinel).set_value("edited");
        self.live(&sentinel).until_value(round);
    }

    #[track_caller]
    fn settle(&self) {
        let sentinel = self.config_map("sentinel");
        self.turn.settle_behind(|round| {
            let work = self.work_of("sentinel", &[&sentinel.holding(round)]);
            self.turn.hub.client().apply(&work).unwrap();
            self.turn.live(&work).until_current(APPLIED);
        });
    }
}

/// Works that fail, or lose their cluster, would keep the manager busy through later tests.
impl Drop for Scene<'_> {
    fn drop(&mut self) {
        let _ = self.turn.hub.client().resource(CLUSTER_API, "ManagedCluster").delete(&self.joined.name);
    }
}

trait Work {
    /// Waits until it shows `state` for its present generation.
    fn until_current(&self, state: State) -> Value;

    /// Replaces its manifests.
    fn list(&self, manifests: &[&Value]);
}

impl Work for Live {
    #[track_caller]
    fn until_current(&self, state: State) -> Value {
        self.until(&format!("shows {state:?} for its generation"), |work| {
            shows(work, state)
                && condition(work, state)["observedGeneration"] == work["metadata"]["generation"]
        })
    }

    #[track_caller]
    fn list(&self, manifests: &[&Value]) {
        self.edit(listing(manifests));
    }
}

pub fn listing(manifests: &[&Value]) -> Value {
    json!({"spec": {"workload": {"manifests": manifests}}})
}

fn identifier(manifest: &Value) -> Value {
    let group = manifest["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
    let resource = format!("{}s", manifest["kind"].as_str().unwrap().to_lowercase());
    let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or("");
    json!({"group": group, "resource": resource, "namespace": namespace, "name": manifest.name()})
}

/// Options with one config for each manifest.
pub fn configs(configs: &[(&Value, Value)]) -> Value {
    let config = |(manifest, config): &(&Value, Value)| {
        config.with(json!({"resourceIdentifier": identifier(manifest)}))
    };
    json!({"manifestConfigs": configs.iter().map(config).collect::<Vec<_>>()})
}

fn strategy(kind: &str) -> Value {
    json!({"updateStrategy": {"type": kind}})
}

fn on_server(options: Value) -> Value {
    json!({"updateStrategy": {"type": "ServerSideApply", "serverSideApply": options}})
}

pub fn asking_for(name: &str, path: &str) -> Value {
    json!({"feedbackRules": [{"type": "JSONPaths", "jsonPaths": [{"name": name, "path": path}]}]})
}

/// What the status says about one manifest, shaped so that [`shows`] reads its conditions.
fn entry(work: &Value, ordinal: usize) -> Value {
    json!({"status": work["status"]["resourceStatus"]["manifests"][ordinal]})
}

/// The reported value of that name, or null.
fn feedback(work: &Value, ordinal: usize, name: &str) -> Value {
    let entry = entry(work, ordinal);
    let found =
        items(&entry["status"]["statusFeedback"]["values"]).iter().find(|value| value["name"] == name);
    found.map_or(Value::Null, |value| value["fieldValue"].clone())
}
