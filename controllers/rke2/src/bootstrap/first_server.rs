//! The one server that founds a cluster. A second would found another, under the same name and CAs.
//!
//! The lock decides between rivals. It is gone after initialization, though, and `clusterctl move`
//! drops the status that tells of that. So its holder also makes sure, from the API server and not
//! from a cache, that no other server has data.

use fleetwright_apply::json::{self, text};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, Resource},
    text::hex,
};
use serde_json::{Value, json};

use super::{
    controller::Awaited,
    objects::{Lock, Owner},
    pass::{Node, Pass, is_bootstrap_data, metadata, token_key, uninitialized},
    references::{Content, Kind, Target},
    render::{self, AUTHORITIES, Start},
    status::Stop,
};
use crate::{
    capi::{self, CLUSTER_NAME, Cluster, Meta, owner_reference},
    kinds::LEGACY,
    userdata::{Data, File},
};

const LOCK_KEY: &str = "lock-information";

enum Claim {
    Free,
    Ours(Meta),
    /// Its Machine has gone.
    Abandoned(Meta),
}

impl Pass<'_> {
    /// Gives the data once the lock is ours and the token is stored.
    pub(super) async fn first_server(&self, node: &Node) -> Result<Data, Stop> {
        let cluster = &*node.cluster;
        self.shared.wake_on(&self.meta.key(), Awaited::Servers(&cluster.meta.key()));
        let claim = self.claim(node).await?;
        let mut servers = Vec::new();
        self.shared.machines.for_each(&self.meta.namespace, |key, machine| {
            servers.extend(is_rival(node, key, machine).then(|| (key.clone(), machine.clone())));
        });
        if let Some((first, _)) = servers.iter().find(|(_, server)| !server.data_secret.is_empty()) {
            return Err(behind(first.name()));
        }
        // Rendering comes first, so that a config which cannot be rendered keeps nobody waiting.
        let rendered = self.render_first(node).await;
        if let (Err(Stop::Invalid(_) | Stop::Certificates(_)), Claim::Ours(lock)) = (&rendered, &claim) {
            self.release(lock).await?;
        }
        let (data, new_token) = rendered?;
        self.take(node, &claim).await?;
        self.confirm(node).await?;
        if let Some(token) = new_token {
            let owner = owner_reference(&self.shared.contract.clusters(), &cluster.meta, true);
            self.create_secret(token_key(cluster).name(), cluster, owner, &[("value", token.as_bytes())])
                .await?;
        }
        Ok(data)
    }

    /// Stops if another Machine holds the lock, even one that is being deleted: it may still be running.
    async fn claim(&self, node: &Node) -> Result<Claim, Stop> {
        let key = self.meta.beside(&Lock::name(&node.cluster.meta.name));
        self.inputs.doubt(&Resource::config_maps(), &key);
        let Some(lock) = self.read(&Resource::config_maps(), &key).await? else { return Ok(Claim::Free) };
        let information: Value = json::from_str(text(&lock["data"][LOCK_KEY])).unwrap_or_default();
        let holder = self.meta.beside(text(&information["machineName"]));
        if holder.name().is_empty() {
            let why =
                format!("ConfigMap {key} should name the first server's Machine and does not; delete it");
            return Err(Stop::Invalid(why));
        }
        if holder.name() == node.name {
            return Ok(Claim::Ours(Meta::of(&lock)));
        }
        self.shared.wake_on(&self.meta.key(), Awaited::Machine(&holder));
        let exists = self.shared.machines.get(&holder).is_some()
            || self.shared.hub.cluster.rest().get(&self.shared.contract.machines(), &holder).await?.is_some();
        if exists { Err(behind(holder.name())) } else { Ok(Claim::Abandoned(Meta::of(&lock))) }
    }

    async fn take(&self, node: &Node, claim: &Claim) -> Result<(), ApiError> {
        match claim {
            Claim::Ours(_) => return Ok(()),
            Claim::Abandoned(lock) => self.release(lock).await?,
            Claim::Free => {}
        }
        let cluster = &node.cluster;
        let owner = owner_reference(&self.shared.contract.clusters(), &cluster.meta, false);
        let lock = json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": metadata(&Lock::name(&cluster.meta.name), cluster, owner),
            "data": {LOCK_KEY: json!({"machineName": node.name}).to_string()},
        });
        self.create(&Resource::config_maps(), &lock).await
    }

    async fn release(&self, lock: &Meta) -> Result<(), ApiError> {
        self.shared.hub.cluster.rest().delete(&Resource::config_maps(), &lock.identity(), None).await
    }

    /// Asks the API server whether the cluster is still to be founded.
    async fn confirm(&self, node: &Node) -> Result<(), Stop> {
        let (rest, contract, cached) = (self.shared.hub.cluster.rest(), self.shared.contract, &node.cluster);
        let live = rest.get(&contract.clusters(), &cached.meta.key()).await?.as_ref().and_then(Cluster::read);
        if live.is_none_or(|it| it.is_initialized || it.is_paused || it.meta.uid != cached.meta.uid) {
            return Err(uninitialized(cached));
        }
        let (query, mut rivals) =
            (Query::all().labels(format!("{CLUSTER_NAME}={}", cached.meta.name)), Vec::new());
        rest.list(&contract.machines(), &self.meta.namespace, &query, |raw| {
            let (key, machine) = (raw.key(), Owner::of_machine(&raw));
            rivals.extend(machine.filter(|it| is_rival(node, &key, it)).map(|it| (key, it)));
            Ok(())
        })
        .await?;
        for (key, rival) in rivals {
            let config = rival.server.and_then(|server| server.config);
            if !rival.data_secret.is_empty() || self.has_made_data(config).await? {
                return Err(behind(key.name()));
            }
        }
        Ok(())
    }

    /// Cluster API tells a Machine of its config's Secret only some time later.
    async fn has_made_data(&self, config: Option<String>) -> Result<bool, ApiError> {
        let Some(key) = config.map(|name| self.meta.beside(&name)) else { return Ok(false) };
        self.inputs.doubt(&Resource::secrets(), &key);
        Ok(self.read(&Resource::secrets(), &key).await?.as_ref().is_some_and(is_bootstrap_data))
    }

    /// The data, and its token if that is yet to be stored.
    async fn render_first(&self, node: &Node) -> Result<(Data, Option<String>), Stop> {
        let (cluster, control_plane) = (&*node.cluster, self.control_plane(node).await?);
        if control_plane["status"]["initialization"]["controlPlaneInitialized"] == true {
            return Err(uninitialized(cluster));
        }
        let is_legacy = !control_plane["metadata"]["annotations"][LEGACY].is_null();
        let start = Start::Init(self.authorities(cluster, is_legacy).await?);
        let (token, is_new) = match self.token(cluster).await? {
            Some((_, secret)) if is_doomed(&secret, cluster) => {
                return Err(Stop::Invalid(format!(
                    "Secret {} is being deleted, or is an earlier Cluster's; a new token follows once it has gone",
                    secret.key()
                )));
            }
            Some((token, _)) => (token, false),
            None => (new_token()?, true),
        };
        let data = self.render(node, &control_plane, start, &token).await?;
        Ok((data, is_new.then_some(token)))
    }

    async fn authorities(&self, cluster: &Cluster, is_legacy: bool) -> Result<Vec<File>, Stop> {
        let mut files = Vec::new();
        for (suffix, name) in if is_legacy { &AUTHORITIES[..2] } else { &AUTHORITIES } {
            let key = self.meta.beside(&format!("{}-{suffix}", cluster.meta.name));
            let Some(secret) = self.read(&Resource::secrets(), &key).await? else {
                let why =
                    format!("Secret {key} does not exist; the RKE2ControlPlane makes it, or says why not");
                return Err(Stop::Certificates(why));
            };
            let content = Content::new(Target { kind: Kind::Secret, key }, &secret);
            files.extend(render::authority(name, &content).map_err(Stop::Certificates)?);
        }
        Ok(files)
    }
}

/// Whether `machine` is another server of the same cluster.
fn is_rival(node: &Node, key: &Key, machine: &Owner) -> bool {
    machine.server.is_some() && machine.cluster == node.owner.cluster && key.name() != node.name
}

fn behind(first: &str) -> Stop {
    Stop::ControlPlane(format!("waiting for the first server, Machine {first}, to initialize the cluster"))
}

/// Whether it is about to go, and would leave the cluster with a token that nobody knows.
fn is_doomed(secret: &Meta, cluster: &Cluster) -> bool {
    secret.deleted.is_some()
        || secret.owner(capi::GROUP, "Cluster").is_some_and(|it| it.uid != cluster.meta.uid)
}

fn new_token() -> Result<String, ApiError> {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes)
        .map_err(|_| ApiError::Invalid("the system gave no random bytes".into()))?;
    Ok(hex(bytes))
}
