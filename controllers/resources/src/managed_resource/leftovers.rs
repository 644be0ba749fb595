//! Removes the finalizer that gardener-resource-manager put on Secrets. We put none there, and
//! nobody else would ever take it off.

use fleetwright_runtime::{
    Key,
    client::{Query, RawObject, Resource, Rest},
    controller::Hub,
    runner::{Failure, Next, Queue, Reconciler},
    watch::{Cache, Source},
};
use serde::Deserialize;
use serde_json::json;

pub(super) struct Leftovers {
    rest: Rest,
    /// Only the Secrets that have the finalizer, as they should be without it.
    secrets: Cache<Metadata>,
}

#[derive(Deserialize)]
struct Secret {
    metadata: Metadata,
}

#[derive(Deserialize, PartialEq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
    #[serde(default)]
    finalizers: Vec<String>,
}

impl Leftovers {
    pub(super) fn new(hub: &Hub, finalizer: &str) -> (Self, Queue) {
        let (queue, finalizer) = (Queue::new("managed-resource-secret"), finalizer.to_owned());
        let without_finalizer = move |secret: &RawObject| {
            let mut metadata = secret.parse::<Secret>().ok()?.metadata;
            metadata.finalizers.remove(metadata.finalizers.iter().position(|found| *found == finalizer)?);
            Some(metadata)
        };
        let query = Query::all().metadata_only();
        let source = Source {
            cluster: &hub.cluster,
            resource: &Resource::secrets(),
            namespaces: &hub.namespaces,
            query,
        };
        let pending = queue.clone();
        let secrets = Cache::new(&source, without_finalizer, move |update| {
            pending.add(update.key, update.cause.into())
        });
        (Self { rest: hub.cluster.rest().clone(), secrets }, queue)
    }
}

impl Reconciler for Leftovers {
    async fn reconcile(&self, key: &Key) -> Result<Next, Failure> {
        if let Some(metadata) = self.secrets.get(key) {
            self.rest.patch(&Resource::secrets(), key, &json!({"metadata": *metadata})).await?;
        }
        Ok(Next::OnChange)
    }
}
