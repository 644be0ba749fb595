//! The four CAs of an RKE2 cluster.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api::CLUSTER_LABEL;
use crate::pki::Authority;

#[derive(Clone)]
pub struct Authorities {
    /// Signs the API server's certificate.
    pub server: Authority,
    /// Signs those of its users.
    pub client: Authority,
    /// Signs those of etcd's servers and clients.
    pub etcd: Authority,
    pub peer: Authority,
}

impl Authorities {
    /// With EC keys, which cost next to nothing.
    pub fn new() -> Result<Self> {
        let new = Authority::new;
        Ok(Self { server: new()?, client: new()?, etcd: new()?, peer: new()? })
    }

    /// As a user supplies them.
    pub fn secrets(&self, namespace: &str, cluster: &str) -> Vec<Value> {
        let secret = |(suffix, authority): (&str, &Authority)| {
            let [certificate, key] =
                [authority.pem(), authority.key_pem()].map(|pem| BASE64_STANDARD.encode(pem));
            json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {
                    "namespace": namespace,
                    "name": format!("{cluster}-{suffix}"),
                    "labels": {CLUSTER_LABEL: cluster},
                },
                "type": "cluster.x-k8s.io/secret",
                "data": {"tls.crt": certificate, "tls.key": key},
            })
        };
        [("ca", &self.server), ("cca", &self.client), ("etcd", &self.etcd), ("peer-etcd", &self.peer)]
            .map(secret)
            .into()
    }
}
