//! Puts the versions of each kind together.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use super::{
    fields::put,
    kind::{Kind, Version},
    schema,
};
use crate::schema::default_webhook;

/// RKE2ControlPlane and its template.
pub fn control_plane_crds() -> Vec<CustomResourceDefinition> {
    [Kind::ControlPlane, Kind::ControlPlaneTemplate].into_iter().flat_map(crd).collect()
}

/// RKE2Config and its template.
pub fn bootstrap_crds() -> Vec<CustomResourceDefinition> {
    [Kind::Config, Kind::ConfigTemplate].into_iter().flat_map(crd).collect()
}

fn crd(kind: Kind) -> serde_json::Result<CustomResourceDefinition> {
    let singular = kind.name().to_ascii_lowercase();
    let plural = format!("{singular}s");
    let mut names = json!({"kind": kind.name(), "singular": singular, "plural": plural});
    if kind == Kind::ControlPlaneTemplate {
        put(&mut names, "categories", ["cluster-api"]);
        put(&mut names, "shortNames", ["rke2ct"]);
    }
    serde_json::from_value(json!({
        "metadata": {
            "name": format!("{plural}.{}", kind.group()),
            "labels": {
                // Cluster API picks a contract at random for a version that both labels list.
                "cluster.x-k8s.io/v1beta1": "v1alpha1_v1beta1",
                "cluster.x-k8s.io/v1beta2": "v1beta2",
                // For `clusterctl move`. Its other commands also want a provider label, which we leave off.
                "clusterctl.cluster.x-k8s.io": "",
            },
        },
        "spec": {
            "group": kind.group(),
            "scope": "Namespaced",
            "names": names,
            "conversion": default_webhook(),
            "versions": Version::ALL.map(|version| json!({
                "name": version.name(),
                "served": true,
                "storage": version == Version::V1Beta2,
                "subresources": subresources(kind),
                "additionalPrinterColumns": columns(kind, version),
                "schema": {"openAPIV3Schema": schema::build(kind, version).0},
            })),
        },
    }))
}

fn subresources(kind: Kind) -> Value {
    match kind {
        Kind::ControlPlane => json!({
            "status": {},
            "scale": {
                "specReplicasPath": ".spec.replicas",
                "statusReplicasPath": ".status.replicas",
                "labelSelectorPath": ".status.selector",
            },
        }),
        Kind::Config => json!({"status": {}}),
        Kind::ControlPlaneTemplate | Kind::ConfigTemplate => Value::Null,
    }
}

fn columns(kind: Kind, version: Version) -> Vec<Value> {
    let column = |name: &str, of: &str, path: &str| json!({"name": name, "type": of, "jsonPath": path});
    let condition =
        |name| column(name, "string", &format!(".status.conditions[?(@.type==\"{name}\")].status"));
    let cluster = column("Cluster", "string", r".metadata.labels['cluster\.x-k8s\.io/cluster-name']");
    let age = column("Age", "date", ".metadata.creationTimestamp");
    let is_old = version < Version::V1Beta2;
    let either = |old, new| if is_old { old } else { new };
    match kind {
        Kind::ControlPlane => {
            let mut paused = condition("Paused");
            put(&mut paused, "priority", 10);
            let initialized = either(".status.initialized", ".status.initialization.controlPlaneInitialized");
            let release =
                if version == Version::V1Alpha1 { ".spec.agentConfig.version" } else { ".spec.version" };
            let all = [
                Some(cluster),
                Some(condition("Available")),
                Some(column("Desired", "integer", ".spec.replicas")),
                Some(column("Current", "integer", ".status.replicas")),
                Some(column("Ready", "integer", ".status.readyReplicas")),
                (!is_old).then(|| column("Available", "integer", ".status.availableReplicas")),
                Some(column(
                    "Up-to-date",
                    "integer",
                    either(".status.updatedReplicas", ".status.upToDateReplicas"),
                )),
                (!is_old).then_some(paused),
                Some(column("Initialized", "boolean", initialized)),
                Some(age),
                Some(column("Version", "string", release)),
            ];
            all.into_iter().flatten().collect()
        }
        Kind::Config => {
            let ready = either(".status.ready", ".status.initialization.dataSecretCreated");
            vec![cluster, column("Ready", "boolean", ready), age]
        }
        Kind::ControlPlaneTemplate | Kind::ConfigTemplate => {
            let class = r#".metadata.ownerReferences[?(@.kind=="ClusterClass")].name"#;
            vec![column("ClusterClass", "string", class), age]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{comparison, rke2::contract_version};

    fn crds() -> Vec<CustomResourceDefinition> {
        [control_plane_crds(), bootstrap_crds()].concat()
    }

    #[test]
    fn the_schemas_accept_and_keep_what_those_of_an_old_and_a_new_provider_do() {
        assert_eq!(crds().len(), 4);
        // Their webhooks refuse what the first two do, and the old one has no configMap.
        let rules = [schema::DURATION, schema::REPLICAS_RULE, "!(has(self.secret) && has(self.configMap))"];
        comparison::assert_as_lenient_as_those_in("rke2/v0.5.0", &crds(), &rules);
        comparison::assert_as_lenient_as_those_in("rke2/v0.25", &crds(), &rules[..2]);
    }

    #[test]
    fn each_version_is_listed_under_one_contract_and_cluster_api_picks_the_stored_one() {
        for crd in crds() {
            let labels = crd.metadata.labels.unwrap();
            let contracts = labels.iter().filter(|(key, _)| key.starts_with("cluster.x-k8s.io/"));
            let listed: Vec<_> = contracts.flat_map(|(_, versions)| versions.split('_')).collect();
            assert_eq!(listed, crd.spec.versions.iter().map(|version| &version.name).collect::<Vec<_>>());
            let stored = crd.spec.versions.iter().find(|version| version.storage).unwrap();
            assert_eq!(contract_version(|key| labels.get(key).map(String::as_str)), Some(&*stored.name));
        }
    }
}
