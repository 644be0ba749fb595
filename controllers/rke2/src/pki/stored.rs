//! What stays in memory of each Secret. Keys are checked as they are read, and only etcd's is kept.

use base64::{Engine, prelude::BASE64_STANDARD};
use fleetwright_apply::json::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    authority::{Chain, Signer},
    kubeconfig::Facts,
};
use crate::capi::{CLUSTER_NAME, Meta};

pub(super) const CERTIFICATE: &str = "tls.crt";
pub(super) const KEY: &str = "tls.key";
pub(super) const KUBECONFIG: &str = "value";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Server,
    Client,
    Etcd,
    EtcdPeer,
}

impl Purpose {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Server => "-ca",
            Self::Client => "-cca",
            Self::Etcd => "-etcd",
            Self::EtcdPeer => "-peer-etcd",
        }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Authority {
    /// Why it cannot be used.
    pub(super) flaw: Option<String>,
    /// The UID of the RKE2ControlPlane that controls the Secret.
    pub(super) control_plane: Option<String>,
    pub(super) digest: String,
    pub(super) expires: i64,
    /// Only of the client CA and of etcd's.
    pub(super) certificate: String,
    /// Only of etcd's.
    pub(super) key: String,
}

impl Authority {
    pub(super) fn of(secret: &Value, purpose: Purpose) -> Self {
        let (certificate, key) = (data(secret, CERTIFICATE), data(secret, KEY));
        let has_key = !key.trim_ascii().is_empty();
        let chain = Chain::read(&certificate)
            .and_then(|chain| if has_key { Signer::read(&chain, &key).map(|_| chain) } else { Ok(chain) });
        let kept = |pem: &[u8], is_needed: bool| {
            if is_needed { String::from_utf8_lossy(pem).into_owned() } else { String::new() }
        };
        let control_plane = controller(&Meta::of(secret));
        match chain {
            Err(flaw) => Self { flaw: Some(flaw.to_owned()), control_plane, ..Self::default() },
            Ok(chain) => Self {
                flaw: None,
                control_plane,
                digest: chain.digest(),
                expires: chain.expires(),
                certificate: kept(&certificate, matches!(purpose, Purpose::Client | Purpose::Etcd)),
                key: kept(&key, has_key && purpose == Purpose::Etcd),
            },
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct Kubeconfig {
    pub(super) version: String,
    /// The UID of the RKE2ControlPlane that controls the Secret.
    pub(super) control_plane: Option<String>,
    /// Its label for the Cluster.
    pub(super) cluster: Option<String>,
    pub(super) facts: Option<Facts>,
}

impl Kubeconfig {
    pub(super) fn of(secret: &Value) -> Self {
        let mut meta = Meta::of(secret);
        Self {
            control_plane: controller(&meta),
            cluster: meta.labels.remove(CLUSTER_NAME),
            version: meta.version.0,
            facts: Facts::of(&data(secret, KUBECONFIG)),
        }
    }
}

fn controller(meta: &Meta) -> Option<String> {
    meta.controller().filter(|owner| owner.kind == "RKE2ControlPlane").map(|owner| owner.uid.clone())
}

pub(super) fn data(secret: &Value, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap_or_default()
}
