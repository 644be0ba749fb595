//! The `cluster-import` controller by itself. The tests play Cluster API, and the controllers that hold works.

mod credential;
mod detaching;
mod importing;
mod names;
mod other_hubs;
mod registration;
mod silence;

use std::sync::LazyLock;

use fleetwright_testbed::capi::{self, Contract, IMPORT};
use fleetwright_testbed::{Access, AuditMark, AuditedRequest, ControlPlane, Proxy, parse_yaml};

use super::harness::*;

const CONTROLLER: &str = "cluster-import";
const FINALIZER: &str = "fleetwright.dev/cluster-import";
pub const ON_DETACH: &str = "fleetwright.dev/on-detach";
pub const RENEW_AT: &str = "fleetwright.dev/renew-at";
pub const CLUSTER_NAME: &str = "open-cluster-management.io/cluster-name";

pub const IMPORTED: State = State("Imported", "True", "Imported");
const ACCEPTED: State = State("HubAcceptedManagedCluster", "True", "HubClusterAdminAccepted");
pub const AVAILABLE: State = State("ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable");
const UNAVAILABLE: State = State(AVAILABLE.0, "False", "ManagedClusterKubeAPIServerUnavailable");
const UNKNOWN: State = State(AVAILABLE.0, "Unknown", "ManagedClusterLeaseUpdateStopped");
const JOINED: State = State("ManagedClusterJoined", "True", "ManagedClusterJoined");

static FLEET: LazyLock<Fleet> = LazyLock::new(|| {
    start_fleet(|hub| {
        capi::install_cluster_crd(hub, Contract::V1Beta2).unwrap();
        // Only the stored version, since nothing here converts.
        let mut crd =
            manifests("crds/addon/addon.open-cluster-management.io_managedclusteraddons.yaml").remove(0);
        crd["spec"]["versions"].as_array_mut().unwrap().retain(|version| version["storage"] == true);
        hub.install_crd(&crd.with_spec(json!({"conversion": null}))).unwrap();
    })
});

fn start_fleet(prepare: impl FnOnce(&ControlPlane)) -> Fleet {
    let settings = json!({"unavailableAfter": "1s", "detachTimeout": "2s"});
    std::thread::scope(|scope| {
        scope.spawn(east);
        Fleet::start(&[CONTROLLER], json!({"controllers": {CONTROLLER: settings}}), prepare)
    })
}

fn manifests(path: &str) -> Vec<Value> {
    parse_yaml(&std::fs::read_to_string(repository(path)).unwrap()).unwrap()
}

/// A Cluster that leads to [`east`], and what its import makes.
struct Provisioned {
    name: String,
    manifest: Value,
    cluster: Live,
    /// The Cluster's own namespace.
    home: Live,
    admin_secret: Live,
    managed: Live,
    secret: Live,
    binding: Live,
    network: Proxy,
}

impl Provisioned {
    /// Available, and not labelled.
    fn new(turn: &Turn, short: &str) -> Self {
        Self::named(turn, Contract::V1Beta2, &turn.name(&format!("{short}-home")), &turn.name(short))
    }

    fn named(turn: &Turn, contract: Contract, namespace: &str, name: &str) -> Self {
        let (manifest, network) =
            (capi::cluster(contract, namespace, name), Proxy::start(east().admin().server).unwrap());
        let home = turn.create(&cluster_object("v1", "Namespace", namespace));
        capi::create_available(turn.hub.client(), &manifest, &east().admin().via(network.address())).unwrap();
        let binding = cluster_object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            &format!("fleetwright-hub-{name}"),
        );
        Self {
            name: name.to_owned(),
            cluster: turn.live(&manifest),
            home,
            admin_secret: turn.live(&capi::admin_secret(&manifest, "")),
            managed: turn.live(&managed_cluster(name)),
            secret: turn.live(&cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(name)),
            binding: Live::new(east().client(), &binding),
            network,
            manifest,
        }
    }

    #[track_caller]
    fn imported(turn: &Turn, short: &str) -> Self {
        let provisioned = Self::new(turn, short);
        provisioned.cluster.label(IMPORT, "true");
        provisioned.until_ready();
        provisioned
    }

    #[track_caller]
    fn until_ready(&self) -> Value {
        self.managed.until("is imported, available and untainted", |it| {
            shows(it, IMPORTED) && shows(it, AVAILABLE) && taints(it).is_empty()
        })
    }

    fn user(&self) -> String {
        format!("system:serviceaccount:kube-system:fleetwright-hub-{}", self.name)
    }

    /// What the hub has asked of the cluster under its own account.
    fn requests(&self, mark: AuditMark) -> Vec<AuditedRequest> {
        east().audit().requests(&self.user(), mark).unwrap()
    }

    /// Waits until the hub has looked at the cluster a few more times.
    #[track_caller]
    fn outlast_probes(&self) {
        let mark = east().audit().mark();
        eventually("the cluster is probed", || {
            self.requests(mark).iter().filter(|request| request.uri == "/apis").count() >= 3
        });
    }
}

/// Whom the kubeconfig in `secret` gets into [`east`] as.
fn bearer(secret: &Value) -> Access {
    let data: k8s_openapi::ByteString = serde_json::from_value(secret["data"]["kubeconfig"].clone()).unwrap();
    let kubeconfig = parse_yaml(str::from_utf8(&data.0).unwrap()).unwrap().remove(0);
    east().admin().with_token(kubeconfig["users"][0]["user"]["token"].as_str().unwrap())
}

fn managed_cluster(name: &str) -> Value {
    cluster_object(CLUSTER_API, "ManagedCluster", name)
}

fn lease(turn: &Turn, cluster: &str) -> Live {
    turn.live(
        &cluster_object("coordination.k8s.io/v1", "Lease", "managed-cluster-lease").in_namespace(cluster),
    )
}

fn addon(cluster: &str, name: &str) -> Value {
    cluster_object(ADDON_API, "ManagedClusterAddOn", name).in_namespace(cluster).with_spec(json!({}))
}

/// The last part of each key.
fn taints(managed: &Value) -> Vec<&str> {
    items(&managed["spec"]["taints"]).iter().filter_map(|it| it["key"].as_str()?.rsplit('/').next()).collect()
}

/// Sets one condition, as another controller would.
#[track_caller]
fn report(turn: &Turn, live: &Live, State(kind, status, reason): State) {
    eventually("the condition is written", || {
        let mut object = live.get();
        let mut conditions = items(&object["status"]["conditions"]).to_vec();
        conditions.retain(|condition| condition["type"] != kind);
        conditions.push(json!({
            "type": kind, "status": status, "reason": reason, "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }));
        object["status"]["conditions"] = conditions.into();
        turn.hub.client().resource_of(&object).replace_status(&object)
    });
}

/// The message of an Event of any type about the object with that UID, which may be gone.
fn event(turn: &Turn, uid: &str, reason: &str) -> Option<String> {
    let path = format!("/api/v1/events?fieldSelector=reason={reason},involvedObject.uid={uid}");
    turn.hub.client().get(&path).unwrap()["items"][0]["message"].as_str().map(str::to_owned)
}

#[track_caller]
fn until_event(turn: &Turn, uid: &str, reason: &str) -> String {
    eventually(&format!("there is an Event {reason}"), || event(turn, uid, reason))
}

/// Waits until the controller has reacted to all that has happened.
#[track_caller]
fn settle(turn: &Turn) {
    turn.settle_behind(|round| {
        // Passes through the watches of namespaces, Clusters and ManagedClusters.
        let name = turn.name(&format!("sentinel-{round}"));
        let home = turn.create(&cluster_object("v1", "Namespace", &name).labelled(IMPORT, "unclear"));
        let cluster = turn.create(&capi::cluster(Contract::V1Beta2, home.get().name(), &name));
        let managed = turn.create(&managed_cluster(&name).with_spec(json!({})));
        cluster.until_warning("InvalidImportLabel");
        managed.until("is tainted", |it| !taints(it).is_empty());
        cluster.delete();
        managed.delete();
    });
}
