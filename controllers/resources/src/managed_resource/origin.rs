//! The origin annotation, which says whose an object is: `[<cluster id>:]<namespace>/<name>`.

use std::{collections::BTreeMap, time::Duration};

use fleetwright_runtime::{
    Key,
    client::{Resource, Rest},
    controller::Context,
};
use serde::Deserialize;

const IDENTITY: &str = "cluster-identity";
const RETRY: Duration = Duration::from_secs(2);

/// Writes and reads origins for one hub.
#[derive(Clone)]
pub(super) struct Origins {
    /// Empty, or the cluster ID and a colon.
    prefix: String,
}

/// What an origin annotation names.
#[derive(Debug, Eq, PartialEq)]
pub(super) enum Origin {
    Here(Key),
    /// A bundle on a hub with another cluster ID, which we cannot see.
    Elsewhere,
    Nobody,
}

impl Origins {
    pub(super) fn new(cluster_id: &str) -> Self {
        Self { prefix: if cluster_id.is_empty() { String::new() } else { format!("{cluster_id}:") } }
    }

    /// Waits until the ID can be read: a wrong one would disown every object.
    pub(super) async fn resolve(setting: &str, context: &Context) -> Self {
        if setting != "<cluster>" && setting != "<default>" {
            return Self::new(setting);
        }
        loop {
            let problem = match read_identity(context.hub.cluster.rest()).await {
                Ok(Some(id)) => return Self::new(&id),
                Ok(None) if setting == "<default>" => return Self::new(""),
                Ok(None) => "create it, or set --managed-resource-cluster-id to the ID itself".to_owned(),
                Err(error) => error.to_string(),
            };
            context.waiting_for(format!("key {IDENTITY} of ConfigMap kube-system/{IDENTITY}: {problem}"));
            tokio::time::sleep(RETRY).await;
        }
    }

    pub(super) fn of(&self, bundle: &Key) -> String {
        format!("{}{bundle}", self.prefix)
    }

    pub(super) fn parse(&self, origin: &str) -> Origin {
        let (prefix, rest) = origin.split_at(origin.rfind(':').map_or(0, |colon| colon + 1));
        let is_name =
            |name: &str| name.starts_with(|c: char| c.is_ascii_alphanumeric()) && !name.contains(['/', '%']);
        match rest.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name)) {
            Some((namespace, name)) if prefix == self.prefix => Origin::Here(Key::new(namespace, name)),
            Some(_) => Origin::Elsewhere,
            None => Origin::Nobody,
        }
    }
}

async fn read_identity(rest: &Rest) -> Result<Option<String>, fleetwright_runtime::client::ApiError> {
    #[derive(Deserialize)]
    struct ConfigMap {
        #[serde(default)]
        data: BTreeMap<String, String>,
    }
    let Some(found) = rest.get(&Resource::config_maps(), &Key::new("kube-system", IDENTITY)).await? else {
        return Ok(None);
    };
    Ok(found.parse::<ConfigMap>()?.data.remove(IDENTITY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_ours_only_under_the_same_cluster_id() {
        let here = || Origin::Here(Key::new("n", "b"));
        for (id, origin, expected) in [
            ("", "n/b", here()),
            ("a:1", "a:1:n/b", here()),
            ("a", "n/b", Origin::Elsewhere),
            ("", "a:n/b", Origin::Elsewhere),
            ("", "tampered", Origin::Nobody),
            ("", "n/../b", Origin::Nobody),
        ] {
            assert_eq!(Origins::new(id).parse(origin), expected, "{id} {origin}");
        }
    }
}
