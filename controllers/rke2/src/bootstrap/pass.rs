//! One pass over a config that has no data yet, or has not said so.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::{self, items, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Write},
    events::{Recorder, Subject},
    runner::{Failure, Next},
    verdict,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    controller::{Awaited, Configs},
    objects::Owner,
    references::{Content, Kind, Reach, Target},
    render::{self, Order, Start},
    status::{self, Stop},
};
use crate::{
    capi::{self, CLUSTER_NAME, Cluster, Meta, PAUSED, SECRET_TYPE, owner_reference},
    datastore,
    inputs::Inputs,
    kinds,
    userdata::Data,
};

/// Every config is made before its owner. For this long, that is not worth a write.
const OWNER_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Pass<'a> {
    pub(super) shared: &'a Configs,
    pub(super) inputs: &'a Inputs,
    pub(super) meta: Meta,
    object: &'a Value,
}

/// The node that a config is for.
pub(super) struct Node {
    /// Of its owner.
    pub(super) name: String,
    pub(super) owner: Arc<Owner>,
    pub(super) cluster: Arc<Cluster>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(shared: &'a Configs, inputs: &'a Inputs, object: &'a Value) -> Self {
        Self { shared, inputs, meta: Meta::of(object), object }
    }

    pub(super) async fn run(&self) -> Result<Next, Failure> {
        let outcome = self.provide().await;
        let age =
            Duration::try_from(Timestamp::now().duration_since(self.meta.created)).unwrap_or(OWNER_GRACE);
        match &outcome {
            Err(Stop::Unowned(_)) if age < OWNER_GRACE => return Ok(Next::After(OWNER_GRACE - age)),
            Err(Stop::Request(error)) if error.is_conflict() => return Err(Failure::Stale),
            _ => {}
        }
        let status = status::next(self.object, &outcome, verdict::now());
        if status != self.object["status"] {
            self.shared.configs.patch_status(&self.meta.key(), &self.meta.version.0, status).await?;
            if let Err(stop) = &outcome {
                self.tell(stop.is_fault(), stop.reason(), &stop.message());
            }
        }
        match outcome {
            Err(Stop::Request(error)) => Err(Failure::Transient(error.to_string())),
            Err(stop) if stop.is_fault() => Err(Failure::Terminal(stop.message())),
            _ => Ok(Next::OnChange),
        }
    }

    /// Gives the name of the Secret with its data.
    async fn provide(&self) -> Result<String, Stop> {
        if self.meta.annotations.contains_key(PAUSED) {
            return Err(Stop::Paused(format!("it has the annotation {PAUSED}")));
        }
        if let Some(name) = self.meta.labels.get(CLUSTER_NAME) {
            self.cluster(name)?;
        }
        if let Some(name) = status::data_secret(self.object) {
            return Ok(name.to_owned());
        }
        let node = self.node().await?;
        // Before any gate: after `clusterctl move` the Cluster has lost its status too.
        if !node.owner.data_secret.is_empty() {
            return Ok(node.owner.data_secret.to_string());
        }
        if !self.has_data(&node).await? {
            self.generate(&node).await?;
        }
        Ok(self.meta.name.clone())
    }

    /// That Cluster, unless it is paused.
    fn cluster(&self, name: &str) -> Result<Option<Arc<Cluster>>, Stop> {
        let key = self.meta.beside(name);
        self.shared.wake_on(&self.meta.key(), Awaited::Cluster(&key));
        match self.shared.clusters.get(&key) {
            Some(cluster) if cluster.is_paused => Err(Stop::Paused(format!("Cluster {name} is paused"))),
            cluster => Ok(cluster),
        }
    }

    async fn node(&self) -> Result<Node, Stop> {
        let reference = ["Machine", "MachinePool"].iter().find_map(|kind| self.meta.owner(capi::GROUP, kind));
        let Some(reference) = reference else {
            let why = "waiting for Cluster API to make a Machine or MachinePool its owner; \
                       one must name it in bootstrap.configRef";
            return Err(Stop::Unowned(why.to_owned()));
        };
        let (kind, name, key) = (&reference.kind, &reference.name, self.meta.beside(&reference.name));
        let owner = if kind == "Machine" {
            self.shared.wake_on(&self.meta.key(), Awaited::Machine(&key));
            self.shared.machines.get(&key)
        } else {
            let pools = Resource::namespaced(self.shared.contract.api_version(), kind, "machinepools");
            self.read(&pools, &key).await?.map(|pool| Arc::new(Owner::of_pool(&pool)))
        };
        let owner = owner.filter(|owner| *owner.uid == reference.uid);
        let owner =
            owner.ok_or_else(|| Stop::Unowned(format!("its owner, {kind} {name}, does not exist")))?;
        let cluster = self.cluster(&owner.cluster)?;
        let cluster =
            cluster.ok_or_else(|| Stop::Unowned(format!("Cluster {} does not exist", owner.cluster)))?;
        Ok(Node { name: name.clone(), owner, cluster })
    }

    /// Whether its Secret is there already, as after a crash, a move or a restore.
    async fn has_data(&self, node: &Node) -> Result<bool, Stop> {
        let key = self.meta.key();
        let Some(secret) = self.read(&Resource::secrets(), &key).await? else { return Ok(false) };
        let (meta, data) = (Meta::of(&secret), &secret["data"]);
        let refuse = |why: &str| Err(Stop::Invalid(format!("Secret {key} {why}")));
        if meta.deleted.is_some() {
            return refuse("is being deleted; new data follows once it has gone");
        }
        if meta.owners.iter().any(|owner| owner.uid == self.meta.uid) {
            return if text(&data["value"]).is_empty() {
                refuse("has no value; delete it")
            } else {
                Ok(true)
            };
        }
        // A restore from a backup drops owner references. Setting one anew may take the right to delete Secrets.
        let is_restored = meta.owners.is_empty()
            && meta.labels.get(CLUSTER_NAME) == Some(&node.cluster.meta.name)
            && is_bootstrap_data(&secret);
        if !is_restored {
            return refuse("exists and does not belong to this config; delete it, or rename the config");
        }
        Ok(true)
    }

    async fn generate(&self, node: &Node) -> Result<(), Stop> {
        let (cluster, is_server) = (&node.cluster, node.owner.server.is_some());
        let name = &cluster.meta.name;
        if node.owner.is_deleted {
            return Err(Stop::Unowned(format!("its owner {} is being deleted", node.name)));
        }
        if !cluster.has_infrastructure {
            return Err(Stop::Infrastructure(format!("waiting for the infrastructure of Cluster {name}")));
        }
        if is_server && cluster.endpoint.is_none() {
            return Err(Stop::Infrastructure(format!(
                "waiting for the controlPlaneEndpoint of Cluster {name}"
            )));
        }
        let (data, role) = match (cluster.is_initialized, is_server) {
            (false, false) => return Err(uninitialized(cluster)),
            (false, true) => (self.first_server(node).await?, "the first server"),
            (true, true) => (self.joiner(node).await?, "a joining server"),
            (true, false) => (self.joiner(node).await?, "a worker"),
        };
        let values = [("value", &data.value[..]), ("format", data.format.as_bytes())];
        self.create_secret(&self.meta.name, cluster, self.as_owner(), &values).await?;
        self.tell(false, "DataSecretCreated", &format!("made the {} data of {role}", data.format));
        let version = render::version(&node.owner.version, &self.object["spec"]);
        if !render::is_release(version) && self.object["spec"]["agentConfig"]["airGapped"] != true {
            let why = format!("version {version} names no RKE2 release; write it like {version}+rke2r1");
            self.tell(true, "NotARelease", &why);
        }
        Ok(())
    }

    async fn joiner(&self, node: &Node) -> Result<Data, Stop> {
        let control_plane = self.control_plane(node).await?;
        let Some(address) = items(&control_plane["status"]["availableServerIPs"]).first() else {
            return Err(Stop::ControlPlane(format!(
                "waiting for a server to join: RKE2ControlPlane {} has no status.availableServerIPs",
                text(&control_plane["metadata"]["name"])
            )));
        };
        let Some((token, _)) = self.token(&node.cluster).await? else {
            return Err(Stop::Invalid(format!(
                "Secret {} is missing, and the cluster accepts no other token; restore it from a backup, \
                 or put a server's /var/lib/rancher/rke2/server/token in its key \"value\"",
                token_key(&node.cluster)
            )));
        };
        self.render(node, &control_plane, Start::Join(text(address).to_owned()), &token).await
    }

    pub(super) async fn control_plane(&self, node: &Node) -> Result<Value, Stop> {
        let kind = kinds::control_planes();
        let of_cluster = node
            .cluster
            .control_plane
            .as_ref()
            .filter(|it| it.group == kind.group() && it.kind == kind.kind());
        let name = node.owner.server.as_ref().map(|it| &it.control_plane).or(of_cluster.map(|it| &it.name));
        let Some(name) = name else {
            let cluster = &node.cluster.meta.name;
            return Err(Stop::Invalid(format!(
                "the controlPlaneRef of Cluster {cluster} must name an RKE2ControlPlane"
            )));
        };
        let found = self.read(&kind, &self.meta.beside(name)).await?;
        found.ok_or_else(|| Stop::ControlPlane(format!("RKE2ControlPlane {name} does not exist")))
    }

    /// The token, and the metadata of its Secret.
    pub(super) async fn token(&self, cluster: &Cluster) -> Result<Option<(String, Meta)>, Stop> {
        let key = token_key(cluster);
        let Some(secret) = self.read(&Resource::secrets(), &key).await? else { return Ok(None) };
        let content = Content::new(Target { kind: Kind::Secret, key }, &secret);
        match content.text("value").map_err(Stop::Invalid)? {
            "" => Err(Stop::Invalid(format!("key \"value\" of {content} is empty; put the token there"))),
            token => Ok(Some((token.to_owned(), Meta::of(&secret)))),
        }
    }

    /// Reads what the specs refer to, and renders.
    pub(super) async fn render(
        &self,
        node: &Node,
        control_plane: &Value,
        start: Start,
        token: &str,
    ) -> Result<Data, Stop> {
        let (spec, control_plane, home) =
            (&self.object["spec"], &control_plane["spec"], &self.meta.namespace);
        let made_for = node.owner.server.as_ref().and_then(|server| server.has_external_datastore);
        if made_for.is_some_and(|it| it != datastore::is_external(&control_plane["serverConfig"])) {
            return Err(Stop::Invalid(format!(
                "Machine {} was made before spec.serverConfig.externalDatastoreSecret was added or removed",
                node.name
            )));
        }
        let (is_server, reach) =
            (node.owner.server.is_some(), Reach { hub: &self.shared.hub, flags: self.shared.flags, home });
        let read = |resource, key| async move { self.read(&resource, &key).await };
        let found = reach.gather(spec, control_plane, is_server, read).await?;
        let (version, cluster, found) = (render::version(&node.owner.version, spec), &*node.cluster, &found);
        render::data(&Order { is_server, start, token, version, spec, control_plane, cluster, found })
            .map_err(Stop::Invalid)
    }

    /// An object whose next change wakes this config.
    pub(super) async fn read(&self, resource: &Resource, key: &Key) -> Result<Option<Value>, ApiError> {
        let keep = |mut object: Value| {
            json::set(&mut object, &["metadata", "managedFields"], &Value::Null);
            object
        };
        self.inputs.read(resource, key, keep).await
    }

    pub(super) async fn create(&self, resource: &Resource, object: &Value) -> Result<(), ApiError> {
        let key = self.meta.beside(text(&object["metadata"]["name"]));
        self.inputs.doubt(resource, &key);
        self.shared.hub.cluster.rest().create(resource, &key, object, Write::Store).await.map(drop)
    }

    pub(super) async fn create_secret(
        &self,
        name: &str,
        cluster: &Cluster,
        owner: Value,
        values: &[(&str, &[u8])],
    ) -> Result<(), ApiError> {
        let data = Value::from_iter(values.iter().map(|(key, value)| (*key, BASE64_STANDARD.encode(value))));
        let metadata = metadata(name, cluster, owner);
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": SECRET_TYPE, "data": data});
        self.create(&Resource::secrets(), &secret).await
    }

    fn as_owner(&self) -> Value {
        owner_reference(&kinds::configs(), &self.meta, true)
    }

    fn tell(&self, is_warning: bool, reason: &str, message: &str) {
        let subject = Subject { resource: &kinds::configs(), key: &self.meta.key(), uid: &self.meta.uid };
        let record = if is_warning { Recorder::warning } else { Recorder::normal };
        record(&self.shared.hub.events, &subject, reason, message);
    }
}

/// That of an object which we make for `cluster`.
pub(super) fn metadata(name: &str, cluster: &Cluster, owner: Value) -> Value {
    json!({"name": name, "labels": {CLUSTER_NAME: cluster.meta.name}, "ownerReferences": [owner]})
}

/// Cluster API's other Secrets have the same type, but no format.
pub(super) fn is_bootstrap_data(secret: &Value) -> bool {
    secret["type"] == SECRET_TYPE
        && ["value", "format"].iter().all(|key| !text(&secret["data"][key]).is_empty())
}

pub(super) fn token_key(cluster: &Cluster) -> Key {
    cluster.meta.beside(&format!("{}-token", cluster.meta.name))
}

pub(super) fn uninitialized(cluster: &Cluster) -> Stop {
    Stop::ControlPlane(format!(
        "waiting for the control plane of Cluster {} to be initialized",
        cluster.meta.name
    ))
}
