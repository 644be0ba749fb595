//! One cluster as the hub knows it.

use fleetwright_testbed::Access;
use fleetwright_testbed::fleet::{ADDON_API, CLUSTER_API};

use super::*;

pub const INFO_API: &str = "internal.open-cluster-management.io/v1beta1";
pub const FINALIZER: &str = "managedclusterinfo.finalizers.open-cluster-management.io";
pub const KUBECONFIG_SECRET: &str = "fleetwright-kubeconfig";

pub const SYNCED: State = State("ManagedClusterInfoSynced", "True", "ManagedClusterInfoSynced");
pub const NOT_SYNCED: State =
    State("ManagedClusterInfoSynced", "False", "ReasonManagedClusterInfoSyncedFailed");
pub const ALL_LISTED: State = State("NodeListComplete", "True", "AllNodesListed");
pub const TRUNCATED: State = State("NodeListComplete", "False", "NodeListTruncated");
pub const NODES_NOT_READ: State = State("NodeListComplete", "Unknown", "NodesNotRead");
pub const NODES_OFFLINE: State = State("NodeListComplete", "Unknown", "ClusterOffline");
pub const AVAILABLE: State = State("ManagedClusterConditionAvailable", "True", "ManagedClusterAvailable");
pub const UNAVAILABLE: State = State(AVAILABLE.0, "False", "ManagedClusterKubeAPIServerUnavailable");
pub const OFFLINE: State = State(AVAILABLE.0, "Unknown", "ManagedClusterLeaseUpdateStopped");

pub struct Cluster {
    pub name: String,
    /// The ManagedCluster.
    pub managed: Live,
    pub info: Live,
    pub secret: Live,
}

impl Cluster {
    pub(super) fn named(name: String) -> Self {
        let live = |object: Value| Live::new(plane().client(), &object.in_namespace(&name));
        Self {
            managed: live(cluster_object(CLUSTER_API, "ManagedCluster", &name)),
            info: live(cluster_object(INFO_API, "ManagedClusterInfo", &name)),
            secret: live(cluster_object("v1", "Secret", KUBECONFIG_SECRET)),
            name,
        }
    }

    pub fn create_namespace(&self) {
        plane().create_namespace(&self.name).unwrap();
    }

    pub fn manifest(&self) -> Value {
        cluster_object(CLUSTER_API, "ManagedCluster", &self.name)
            .with_spec(json!({"hubAcceptsClient": false}))
    }

    pub fn register(&self) {
        create(plane(), &self.manifest());
    }

    pub fn connect(&self, access: &Access) {
        self.store_kubeconfig(access.kubeconfig_text());
    }

    pub fn store_kubeconfig(&self, text: impl AsRef<[u8]>) {
        let secret = cluster_object("v1", "Secret", KUBECONFIG_SECRET).in_namespace(&self.name);
        plane().client().apply(&secret.with(json!({"data": {"kubeconfig": base64(text)}}))).unwrap();
    }

    /// Creates the ManagedClusterAddOn of that name.
    pub fn add_on(&self, name: &str) -> Live {
        create(plane(), &cluster_object(ADDON_API, "ManagedClusterAddOn", name).in_namespace(&self.name))
    }

    /// Writes to the ManagedCluster's status, as the klusterlet would.
    #[track_caller]
    pub fn klusterlet_reports(&self, status: Value) {
        plane().client().resource(CLUSTER_API, "ManagedCluster").patch_status(&self.name, &status).unwrap();
    }

    /// Replaces the ManagedCluster's conditions, and waits until the Info has them.
    #[track_caller]
    pub fn set_conditions(&self, states: &[State]) -> Value {
        self.klusterlet_reports(json!({"conditions": conditions(states)}));
        self.info.until("has the conditions", |info| states.iter().all(|state| shows(info, *state)))
    }

    /// Stands in for upstream's agent: reads the Info as Go types, which drop unknown fields and spell out
    /// empty structs, merges `changes`, and replaces the whole status. `states` are upserted.
    #[track_caller]
    pub fn agent_reports(&self, states: &[State], changes: Value) -> Value {
        let empty_structs = json!({
            "loggingEndpoint": {"ip": ""},
            "loggingPort": {"port": 0},
            "distributionInfo": {"ocp": {
                "desired": {"version": "", "image": ""},
                "managedClusterClientConfig": {"url": ""},
            }},
        });
        let infos = plane().client().as_field_manager("agent").resource(INFO_API, "ManagedClusterInfo");
        eventually("the agent's update is accepted", || {
            let mut info = self.info.get();
            let mut all = items(&info["status"]["conditions"]).to_vec();
            for wanted in conditions(states) {
                match all.iter_mut().find(|other| other["type"] == wanted["type"]) {
                    Some(other) => *other = wanted,
                    None => all.push(wanted),
                }
            }
            let known = info["status"].with(json!({"nodeCount": null, "conditions": all}));
            info["status"] = empty_structs.with(known).with(changes.clone());
            infos.clone().within(&self.name).replace_status(&info)
        })
    }

    #[track_caller]
    pub fn until_state(&self, state: State) -> Value {
        self.info.until(&format!("shows {state:?}"), |info| shows(info, state))
    }

    /// Waits until Synced is False with one of `causes`, in any case, in its message.
    #[track_caller]
    pub fn until_failure(&self, causes: &[&str]) -> Value {
        self.info.until(&format!("fails with one of {causes:?}"), |info| {
            let message = message(info, NOT_SYNCED).to_lowercase();
            shows(info, NOT_SYNCED) && causes.iter().any(|cause| message.contains(&cause.to_lowercase()))
        })
    }

    /// Waits until the Info's status [`has`] `fields`.
    #[track_caller]
    pub fn until_status(&self, fields: Value) -> Value {
        self.info.until(&format!("has {fields}"), |info| has(&info["status"], &fields))
    }

    #[track_caller]
    pub fn until_nodes(&self, names: &[&str]) -> Value {
        self.info.until(&format!("lists {names:?}"), |info| node_names(info) == names)
    }

    /// Waits until the ManagedCluster [`has`] `fields`.
    #[track_caller]
    pub fn until_managed(&self, fields: Value) -> Value {
        self.managed.until(&format!("has {fields}"), |cluster| has(cluster, &fields))
    }

    #[track_caller]
    pub fn until_labels(&self, labels: Value) -> Value {
        self.until_managed(json!({"metadata": {"labels": labels}}))
    }

    /// About the ManagedCluster and the Info.
    pub fn events(&self) -> Vec<Value> {
        let path = format!("/api/v1/events?fieldSelector=involvedObject.name={}", self.name);
        items(&plane().client().get(&path).unwrap()["items"]).to_vec()
    }

    #[track_caller]
    pub fn until_event(&self, severity: &str, reason: &str) -> Value {
        eventually(&format!("there is a {severity} Event {reason}"), || {
            let events = self.events();
            let found = events.iter().find(|event| event["type"] == severity && event["reason"] == reason);
            found.cloned().ok_or_else(|| json!(events).to_string())
        })
    }
}

pub fn conditions(states: &[State]) -> Vec<Value> {
    let condition = |State(kind, status, reason): &State| {
        let time = "2024-01-01T00:00:00Z";
        json!({"type": kind, "status": status, "reason": reason, "message": "", "lastTransitionTime": time})
    };
    states.iter().map(condition).collect()
}

pub fn node_names(info: &Value) -> Vec<&str> {
    items(&info["status"]["nodeList"]).iter().filter_map(|node| node["name"].as_str()).collect()
}

/// An Info's status without its conditions.
pub fn values(info: &Value) -> Value {
    info["status"].with(json!({"conditions": null}))
}

/// Whether `value` has these fields, at any depth. Null stands for an absent one; lists must be equal.
pub fn has(value: &Value, fields: &Value) -> bool {
    match fields {
        Value::Object(fields) => fields.iter().all(|(key, wanted)| has(&value[key], wanted)),
        _ => value == fields,
    }
}
