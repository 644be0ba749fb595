//! Reaches a cluster by a kubeconfig on the hub.

use std::collections::HashMap;

use fleetwright_runtime::{
    Key,
    client::{ApiError, Resource},
    controller::Hub,
    remote::Visit,
};
use k8s_openapi::ByteString;
use serde::Deserialize;

/// Why a request to a cluster came to nothing.
pub(super) enum Setback {
    /// The hub has failed, which is no reason to give the cluster up.
    Hub(String),
    Passing(String),
    Lasting(String),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::NotLeader => Self::Hub(error.to_string()),
            _ if is_rejection(&error) => Self::Lasting(error.to_string()),
            _ => Self::Passing(error.to_string()),
        }
    }
}

impl From<Setback> for String {
    fn from(setback: Setback) -> Self {
        let (Setback::Hub(why) | Setback::Passing(why) | Setback::Lasting(why)) = setback;
        why
    }
}

pub(super) fn is_rejection(error: &ApiError) -> bool {
    matches!(error.code(), Some(401 | 403))
}

pub(super) async fn visit(hub: &Hub, secret: &Key, key: &str) -> Result<Visit, Setback> {
    #[derive(Deserialize)]
    struct Secret {
        #[serde(default)]
        data: HashMap<String, ByteString>,
    }
    let unreadable = |error: ApiError| {
        let why = format!("cannot read Secret {secret}: {error}");
        let is_lasting =
            matches!(error, ApiError::Invalid(_)) || !hub.namespaces.contains(secret.namespace());
        if is_lasting { Setback::Lasting(why) } else { Setback::Hub(why) }
    };
    let missing =
        || Setback::Lasting(format!("Secret {secret} does not exist; the control plane's provider makes it"));
    let read = hub.cluster.rest().get(&Resource::secrets(), secret).await;
    let read = read.and_then(|raw| raw.map(|raw| raw.parse::<Secret>()).transpose());
    let kubeconfig = read.map_err(unreadable)?.ok_or_else(missing)?.data.remove(key).unwrap_or_default().0;
    let visit = hub.visit(&kubeconfig).await;
    visit.map_err(|why| Setback::Lasting(format!("key {key} of Secret {secret} cannot be used: {why}")))
}
