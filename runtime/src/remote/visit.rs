//! A connection for a few requests, which nothing probes or keeps open.

use std::sync::Arc;

use serde_json::{Value, json};

use super::credentials;
use crate::{client::Rest, cluster::Cluster, controller::Hub};

/// One remote cluster, as one user.
pub struct Visit {
    cluster: Cluster,
    /// The kubeconfig's entry for the cluster.
    place: Value,
}

impl Hub {
    /// Takes a kubeconfig that is data, and sends nothing yet. The caller sets the deadlines. The error says
    /// what is wrong with it, and quotes no credential.
    pub async fn visit(&self, kubeconfig: &[u8]) -> Result<Visit, String> {
        let place = credentials::parse(kubeconfig)?.clusters.pop().and_then(|named| named.cluster);
        let config = Arc::new(Box::pin(credentials::read(kubeconfig)).await?);
        let cluster = Cluster::connect_remote(&config, self.fence.clone()).map_err(|it| it.to_string())?;
        Ok(Visit { cluster, place: json!(place) })
    }
}

impl Visit {
    /// Its writes fail unless this replica leads.
    pub fn rest(&self) -> &Rest {
        self.cluster.rest()
    }

    /// The server's URL.
    pub fn server(&self) -> &str {
        self.place["server"].as_str().unwrap_or("")
    }

    /// Whether both go to the same server, by the same way and with the same trust.
    pub fn goes_like(&self, other: &Self) -> bool {
        self.place == other.place
    }

    /// A kubeconfig that goes the same way, as the bearer of `token`.
    pub fn kubeconfig_for(&self, token: &str) -> String {
        let name = crate::FIELD_MANAGER;
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": self.place}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        });
        format!("{kubeconfig:#}\n")
    }
}
