//! Puts the versions of each kind together.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray,
    ServiceReference, WebhookClientConfig, WebhookConversion,
};
use kube::CustomResourceExt;

use super::{v1alpha1, v1beta1};

/// The CRDs of this group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let converted = |stored, older| {
        let mut crd = also_serving(stored, older);
        crd.spec.conversion = Some(default_webhook());
        crd
    };
    let mut older_config = v1beta1::AddOnDeploymentConfig::crd();
    older_config.spec.versions.iter_mut().for_each(|version| "v1alpha1".clone_into(&mut version.name));
    let mut crds = vec![
        converted(v1beta1::ClusterManagementAddOn::crd(), v1alpha1::ClusterManagementAddOn::crd()),
        converted(v1beta1::ManagedClusterAddOn::crd(), v1alpha1::ManagedClusterAddOn::crd()),
        also_serving(v1beta1::AddOnDeploymentConfig::crd(), older_config),
        v1alpha1::AddOnTemplate::crd(),
    ];
    let versions = crds.iter_mut().flat_map(|crd| &mut crd.spec.versions);
    versions.filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut()).for_each(prune_nulls);
    crds
}

fn also_serving(
    mut crd: CustomResourceDefinition,
    older: CustomResourceDefinition,
) -> CustomResourceDefinition {
    let columns = crd.spec.versions.first().and_then(|stored| stored.additional_printer_columns.clone());
    for mut version in older.spec.versions {
        version.storage = false;
        version.additional_printer_columns.clone_from(&columns);
        crd.spec.versions.insert(0, version);
    }
    crd
}

/// Where a default install listens; the manager corrects it. Until then a request for the older
/// version fails, where no webhook would silently drop the renamed fields.
fn default_webhook() -> CustomResourceConversion {
    let service = ServiceReference {
        namespace: "fleetwright-system".to_owned(),
        name: "fleetwright-webhook".to_owned(),
        path: Some("/convert".to_owned()),
        port: Some(443),
    };
    let webhook = WebhookConversion {
        client_config: Some(WebhookClientConfig { service: Some(service), ..Default::default() }),
        conversion_review_versions: vec!["v1".to_owned(), "v1beta1".to_owned()],
    };
    CustomResourceConversion { strategy: "Webhook".to_owned(), webhook: Some(webhook) }
}

/// The derive lets an `Option` be null. A stored null would escape its default and change spec hashes.
fn prune_nulls(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    schema.properties.iter_mut().flat_map(|properties| properties.values_mut()).for_each(prune_nulls);
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        prune_nulls(items);
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::Path};

    use serde_json::Value;

    use super::*;

    /// One line for each rule of a schema, without the prose.
    fn rules(path: &str, schema: &Value, found: &mut BTreeSet<String>) {
        for (key, value) in schema.as_object().unwrap() {
            match key.as_str() {
                "description" | "title" => {}
                // Says again what x-kubernetes-int-or-string says.
                "anyOf" if schema["x-kubernetes-int-or-string"] == true => {}
                "properties" => (value.as_object().unwrap().iter())
                    .filter(|(name, _)| !path.is_empty() || ["spec", "status"].contains(&name.as_str()))
                    .for_each(|(name, field)| rules(&format!("{path}.{name}"), field, found)),
                "items" | "additionalProperties" => rules(&format!("{path}[{key}]"), value, found),
                "required" | "enum" | "x-kubernetes-validations" => found.extend(
                    (value.as_array().unwrap().iter())
                        .map(|item| format!("{path} {key} {}", item.get("rule").unwrap_or(item))),
                ),
                _ => drop(found.insert(format!("{path} {key} {value}"))),
            }
        }
    }

    fn behaviour(crd: &CustomResourceDefinition) -> BTreeSet<String> {
        let names = &crd.spec.names;
        let short_names = names.short_names.clone().unwrap_or_default();
        let mut all = BTreeSet::from([format!("{} {} {short_names:?}", names.kind, crd.spec.scope)]);
        for version in &crd.spec.versions {
            let has_status = version.subresources.as_ref().is_some_and(|all| all.status.is_some());
            let mut found = BTreeSet::from([format!(" served {}, status {has_status}", version.served)]);
            rules("", &serde_json::to_value(&version.schema).unwrap()["openAPIV3Schema"], &mut found);
            all.extend(found.iter().map(|rule| format!("{}{rule}", version.name)));
        }
        all
    }

    #[test]
    fn the_newest_version_is_stored_and_kinds_whose_versions_differ_have_a_webhook() {
        for crd in crds() {
            let versions = &crd.spec.versions;
            let stored: Vec<_> = versions.iter().filter(|v| v.storage).map(|v| &v.name).collect();
            assert_eq!(stored, [versions.iter().map(|version| &version.name).max().unwrap()]);
            let differ = versions.iter().any(|version| version.schema != versions[0].schema);
            assert_eq!(crd.spec.conversion.is_some(), differ, "{}", crd.spec.names.kind);
        }
    }

    #[test]
    fn the_schemas_accept_default_and_keep_what_those_of_open_cluster_management_do() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/upstream/ocm/v1.3.0");
        let Ok(files) = fs::read_dir(folder) else { return };
        let theirs: Vec<CustomResourceDefinition> = files
            .map(|file| serde_saphyr::from_str(&fs::read_to_string(file.unwrap().path()).unwrap()).unwrap())
            .collect();
        for crd in crds() {
            let ours = behaviour(&crd);
            let theirs =
                behaviour(theirs.iter().find(|other| other.metadata.name == crd.metadata.name).unwrap());
            let (extra, missing): (Vec<_>, Vec<_>) =
                (ours.difference(&theirs).collect(), theirs.difference(&ours).collect());
            assert!(ours == theirs, "{}: extra {extra:#?}, missing {missing:#?}", crd.spec.names.kind);
        }
    }
}
