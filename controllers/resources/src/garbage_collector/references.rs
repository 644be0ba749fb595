//! Finds the Secrets and ConfigMaps that are in use.

use std::collections::HashSet;

use fleetwright_apis::resources::names::REFERENCE_PREFIX;
use fleetwright_apply::json;
use fleetwright_runtime::{
    Key,
    client::{ApiError, Query, RawObject},
    cluster::Cluster,
};
use serde_json::Value;

const BUNDLES: (&str, &str) = ("resources.gardener.cloud/v1alpha1", "ManagedResource");
const PROMETHEUS: (&str, &str) = ("monitoring.coreos.com/v1", "Prometheus");
/// The kinds whose annotations count.
const HOLDERS: [(&str, &str); 8] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    PROMETHEUS,
    ("v1", "Pod"),
    BUNDLES,
];
/// Each kind, and how a reference annotation spells it.
const COLLECTED: [(&str, &str); 2] = [("Secret", "secret"), ("ConfigMap", "configmap")];

#[derive(Default)]
pub(super) struct References(HashSet<(&'static str, Key)>);

impl References {
    /// Fails if any holder cannot be listed, since it may hold any reference.
    pub(super) async fn read(
        cluster: &Cluster,
        scopes: &[String],
        has_bundles: bool,
    ) -> Result<Self, ApiError> {
        let mut references = Self::default();
        for holder in HOLDERS {
            let Some(resource) = cluster.discovery().resolve_any_version(holder.0, holder.1).await? else {
                if holder == PROMETHEUS || (holder == BUNDLES && !has_bundles) {
                    continue;
                }
                // The objects of a CRD that was lost come back with it.
                return Err(ApiError::Invalid(format!(
                    "{} is not served, and may hold references",
                    holder.1
                )));
            };
            let query = if holder == BUNDLES { Query::all() } else { Query::all().metadata_only() };
            for scope in scopes {
                let each = |object: RawObject| object.parse().map(|object| references.add(&object));
                if let Err(error) = cluster.rest().list(&resource, scope, &query, each).await {
                    // Its CRD may have been removed, which the next attempt then finds.
                    cluster.discovery().forget(resource.group());
                    return Err(error);
                }
            }
        }
        Ok(references)
    }

    pub(super) fn include(&self, kind: &str, key: &Key) -> bool {
        COLLECTED
            .iter()
            .any(|(collected, _)| *collected == kind && self.0.contains(&(*collected, key.clone())))
    }

    fn add(&mut self, holder: &Value) {
        let beside = |name| Key::new(json::text(&holder["metadata"]["namespace"]), json::text(name));
        for (annotation, name) in json::entries(&holder["metadata"]["annotations"]) {
            let word = annotation
                .strip_prefix(REFERENCE_PREFIX)
                .and_then(|rest| rest.rsplit_once('-'))
                .map(|(word, _)| word);
            self.0.extend(
                COLLECTED
                    .iter()
                    .find(|(_, spelt)| word == Some(spelt))
                    .map(|(kind, _)| (*kind, beside(name))),
            );
        }
        // A bundle needs its Secrets, and would only create again what it lists.
        self.0.extend(
            json::items(&holder["spec"]["secretRefs"])
                .iter()
                .map(|secret| ("Secret", beside(&secret["name"]))),
        );
        for entry in
            json::items(&holder["status"]["resources"]).iter().filter(|entry| entry["apiVersion"] == "v1")
        {
            let key = || Key::new(json::text(&entry["namespace"]), json::text(&entry["name"]));
            self.0.extend(
                COLLECTED.iter().find(|(kind, _)| entry["kind"] == *kind).map(|(kind, _)| (*kind, key())),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reference_needs_the_right_kind_a_plain_suffix_and_the_same_namespace() {
        let mut references = References::default();
        references.add(&json!({"metadata": {"namespace": "n", "annotations": {
            "reference.resources.gardener.cloud/secret-anything": "a",
            "reference.resources.gardener.cloud/configmap-1a2b": "b",
            "reference.resources.gardener.cloud/secret-with-dash": "c",
            "secret-1a2b": "d",
        }}}));
        let expected = HashSet::from([("Secret", Key::new("n", "a")), ("ConfigMap", Key::new("n", "b"))]);
        assert_eq!(references.0, expected);
    }
}
