//! A cluster's certificate authorities and its kubeconfig.

mod authority;
mod keys;
mod kubeconfig;
mod stored;
#[cfg(test)]
mod tests;

use std::{fmt::Display, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource, Write},
    controller::Hub,
};
use futures::future::try_join_all;
use rcgen::{KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use time::OffsetDateTime;

use self::{
    authority::{CLIENT_LIFETIME, Chain, Signer},
    stored::{Authority, CERTIFICATE, KEY, KUBECONFIG, Kubeconfig, Purpose},
};
use crate::{
    capi::{CLUSTER_NAME, Cluster, Meta, SECRET_TYPE, owner_reference},
    inputs::Inputs,
    kinds,
};

/// The Secrets of one control plane.
pub(crate) struct Secrets<'a> {
    pub(crate) hub: &'a Hub,
    pub(crate) inputs: &'a Inputs,
    pub(crate) cluster: &'a Cluster,
    pub(crate) control_plane: &'a Meta,
}

/// Why the Secrets are not as they should be. The text names the Secret and the fix.
pub(crate) struct Fault {
    pub(crate) message: String,
    /// Whether trying again may help. Otherwise a change to the Secret wakes the control plane.
    pub(crate) is_transient: bool,
}

impl Fault {
    fn lasting(secret: &Key, what: impl Display) -> Self {
        Self { message: format!("Secret {secret} {what}"), is_transient: false }
    }

    fn unusable(secret: &Key, flaw: &str) -> Self {
        Self::lasting(
            secret,
            format_args!("cannot be used as a CA: {flaw}; correct it, or restore it from a backup"),
        )
    }

    fn lost(secret: &Key) -> Self {
        let what =
            "is missing; restore it from a backup, since the cluster's servers would not trust a new CA";
        Self::lasting(secret, what)
    }

    fn failed(verb: &str, secret: &Key, cause: impl Display) -> Self {
        Self { message: format!("cannot {verb} Secret {secret}: {cause}"), is_transient: true }
    }
}

/// The CA that etcd's servers and clients share, in PEM.
#[derive(PartialEq)]
pub(crate) struct EtcdAuthority {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

/// What a client of etcd trusts and shows.
pub(crate) struct EtcdCredentials {
    pub(crate) roots: Vec<CertificateDer<'static>>,
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) key: PrivateKeyDer<'static>,
}

impl EtcdAuthority {
    /// Good for a year. The key is an EC key, which takes no time to make or to use.
    pub(crate) fn credentials(&self) -> Result<EtcdCredentials, &'static str> {
        let chain = Chain::read(self.certificate.as_bytes())?;
        let signer = Signer::read(&chain, self.key.as_bytes())?;
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(|_| "no key could be generated")?;
        // It is used at once, by servers whose clock may be far behind.
        let since = OffsetDateTime::now_utc() - time::Duration::DAY;
        let certificate = signer.issue("cluster-api.x-k8s.io", None, &key, since)?;
        Ok(EtcdCredentials { roots: chain.0, certificate: certificate.into(), key: key.into() })
    }
}

impl Secrets<'_> {
    /// Checks the CAs, and makes those that are missing if `may_create`. A legacy cluster has none for etcd.
    pub(crate) async fn ensure_authorities(&self, is_legacy: bool, may_create: bool) -> Result<(), Fault> {
        let all = [Purpose::Server, Purpose::Client, Purpose::Etcd, Purpose::EtcdPeer];
        let (mut missing, mut fault) = (Vec::new(), None);
        // Each is read even after a fault, so that all stay in memory and watched.
        for purpose in all.into_iter().take(if is_legacy { 2 } else { 4 }) {
            let secret = self.key(purpose.suffix());
            let found = match self.authority(purpose).await {
                Ok(Some(ca)) if may_create && ca.control_plane.is_some() && !self.is(&ca.control_plane) => {
                    let what = "belongs to another RKE2ControlPlane, and goes when that does; \
                                delete it for a new CA, or remove its owner reference to keep it";
                    Err(Fault::lasting(&secret, what))
                }
                Ok(None) if !may_create => Err(Fault::lost(&secret)),
                found => found,
            };
            match found {
                Ok(Some(_)) => {}
                Ok(None) => missing.push(purpose),
                Err(found) => fault = fault.or(Some(found)),
            }
        }
        if let Some(fault) = fault {
            return Err(fault);
        }
        try_join_all(missing.into_iter().map(|purpose| self.create_authority(purpose))).await.map(drop)
    }

    /// `None` if the cluster has no such Secret.
    pub(crate) async fn etcd_authority(&self) -> Result<Option<Arc<EtcdAuthority>>, Fault> {
        let Some(Authority { certificate, key, .. }) = self.authority(Purpose::Etcd).await? else {
            return Ok(None);
        };
        if key.is_empty() {
            let what = "has no tls.key, so no client certificate for etcd can be signed; add the CA's key";
            return Err(Fault::lasting(&self.key(Purpose::Etcd.suffix()), what));
        }
        Ok(Some(Arc::new(EtcdAuthority { certificate, key })))
    }

    /// Makes or reissues the kubeconfig for the Cluster's endpoint. Gives the time until it is due again, if it is ours.
    pub(crate) async fn ensure_kubeconfig(&self) -> Result<Option<Duration>, Fault> {
        let Some((host, port)) = &self.cluster.endpoint else { return Ok(None) };
        let (secret, server) = (self.key("-kubeconfig"), kubeconfig::server(host, *port));
        let stored = self.read(&secret, Kubeconfig::of).await?;
        if let Some(supplied) = stored.as_ref().filter(|it| !self.is(&it.control_plane)) {
            let what = "has no kubeconfig in key value; correct it, or delete it to have one issued";
            return if supplied.facts.is_some() { Ok(None) } else { Err(Fault::lasting(&secret, what)) };
        }
        let (server_ca, client_ca) =
            (self.required(Purpose::Server).await?, self.required(Purpose::Client).await?);
        let client_ca = Chain::read(client_ca.certificate.as_bytes())
            .map_err(|flaw| Fault::unusable(&self.key(Purpose::Client.suffix()), flaw))?;
        let fresh = Some((CLIENT_LIFETIME / 2_i32).unsigned_abs());
        let Some(stored) = stored else {
            self.create(&secret, json!({KUBECONFIG: self.issue(&secret, server).await?})).await?;
            return Ok(fresh);
        };

        let facts = stored.facts.ok_or("it is broken");
        let now = OffsetDateTime::now_utc();
        let labels = json!({CLUSTER_NAME: self.cluster.meta.name});
        let mut patch = json!({"metadata": {"resourceVersion": stored.version, "labels": labels}});
        let due = match facts.and_then(|it| it.judge(&server, &server_ca.digest, &client_ca, now)) {
            Ok(due) if stored.cluster.as_ref() == Some(&self.cluster.meta.name) => return Ok(Some(due)),
            Ok(due) => Some(due),
            Err(why) => {
                patch["data"] = json!({KUBECONFIG: self.issue(&secret, server).await?});
                tracing::info!("reissuing the kubeconfig in Secret {secret}: {why}");
                fresh
            }
        };
        self.inputs.doubt(&Resource::secrets(), &secret);
        let patched = self.hub.cluster.rest().patch(&Resource::secrets(), &secret, &patch).await;
        patched.map(|_| due).map_err(|error| Fault::failed("update", &secret, error))
    }

    fn key(&self, suffix: &str) -> Key {
        self.cluster.meta.beside(&format!("{}{suffix}", self.cluster.meta.name))
    }

    fn is(&self, control_plane: &Option<String>) -> bool {
        control_plane.as_ref() == Some(&self.control_plane.uid)
    }

    async fn read<T: DeserializeOwned + Serialize>(
        &self,
        secret: &Key,
        keep: impl FnOnce(&Value) -> T,
    ) -> Result<Option<T>, Fault> {
        let failed = |error: ApiError| Fault::failed("read", secret, error);
        let kept = self.inputs.read(&Resource::secrets(), secret, |it| json!(keep(&it))).await;
        kept.map_err(failed)?.map(serde_json::from_value).transpose().map_err(|error| failed(error.into()))
    }

    async fn authority(&self, purpose: Purpose) -> Result<Option<Authority>, Fault> {
        let secret = self.key(purpose.suffix());
        match self.read(&secret, |it| Authority::of(it, purpose)).await? {
            Some(Authority { flaw: Some(flaw), .. }) => Err(Fault::unusable(&secret, &flaw)),
            Some(ca) if ca.expires < OffsetDateTime::now_utc().unix_timestamp() => Err(Fault::lasting(
                &secret,
                "holds a CA that has expired; put a renewed certificate in tls.crt",
            )),
            found => Ok(found),
        }
    }

    async fn required(&self, purpose: Purpose) -> Result<Authority, Fault> {
        self.authority(purpose).await?.ok_or_else(|| Fault::lost(&self.key(purpose.suffix())))
    }

    async fn create_authority(&self, purpose: Purpose) -> Result<(), Fault> {
        let secret = self.key(purpose.suffix());
        let made = keys::with_new_key(|key| {
            let certificate = authority::self_signed(&key.pair, OffsetDateTime::now_utc())?;
            Ok(
                json!({CERTIFICATE: BASE64_STANDARD.encode(certificate), KEY: BASE64_STANDARD.encode(key.pem)}),
            )
        });
        self.create(&secret, made.await.map_err(|why| Fault::failed("create", &secret, why))?).await
    }

    /// A new kubeconfig, in base64. It reads the CAs from the server, since too little of them is in memory.
    async fn issue(&self, secret: &Key, server: String) -> Result<String, Fault> {
        let (server_ca, _) = self.fetch(Purpose::Server).await?;
        let (client_ca, key) = self.fetch(Purpose::Client).await?;
        let signer = Signer::read(&client_ca, &key)
            .map_err(|flaw| Fault::unusable(&self.key(Purpose::Client.suffix()), flaw))?;
        let cluster = self.cluster.meta.name.clone();
        let issued = keys::with_new_key(move |key| {
            kubeconfig::issue(&cluster, &server, &server_ca, &signer, &key, OffsetDateTime::now_utc())
        });
        Ok(BASE64_STANDARD.encode(issued.await.map_err(|why| Fault::failed("issue", secret, why))?))
    }

    async fn fetch(&self, purpose: Purpose) -> Result<(Chain, Vec<u8>), Fault> {
        let secret = self.key(purpose.suffix());
        let failed = |error| Fault::failed("read", &secret, error);
        let found = self.hub.cluster.rest().get(&Resource::secrets(), &secret).await.map_err(failed)?;
        let found: Value = found.ok_or_else(|| Fault::lost(&secret))?.parse().map_err(failed)?;
        let chain = Chain::read(&stored::data(&found, CERTIFICATE));
        Ok((chain.map_err(|flaw| Fault::unusable(&secret, flaw))?, stored::data(&found, KEY)))
    }

    async fn create(&self, secret: &Key, data: Value) -> Result<(), Fault> {
        let object = json!({
            "apiVersion": "v1", "kind": "Secret", "type": SECRET_TYPE, "data": data,
            "metadata": {
                "name": secret.name(),
                "labels": {CLUSTER_NAME: self.cluster.meta.name},
                "ownerReferences": [owner_reference(&kinds::control_planes(), self.control_plane, true)],
            },
        });
        self.inputs.doubt(&Resource::secrets(), secret);
        let created =
            self.hub.cluster.rest().create(&Resource::secrets(), secret, &object, Write::Store).await;
        created.map(drop).map_err(|error| Fault::failed("create", secret, error))
    }
}
